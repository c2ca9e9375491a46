"""The times of some operations, each launched again after reads and writes of many lengths."""

import functools
import json

import ttnn

import ttcpu

device = ttnn.open_device(device_id=0)


def ones(rows, columns):
    return ttnn.from_buffer([1.0] * (rows * columns), [rows, columns], ttnn.bfloat16, device, ttnn.TILE_LAYOUT)


def times_of(operation):
    operation()  # only the first call sends the kernels
    ttnn.synchronize_device(device)
    with ttcpu.profile() as profile:
        for before, is_short in histories:
            before()
            if not is_short:  # or the launch would be dispatched beside it
                ttnn.synchronize_device(device)
            operation()
            ttnn.synchronize_device(device)
    return [launch.kernel_ns for launch in profile.launches]


small, large = ones(352, 352), ones(1024, 1024)
rows = {tiles: ones(32, 32 * tiles) for tiles in (1, 2, 3, 4, 5, 8, 13, 21, 40)}
histories = [(row.cpu, True) for row in rows.values()]
for tiles, row in rows.items():
    histories.append((functools.partial(ttnn.copy_host_to_device_tensor, row.cpu(), row), tiles <= 5))

times = {"small": times_of(lambda: ttnn.zeros_like(small)), "large": times_of(lambda: ttnn.zeros_like(large))}
print("observed", json.dumps(times))
ttnn.close_device(device)
