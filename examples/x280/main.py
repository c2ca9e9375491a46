"""Four X280 harts turn pictures into tiles, and feed them to four Tensix cores, which transform their rows."""

import argparse
import sys
from pathlib import Path

import numpy as np
import ttnn

import ttcpu
from ttcpu.resident import Cluster, compile_image, uncached

HERE = Path(__file__).parent
SIDE, TILE, TILE_BYTES, CORES = 64, 32, 2048, 4
RING_BYTES = 64 + 2 * TILE_BYTES  # as in ring.h
GRID = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(CORES - 1, 0))])


def preprocessed(pictures: np.ndarray) -> np.ndarray:
    """What preprocess.c does: grey, half the size, and scaled to a mean of 0 and a deviation of 1."""
    grey = pictures.astype(np.int32) @ [77, 150, 29] >> 8
    small = grey.reshape(-1, TILE, 2, TILE, 2).sum(axis=(2, 4))
    return (small - small.mean(axis=(1, 2), keepdims=True)) / np.sqrt(small.var(axis=(1, 2), keepdims=True) + 1)


def empty_rings(device: ttnn.MeshDevice) -> ttnn.Tensor:
    """One in the L1 of each core, all at one address."""
    shard = ttnn.ShardSpec(GRID, [1, RING_BYTES // 4], ttnn.ShardOrientation.ROW_MAJOR)
    place = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)
    zeros = ttnn.Tensor(tensor=np.zeros((CORES, RING_BYTES // 4), np.uint32), data_type=ttnn.uint32)
    return ttnn.to_device(zeros, device, place)


def transform(rings: ttnn.Tensor, basis: ttnn.Tensor, each: int) -> ttnn.Tensor:
    shape = ttnn.Shape([CORES * each, TILE, TILE])
    result = ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, basis.device())

    def kernel(file: str, config: object, *tensors: ttnn.Tensor) -> ttnn.KernelDescriptor:
        arguments = ttnn.RuntimeArgs()
        for core in range(CORES):
            arguments[core][0] = [core * each, each, *(x.buffer_address() for x in (*tensors, rings))]
        return ttnn.KernelDescriptor(
            kernel_source=ttcpu.kernel_path(HERE / file),
            core_ranges=GRID,
            compile_time_args=[word for x in tensors for word in ttnn.TensorAccessorArgs(x).get_compile_time_args()],
            runtime_args=arguments,
            config=config,
        )

    def buffer(index: int) -> ttnn.CBDescriptor:
        pages = ttnn.CBFormatDescriptor(buffer_index=index, data_format=ttnn.bfloat16, page_size=TILE_BYTES)
        return ttnn.CBDescriptor(total_size=2 * TILE_BYTES, core_ranges=GRID, format_descriptors=[pages])

    kernels = [
        kernel("reader.cpp", ttnn.ReaderConfigDescriptor(), basis),
        kernel("compute.cpp", ttnn.ComputeConfigDescriptor(math_fidelity=ttnn.MathFidelity.HiFi4)),
        kernel("writer.cpp", ttnn.WriterConfigDescriptor(), result),
    ]
    return ttnn.generic_op([rings, basis, result], ttnn.ProgramDescriptor(kernels, [], list(map(buffer, (0, 1, 16)))))


def pictures_for_each_core(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError(f"must be a number from 1 to 1000, not {text!r}")
    return int(text)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--each", type=pictures_for_each_core, default=8, help="pictures for each hart and its core")
each = parser.parse_args().each

pictures = np.random.default_rng(0).integers(0, 256, (CORES * each, SIDE, SIDE, 3), np.uint8)
cosines = np.cos(np.pi / TILE * np.outer(np.arange(TILE) + 0.5, np.arange(TILE))).astype(np.float32) / 4
image = compile_image(HERE / "preprocess.c", flags=["-O3"])

device = ttnn.open_device(device_id=0)
rings = empty_rings(device)
basis = ttnn.to_device(ttnn.Tensor(tensor=cosines, data_type=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT), device)
ttnn.synchronize_device(device)  # the rings must be empty before the harts look at them
places = [device.worker_core_from_logical_core(ttnn.CoreCoord(core, 0)) for core in range(CORES)]
with Cluster(device, memory=pictures.nbytes + (1 << 20)) as cluster:
    source = cluster.allocate(pictures.nbytes)
    cluster.write(uncached(source), pictures.tobytes())
    cluster.load(image)
    cluster.start(source, each, rings.buffer_address(), *(n for place in places for n in (place.x, place.y)))
    result = np.array(transform(rings, basis, each).cpu().to_list())
    cluster.wait()
ttnn.close_device(device)

error = np.abs(result - preprocessed(pictures) @ cosines).max()
is_right = error < 0.06  # a few steps of bfloat16, for values of up to 8
print(f"{len(pictures)} pictures are {'right' if is_right else 'wrong'}: the largest error is {error:.4f}")
sys.exit(0 if is_right else 1)
