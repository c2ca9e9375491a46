"""Sums of cycles over any number of launches on one chip."""

from collections import Counter
from dataclasses import dataclass, field

from ttcpu._profile.card import Launch, kernel_cycles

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
    logical: dict[Place, Place | None] = field(default_factory=dict)  # of each core; None for an Ethernet core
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

    def workers(self) -> int:
        return sum(logical is not None for logical in self.logical.values())


def totals_of(launch: Launch, dispatch: int, fidelity: str) -> Totals:
    totals = Totals(
        launches=1,
        cycles=kernel_cycles(launch),
        dispatch=dispatch,
        flops=launch["flops"],
        lofi_flops=launch["flops"] * PHASES.get(fidelity, 1),
        dram_bytes=sum(size for size, _ in launch["dram"]),
        ethernet_bytes=sum(size for size, _ in launch["ethernet"]),
        links=Counter({(noc, x, y, axis): busy for noc, x, y, axis, busy in launch["links"]}),
        dram=Counter({channel: busy for channel, (_, busy) in enumerate(launch["dram"])}),
        ethernet=Counter({link: busy for link, (_, busy) in enumerate(launch["ethernet"])}),
    )
    cores, processors, delays = totals.cores, totals.processors, totals.delays
    for core in launch["cores"]:
        if not core["processors"]:
            continue
        place = core["place"][0], core["place"][1]
        totals.logical[place] = None if core["is_ethernet"] else (core["logical"][0], core["logical"][1])
        starts, ends = [], []
        for processor in core["processors"]:
            name, running = processor["name"], processor["end"] - processor["start"]
            starts.append(processor["start"])
            ends.append(processor["end"])
            waits = processor["waits"]
            for cause, cycles in waits.items():
                processors[name, cause] += cycles
                running -= cycles
            processors[name, "running"] += max(running, 0)
            transfers = waits.get("noc read", 0) + waits.get("noc write", 0)
            for kind, cycles in (
                ("running", running),
                ("transfers", transfers),
                ("semaphore", waits.get("semaphore", 0)),
            ):
                if cycles > delays.get((name, kind), 0):
                    delays[name, kind] = cycles
        cores[place, "active"] = max(ends) - min(starts)
        for unit, cycles in core["busy"].items():
            cores[place, unit] = cycles
    for buffer in launch["buffers"]:
        totals.buffers[buffer["index"], buffer["pages"], "empty"] += buffer["empty"]
        totals.buffers[buffer["index"], buffer["pages"], "full"] += buffer["full"]
    return totals
