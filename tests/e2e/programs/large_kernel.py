"""Tries a kernel of 100 KB on a device with the default L1 for buffers, and on one with 64 KiB less."""

import ttnn
from custom import first_value, kernel, launch, tile_on
from observe import report, with_cores


def attempt(device):
    tile = tile_on(device)
    try:
        launch(tile, kernel("large", "BRISC", arguments=[tile.buffer_address()]))
    except RuntimeError as error:
        return {"refusal": str(error), "value": first_value(tile)}
    return {"refusal": None, "value": first_value(tile)}


def on_device(**options):
    device = ttnn.open_device(device_id=0, **options)
    outcome, cores = with_cores(device, lambda: attempt(device))
    for_buffers = ttnn.get_memory_view(device, ttnn.BufferType.L1).total_bytes_per_bank
    ttnn.close_device(device)
    return outcome | {"ran on": cores}, for_buffers


default, default_size = on_device()
report(default=default, smaller=on_device(worker_l1_size=default_size - 65536)[0])
