"""What each core and processor did in a launch. There are hundreds to a launch, so they are rows of numbers."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttcpu._profile.records import Launch

# "input": for pages in a circular buffer; "output": for room in one; "tensix": for the processor's own instructions.
CAUSES = ("input", "output", "noc read", "noc write", "semaphore", "tensix", "other")
UNITS = ("unpack", "matrix", "vector", "pack")
PROCESSORS = ("BRISC", "NCRISC", "TRISC0", "TRISC1", "TRISC2")
HARTS = ("BRISC", "TRISC0", "TRISC1", "TRISC2", "NCRISC")  # by the library's numbers

# `place` is on the die, in NoC 0's coordinates. `core`, `kernel` and `processor` count rows of the launch's tables.
CORE = np.dtype([("logical", "i8", 2), ("place", "i8", 2), ("busy", "i8", len(UNITS))])
PROCESSOR = np.dtype(
    [*((name, "i8") for name in ("core", "hart", "kernel", "start", "end")), ("waits", "i8", len(CAUSES))]
)
SPAN = np.dtype([(name, "i8") for name in ("processor", "start", "end", "what")])


class Processor(NamedTuple):
    core: tuple[int, int]  # logical
    name: str
    kernel: int
    start: int
    end: int
    spans: list[tuple[int, int, int]]  # the longest waits: start, end, and the cause's number
    zones: list[tuple[int, int, int]]  # start, end, and the ELF address of the mark that opened it


@dataclass(frozen=True)
class Tables:
    cores: NDArray[np.void]
    processors: NDArray[np.void]
    spans: NDArray[np.void]
    zones: NDArray[np.void]

    def kernel_cycles(self) -> int:
        """From the first kernel's start to the last one's end, as in TT-Metal's DEVICE KERNEL DURATION."""
        return int(self.processors["end"].max() - self.processors["start"].min()) if len(self.processors) else 0

    @functools.cached_property
    def by_name(self) -> dict[str, NDArray[np.void]]:
        """The rows of each kind of processor that ran a kernel."""
        rows = {name: self.processors[self.processors["hart"] == hart] for hart, name in enumerate(HARTS)}
        return {name: some for name, some in rows.items() if len(some)}

    @functools.cached_property
    def extents_of_cores(self) -> tuple[NDArray[np.void], NDArray[np.int64], NDArray[np.int64]]:
        """The cores that ran a kernel, with each one's first start and last end."""
        cores, firsts = np.unique(self.processors["core"], return_index=True)
        starts, ends = self.processors["start"], self.processors["end"]
        return self.cores[cores], np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)

    def each_processor(self) -> list[Processor]:
        cores = self.cores["logical"].tolist()
        found = [
            Processor(tuple(cores[core]), HARTS[hart], kernel, start, end, [], [])
            for core, hart, kernel, start, end, _ in self.processors.tolist()
        ]
        for row, start, end, cause in self.spans.tolist():
            found[row].spans.append((start, end, cause))
        for row, start, end, mark in self.zones.tolist():
            found[row].zones.append((start, end, mark))
        return found


def tables_of(launch: Launch) -> Tables:
    kinds = (launch["cores"], CORE), (launch["processors"], PROCESSOR), (launch["spans"], SPAN), (launch["zones"], SPAN)
    return Tables(*(np.array(numbers, np.int64).view(kind) for numbers, kind in kinds))
