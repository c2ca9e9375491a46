"""What belongs to one `open` of a node, held against chardev.c and memory.c of Tenstorrent's driver."""

import mmap
import os
import signal
import struct
from concurrent.futures import ThreadPoolExecutor, wait

from driver_client import (
    DRAM,
    FREE_WINDOW,
    LOCK,
    ON_RELEASE,
    PIN,
    POWER,
    RESET,
    UNPIN,
    WINDOW_BYTES,
    Device,
    address_of,
    error_of,
)

ACQUIRE, RELEASE, TEST, WAIT = range(4)


def lock(device, action, number=5):
    return device.request(LOCK, "IIB", 4, action, number)[12]


def power(device, flags):
    return error_of(device.request, POWER, "IIBBH", 40, 0, 0, 4, flags)


def interrupt(*_):
    raise OSError(4, "interrupted")


one = Device()
assert (power(one, 0b1110), power(one, 0)) == (None, "ENOTSUP")
other = Device()
assert power(one, 0) is None, "the other file keeps everything on"
assert error_of(one.request, POWER, "II", 8, 0) == "EINVAL"

assert [lock(one, each) for each in (TEST, ACQUIRE, TEST, ACQUIRE)] == [0, 1, 3, 0]
assert [lock(other, each) for each in (TEST, ACQUIRE, RELEASE, TEST)] == [2, 0, 0, 2]
assert error_of(lock, one, 4) == error_of(lock, one, TEST, 64) == "EINVAL"
signal.signal(signal.SIGALRM, interrupt)
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
assert error_of(lock, other, WAIT) == "EINTR"
signal.setitimer(signal.ITIMER_REAL, 0)
with ThreadPoolExecutor() as threads:
    waiting = threads.submit(lock, other, WAIT)
    assert not wait([waiting], 0.1).done
    assert (lock(one, RELEASE), waiting.result(), lock(one, TEST)) == (1, 1, 2)

window, offset = other.allocate()
assert error_of(one.aim, window, DRAM) == error_of(one.request, FREE_WINDOW, "I", window) == "EPERM"
assert error_of(lambda: mmap.mmap(one.descriptor, WINDOW_BYTES, offset=offset)) == "EPERM"
mapped = mmap.mmap(other.descriptor, WINDOW_BYTES, offset=offset)
assert error_of(other.request, FREE_WINDOW, "I", window) == "EBUSY"

host = mmap.mmap(-1, 8192)
pinned = other.pin(host)
assert error_of(other.pin, host) == "EEXIST"
assert error_of(one.request, UNPIN, "QQ", address_of(host), 8192) == "EINVAL"
assert error_of(other.request, UNPIN, "QQ", address_of(host), 4096) == "EINVAL"
assert error_of(one.request, PIN, "IIQQ", 16, 8, address_of(host), 4096) == "EINVAL", "read-only pins came later"

dram = one.window(DRAM, WINDOW_BYTES)
assert error_of(other.request, ON_RELEASE, "II4BIQQ", 32, 0, 1, *DRAM, 0, 0, 2, 0) == "EINVAL"
other.request(ON_RELEASE, "II4BIQQ", 32, 0, 1, *DRAM, 0, 0, WINDOW_BYTES + 8, int.from_bytes(b"gone", "little"))
copy = os.dup(other.descriptor)
os.close(other.descriptor)
other.descriptor = copy
assert lock(other, TEST) == 3, "a copy of a descriptor is the same file"
os.close(copy)
assert (dram[8:12], lock(one, TEST)) == (bytes(4), 2), "and a mapping keeps it open"
mapped.close()
assert (dram[8:12], lock(one, TEST), one.allocate()[0], one.pin(host)) == (b"gone", 0, window, pinned)

resetter = Device()
assert lock(one, ACQUIRE) == 1
resetter.request(RESET, "II", 8, 3)
assert struct.unpack_from("I", resetter.request(RESET, "II", 8, 6), 12) == (1,), "nobody has reset the chip"
resetter.reset()
assert struct.unpack_from("I", resetter.request(RESET, "II", 8, 6), 12) == (0,)
assert (error_of(lock, one, RELEASE), lock(resetter, TEST)) == ("ENODEV", 2)
print("all as the driver does")
