"""Prints a digest of what some racy kernels copy, and whether their twins copy right."""

import json
import zlib

import ttnn
from run import HERE, VALUES, copied

# The first must find L1 empty, and not holding the right tiles from an earlier kernel.
NAMES = ("solo/load_too_early", "pair/slot_without_credit", "pair/signal_on_other_noc", "writer/pop_before_flush")

device = ttnn.open_device(device_id=0)
seen = {}
for name in NAMES:
    faulty, twin = (copied(device, HERE / f"{name}.cpp", fixed) for fixed in (False, True))
    seen[name] = {"twin": twin == VALUES, "faulty": faulty == VALUES, "digest": zlib.crc32(repr(faulty).encode())}
ttnn.close_device(device)
print("observed", json.dumps(seen))
