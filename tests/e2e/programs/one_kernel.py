"""one_kernel.py KERNEL PROCESSOR: run kernels/KERNEL.cpp on one core's BRISC, NCRISC or TRISCs, and wait for it."""

import sys
from pathlib import Path

import ttnn

kernel_name, processor = sys.argv[1:]
configs = {
    "BRISC": ttnn.WriterConfigDescriptor,
    "NCRISC": ttnn.ReaderConfigDescriptor,
    "TRISC": ttnn.ComputeConfigDescriptor,
}
kernel = ttnn.KernelDescriptor(
    # As text, because TT-Metal cannot compile a file whose path has a space.
    kernel_source=(Path(__file__).parent / "kernels" / f"{kernel_name}.cpp").read_text(),
    source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
    core_ranges=ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))]),
    config=configs[processor](),
)

device = ttnn.open_device(device_id=0)
tensors = [ttnn.from_buffer([0.0] * 1024, [32, 32], ttnn.bfloat16, device, ttnn.TILE_LAYOUT) for _ in range(2)]
ttnn.generic_op(tensors, ttnn.ProgramDescriptor([kernel], [], []))
print("launched", flush=True)
ttnn.synchronize_device(device)
print("finished", flush=True)
ttnn.close_device(device)
