"""Starts a kernel, then only sleeps. Asking for a counter does not run the card."""

import ctypes
import os
import time

import ttnn
from custom import first_value, kernel, launch, tile_on
from observe import report

device = ttnn.open_device(device_id=0)
library = ctypes.CDLL(os.environ["TT_METAL_SIMULATOR"], os.RTLD_NOLOAD)
library.ttcpu_counter.restype = ctypes.c_uint64
worker = device.worker_core_from_logical_core(ttnn.CoreCoord(0, 0))


def instructions():
    return library.ttcpu_counter(f"riscv_instructions {worker.x},{worker.y}".encode())


flag = tile_on(device, values=(1,) * 1024)
waiter = kernel("wait_for_flag", "BRISC", arguments=[flag.buffer_address()])
launch(flag, waiter)
values = [first_value(flag)]

before = instructions()
launch(flag, waiter)  # the flag is no longer 1, so this waits for the host
deadline = time.monotonic() + 60
while instructions() == before and time.monotonic() < deadline:
    time.sleep(0.01)
started = instructions() > before
time.sleep(1.5)
report(values=values, started=started)
os._exit(0)  # closing the device would wait for the kernel
