"""What to change in an operation, from its counters.

Each rule reckons two gains. The likely one decides whether it speaks, and in which place. The largest one is shown: it
is the time above a floor that the change cannot lower, such as the work of the busiest unit.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ttcpu._base.paths import short_name
from ttcpu._bridge.attribution import origin_in
from ttcpu._profile.bounds import loads, share
from ttcpu._profile.collection import Operation, Places, Row
from ttcpu._profile.keeping import Kept
from ttcpu._profile.lines import is_users, place_of
from ttcpu._profile.totals import PHASES, Stall, Totals
from ttcpu._profile.words import listed, size_text

MOST_PIECES = 3
LEAST_SHARE = 0.1  # of the operation's time, that a change must be likely to gain
LEAST_CYCLES = 400  # and for each launch
FEWEST_STEPS = 4  # on a core, for a kernel's loop to be worth changing or sharing out
START_CYCLES = 1500  # of a launch, that neither more cores nor nearer data shorten
LEAST_GAP = 500  # cycles between launches, in a trace too: the cores say that they are done, and are told to go

# What is left of a floor, at least, once the program is changed.
OF_WORK = 0.85  # a unit's, a link's or a channel's; and a wait for the NoC that stays
OF_CODE = 0.4  # a processor's own instructions, of which batches need fewer

# The load that a unit is seldom above, and that from which requests wait for each other and not for the distance.
FULL, CROWDED = 0.85, 0.68

UNITS = ("compute", "unpack", "pack")


class Piece(NamedTuple):
    rule: str
    file: str  # the path of a kernel's source, or a Python file as calls name it
    line: int
    text: str
    largest: float  # cycles, over all the launches of the operation on its slowest chip
    likely: float
    follows_another: bool = False  # and gains little before it

    @property
    def place(self) -> str:
        return f"{short_name(self.file)}:{self.line}" if self.line else short_name(self.file)


class Case(NamedTuple):
    operation: Operation
    totals: Totals
    rows: Sequence[Row]  # its launches on that chip
    cores: int  # that a program may use
    warm: Mapping[int, bool]  # for each device operation outside a trace, whether its dispatch is only that
    kept: Mapping[int, Kept]
    places: Places  # those that are known already


def advise(case: Case) -> list[Piece]:
    """The most promising first."""
    rules = [_cores, _fidelity, _l1, _trace]
    if _has_own_kernels(case.operation):
        rules += [_barriers, _small_buffers]
    pieces = [piece for rule in rules for piece in rule(case)]
    worthwhile = [piece for piece in pieces if piece.likely >= LEAST_CYCLES * case.totals.launches]
    return sorted(worthwhile, key=lambda piece: (piece.follows_another, -piece.likely))[:MOST_PIECES]


def _has_own_kernels(operation: Operation) -> bool:
    """TT-NN's operations come with their kernels and buffers, which a program cannot change."""
    return operation.origin.name == "ttnn.generic_op" or any(is_users(build.source) for build in operation.addresses)


def _at(place: str) -> tuple[str, int]:
    file, _, line = place.rpartition(":")
    return (file, int(line)) if line.isdecimal() else (place, 0)


def _floors(totals: Totals, resources: Sequence[str] | None, stays: Mapping[str, float]) -> tuple[float, float]:
    """The likely and the least cycles that are left, where these resources (or all) work as before, and each
    processor keeps its instructions and this share of its waits for reads and writes."""
    work = {name: load * totals.cycles for name, load in loads(totals).items() if not resources or name in resources}
    cores, sums = len(totals.logical), totals.processors
    unpacking = totals.processor_cycles()["TRISC0"]
    computing = (unpacking - sums["TRISC0", "input"] - sums["TRISC2", "output"]) / cores
    likely = [computing, *(cycles / (FULL if name in UNITS else CROWDED) for name, cycles in work.items())]
    least = [computing * OF_CODE, max(work.values()) * OF_WORK]
    for name, kept in stays.items():
        likely.append(totals.delays[name, "running"] + kept * totals.delays[name, "transfers"])
        least.append((OF_CODE * sums[name, "running"] + OF_WORK * kept * totals.transfers(name)) / cores)
    return min(max(likely), totals.cycles), max(least)


def _all_waits(totals: Totals, kept: float = 1.0) -> dict[str, float]:
    return dict.fromkeys(totals.processor_cycles(), kept)


def _stalls(case: Case, kind: str) -> dict[Stall, float]:
    """Each one's share of its kernel's time, if it comes again and again. The largest first."""
    totals, found = case.totals, {}
    for stall, cycles in totals.stall_cycles.items():
        if stall.kind == kind:
            in_kernel = int(case.operation.addresses[stall.build][:, 1:].sum()) / len(case.operation.chips)
            cores = max(in_kernel / totals.cycles, 1)
            if totals.stall_counts[stall] >= FEWEST_STEPS * totals.launches * cores:
                found[stall] = share(cycles, in_kernel)
    return dict(sorted(found.items(), key=lambda each: -each[1]))


def _line_of(case: Case, stall: Stall) -> tuple[str, int]:
    frame = place_of(stall.build.elf, stall.address, case.places)
    return (frame.source.path, frame.line) if frame else (stall.build.source, 0)


def _barriers(case: Case) -> Iterator[Piece]:
    totals = case.totals
    stalls = {kind: found for kind in ("read barrier", "write barrier") if (found := _stalls(case, kind))}

    def floors(*changed: str) -> tuple[float, float]:
        stays = _all_waits(totals)
        for stall in (stall for kind in changed for stall in stalls[kind]):
            name = stall.build.processor
            stays[name] = max(stays[name] - share(totals.stall_cycles[stall], totals.transfers(name)), 0)
        return _floors(totals, None, stays)

    # The first is the one that holds the other up. The second counts only for what is left after it.
    kinds = sorted(stalls, key=lambda kind: -max(stalls[kind].values()))
    likely, least = floors(*kinds)
    before = [float(totals.cycles), floors(*kinds[:1])[0]]
    for kind, start in zip(kinds, before, strict=False):
        stall, part = next(iter(stalls[kind].items()))
        gain = min(start - likely, sum(stalls[kind].values()) * totals.cycles)
        if gain < LEAST_SHARE * totals.cycles:
            return
        request = kind.partition(" ")[0]
        text = (
            f"{stall.build.processor} has a {kind} for every page, and waits there {part:.0%} of its time. "
            f"Start several {request}s before each barrier, in a buffer with room for two such batches."
        )
        if is_second := kind != kinds[0]:
            text += f" This gains once the {kinds[0]} is changed."
        elif before[1] - likely >= LEAST_SHARE * totals.cycles and len(kinds) > 1:
            text += f" The gain counts on changing the {kinds[1]} too."
        yield Piece(kind, *_line_of(case, stall), text, start - least, start - likely, is_second)


def _small_buffers(case: Case) -> Iterator[Piece]:
    totals, stalls = case.totals, _stalls(case, "small buffer")
    likely, least = _floors(totals, None, _all_waits(totals))
    gain = min(totals.cycles - likely, sum(stalls.values()) * totals.cycles)
    if gain < LEAST_SHARE / 2 * totals.cycles:
        return
    pages = {index: count for index, count, _ in totals.buffers}
    numbers = sorted({stall.buffer for stall in stalls})
    subject = f"Circular buffer{'s' * (len(numbers) > 1)} {listed(numbers)} hold{'s' * (len(numbers) == 1)}"
    room = "one page" if all(pages[number] == 1 for number in numbers) else "only one batch of pages"
    text = f"{subject} {room}, so producer and consumer take turns. Double the size, so that both work at once."
    yield Piece("small buffer", *_line_of(case, next(iter(stalls))), text, totals.cycles - least, gain)


def _cores(case: Case) -> Iterator[Piece]:
    totals = case.totals
    if totals.ethernet_bytes:  # the links limit how many cores are of use
        return
    units = totals.cores[:, 2:].sum(axis=1)
    if units.max() >= 0.02 * totals.cycles:
        each_core = units / units.max()
    else:  # the kernels only move data. The spread of their instructions is not that of their distances.
        name = max(totals.processor_cycles(), key=lambda name: totals.delays[name, "running"])
        active = totals.cores[:, 1] / max(totals.cores[:, 1].max(), 1)
        running = totals.processors[name, "running"] / max(totals.delays[name, "running"], 1)
        each_core = active if running < 0.75 * len(active) else active * 0 + 1
    working, amount = int((each_core >= 0.01).sum()), float(each_core.sum())  # in busiest cores
    pages = max(totals.reads, totals.writes) if _has_own_kernels(case.operation) else totals.writes or totals.reads
    parts = pages / totals.launches if pages else float("inf")
    if parts < FEWEST_STEPS * amount or not working:
        return
    is_uneven, is_idle = amount <= 0.7 * working, 2 * working <= case.cores
    if not (is_uneven or is_idle):
        return
    left = amount / max(min(case.cores, parts), working)
    dram = sum(totals.dram.values()) / max(len(totals.dram), 1)
    start = min(START_CYCLES * totals.launches, totals.cycles)
    gain = totals.cycles - max(start + left * (totals.cycles - start), dram / CROWDED)
    if gain < max((1 if is_uneven else 2.5) * LEAST_SHARE * totals.cycles, start):
        return
    largest = totals.cycles - max(0.6 * left * totals.cycles, OF_WORK * dram)
    if is_uneven:
        text = f"The busiest core has {working / amount:.1f} times the mean work of the {working}. Share it out evenly"
        text += f", and over more of the {case.cores} cores." if is_idle else "."
    else:
        text = f"Only {working} of {case.cores} cores work{'s' * (working == 1)}. Share the work out over more."
    yield Piece("uneven cores" if is_uneven else "idle cores", *_at(case.operation.origin.place), text, largest, gain)


def _fidelity(case: Case) -> Iterator[Piece]:
    totals = case.totals
    needed, used = max(totals.useful_phases, default=0), max(+totals.phases, default=0) + 1
    if not 0 < needed < used:
        return
    spare = sum(cycles for phase, cycles in totals.phases.items() if phase >= needed) / sum(totals.phases.values())
    saved = spare * totals.busiest("matrix")
    stays = _all_waits(totals)
    others = [name for name in loads(totals) if name != "compute"]
    least = OF_WORK * max(loads(totals)[name] for name in others) * totals.cycles
    moving = max(totals.delays[name, "transfers"] for name in stays)
    gain = min(saved, totals.cycles - max(least / OF_WORK, moving))
    if gain >= LEAST_SHARE / 2 * totals.cycles:
        names = {count: name for name, count in PHASES.items()}
        text = (
            f"It multiplies at {names[used]}, but its formats have no bits for the later phases. "
            f"MathFidelity.{names[needed]} gives the same result."
        )
        largest = min(saved / OF_WORK, totals.cycles - least)
        yield Piece("fidelity", *_at(case.operation.origin.place), text, largest, gain)


def _l1(case: Case) -> Iterator[Piece]:
    totals = case.totals
    found = [(row, case.kept[row.number]) for row in case.rows if row.number in case.kept and row.dram_bytes]
    if not found:
        return
    likely, least = _floors(totals, (*UNITS, "Ethernet"), _all_waits(totals, 0))
    moving = sum(max(row.cycles - START_CYCLES, 0) * kept.likely_share for row, kept in found)
    gain = moving * (1 - likely / totals.cycles) / 2
    if gain < LEAST_SHARE * totals.cycles:
        return
    # The rest of the traffic gains too, as it no longer queues behind this.
    largest = sum(row.cycles * min(2 * kept.largest_share, 1) for row, kept in found) * (1 - least / totals.cycles)
    buffers = found[-1][1].buffers
    places = list(dict.fromkeys(origin_in(buffer.owner).place for buffer in buffers))
    how = "it reads from DRAM many times" if found[-1][1].are_read_again else "passes through DRAM between operations"
    text = (
        f"{size_text(sum(buffer.bytes for buffer in buffers))} that {how} would fit in L1. "
        f"Give memory_config=ttnn.L1_MEMORY_CONFIG {listed(['there', *(f'at {place}' for place in places[1:])])}."
    )
    yield Piece("L1", *_at(places[0]), text, largest, gain)


def _trace(case: Case) -> Iterator[Piece]:
    untraced = [row for row in case.rows if row.number in case.warm]
    warm = [row for row in untraced if case.warm[row.number] and row.gap]
    gaps = sum(row.gap for row in warm)
    part = share(gaps, gaps + sum(row.cycles for row in warm))
    if part >= 2.5 * LEAST_SHARE:
        text = (
            f"The host sends each launch, and dispatch takes {part:.0%} of the time. Capture the calls once with "
            "ttnn.begin_trace_capture, and replay them. That also spares the host's own time."
        )
        largest = sum(max(row.gap - LEAST_GAP, 0) for row in untraced)
        yield Piece("trace", *_at(case.operation.origin.place), text, largest, min(gaps / 2, largest))
