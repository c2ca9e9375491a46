"""one_kernel.py KERNEL PROCESSOR [X Y]: run kernels/KERNEL.cpp on one core's BRISC, NCRISC or TRISCs, and wait."""

import sys

import ttnn
from custom import kernel, launch, tile_on

name, processor, *place = sys.argv[1:]
core = tuple(map(int, place)) or (0, 0)
device = ttnn.open_device(device_id=0)
tile = tile_on(device, core, dtype=ttnn.bfloat16)
launch(tile, kernel(name, processor, core))
print("launched", flush=True)
ttnn.synchronize_device(device)
print("finished", flush=True)
ttnn.close_device(device)
