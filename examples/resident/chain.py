"""Profiles a chain of small additions twice: as TT-NN's launches, and as the commands of one resident stream."""

import argparse

import numpy as np
import ttnn
from common import HERE, check, open_device, tiles

import ttcpu
from ttcpu import resident

STEPS, TILES = 32, 8

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("--output", help="a folder for the two profiles")
options = arguments.parse_args()
start, step = np.random.default_rng(0).integers(-4, 5, (2, TILES, 32, 32))  # so that every sum is exact

with open_device() as device:
    x, b = tiles(device, start), tiles(device, step)
    ttnn.add(x, b)  # the first launch also sends the program's code
    with ttcpu.profile(options.output and f"{options.output}/ttnn") as launched:
        y = x
        for _ in range(STEPS):
            y = ttnn.add(y, b)
    check("TT-NN", np.array(y.cpu().to_list()), start + STEPS * step)

    stream = resident.Stream()
    for _ in range(STEPS):
        stream.submit("add", x, b, x, cores=range(TILES))  # commands on the same cores run in order
    buffers = dict.fromkeys((0, 1, 16), (ttnn.bfloat16, 1))
    # The timing model knows Tensix cores, and not X280s.
    with (
        ttcpu.profile(options.output and f"{options.output}/resident") as kept,
        resident.Runtime(device, HERE / "chain.cpp", buffers, dispatcher="tensix") as runtime,
    ):
        job = runtime.run(stream)
        job.wait()
        check("resident", runtime.read(x), start + STEPS * step)

print(f"Estimates for {STEPS} additions of {TILES} tiles, without the host's time:")
for name, count, nanoseconds in (("TT-NN", len(launched.launches), launched.total_ns), ("resident", len(kept.launches), job.seconds * 1e9)):
    print(f"{name:10}{count:3} launches{nanoseconds / 1000:8.1f} us{nanoseconds / 1000 / STEPS:7.2f} us each")
