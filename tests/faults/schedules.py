"""Prints a digest of what some racy kernels copy, and whether their twins copy right."""

import json
import zlib

import ttnn
from run import HERE, VALUES, copied

NAMES = ("pair/slot_without_credit", "pair/signal_on_other_noc", "solo/load_too_early", "writer/pop_before_flush")

device = ttnn.open_device(device_id=0)
seen = {}
for name in NAMES:
    twin, faulty = (copied(device, HERE / f"{name}.cpp", fixed) for fixed in (True, False))
    seen[name] = {"twin": twin == VALUES, "faulty": faulty == VALUES, "digest": zlib.crc32(repr(faulty).encode())}
ttnn.close_device(device)
print("observed", json.dumps(seen))
