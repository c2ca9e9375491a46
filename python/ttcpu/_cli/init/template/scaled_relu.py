"""A custom operation: three kernels on each core, joined by two circular buffers."""

from pathlib import Path

import numpy as np
import ttcpu
import ttnn

KERNELS = Path(__file__).parent / "kernels"
INPUT, OUTPUT = 0, 16  # as in kernels/constants.h
TILE_BYTES = 32 * 32 * 2


def scaled_relu(x: ttnn.Tensor) -> ttnn.Tensor:
    """kScale * max(x, 0), for a tiled bfloat16 tensor on the device."""
    device = x.device()
    y = ttnn.allocate_tensor_on_device(x.spec, device)
    tiles = x.volume() // (32 * 32)
    grid = device.compute_with_storage_grid_size()  # it differs from card to card
    used = min(tiles, grid.x * grid.y)
    cores = ttnn.num_cores_to_corerangeset(used, grid, row_wise=True)

    reader, compute, writer = ttnn.RuntimeArgs(), ttnn.RuntimeArgs(), ttnn.RuntimeArgs()
    for n in range(used):
        row, column = divmod(n, grid.x)
        first = n * tiles // used
        count = (n + 1) * tiles // used - first
        reader[column][row] = [x.buffer_address(), first, count]
        compute[column][row] = [count]
        writer[column][row] = [y.buffer_address(), first, count]

    def kernel(name, config, arguments, tensor=None):
        return ttnn.KernelDescriptor(
            kernel_source=ttcpu.kernel_path(KERNELS / name),
            core_ranges=cores,
            compile_time_args=[] if tensor is None else ttnn.TensorAccessorArgs(tensor).get_compile_time_args(),
            runtime_args=arguments,
            config=config,
        )

    def buffer(index):
        pages = ttnn.CBFormatDescriptor(buffer_index=index, data_format=ttnn.bfloat16, page_size=TILE_BYTES)
        return ttnn.CBDescriptor(total_size=2 * TILE_BYTES, core_ranges=cores, format_descriptors=[pages])

    kernels = [
        kernel("reader.cpp", ttnn.ReaderConfigDescriptor(), reader, x),
        kernel("compute.cpp", ttnn.ComputeConfigDescriptor(), compute),
        kernel("writer.cpp", ttnn.WriterConfigDescriptor(), writer, y),
    ]
    return ttnn.generic_op([x, y], ttnn.ProgramDescriptor(kernels, [], [buffer(INPUT), buffer(OUTPUT)]))


def to_device(values: np.ndarray, device: ttnn.MeshDevice) -> ttnn.Tensor:
    return ttnn.from_buffer(values.ravel().tolist(), list(values.shape), ttnn.bfloat16, device, ttnn.TILE_LAYOUT)


def to_host(tensor: ttnn.Tensor) -> np.ndarray:
    return np.array(tensor.cpu().to_list(), dtype=np.float32)
