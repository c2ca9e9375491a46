"""A run's record has a part for each process that ran operations: FILE.jsonl, then FILE.2.jsonl and so on.

The first part's heading counts them, and the others' headings mark them as parts.
"""

import itertools
import os
import re
from pathlib import Path

from ttcpu._base.errors import UsageError
from ttcpu._base.processes import employers_run
from ttcpu._base.whole_file import locked, write_whole
from ttcpu._record.file import Line, Record, Writer, empty_record, read_heading, read_record, rewrite_heading


def start_parts(path: Path, facts: Line) -> None:
    """An empty record, in place of an earlier one and all its parts."""
    refusal = UsageError(f"--record will not overwrite {path}, which is not a record; give another file's name")
    if path.exists() and not path.is_file():
        raise refusal
    with locked(path) as file:
        earlier, run = read_heading(file), employers_run()
        if earlier is None and path.stat().st_size:
            raise refusal
        if run and earlier and earlier.get("run") == run:
            return
        stale = [other for other, heading in _beside(path) if "part" in heading]
        write_whole(path, empty_record(facts | {"parts": 0} | ({"run": run} if run else {})))
        for other in stale:
            other.unlink(missing_ok=True)


def take_part(path: Path, is_worker: bool, rank: int = 0) -> Writer:
    """The first process to ask gets the file itself. A heading with no rank is rank 0's."""
    with locked(path) as file:
        heading = read_heading(file)
        if heading is None or "parts" not in heading:
            raise OSError(0, "It was removed or changed during the run", str(path))
        heading["parts"] += 1
        if heading["parts"] == 1:
            rewrite_heading(file, heading | {"worker": is_worker})
            return Writer(path)
        rewrite_heading(file, heading)  # first, so that a part that cannot be written is missed
        names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(2))
        other = next(name for name in names if not os.path.lexists(name))
        facts = {"card": heading["card"], "ttnn": heading["ttnn"], "part": heading["parts"], "worker": is_worker}
        write_whole(other, empty_record(facts | ({"rank": rank} if rank else {})))
        return Writer(other)


def read_parts(path: Path, compared_with: Path) -> list[Record]:
    first = read_record(path)
    count = first.heading.get("parts")
    if not isinstance(count, int):  # a later part, or a record of ttcpu 0.1.0, which neither counted nor marked them
        unmarked = [] if "part" in first.heading else _beside(path)
        others = [other for other, heading in unmarked if not heading.keys() & {"part", "parts"}]
        return [first, *(read_record(other) for other in others if other.resolve() != compared_with.resolve())]
    others = [other for other, heading in _beside(path) if heading.get("part") in range(2, count + 1)]
    if len(others) < count - 1:
        raise UsageError(
            f"{path} is a record of {count} processes, each with a file of its own, and only {len(others) + 1} of "
            f"those can be read. Keep {path.stem}.2{path.suffix} and its like beside it."
        )
    return [first, *map(read_record, others)]


def _beside(path: Path) -> list[tuple[Path, Line]]:
    """The records that are named like its parts, in order, with their headings."""
    pattern = re.compile(rf"{re.escape(path.stem)}\.([2-9]|[1-9][0-9]+){re.escape(path.suffix)}")
    numbered = [(int(found[1]), other) for other in path.parent.iterdir() if (found := pattern.fullmatch(other.name))]
    return [(other, heading) for _, other in sorted(numbered) if (heading := _heading_of(other))]


def _heading_of(path: Path) -> Line | None:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return None
    with path.open("rb") as file:
        return read_heading(file)
