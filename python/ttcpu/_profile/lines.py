"""From the cycles at each address of a kernel's builds to the cycles at each line of its source."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ttcpu._profile.collection import Cycles, Operation, Places
from ttcpu._profile.records import Build
from ttcpu._profile.zones import HEADER
from ttcpu._reports.sources import Owner, runtime_root, source_at
from ttcpu._reports.symbols import Frame, frames_at

# What TT-Metal and ttcpu add to a kernel lies outside TT-Metal's folders, and is not the user's all the same.
ADDED = re.compile(rf"\w+_generated\.h|chlkc_\w+\.h|{re.escape(HEADER)}")


class Line(NamedTuple):
    frame: Frame | None  # None for code that has no line
    running: int
    waiting: int


class Kernel(NamedTuple):
    source: str
    processor: str
    lines: list[Line]  # the slowest first

    def cycles(self) -> int:
        return sum(line.running + line.waiting for line in self.lines)


def is_users(source: str) -> bool:
    path = runtime_root() / source  # TT-NN names its own by relative paths
    return not path.is_file() or source_at(str(path)).owner == Owner.USER


def places_in(operations: Iterable[Operation], known: Places) -> Places:
    addresses: defaultdict[str, set[int]] = defaultdict(set)
    for operation in operations:
        for build, cycles in operation.addresses.items():
            addresses[build.elf].update(cycles[:, 0].tolist())
        for stall in (stall for totals in operation.chips.values() for stall in totals.stall_cycles):
            addresses[stall.build.elf].add(stall.address)
    return {elf: known[elf] if elf in known else _places(elf, found) for elf, found in addresses.items()}


def place_of(elf: str, address: int, known: Places) -> Frame | None:
    return (known[elf] if elf in known else _places(elf, {address})).get(address)


def _places(elf: str, addresses: set[int]) -> dict[int, Frame]:
    """Time in an inlined API function goes to the kernel's line that calls it."""
    try:
        stacks = frames_at(elf, sorted(addresses))
    except (OSError, subprocess.CalledProcessError):  # the kernel cache was emptied
        return {}
    places = {}
    for address, stack in stacks.items():
        if frames := [frame for frame in stack if not ADDED.fullmatch(os.path.basename(frame.source.name))]:
            places[address] = min(frames, key=lambda frame: frame.source.owner)
    return places


def kernels_of(builds: Iterable[Mapping[Build, Cycles]], places: Places) -> list[Kernel]:
    """The user's own first, and then the slowest."""
    sums: defaultdict[tuple[str, str], dict[Frame | None, tuple[int, int]]] = defaultdict(dict)
    for some in builds:
        for build, cycles in some.items():
            lines = sums[build.source, build.processor]
            for address, running, waiting in cycles.tolist():
                frame = places[build.elf].get(address)
                before = lines.get(frame, (0, 0))
                lines[frame] = before[0] + running, before[1] + waiting
    kernels = [
        Kernel(
            *key, sorted((Line(frame, *both) for frame, both in lines.items()), key=lambda x: -x.running - x.waiting)
        )
        for key, lines in sums.items()
    ]
    return sorted(kernels, key=lambda kernel: (not is_users(kernel.source), -kernel.cycles()))
