"""Sums of cycles over any number of launches on one chip."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ttcpu._profile.records import Launch
from ttcpu._profile.tables import CAUSES, UNITS, Tables

PHASES = {"LoFi": 1, "HiFi2": 2, "HiFi3": 3, "HiFi4": 4}

Place = tuple[int, int]


@dataclass
class Totals:
    launches: int = 0
    cycles: int = 0  # from the first kernel's start to the last one's end
    dispatch: int = 0  # between the kernels of the launch before and these
    flops: int = 0
    lofi_flops: int = 0  # as many as LoFi does in the same time
    dram_bytes: int = 0
    ethernet_bytes: int = 0
    logical: dict[Place, Place] = field(default_factory=dict)  # of each core
    cores: Counter[tuple[Place, str]] = field(default_factory=Counter)  # "active", or a unit's name
    processors: Counter[tuple[str, str]] = field(default_factory=Counter)  # "running", or a wait's cause
    delays: Counter[tuple[str, str]] = field(default_factory=Counter)  # a processor's, on the core with the most
    links: Counter[tuple[int, int, int, str]] = field(default_factory=Counter)
    dram: Counter[int] = field(default_factory=Counter)
    ethernet: Counter[int] = field(default_factory=Counter)
    buffers: Counter[tuple[int, int, str]] = field(default_factory=Counter)  # index, pages, "empty" or "full"

    def add(self, other: "Totals") -> None:
        for name, value in vars(other).items():
            if isinstance(value, int):
                setattr(self, name, getattr(self, name) + value)
            else:
                getattr(self, name).update(value)

    def busiest(self, unit: str) -> int:
        return max((self.cores[place, unit] for place in self.logical), default=0)

    def processor_cycles(self) -> Counter[str]:
        """Over all cores."""
        cycles: Counter[str] = Counter()
        for (name, _), some in self.processors.items():
            cycles[name] += some
        return cycles


def totals_of(launch: Launch, tables: Tables, dispatch: int, fidelity: str) -> Totals:
    totals = Totals(
        launches=1,
        cycles=tables.kernel_cycles(),
        dispatch=dispatch,
        flops=launch["flops"],
        lofi_flops=launch["flops"] * PHASES.get(fidelity, 1),
        dram_bytes=sum(size for size, _ in launch["dram"]),
        ethernet_bytes=sum(size for size, _ in launch["ethernet"]),
        links=Counter({(noc, x, y, axis): busy for noc, x, y, axis, busy in launch["links"]}),
        dram=Counter({channel: busy for channel, (_, busy) in enumerate(launch["dram"])}),
        ethernet=Counter({link: busy for link, (_, busy) in enumerate(launch["ethernet"])}),
    )
    cores, starts, ends = tables.extents_of_cores
    places = [(x, y) for x, y in cores["place"].tolist()]
    totals.logical.update(zip(places, map(tuple, cores["logical"].tolist()), strict=True))
    for what, cycles in zip(("active", *UNITS), (ends - starts, *cores["busy"].T), strict=True):
        totals.cores.update({(place, what): some for place, some in zip(places, cycles.tolist(), strict=True) if some})
    for name, rows in tables.by_name.items():
        waits = dict(zip(CAUSES, rows["waits"].T, strict=True))
        running = np.maximum(np.subtract(rows["end"], rows["start"]) - rows["waits"].sum(axis=1), 0)
        totals.processors.update({(name, cause): int(cycles.sum()) for cause, cycles in waits.items() if cycles.any()})
        totals.processors[name, "running"] = int(running.sum())
        if name == "TRISC1":  # it issues the vector unit's instructions one by one, and that is compute
            running = np.maximum(running - tables.cores["busy"][rows["core"], UNITS.index("vector")], 0)
        delays = {
            "running": running,
            "transfers": waits["noc read"] + waits["noc write"],
            "semaphore": waits["semaphore"],
        }
        totals.delays.update({(name, kind): int(cycles.max()) for kind, cycles in delays.items()})
    for buffer in launch["buffers"]:
        totals.buffers[buffer["index"], buffer["pages"], "empty"] += buffer["empty"]
        totals.buffers[buffer["index"], buffer["pages"], "full"] += buffer["full"]
    return totals
