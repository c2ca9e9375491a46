"""a + b with three kernels of our own. docs/tutorial.md goes through it."""

import argparse
import sys
from pathlib import Path

import numpy as np
import ttnn

import ttcpu

SIDE, TILE = 256, 32
TILES, TILE_BYTES = (SIDE // TILE) ** 2, TILE * TILE * 2
BUFFERS = (0, 1, 16)  # a, b and the sum, as in the kernels


def add(a: ttnn.Tensor, b: ttnn.Tensor, core_count: int) -> ttnn.Tensor:
    total = ttnn.allocate_tensor_on_device(a.spec, a.device())
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(core_count - 1, 0))])
    share = TILES // core_count

    def kernel(file: str, config: object, *tensors: ttnn.Tensor) -> ttnn.KernelDescriptor:
        arguments = ttnn.RuntimeArgs()
        for core in range(core_count):
            arguments[core][0] = [core * share, share, *(x.buffer_address() for x in tensors)]
        return ttnn.KernelDescriptor(
            kernel_source=ttcpu.kernel_path(Path(__file__).with_name(file)),
            core_ranges=cores,
            compile_time_args=[word for x in tensors for word in ttnn.TensorAccessorArgs(x).get_compile_time_args()],
            runtime_args=arguments,
            config=config,
        )

    def buffer(index: int) -> ttnn.CBDescriptor:
        pages = ttnn.CBFormatDescriptor(buffer_index=index, data_format=ttnn.bfloat16, page_size=TILE_BYTES)
        return ttnn.CBDescriptor(total_size=2 * TILE_BYTES, core_ranges=cores, format_descriptors=[pages])

    kernels = [
        kernel("reader.cpp", ttnn.ReaderConfigDescriptor(), a, b),
        kernel("compute.cpp", ttnn.ComputeConfigDescriptor()),
        kernel("writer.cpp", ttnn.WriterConfigDescriptor(), total),
    ]
    return ttnn.generic_op([a, b, total], ttnn.ProgramDescriptor(kernels, [], list(map(buffer, BUFFERS))))


def to_device(values: np.ndarray, device: ttnn.MeshDevice) -> ttnn.Tensor:
    return ttnn.to_device(ttnn.Tensor(tensor=values, data_type=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT), device)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cores", type=int, choices=(1, 2, 4, 8), default=1)
core_count = parser.parse_args().cores

a = np.arange(SIDE * SIDE, dtype=np.float32).reshape(SIDE, SIDE) % 97  # whole numbers, which bfloat16 adds exactly
b = 100 + a.T.copy() % 7
device = ttnn.open_device(device_id=0)
result = np.array(add(to_device(a, device), to_device(b, device), core_count).cpu().to_list())
ttnn.close_device(device)
wrong = np.count_nonzero(result != a + b)
print(f"{wrong} of {result.size} sums are wrong" if wrong else f"all {result.size} sums are right")
sys.exit(1 if wrong else 0)
