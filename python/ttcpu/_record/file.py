"""The stored record of a run: JSON lines. A heading, a line for each operation, and an ending that counts them.

The ending is rewritten before and after each operation, so a run that dies or hangs leaves a file that says where.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ttcpu._base.errors import UsageError

FORMAT = "ttcpu-record"
VERSION = 1
LONGEST_HEADING = 4096
ROOM_IN_HEADING = 24  # spaces, for what processes add to it

Line = dict[str, Any]


class Record(NamedTuple):
    path: Path
    heading: Line
    operations: list[Line]
    ending: Line | None  # None if the file is cut short


class Writer:
    """Goes on from an empty record. After an OSError, that keeps its whole operations and says that it was cut."""

    def __init__(self, path: Path) -> None:
        self.path, self.count, self.chip = path, 0, ""
        with path.open("rb") as file:
            self._end_of_operations = len(file.readline())
        self._descriptor = os.open(path, os.O_WRONLY)  # with no buffer, which a forked child would write again

    def begin(self, name: str, where: str) -> None:
        self._write(b"", {"operations": self.count, "chip": self.chip, "unfinished": {"name": name, "where": where}})

    def finish(self, operation: Line) -> None:
        self._write(_encoded(operation), {"operations": self.count + 1, "chip": self.chip})
        self.count += 1

    def _write(self, operation: bytes, ending: Line) -> None:
        try:
            self._replace_ending(operation + _encoded(ending))
        except OSError as error:
            with contextlib.suppress(OSError):  # shorter than any other ending, so there is room
                self._replace_ending(_encoded({"operations": self.count, "cut": 1}))
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        self._end_of_operations += len(operation)

    def _replace_ending(self, text: bytes) -> None:
        written = 0
        while written < len(text):
            written += os.pwrite(self._descriptor, text[written:], self._end_of_operations + written)
        os.ftruncate(self._descriptor, self._end_of_operations + written)


def empty_record(facts: Line) -> bytes:
    heading = json.dumps({"format": FORMAT, "version": VERSION, **facts}) + " " * ROOM_IN_HEADING
    return f"{heading}\n".encode() + _encoded({"operations": 0, "chip": ""})


def rewrite_heading(file: BinaryIO, heading: Line) -> None:
    """In place, as another process may be writing the lines after it."""
    file.seek(0)
    os.pwrite(file.fileno(), json.dumps(heading).encode().ljust(len(file.readline()) - 1), 0)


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
    if lines and lines[-1] is None:  # it was being written
        lines.pop()
    ending = lines.pop() if lines and "operations" in (lines[-1] or {}) else None
    operations = []
    for number, line in enumerate(lines, 1):
        if line is None or not _is_operation(line):
            raise UsageError(f"{path} is damaged: the line of operation {number} cannot be read")
        operations.append(line)
    if ending and ending["operations"] != len(operations):
        raise UsageError(f"{path} is damaged: it has {len(operations)} of its {ending['operations']} operations")
    if ending and "unfinished" in ending and not _is_named(ending["unfinished"]):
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
