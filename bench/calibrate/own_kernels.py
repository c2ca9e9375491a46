"""What the benchmarks with kernels of their own share."""

from pathlib import Path
from typing import Any

import ttnn

from ttcpu._profile.card import records_of
from ttcpu._profile.tables import tables_of

KERNELS = Path(__file__).with_name("kernels")
SCRATCH_BYTES = 256 << 10

Place = tuple[int, int]


def core_set(cores: list[Place]) -> Any:
    return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(*core), ttnn.CoreCoord(*core)) for core in cores])


def noc_place(device: Any, core: Place) -> Place:
    place = device.worker_core_from_logical_core(ttnn.CoreCoord(*core))
    return place.x, place.y


def pages(device: Any, count: int, page_bytes: int, memory: Any) -> Any:
    return ttnn.allocate_tensor_on_device(
        ttnn.Shape([count, page_bytes // 4]), ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, device, memory
    )


def scratch(device: Any) -> Any:
    """L1 has a bank on each core, so one page reserves its address on all of them."""
    return pages(device, 1, SCRATCH_BYTES, ttnn.L1_MEMORY_CONFIG)


def kernel(
    name: str, arguments: dict[Place, list[int]], constants: list[int], reads: bool, noc: int, header: str = ""
) -> Any:
    """NCRISC runs a kernel that reads, and BRISC one that writes."""
    by_core = ttnn.RuntimeArgs()
    for (x, y), values in arguments.items():
        by_core[x][y] = values
    processor = ttnn.DataMovementProcessor.RISCV_1 if reads else ttnn.DataMovementProcessor.RISCV_0
    return ttnn.KernelDescriptor(
        kernel_source=(KERNELS / "zone.h").read_text() + header + (KERNELS / name).read_text(),
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=core_set(list(arguments)),
        compile_time_args=list(map(int, constants)),
        runtime_args=by_core,
        config=ttnn.DataMovementConfigDescriptor(processor, (ttnn.NOC.NOC_0, ttnn.NOC.NOC_1)[noc]),
    )


def zones_of(program: Any, tensors: list[Any], device: Any) -> list[tuple[int, int]]:
    """The start and the end of each stretch that the program's kernels mark."""
    records, _ = records_of(lambda: ttnn.generic_op(tensors, program), device)
    return [(start, end) for launch in records["launches"] for _, start, end, _ in tables_of(launch).zones.tolist()]
