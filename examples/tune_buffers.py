"""Tunes the depths of the two circular buffers between three kernels of our own, kernels/square*.cpp.

python examples/tune_buffers.py
ttcpu tune examples/tune_buffers.py:square                              # the same
ttcpu tune examples/tune_buffers.py:square block=4 input_depth=1,2,3 output_depth=2
"""

from pathlib import Path

import numpy as np

import ttcpu

KERNELS = Path(__file__).absolute().parent / "kernels"
INPUT, OUTPUT = 0, 16  # as in the kernels
TILES, TILE_BYTES = 64, 32 * 32 * 2

VALUES = np.random.default_rng(0).integers(-15, 16, (32, 32 * TILES)).astype(np.float32)  # bfloat16 holds their squares
EXPECTED = VALUES**2
SPACE = {"block": [1, 2, 4, 8], "input_depth": [1, 2, 4], "output_depth": [1, 2, 4]}  # the depths count blocks


def square(device: object, block: int, input_depth: int, output_depth: int) -> object:
    import ttnn

    x = ttnn.from_buffer(VALUES.ravel().tolist(), list(VALUES.shape), ttnn.bfloat16, device, ttnn.TILE_LAYOUT)
    y = ttnn.allocate_tensor_on_device(x.spec, device)
    core = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])

    def kernel(name: str, config: object, arguments: list[int], tensor: object = None) -> object:
        by_core = ttnn.RuntimeArgs()
        by_core[0][0] = arguments
        return ttnn.KernelDescriptor(
            kernel_source=ttcpu.kernel_path(KERNELS / name),
            core_ranges=core,
            compile_time_args=[] if tensor is None else ttnn.TensorAccessorArgs(tensor).get_compile_time_args(),
            runtime_args=by_core,
            config=config,
        )

    def buffer(index: int, depth: int) -> object:
        pages = ttnn.CBFormatDescriptor(buffer_index=index, data_format=ttnn.bfloat16, page_size=TILE_BYTES)
        return ttnn.CBDescriptor(total_size=depth * block * TILE_BYTES, core_ranges=core, format_descriptors=[pages])

    kernels = [
        kernel("square_reader.cpp", ttnn.ReaderConfigDescriptor(), [x.buffer_address(), TILES, block], x),
        kernel("square.cpp", ttnn.ComputeConfigDescriptor(), [TILES]),
        kernel("square_writer.cpp", ttnn.WriterConfigDescriptor(), [y.buffer_address(), TILES, block], y),
    ]
    program = ttnn.ProgramDescriptor(kernels, [], [buffer(INPUT, input_depth), buffer(OUTPUT, output_depth)])
    return lambda: ttnn.generic_op([x, y], program)  # only this is timed


if __name__ == "__main__":
    ttcpu.tune(square, SPACE, expected=EXPECTED)
