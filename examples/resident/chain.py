"""Profiles a chain of small additions as TT-NN's launches, and as a resident stream under each dispatcher."""

import argparse
from pathlib import Path

import numpy as np
import ttnn
from common import HERE, check, open_device, tiles

import ttcpu
from ttcpu import resident

STEPS, TILES = 32, 8

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("--output", type=Path, help="a folder for the profiles")
options = arguments.parse_args()
start, step = np.random.default_rng(0).integers(-4, 5, (2, TILES, 32, 32))  # so that every sum is exact

with open_device() as device:
    x, b = tiles(device, start), tiles(device, step)
    ttnn.add(x, b)  # the first launch also sends the program's code
    with ttcpu.profile(options.output and options.output / "ttnn") as launched:
        y = x
        for _ in range(STEPS):
            y = ttnn.add(y, b)
    check("TT-NN", np.array(y.cpu().to_list()), start + STEPS * step)
    estimates = {"TT-NN": (len(launched.launches), launched.total_ns / 1000)}

    total, stream = tiles(device, start), resident.Stream()
    for n in range(STEPS):
        stream.submit("add", total if n else x, b, total, cores=range(TILES))  # on the same cores, so in order
    buffers = dict.fromkeys((0, 1, 16), (ttnn.bfloat16, 1))
    for dispatcher in ["tensix", "x280"] if device.arch() == ttnn.Arch.BLACKHOLE else ["tensix"]:
        with (
            ttcpu.profile(options.output and options.output / dispatcher) as kept,
            resident.Runtime(device, HERE / "chain.cpp", buffers, dispatcher=dispatcher) as runtime,
        ):
            runtime.write(total, 0 * start)
            job = runtime.run(stream)
            job.wait()
            check(f"resident, {dispatcher}", runtime.read(total), start + STEPS * step)
        estimates[f"resident, {dispatcher}"] = len(kept.launches), job.seconds * 1e6

print(f"\nEstimates for {STEPS} additions of {TILES} tiles, without the host's time")
print(f"{'':16}{'launches':>10}{'us':>8}{'us each':>9}")
for name, (launches, microseconds) in estimates.items():
    print(f"{name:16}{launches:10}{microseconds:8.1f}{microseconds / STEPS:9.2f}")
