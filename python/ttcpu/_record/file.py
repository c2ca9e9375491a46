"""The stored record of a run: JSON lines. A heading, a line for each operation, and an ending that counts them.

The ending is rewritten before and after each operation, so a run that dies or hangs leaves a file that says where.
"""

import json
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ttcpu._base.errors import UsageError

FORMAT = "ttcpu-record"
VERSION = 1
LONGEST_HEADING = 4096

Line = dict[str, Any]


class Record(NamedTuple):
    path: Path
    heading: Line
    operations: list[Line]
    ending: Line


class Writer:
    def __init__(self, file: BinaryIO, card: str, ttnn: str) -> None:
        self.file, self.count, self.chip = file, 0, ""
        self.end_of_operations = 0
        self._write([{"format": FORMAT, "version": VERSION, "card": card, "ttnn": ttnn}])

    def begin(self, name: str, where: str) -> None:
        self._write([], unfinished={"name": name, "where": where})

    def finish(self, operation: Line) -> None:
        self.count += 1
        self._write([operation])

    def _write(self, lines: list[Line], **ending: Line) -> None:
        kept = b"".join(map(_encoded, lines))
        self.file.seek(self.end_of_operations)
        self.file.write(kept + _encoded({"operations": self.count, "chip": self.chip, **ending}))
        self.file.truncate()
        self.file.flush()
        self.end_of_operations += len(kept)


def read_heading(file: BinaryIO) -> Line | None:
    """None if this is no record."""
    heading = _decoded(file.readline(LONGEST_HEADING))
    return heading if heading and heading.get("format") == FORMAT else None


def read_record(path: Path) -> Record:
    try:
        with path.open("rb") as file:
            heading = read_heading(file)
            if heading is None:
                file.seek(0)
                raise UsageError(f"{path} {_what_else(file.read(LONGEST_HEADING))}")
            if heading.get("version") != VERSION:
                found = heading.get("version")
                raise UsageError(f"{path} is a record of version {found}, and this ttcpu reads version {VERSION}")
            lines = [_decoded(text) for text in file if text.strip()]
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    ending = lines.pop() if lines else None
    if ending is None or "operations" not in ending:
        whole = len(lines) + (ending is not None)
        raise UsageError(f"{path} is cut short: it stops after {whole} operations, with no ending. Copy it again.")
    operations = []
    for number, line in enumerate(lines, 1):
        if line is None or not _is_operation(line):
            raise UsageError(f"{path} is damaged: the line of operation {number} cannot be read")
        operations.append(line)
    if ending["operations"] != len(operations):
        raise UsageError(f"{path} is damaged: it has {len(operations)} of its {ending['operations']} operations")
    if "unfinished" in ending and not _is_named(ending["unfinished"]):
        raise UsageError(f"{path} is damaged: its ending cannot be read")
    return Record(path, heading, operations, ending)


def _what_else(start: bytes) -> str:
    if not start:
        return "is empty"
    if _encoded({"format": FORMAT})[:-2].startswith(start[: len(FORMAT) + 13]):
        return "is cut short or damaged, within its first line. Copy it again."
    return "is not a record; `ttcpu run --record FILE` makes one"


def _is_named(line: object) -> bool:
    return isinstance(line, dict) and all(isinstance(line.get(key), str) for key in ("name", "where"))


def _is_operation(line: Line) -> bool:
    return _is_named(line) and all(
        isinstance(line.get(key), list) and all(map(_is_tensor, line[key])) for key in ("inputs", "outputs")
    )


def _is_tensor(tensor: object) -> bool:
    return isinstance(tensor, dict) and isinstance(tensor.get("shape"), list) and isinstance(tensor.get("dtype"), str)


def _encoded(line: Line) -> bytes:
    return json.dumps(line).encode() + b"\n"


def _decoded(text: bytes) -> Line | None:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return line if isinstance(line, dict) else None
