"""`ttcpu diff`: the first operation at which two records part."""

from itertools import zip_longest
from pathlib import Path

from ttcpu._base.errors import UsageError
from ttcpu._record.file import Line, Record, read_record


def diff(first: Path, second: Path) -> int:
    a, b = read_record(first), read_record(second)
    for number, (ours, theirs) in enumerate(zip_longest(a.operations, b.operations), 1):
        if difference := _difference(ours, theirs):
            _report(number, difference, a, b)
            return 1
    if "unfinished" in a.ending or "unfinished" in b.ending:
        _report(len(a.operations) + 1, "did not finish", a, b)
        return 1
    if not a.operations:
        raise UsageError("there is nothing to compare: neither run reached a TT-NN operation in Python")
    unread = sum(any(not tensor.get("digest") for tensor in line["outputs"]) for line in a.operations)
    caveat = f" ({unread} of them by shape alone, as their values could not be read)" if unread else ""
    print(f"all {len(a.operations)} operations agree{caveat}")
    return 0


def _difference(a: Line | None, b: Line | None) -> str | None:
    if a is None or b is None:
        return "was completed by only one run"
    if a["name"] != b["name"]:
        return "is another operation in each run"
    if _kinds(a["inputs"]) != _kinds(b["inputs"]):
        return "has inputs of other shapes or types"
    if a.get("raised") != b.get("raised"):
        return "fails in one run, or fails differently"
    if _kinds(a["outputs"]) != _kinds(b["outputs"]):
        return "has outputs of other shapes or types"
    if [x.get("digest") for x in a["outputs"]] != [x.get("digest") for x in b["outputs"]]:
        return "gives other values"
    return None


def _report(number: int, difference: str, a: Record, b: Record) -> None:
    named = _operation(a, number) or _operation(b, number)
    _say(f"operation {number}, {named['name']} at {named['where']}, {difference}")
    for record in (a, b):
        facts = record.heading.get("card"), record.ending.get("chip"), f"ttnn {record.heading.get('ttnn')}"
        _say(f"  {record.path}: {', '.join(str(fact) for fact in facts if fact)}")
        for line in _details(record, number):
            _say(f"    {line}")
    if number > 1:
        _say(f"The {number - 1} before it agree." if number > 2 else "The one before it agrees.")
    if a.ending.get("chip") and b.ending.get("chip") and a.ending["chip"] != b.ending["chip"]:
        _say("The chips or their grids differ, which can change last bits. `ttcpu cards --capture` copies a real card.")


def _operation(record: Record, number: int) -> Line:
    return record.operations[number - 1] if number <= len(record.operations) else record.ending.get("unfinished", {})


def _details(record: Record, number: int) -> list[str]:
    operation = _operation(record, number)
    if not operation:
        return [f"the run ended after {number - 1} operations"]
    if number > len(record.operations):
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
