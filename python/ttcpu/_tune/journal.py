"""A search's outcomes on disk, a line of JSON each after a heading, so that a killed search loses none."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ttcpu._base.cache import cache_folder
from ttcpu._base.errors import UsageError
from ttcpu._tune.outcome import Candidate

FORMAT, VERSION = "ttcpu-tuning", 1

Entry = tuple[tuple[int, ...], Candidate]  # with its place in the space


class Journal:
    def __init__(self, file: BinaryIO, path: Path, is_the_users: bool, search_name: str) -> None:
        self.search_name = search_name
        self._file, self._path, self._is_the_users = file, path, is_the_users
        self._heading: dict[str, Any] = {}
        self._entries: list[Entry] = []
        if text := file.read():
            self._read(text)

    def resume(self, identity: str) -> list[Entry]:
        """What this very search has found before."""
        if self._heading.get("search") == identity:
            return self._entries
        if self._entries and self._is_the_users:
            raise UsageError(
                f"{self._path} is of another search: the function, its kernels, the space, the bound or the card has "
                "changed. Delete it, or give another file's name."
            )
        self._file.truncate(0)
        self._append({"format": FORMAT, "version": VERSION, "search": identity})
        return []

    def add(self, indices: tuple[int, ...], candidate: Candidate) -> None:
        self._append({"indices": indices, **candidate._asdict()})

    def _read(self, text: bytes) -> None:
        whole = text[: text.rfind(b"\n") + 1]  # a kill may have cut the last line short
        try:
            heading, *lines = (json.loads(line) for line in whole.splitlines() if line.strip())
            if (heading["format"], heading["version"]) != (FORMAT, VERSION):
                raise ValueError
            self._entries = [(tuple(line.pop("indices")), Candidate(**line)) for line in lines]
        except (ValueError, TypeError, KeyError, AttributeError):
            if self._is_the_users:
                raise UsageError(f"{self._path} is not a journal of this ttcpu's; give another file's name") from None
            return
        self._heading = heading
        self._file.truncate(len(whole))

    def _append(self, line: dict[str, Any]) -> None:
        self._file.write(json.dumps(line).encode() + b"\n")
        self._file.flush()


@contextlib.contextmanager
def open_journal(chosen: Path | None, name: str) -> Iterator[Journal]:
    """Without a chosen file it is in the cache, and stays there only if the search does not end."""
    path = chosen or cache_folder() / "searches" / f"{name}.jsonl"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b")
    except OSError as error:
        raise UsageError(f"cannot keep a journal in {path}: {error.strerror}") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"the same search is running already, and has {path}") from None
        file.seek(0)
        yield Journal(file, path, is_the_users=chosen is not None, search_name=name)
        if chosen is None:
            path.unlink(missing_ok=True)
