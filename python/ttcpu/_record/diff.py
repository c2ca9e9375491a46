"""`ttcpu diff`: the first operation at which two records part."""

import json
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ttcpu._base.errors import UsageError
from ttcpu._record.file import Line, Record
from ttcpu._record.parts import read_parts


class Place(NamedTuple):
    record: Record
    number: int  # from 1, and perhaps past the end

    def completed(self) -> Line | None:
        return self.record.operations[self.number - 1] if self.number <= len(self.record.operations) else None

    def begun(self) -> Line | None:
        return self.completed() or (self.record.ending or {}).get("unfinished")


Parting = tuple[Place, Place]


def diff(first: Path, second: Path) -> int:
    a, b = read_parts(first, second), read_parts(second, first)
    parting, were_shared_otherwise = _parting(a, b)
    cut_short = next((record for record in a + b if record.ending is None), None)
    if parting and (not cut_short or all(place.completed() for place in parting)):
        _report(*parting)
        return 1
    if cut_short:
        raise UsageError(
            f"{cut_short.path} is cut short: it stops after {len(cut_short.operations)} whole operations, with no "
            "ending. The operations that both records have agree. Copy or record it again."
        )
    operations = [line for record in a for line in record.operations]
    if not operations:
        raise UsageError("there is nothing to compare: neither run reached a TT-NN operation in Python")
    unread = sum(any(not tensor.get("digest") for tensor in line["outputs"]) for line in operations)
    caveat = f" ({unread} of them by shape alone, as their values could not be read)" if unread else ""
    print(f"all {len(operations)} operations agree{caveat}")
    if were_shared_otherwise:
        print("The workers shared them out differently, so their order was not compared.")
    return 0


def _parting(a: list[Record], b: list[Record]) -> tuple[Parting | None, bool]:
    """The program's own operations are compared in order. Which worker gets which task is a matter of chance."""
    mains = [[record for record in run if record.heading.get("worker") is False] for run in (a, b)]  # one a rank
    pairs = list(zip(*mains, strict=False))
    if partings := [parting for pair in pairs if (parting := _in_order(*pair))]:
        return min(partings, key=lambda parting: parting[0].number), False
    ours, theirs = list(a), list(b)
    for one, other in pairs:
        ours.remove(one)
        theirs.remove(other)
    for record in list(ours):
        if twin := next((other for other in theirs if not _in_order(record, other)), None):
            ours.remove(record)
            theirs.remove(twin)
    if len(ours) == len(theirs) == 1:
        return _in_order(ours[0], theirs[0]), False
    lonely = _without_counterpart(ours, theirs), _without_counterpart(theirs, ours)
    if any(lonely):
        return (lonely[0] or _end_of((ours or a)[-1]), lonely[1] or _end_of((theirs or b)[-1])), False
    return None, bool(ours or theirs)


def _in_order(a: Record, b: Record) -> Parting | None:
    for number, (ours, theirs) in enumerate(zip_longest(a.operations, b.operations), 1):
        if _difference(ours, theirs):
            return Place(a, number), Place(b, number)
    return (_end_of(a), _end_of(b)) if _broke_off(a) or _broke_off(b) else None


def _without_counterpart(ours: list[Record], theirs: list[Record]) -> Place | None:
    left = Counter(_essence(line) for record in theirs for line in record.operations)
    for record in ours:
        for number, line in enumerate(record.operations, 1):
            if not left[essence := _essence(line)]:
                return Place(record, number)
            left[essence] -= 1
    return next((_end_of(record) for record in ours if _broke_off(record)), None)


def _end_of(record: Record) -> Place:
    return Place(record, len(record.operations) + 1)


def _broke_off(record: Record) -> bool:
    return bool((record.ending or {}).keys() & {"unfinished", "cut"})


def _aspects(line: Line) -> dict[str, object]:
    """What is compared, under the words for a difference in it."""
    return {
        "is another operation in each run": line["name"],
        "has inputs of other shapes or types": _kinds(line["inputs"]),
        "fails in one run, or fails differently": line.get("raised"),
        "has outputs of other shapes or types": _kinds(line["outputs"]),
        "gives other values": [tensor.get("digest") for tensor in line["outputs"]],
    }


def _essence(line: Line) -> str:
    return json.dumps(list(_aspects(line).values()))


def _difference(a: Line | None, b: Line | None) -> str | None:
    if a is None or b is None:
        return None if a is b else "was completed by only one run"
    theirs = _aspects(b)
    return next((words for words, ours in _aspects(a).items() if ours != theirs[words]), None)


def _report(a: Place, b: Place) -> None:
    blamed = max(a, b, key=lambda place: (bool(place.completed()), bool(place.begun())))
    whose = " of a worker" if blamed.record.heading.get("worker") else ""
    if named := blamed.begun():
        difference = _difference(a.completed(), b.completed()) or "did not finish"
        _say(f"operation {blamed.number}{whose}, {named['name']} at {named['where']}, {difference}")
    else:
        _say(f"operation {blamed.number}{whose} could not be recorded")
    chips = [(place.record.ending or {}).get("chip") for place in (a, b)]
    for place, chip in zip((a, b), chips, strict=True):
        facts = place.record.heading.get("card"), chip, f"ttnn {place.record.heading.get('ttnn')}"
        _say(f"  {place.record.path}: {', '.join(str(fact) for fact in facts if fact)}")
        for line in _details(place):
            _say(f"    {line}")
    if blamed.number > 1:
        _say(f"The {blamed.number - 1} before it agree." if blamed.number > 2 else "The one before it agrees.")
    if later := _next_parting(a, b):  # the first may only carry the host's values to the card
        _say(f"The next to differ is {later['name']} at {later['where']}.")
    if all(chips) and chips[0] != chips[1]:
        _say("The chips or their grids differ, which can change last bits. `ttcpu cards --capture` copies a real card.")


def _next_parting(a: Place, b: Place) -> Line | None:
    pairs = zip(a.record.operations[a.number :], b.record.operations[b.number :], strict=False)
    return next((ours for ours, theirs in pairs if _difference(ours, theirs)), None)


def _details(place: Place) -> list[str]:
    if not (operation := place.begun()):
        if _broke_off(place.record):
            return [f"the record could not be written past {place.number - 1} operations"]
        return [f"the run ended after {place.number - 1} operations"]
    if not place.completed():
        return [f"{operation['name']} began and never returned: the run died or hung in it"]
    lines = [f"{operation['name']}({', '.join(_kinds(operation['inputs']))})"]
    if "raised" in operation:
        lines.append(f"raised {operation['raised']}")
    for kind, tensor in zip(_kinds(operation["outputs"]), operation["outputs"], strict=True):
        values = f"digest {str(tensor['digest'])[:12]}, {tensor.get('values')}" if tensor.get("digest") else "not read"
        lines.append(f"-> {kind}, {values}")
    return lines


def _kinds(tensors: list[Line]) -> list[str]:
    return [f"{tensor['dtype']}{tensor['shape']}" for tensor in tensors]


def _say(text: str) -> None:
    """A record's text must not steer the terminal."""
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text))
