"""Four Tensix cores that transform the rows of the tiles that X280 harts put in their rings."""

from pathlib import Path

import numpy as np
import ttnn

import ttcpu

HERE = Path(__file__).parent
TILE, TILE_BYTES, CORES = 32, 2048, 4
RING_BYTES = 64 + 2 * TILE_BYTES  # as in ring.h
GRID = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(CORES - 1, 0))])
COSINES = np.cos(np.pi / TILE * np.outer(np.arange(TILE) + 0.5, np.arange(TILE))).astype(np.float32) / 4


def cosines_on(device: ttnn.MeshDevice) -> ttnn.Tensor:
    return ttnn.to_device(ttnn.Tensor(tensor=COSINES, data_type=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT), device)


def places_of_cores(device: ttnn.MeshDevice) -> list[int]:
    """The x and y of each, on the NoC."""
    places = [device.worker_core_from_logical_core(ttnn.CoreCoord(core, 0)) for core in range(CORES)]
    return [n for place in places for n in (place.x, place.y)]


def empty_rings(device: ttnn.MeshDevice) -> ttnn.Tensor:
    """One in the L1 of each core, all at one address."""
    shard = ttnn.ShardSpec(GRID, [1, RING_BYTES // 4], ttnn.ShardOrientation.ROW_MAJOR)
    place = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)
    zeros = ttnn.Tensor(tensor=np.zeros((CORES, RING_BYTES // 4), np.uint32), data_type=ttnn.uint32)
    return ttnn.to_device(zeros, device, place)


def transform(rings: ttnn.Tensor, basis: ttnn.Tensor, counts: list[int]) -> ttnn.Tensor:
    """Each core takes its count of tiles from its ring."""
    shape = ttnn.Shape([sum(counts), TILE, TILE])
    result = ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, basis.device())

    def kernel(file: str, config: object, *tensors: ttnn.Tensor) -> ttnn.KernelDescriptor:
        arguments = ttnn.RuntimeArgs()
        for core in range(CORES):
            arguments[core][0] = [sum(counts[:core]), counts[core], *(x.buffer_address() for x in (*tensors, rings))]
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
