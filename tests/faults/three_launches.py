"""A correct copy, an exponential on four cores, and the copy again. Prints a digest of what they give."""

import zlib

import ttnn
from run import HERE, copied

device = ttnn.open_device(device_id=0)
results = [copied(device, HERE / "reader/push_three.cpp", fixed=True)]
halves = ttnn.from_buffer([0.5] * 4096, [32, 128], ttnn.bfloat16, device, ttnn.TILE_LAYOUT)
results.append(ttnn.exp(halves).cpu().to_list())
results.append(copied(device, HERE / "reader/push_three.cpp", fixed=True))
ttnn.close_device(device)
print("digest", zlib.crc32(repr(results).encode()))
