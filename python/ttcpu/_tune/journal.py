"""A search's outcomes on disk, a line of JSON each after a heading. A kill or a full disk loses none that was whole."""

import contextlib
import fcntl
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ttcpu._base.cache import cache_folder
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.whole_file import write_whole
from ttcpu._tune.outcome import Candidate

FORMAT, VERSION = "ttcpu-tuning", 1

Indices = tuple[int, ...]  # a candidate's place in the space


class Journal:
    def __init__(self, path: Path, is_the_users: bool) -> None:
        self.identity: str | None = None  # of the search that the file is of
        self.entries: dict[Indices, Candidate] = {}
        self._path, self._is_the_users = path, is_the_users
        self._file = _locked(path)

    def read(self) -> None:
        lines = [line for line in self._contents().split(b"\n") if line.strip()]
        if lines[1:] and not _is_json(lines[-1]):  # a kill has cut it short
            lines.pop()
        try:
            if lines:
                heading, *rest = map(json.loads, lines)
                if (heading["format"], heading["version"]) != (FORMAT, VERSION):
                    raise ValueError
                self.entries = {tuple(line.pop("indices")): Candidate(**line) for line in rest}
                self.identity = heading["search"]
        except (ValueError, TypeError, KeyError, AttributeError):
            if self._is_the_users:
                raise UsageError(f"{self._path} is not a journal of this ttcpu's; give another file's name") from None

    def resume(self, identity: str, is_the_same: Callable[[str], bool] = lambda stored: False) -> None:
        """Keeps the entries if they are of this very search, or of one that `is_the_same` takes for it."""
        if self.entries and self.identity != identity and not is_the_same(str(self.identity)):
            if self._is_the_users:
                raise UsageError(
                    f"{self._path} is of another search: the function, its kernels, the space, the bound or the card "
                    "has changed. Delete it, or give another file's name."
                )
            self.entries = {}
        self.identity = identity
        self._replace()

    def add(self, indices: Indices, candidate: Candidate) -> None:
        """In the place of the same candidate's earlier outcome, if there is one."""
        is_new = indices not in self.entries
        self.entries[indices] = candidate
        if not is_new:
            self._replace()
            return
        with self._writing():
            size = self._file.seek(0, os.SEEK_END)
            try:
                _write(self._file, _line(indices=indices, **candidate._asdict()))
            except OSError:
                self._file.truncate(size)
                raise

    def close(self) -> None:
        self._file.close()

    def _contents(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def _replace(self) -> None:
        lines = (_line(indices=indices, **candidate._asdict()) for indices, candidate in self.entries.items())
        text = _line(format=FORMAT, version=VERSION, search=self.identity) + b"".join(lines)
        if text == self._contents():
            return
        with self._writing():
            write_whole(self._path, text)
        file = _locked(self._path)
        self._file.close()
        self._file = file

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TtcpuError(
                f"cannot write the journal {self._path}: {error.strerror}. "
                "It keeps what it had, and the same search goes on from there."
            ) from error


@contextlib.contextmanager
def open_journal(chosen: Path | None, name: str) -> Iterator[Journal]:
    """Without a chosen file it is in the cache, and stays there only if the search does not end."""
    path = chosen or cache_folder() / "searches" / f"{name}.jsonl"
    with contextlib.closing(Journal(path, is_the_users=chosen is not None)) as journal:
        journal.read()
        yield journal
        if chosen is None:
            path.unlink(missing_ok=True)


def _locked(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot keep a journal in {path}, which is not a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b", buffering=0)
    except OSError as error:
        raise UsageError(f"cannot keep a journal in {path}: {error.strerror}") from error
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # else the other search has just replaced it
            return file
    file.close()
    raise UsageError(f"the same search is running already, and has {path}")


def _line(**fields: Any) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _write(file: BinaryIO, text: bytes) -> None:
    while text:  # a disk that fills up takes a part, and fails the next write
        text = text[file.write(text) :]
    os.fsync(file.fileno())
