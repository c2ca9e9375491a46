"""`--coverage`: the lines of the user's kernels that ran, and those that did not, as an lcov tracefile."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from ttcpu._base import post, variables
from ttcpu._base.errors import UsageError
from ttcpu._base.whole_file import locked, write_whole
from ttcpu._reports.run_file import start_once
from ttcpu._reports.sources import Owner
from ttcpu._reports.symbols import frames_at, text_of

Lines = dict[tuple[str, int], bool]  # by file and number: whether it ran

HEADER = "TN:ttcpu"
ARITHMETIC = (0x13, 0x17, 0x33, 0x37)  # the opcodes OP-IMM, AUIPC, OP and LUI


def start_file(path: Path) -> None:
    """Write one with no lines, once for a program and those that it starts."""

    def start(earlier: bytes, run: str) -> bool:
        if earlier and not earlier.startswith(HEADER.encode()):
            return False
        run = "".join(filter(str.isalnum, run))
        header = f"{HEADER}{'_' * bool(run)}{run}\n".encode()
        if not (run and earlier.startswith(header)):
            write_whole(path, header)
        return True

    start_once(path, variables.COVERING, "coverage", "it has not written", start)


def add(ran: Mapping[str, str]) -> None:
    """To the file, if one was asked for. Each ELF comes with a digit for each instruction."""
    if not (ran and (name := variables.COVERAGE.text())):
        return
    try:
        found = [line for elf, marks in ran.items() for line in _lines_of(elf, marks).items()]
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise UsageError(f"cannot write the coverage {name}: {error}") from error
    if not post.send("coverage", name, found):
        add_to(Path(name), found)


def add_to(path: Path, found: list[tuple[tuple[str, int], bool]]) -> None:
    try:
        with locked(path) as file:
            header, *rows = os.fsdecode(file.read()).splitlines() or [HEADER]
            if not header.startswith(HEADER):
                raise UsageError(f"{path} is not --coverage's file, so it is left as it is")
            lines: Lines = {}
            for place, has_run in [*_parse(rows), *found]:
                lines[place] = has_run or lines.get(place, False)
            write_whole(path, os.fsencode("".join(f"{row}\n" for row in [header, *_rows(lines)])))
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot write the coverage {path}: {error}") from error


def _lines_of(elf: str, marks: str) -> Lines:
    """Compilers move arithmetic out of the branch that needs it, so that counts only for a line that has no more."""
    start, code = text_of(elf)
    frames = frames_at(elf, range(start, start + min(len(code), 4 * len(marks)), 4))
    arithmetic: Lines = defaultdict(bool)
    others: Lines = defaultdict(bool)
    for address, stack in frames.items():
        lines = arithmetic if code[address - start] & 0x7F in ARITHMETIC else others
        for frame in stack:
            if frame.line and frame.source.owner != Owner.TT_API and not _is_generated(frame.source.path, elf):
                lines[frame.source.path, frame.line] |= marks[(address - start) // 4] == "1"
    return arithmetic | others


def _is_generated(source: str, elf: str) -> bool:
    """What TT-Metal writes beside a kernel's builds."""
    return source.startswith(os.path.realpath(os.path.join(os.path.dirname(elf), "..")) + os.sep)


def _parse(rows: list[str]) -> Iterator[tuple[tuple[str, int], bool]]:
    file = ""
    for key, _, value in (row.partition(":") for row in rows):
        if key == "SF":
            file = value
        elif key == "DA":
            number, count = value.split(",")
            yield (file, int(number)), count != "0"


def _rows(lines: Lines) -> Iterator[str]:
    files: dict[str, dict[int, bool]] = defaultdict(dict)
    for (file, number), has_run in sorted(lines.items()):
        files[file][number] = has_run
    for file, numbers in files.items():
        if os.path.isfile(file):  # genhtml stops at one that is gone
            yield f"SF:{file}"
            yield from (f"DA:{number},{has_run:d}" for number, has_run in numbers.items())
            yield from (f"LF:{len(numbers)}", f"LH:{sum(numbers.values())}", "end_of_record")
