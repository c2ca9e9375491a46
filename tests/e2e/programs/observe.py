"""What the card saw, and how a program hands its observations to a test."""

import ctypes
import json
import os

import ttnn


def kernel_runs(device):
    library = ctypes.CDLL(os.environ["TT_METAL_SIMULATOR"], os.RTLD_NOLOAD)  # the very copy that UMD runs
    library.ttcpu_counter.restype = ctypes.c_uint64
    ttnn.synchronize_device(device)
    grid = device.compute_with_storage_grid_size()
    tiles = {
        (x, y): device.worker_core_from_logical_core(ttnn.CoreCoord(x, y)) for x in range(grid.x) for y in range(grid.y)
    }
    return {core: library.ttcpu_counter(f"kernel_runs {tile.x},{tile.y}".encode()) for core, tile in tiles.items()}


def with_cores(device, action):
    """The action's result, and the logical cores on which it started a kernel."""
    before = kernel_runs(device)
    result = action()
    return result, [core for core, count in kernel_runs(device).items() if count != before[core]]


def report(**observations):
    print(f"observed {json.dumps(observations)}", flush=True)
