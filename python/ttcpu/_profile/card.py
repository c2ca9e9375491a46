"""The timing model's records, as the library gives them. Times are cycles since the card opened, without the spells
in which it only waited for the host."""

import sys
import threading
from collections.abc import Callable
from typing import Any, Literal, TypedDict, TypeVar

from ttcpu._bridge import library
from ttcpu._profile.tables import tables_of

Result = TypeVar("Result")


class Kernel(TypedDict):
    """One processor's build of a kernel, summed over the cores that ran it."""

    source: str
    elf: str
    processor: str
    cycles: list[int]  # in threes: ELF address, cycles running, cycles waiting


class Buffer(TypedDict):
    """A circular buffer's stalls, summed over the cores."""

    index: int
    pages: int
    empty: int
    full: int


class Launch(TypedDict):
    """One program on one chip, from the first core's go signal until the last core is done."""

    chip: int
    operation: int  # TT-NN's number for it, the same on every chip and in every replay of a trace; 0 if it has none
    name: str  # such as "ttnn.matmul at model.py:12"; may be empty
    start: int
    end: int
    flops: int  # of the matrix unit, counted once however many fidelity phases there are
    # The rows of tables.py, one after another:
    cores: list[int]
    processors: list[int]
    spans: list[int]
    zones: list[int]
    kernels: list[Kernel]
    buffers: list[Buffer]
    # What the chip carried meanwhile:
    links: list[tuple[int, int, int, Literal["x", "y"], int]]  # NoC, the place that the link leaves, axis, busy cycles
    dram: list[tuple[int, int]]  # each channel's bytes and busy cycles
    ethernet: list[tuple[int, int]]  # each sending link's bytes and busy cycles


class Chip(TypedDict):
    name: str  # "Blackhole" or "Wormhole"
    mhz: int
    size: tuple[int, int]  # of the NoC
    workers: int
    flops_per_core_cycle: int  # at LoFi; each further fidelity phase takes as long again
    link_bytes_per_cycle: int
    dram_gigabytes_per_second: float  # of the whole chip, at the pins
    ethernet_gigabytes_per_second: float  # of one link, each way


class Records(TypedDict):
    chip: Chip
    launches: list[Launch]  # in the order of their ends


listeners: list[Callable[[Records], None]] = []  # profiles nest, and each needs every launch
handing_out = threading.RLock()


def hand_out() -> None:
    """Gives the launches that have ended to every listener."""
    with handing_out:
        if records := library.take_launches():
            for listener in listeners:
                listener(records)


def records_of(work: Callable[[], Result], device: Any) -> tuple[Records, Result]:
    synchronize = sys.modules["ttnn"].synchronize_device
    synchronize(device)
    hand_out()
    library.start_profile()
    heard: list[Records] = []
    listeners.append(heard.append)
    try:
        result = work()
        synchronize(device)
        hand_out()
    finally:
        listeners.remove(heard.append)
        library.stop_profile()
    return {"chip": heard[-1]["chip"], "launches": [each for some in heard for each in some["launches"]]}, result


def time_of(work: Callable[[], Result], device: Any) -> tuple[float, Result]:
    """The nanoseconds that kernels run on the busiest chip."""
    records, result = records_of(work, device)
    cycles: dict[int, int] = {}
    for launch in records["launches"]:
        cycles[launch["chip"]] = cycles.get(launch["chip"], 0) + tables_of(launch).kernel_cycles()
    return max(cycles.values(), default=0) * 1000 / records["chip"]["mhz"], result
