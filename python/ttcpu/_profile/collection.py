"""A profile as it grows. Launches are folded into a short row each and sums for each operation."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttcpu._base.paths import short_name
from ttcpu._bridge.attribution import Origin, origin_in
from ttcpu._profile.bounds import bound_of, dram_share, flops_share, loads
from ttcpu._profile.calls import CallRecord
from ttcpu._profile.describe import Description, fidelity_of
from ttcpu._profile.records import Build, Chip, Launch, MemoryHistory, Records
from ttcpu._profile.tables import PROCESSORS, merged, tables_of
from ttcpu._profile.timeline import Timeline
from ttcpu._profile.totals import Totals, totals_of
from ttcpu._reports.symbols import Frame

Cycles = NDArray[np.int64]  # rows of address, cycles running, cycles waiting
Places = dict[str, dict[int, Frame]]  # by ELF file and address


@dataclass(eq=False)
class Operation:
    """The launches from one line and module of the program that have the same device operation, tensors and kernels."""

    origin: Origin
    description: Description
    fidelity: str
    chips: defaultdict[int, Totals] = field(default_factory=lambda: defaultdict(Totals))
    addresses: dict[Build, Cycles] = field(default_factory=dict)

    @property
    def call(self) -> str:
        """Such as `ttnn.matmul at model.py:12`."""
        return str(self.origin._replace(label=""))

    def slowest(self) -> Totals:
        return slowest_of(self.chips)


class Row(NamedTuple):
    """One launch. Times are cycles, and shares go from 0 to 1."""

    start: int
    chip: int
    end: int
    number: int
    operation: Operation
    attributes: str
    builds: tuple[Build, ...]
    kernels_start: int
    cycles: int
    gap: int
    cores: int
    per_core: tuple[int, int, float]  # least, most, mean
    first_to_last_start: int
    processors: tuple[int | None, ...]  # as in PROCESSORS
    compute_waits: tuple[int, int]  # for input and for room
    flops: int
    dram_bytes: int
    bound: str
    shares: tuple[float, float, float, float]  # of peak FLOPs, the NoC, DRAM and Ethernet
    layouts: bytes  # of its circular buffers, as in the records


def slowest_of(chips: Mapping[int, Totals]) -> Totals:
    return max((chips[chip] for chip in sorted(chips)), key=lambda totals: totals.cycles + totals.dispatch)


class Collection:
    def __init__(self) -> None:
        self.chip: Chip | None = None
        self.rows: list[Row] = []
        self.calls: list[CallRecord] = []
        self.memory_history: MemoryHistory = {"position": 0, "events": [], "regions": []}
        self.timeline = Timeline()
        self.program = short_name(sys.argv[0]) if sys.argv else ""
        # What ranks have read of their kernels' files, which may be on other machines:
        self.places: Places = {}
        self.zones: dict[str, dict[int, str]] = {}
        self.own_chips: set[int] | None = None  # of the rank whose calls and memory these are
        self._operations: dict[object, Operation] = {}
        self._builds: dict[tuple[Build, ...], tuple[Build, ...]] = {}
        self._layouts: dict[bytes, bytes] = {}
        self._last_end: dict[int, int] = {}

    def add(self, records: Records, described: Mapping[int, Description]) -> None:
        self.chip = records["chip"]
        for launch in records["launches"]:
            if len(launch["processors"]):
                description = described.get(launch["operation"])
                self._add(launch, description or Description(origin_in(launch["name"]).name or "Program"), self.chip)

    def add_history(self, history: MemoryHistory | None) -> None:
        if history:
            self.memory_history = history | {"events": self.memory_history["events"] + history["events"]}

    def take_launches_of(self, other: "Collection") -> None:
        """Another rank's, which has other chips. It is used up."""
        ours = {}
        for key, theirs in other._operations.items():
            ours[theirs] = operation = self._operations.setdefault(key, theirs)
            if operation is not theirs:
                operation.chips.update(theirs.chips)
                for build, cycles in theirs.addresses.items():
                    operation.addresses[build] = merged(operation.addresses.get(build, cycles[:0]), cycles)
        self.rows += [row._replace(operation=ours[row.operation]) for row in other.rows]
        self.timeline.take_launches_of(other.timeline)
        for elf, places in other.places.items():
            self.places.setdefault(elf, {}).update(places)
        self.zones |= other.zones

    def own_rows(self) -> list[Row]:
        """In order, those that the calls and the memory's history tell of."""
        return [row for row in self.in_order() if self.own_chips is None or row.chip in self.own_chips]

    def in_order(self) -> list[Row]:
        return sorted(self.rows, key=lambda row: (row.start, row.chip))

    def operations(self) -> list[Operation]:
        """The slowest first."""
        return sorted(self._operations.values(), key=lambda each: -each.slowest().cycles - each.slowest().dispatch)

    def chips(self) -> dict[int, Totals]:
        chips: defaultdict[int, Totals] = defaultdict(Totals)
        for operation in self._operations.values():
            for chip, totals in operation.chips.items():
                chips[chip].add(totals)
        return dict(sorted(chips.items()))

    def _add(self, launch: Launch, description: Description, chip: Chip) -> None:
        builds = [Build(kernel["source"], kernel["processor"], kernel["elf"]) for kernel in launch["kernels"]]
        distinct = tuple(sorted(set(builds)))
        distinct = self._builds.setdefault(distinct, distinct)
        operation = self._operation(launch["name"], description, distinct)
        for build, kernel in zip(builds, launch["kernels"], strict=True):
            cycles = np.asarray(kernel["cycles"], np.int64).reshape(-1, 3)
            operation.addresses[build] = merged(operation.addresses.get(build, cycles[:0]), cycles)

        tables = tables_of(launch)
        firsts, lasts = tables.by_hart.extents()
        extents = dict(zip(tables.by_hart.names(), zip(firsts.tolist(), lasts.tolist(), strict=True), strict=True))
        start, end = min(first for first, _ in extents.values()), max(last for _, last in extents.values())
        previous = self._last_end.get(launch["chip"])
        self._last_end[launch["chip"]] = max(end, previous or 0)
        gap = 0 if previous is None else max(start - previous, 0)  # sub-devices overlap
        totals = totals_of(launch, tables, builds, gap, operation.fidelity)
        self.timeline.add(launch, tables, is_new=launch["chip"] not in operation.chips)
        operation.chips[launch["chip"]].add(totals)

        _, starts, ends = tables.extents_of_cores
        active = (ends - starts).tolist()
        load = loads(totals)
        row = Row(
            start=launch["start"],
            chip=launch["chip"],
            end=launch["end"],
            number=launch["operation"],
            operation=operation,
            attributes=description.attributes,
            builds=distinct,
            kernels_start=start,
            cycles=totals.cycles,
            gap=gap,
            cores=len(active),
            per_core=(min(active), max(active), sum(active) / len(active)),
            first_to_last_start=int(starts.max()) - start,
            processors=tuple(extents[name][1] - extents[name][0] if name in extents else None for name in PROCESSORS),
            compute_waits=(totals.processors["TRISC0", "input"], totals.processors["TRISC2", "output"]),
            flops=totals.flops,
            dram_bytes=totals.dram_bytes,
            bound=bound_of(totals).name,
            shares=(flops_share(totals, chip), load["NoC"], dram_share(totals, chip), load["Ethernet"]),
            layouts=self._layouts.setdefault(launch["layouts"], launch["layouts"]),
        )
        self.rows.append(row)

    def _operation(self, name: str, description: Description, builds: tuple[Build, ...]) -> Operation:
        fidelity = next((fidelity_of(build.elf) for build in builds if build.processor.startswith("TRISC")), "")
        # By sources and not by builds, which differ from chip to chip in a collective operation.
        key = name, description._replace(attributes=""), fidelity, frozenset(build.source for build in builds)
        if key not in self._operations:
            self._operations[key] = Operation(origin_in(name), description, fidelity)
        return self._operations[key]
