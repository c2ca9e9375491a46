"""Sums tiles by a tree: on two groups at once, and then on the whole grid."""

import numpy as np
import ttnn
from common import HERE, check, open_device, parser, tiles

from ttcpu import resident

TILES, ROUNDS = 300, 8  # eight rounds of a tree join 256 cores

options = parser(__doc__).parse_args()
values = np.random.default_rng(0).normal(size=(TILES, 32, 32))
with open_device() as device:
    source, sums = tiles(device, values), tiles(device, np.zeros((3, 32, 32)))
    buffers = {0: (ttnn.bfloat16, 2), 1: (ttnn.bfloat16, ROUNDS), 16: (ttnn.bfloat16, 1)}
    config = ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=True)

    with resident.Runtime(
        device, HERE / "reduce.cpp", buffers, compute_config=config, dispatcher=options.dispatcher
    ) as runtime:
        groups = [range(16), range(16, 53), range(runtime.cores)]
        jobs = [runtime.submit("sum", source, TILES, sums, n, cores=group) for n, group in enumerate(groups)]
        for n, job in enumerate(jobs):
            job.wait()
            check(f"a tree of {len(job.cores)} cores", runtime.read(sums)[n], values.sum(axis=0), 0.02)
