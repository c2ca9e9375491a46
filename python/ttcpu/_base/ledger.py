"""Where the processes of a run enter their errors, so that the first of them cannot end well after one.

It is a pipe, which needs no disk and leaves nothing behind. Its keeper has the only lasting descriptor, and the others
reach that through /proc. _startup/sitecustomize.py loads this into every Python under `ttcpu run`, whatever its
version, so it imports nothing of ttcpu, and reads its variable itself.
"""

from __future__ import annotations

import contextlib
import os

VARIABLE = "TTCPU_LEDGER"  # the keeper's process, its descriptor and the pipe's inode
UNWRITTEN = "unwritten-file"  # beside the kinds of finding
CAPACITY = 1 << 16

_kept = ""
_unread = bytearray()


def join() -> bool:
    """That of the run, or else a new one. True if this process is its keeper."""
    if not _path_of(_of_run()):
        keep()
    return _is_keeper(_of_run())


def keep() -> None:
    """For the processes that this one starts from now on."""
    global _kept
    if not _is_keeper(_kept):
        _unread.clear()
        reading, writing = os.pipe()
        os.close(writing)
        os.set_blocking(reading, False)
        _kept = f"{os.getpid()} {reading} {os.fstat(reading).st_ino}"
    os.environ[VARIABLE] = _kept


def enter(process: int, kinds: list[str]) -> None:
    """A keeper knows of its own errors."""
    path = _path_of(_of_run())
    if not (kinds and path) or int(_of_run().split()[0]) in (process, os.getpid()):
        return
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, "".join(f"{process} {kind}\n" for kind in kinds).encode())
        finally:
            os.close(descriptor)
    except OSError:  # the keeper has just ended, or has errors enough
        pass


def has_entries() -> bool:
    """Only for the keeper."""
    if not _is_keeper(_kept):
        return False
    with contextlib.suppress(BlockingIOError):  # a process is just about to write
        _unread.extend(os.read(int(_kept.split()[1]), CAPACITY))
    return bool(_unread)


def take() -> list[tuple[int, str]]:
    """The process and the kind of each error since the last call."""
    lines = _unread.decode().splitlines() if has_entries() else []
    _unread.clear()
    return [(int(process), kind) for process, kind in map(str.split, lines)]


def _of_run() -> str:
    return os.environ.get(VARIABLE, "")


def _is_keeper(name: str) -> bool:
    return bool(_path_of(name)) and name.split()[0] == str(os.getpid())


def _path_of(name: str) -> str | None:
    """None once its keeper has ended, or has closed it."""
    try:
        process, descriptor, inode = name.split()
        path = f"/proc/{process}/fd/{descriptor}"
        return path if os.readlink(path) == f"pipe:[{inode}]" else None
    except (ValueError, OSError):
        return None
