"""All that is worked out from a profile's launches once they are in, each part when it is first asked for."""

import functools
from collections import defaultdict

from ttcpu._profile.advice import Case, Piece, advise
from ttcpu._profile.bounds import bound_of, nanoseconds, share
from ttcpu._profile.collection import Collection, Operation, Row, slowest_of
from ttcpu._profile.host_time import HostTime, host_times
from ttcpu._profile.keeping import Kept, what_could_stay
from ttcpu._profile.memory import Memory
from ttcpu._profile.ranges import range_of
from ttcpu._profile.records import Chip
from ttcpu._profile.totals import Totals
from ttcpu._profile.words import duration


class Analysis:
    """Of a collection that has launches."""

    def __init__(self, collection: Collection) -> None:
        assert collection.chip and collection.rows
        self.collection = collection
        self.chip: Chip = collection.chip
        self.operations = collection.operations()
        self.chips = collection.chips()
        self.whole = slowest_of(self.chips)
        self.busiest_chip = next(number for number, totals in self.chips.items() if totals is self.whole)
        self._advice: dict[Operation, list[Piece]] = {}

    def ns(self, cycles: float) -> float:
        return nanoseconds(cycles, self.chip)

    def range_of(self, totals: Totals) -> tuple[float, float]:
        """Of an operation's time, with its dispatch."""
        return range_of(bound_of(totals).name, self.ns(totals.cycles + totals.dispatch))

    def range_on(self, chip: int) -> tuple[float, float]:
        """The operations' errors are not taken to cancel."""
        ranges = [self.range_of(each.chips[chip]) for each in self.operations if chip in each.chips]
        return sum(low for low, _ in ranges), sum(high for _, high in ranges)

    @functools.cached_property
    def memory(self) -> Memory:
        return Memory(self.collection)

    @functools.cached_property
    def host(self) -> list[HostTime]:
        return host_times(self.collection.calls)

    def advice(self, operation: Operation) -> list[Piece]:
        if operation not in self._advice:
            totals = operation.slowest()
            chip = next(number for number, each in operation.chips.items() if each is totals)
            cores = operation.description.available_cores or self._most_cores
            rows = self._rows[operation, chip]
            case = Case(operation, totals, rows, cores, self._warm, self._kept, self.collection.places)
            self._advice[operation] = advise(case) if totals.cycles else []
        return self._advice[operation]

    def gain_share(self, operation: Operation, piece: Piece) -> float:
        totals = operation.slowest()
        return share(piece.largest, totals.cycles + totals.dispatch)

    def advice_text(self, operation: Operation, piece: Piece) -> str:
        gain = f"{duration(self.ns(piece.largest))} ({self.gain_share(operation, piece):.0%})"
        return f"{piece.place or 'no line'}: {piece.text} It gains at most {gain}."

    @functools.cached_property
    def _most_cores(self) -> int:
        """For a launch without a graph, which does not say how many cores dispatch."""
        known = max(operation.description.available_cores for operation in self.operations)
        return known or int(self.chip["workers"])

    @functools.cached_property
    def _rows(self) -> defaultdict[tuple[Operation, int], list[Row]]:
        rows = defaultdict(list)
        for row in self.collection.rows:
            rows[row.operation, row.chip].append(row)
        return rows

    @functools.cached_property
    def _warm(self) -> dict[int, bool]:
        return {
            number: not (call.builds_program or call.follows_upload)
            for call in self.collection.calls
            if not call.is_in_trace
            for number in call.numbers
        }

    @functools.cached_property
    def _kept(self) -> dict[int, Kept]:
        return what_could_stay(self.collection, self.memory)
