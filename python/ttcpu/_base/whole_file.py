"""The one way to write a file: it appears whole, or the earlier one stays, on a full disk and under `kill -9` too."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO


def write_whole(path: Path, contents: bytes) -> None:
    if path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
        with _naming(path):
            path.write_bytes(contents)
    else:
        write_together({path: contents})


def write_together(files: Mapping[Path, bytes]) -> None:
    """None takes its place until all are on the disk, and then they do in order. An OSError names the file."""
    places = {path: Path(os.path.realpath(path)) for path in files}  # a link stays a link
    drafts = {path: _draft_of(place) for path, place in places.items()}
    try:
        for path, contents in files.items():
            with _naming(path):
                _write_draft(drafts[path], contents, places[path])
        for path in files:
            with _naming(path):
                drafts[path].replace(places[path])
    except BaseException:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
        raise


def check_room(path: Path, size: int) -> None:
    """Raises the OSError that writing a file of this size would."""
    place = Path(os.path.realpath(path))
    try:
        with _naming(path):
            _write_draft(_draft_of(place), bytes(size), place)
    finally:
        with contextlib.suppress(OSError):
            _draft_of(place).unlink()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """The file, for one process at a time to read and to replace. A missing one is made, empty, for that time."""
    import fcntl  # Windows lacks it, and needs only the writing

    while True:
        is_new = not path.exists()
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not _is_still_at(file, path):  # the process before has replaced it
                continue
            try:
                yield file
            finally:
                if is_new and _is_still_at(file, path) and not path.stat().st_size:
                    path.resolve().unlink()
            return


def _draft_of(place: Path) -> Path:
    return place.with_name(f".{place.name}.partial")


def _write_draft(draft: Path, contents: bytes, place: Path) -> None:
    draft.unlink(missing_ok=True)  # what a killed process left
    with draft.open("xb") as file:
        if place.exists():
            shutil.copymode(place, draft)
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())  # some file systems tell only now that they are full


def _is_still_at(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
