"""Four X280 harts turn pictures into tiles, and feed them to four Tensix cores, which transform their rows."""

import argparse
import sys
from pathlib import Path

import numpy as np
import ttnn
from pipeline import CORES, COSINES, TILE, cosines_on, empty_rings, places_of_cores, transform

from ttcpu.resident import Cluster, compile_image, uncached

HERE = Path(__file__).parent
SIDE = 64


def preprocessed(pictures: np.ndarray) -> np.ndarray:
    """What preprocess.c does: grey, half the size, and scaled to a mean of 0 and a deviation of 1."""
    grey = pictures.astype(np.int32) @ [77, 150, 29] >> 8
    small = grey.reshape(-1, TILE, 2, TILE, 2).sum(axis=(2, 4))
    return (small - small.mean(axis=(1, 2), keepdims=True)) / np.sqrt(small.var(axis=(1, 2), keepdims=True) + 1)


def pictures_for_each_core(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError(f"must be a number from 1 to 1000, not {text!r}")
    return int(text)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--each", type=pictures_for_each_core, default=8, help="pictures for each hart and its core")
each = parser.parse_args().each

pictures = np.random.default_rng(0).integers(0, 256, (CORES * each, SIDE, SIDE, 3), np.uint8)
image = compile_image(HERE / "preprocess.c", flags=["-O3"])

device = ttnn.open_device(device_id=0)
rings, basis = empty_rings(device), cosines_on(device)
ttnn.synchronize_device(device)  # the rings must be empty before the harts look at them
with Cluster(device, memory=pictures.nbytes + (1 << 20)) as cluster:
    source = cluster.allocate(pictures.nbytes)
    cluster.write(uncached(source), pictures.tobytes())
    cluster.load(image)
    cluster.start(source, each, rings.buffer_address(), *places_of_cores(device))
    result = np.array(transform(rings, basis, [each] * CORES).cpu().to_list())
    cluster.wait()
ttnn.close_device(device)

error = np.abs(result - preprocessed(pictures) @ COSINES).max()
is_right = error < 0.06  # a few steps of bfloat16, for values of up to 8
print(f"{len(pictures)} pictures are {'right' if is_right else 'wrong'}: the largest error is {error:.4f}")
sys.exit(0 if is_right else 1)
