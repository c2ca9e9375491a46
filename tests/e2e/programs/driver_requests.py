"""Uses each of the driver's services once, and reports what it saw."""

import faulthandler
import json
import mmap
import os
import random
import signal
import struct
import tempfile
from pathlib import Path

import ttcpu

ttcpu.use(driver=True)

import _posixshmem  # noqa: E402

from driver_client import DEVICE_INFO, DRAM, FREE_WINDOW, PCIE, PIN, RESET, Device, error_of  # noqa: E402

device = Device("/dev/./tenstorrent//0")
seen = {
    "nodes": os.listdir("/dev/tenstorrent"),
    "pci": os.listdir("/sys/bus/pci/devices"),
    "identity": struct.unpack_from("4H", device.request(DEVICE_INFO, "I", 20), 8),
}

data = random.Random(1).randbytes(100_000)
one, other = device.window(DRAM), device.window(DRAM)
faulthandler.enable()  # neither a handler nor a mask of the program's may get in the way
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSEGV])
one[1 : 1 + len(data)] = data
seen["windows share DRAM"] = other[1 : 1 + len(data)] == data
seen["another bank"] = any(device.window((0, 2))[:4096])

host = mmap.mmap(-1, 4096)
through_card = device.window(PCIE, device.pin(host))
through_card[:4] = b"ping"
device.reset()
seen["DRAM after a reset"] = any(device.window(DRAM)[:4096])
device.window(PCIE, 4 << 58)[4:8] = b"pong"
seen["pinned memory"] = host[:8].decode()

large = [device.allocate(4 << 30)[0] for _ in range(8)]
seen["ninth large window"] = error_of(device.allocate, 4 << 30)
device.request(FREE_WINDOW, "I", large[3])
seen["freed window is reused"] = device.allocate(4 << 30)[0] == large[3]
seen["window of no such size"] = error_of(device.allocate, 4096)
seen["pin of unmapped memory"] = error_of(device.request, PIN, "IIQQ", 16, 2, 4096, 4096)
with tempfile.NamedTemporaryFile() as file:
    seen["reset of another file"] = error_of(Device(file.name).request, RESET, "II", 8, 4)

lock = f"TT_UMD_LOCK.test_{os.getpid()}"
os.write(_posixshmem.shm_open(lock, os.O_RDWR | os.O_CREAT), b"held")
seen["lock"] = os.read(_posixshmem.shm_open(lock, os.O_RDWR), 4).decode()
seen["lock is shared"] = Path("/dev/shm", lock).exists()
seen["child's nodes"] = os.popen("ls /dev/tenstorrent").read().split()
print("observed", json.dumps(seen))
