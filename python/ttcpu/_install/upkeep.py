"""Keeps the compiled kernels within a limit: the store that src/compiler fills, and TT-Metal's builds in ttcpu's cache.

Only files with the names that those two give are removed. A program holds a lock on its folder of builds for as long as
it lives, and that is then left alone. Nothing needs an entry of the store to stay.
"""

import contextlib
import math
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ttcpu._base import variables
from ttcpu._base.cache import builds_folder, store_folder
from ttcpu._base.errors import UsageError
from ttcpu._base.sizes import bytes_of

DEFAULT_LIMIT = 4 << 30
SHARE_KEPT = 0.8  # of the limit, so that the next pruning is far off
BYTES_PER_MARK = 32 << 10  # of the file `growth`, as in src/compiler/store.cpp
SECONDS_BETWEEN_MEASURES = 24 * 3600  # JAX's builds leave no marks

IN_STORE = re.compile(r"[0-9a-f]{32}\.(o|elf|gch|shortcut|sound)(\.\d+\.partial)?")
TEMPORARY = r"(\.\d+(_\d+)?)?"  # TT-Metal puts this in the name of a file that it is still writing
IN_BUILD = re.compile(
    rf"(chlkc_\w+|\w+_generated|kernel_includes){TEMPORARY}\.(h|hpp|cpp)|pch{TEMPORARY}\.h({TEMPORARY}\.gch)?"
    rf"|\.build_state{TEMPORARY}|(errors|build){TEMPORARY}\.log"
    rf"|\w*risc\w*({TEMPORARY}\.(o|elf|xip|d|dephash|log|command|map))+"
)


class Entry(NamedTuple):
    last_used: float
    size: int
    path: Path
    files: list[str]


class Usage(NamedTuple):
    store: int
    builds: int
    in_use: int  # of the builds

    @property
    def total(self) -> int:
        return self.store + self.builds


def limit_of(given: str | None = None) -> float:
    """In bytes."""
    if (text := variables.CACHE_LIMIT.overruled_by(given)) is None:
        return DEFAULT_LIMIT
    if text.lower() in ("off", "none"):
        return math.inf
    if (size := bytes_of(text)) is None:
        name = variables.CACHE_LIMIT if given is None else "--limit"
        raise UsageError(f"{name} must be a size with its unit, such as 500M or 4G, or off, not {text!r}")
    return size


def keep_within_limit() -> None:
    """As a program starts. The cache is measured only when it may have outgrown its limit."""
    limit, store = limit_of(), store_folder()
    try:
        age, size = time.time() - (store / "size").stat().st_mtime, int((store / "size").read_text())
    except (OSError, ValueError):
        age, size = math.inf, 0
    with contextlib.suppress(OSError):  # a cache that cannot be changed can still be read
        growth = (store / "growth").stat().st_size * BYTES_PER_MARK
        # Where running programs kept it above its limit, another try waits for some growth.
        may_be_over = size + growth > limit and (growth > limit * (1 - SHARE_KEPT) / 2 or age > 60)
        if may_be_over or age > SECONDS_BETWEEN_MEASURES:
            prune(limit, limit * SHARE_KEPT)


def usage() -> Usage:
    return _prune(math.inf, math.inf)[0]


def prune(limit: float, target: float) -> tuple[Usage, Usage]:
    """If it is above `limit`, removes what was used longest ago until `target` is met. Gives before and after."""
    store = store_folder()
    with contextlib.suppress(OSError):
        os.truncate(store / "growth", 0)
    before, after = _prune(limit, target)
    with contextlib.suppress(OSError):
        (store / "size").write_text(str(after.total))
    return before, after


def _prune(limit: float, target: float) -> tuple[Usage, Usage]:
    with contextlib.ExitStack() as locks:
        stored, free, in_use = list(_stored()), list[Entry](), 0
        for folder in _folders(builds_folder(), r"[0-9a-f]{16}"):
            if _lock(folder, locks):
                free += _builds(folder)
            else:
                in_use += sum(entry.size for entry in _builds(folder))
        before = _usage(stored, free, in_use)
        # What is in use counts for half the target at most, or it would empty the store.
        excess = before.total - in_use + min(in_use, target / 2) - target if before.total > limit else 0
        removed = set()
        for entry in sorted(stored + free):
            if excess <= 0 and target > 0:
                break
            if _remove(entry):
                excess -= entry.size
                removed.add(entry.path)
        stored, free = ([entry for entry in entries if entry.path not in removed] for entries in (stored, free))
        return before, _usage(stored, free, in_use)


def _usage(stored: list[Entry], free: list[Entry], in_use: int) -> Usage:
    return Usage(sum(entry.size for entry in stored), sum(entry.size for entry in free) + in_use, in_use)


def _lock(folder: Path, locks: contextlib.ExitStack) -> bool:
    import fcntl  # Windows lacks it, and never comes here

    try:
        descriptor = os.open(folder, os.O_RDONLY)
        locks.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _stored() -> Iterator[Entry]:
    for found in _listing(store_folder()):
        if IN_STORE.fullmatch(found.name) and (status := _status_of_file(found)):
            yield Entry(status.st_mtime, status.st_blocks * 512, Path(found.path), [found.path])


def _builds(folder: Path) -> list[Entry]:
    """TT-Metal writes a kernel's headers anew at each use. Its firmware and precompiled headers serve all kernels."""
    entries: list[Entry] = []
    for card in _folders(folder, r"tt-metal-cache\d+"):
        kernels = [_build(each) for name in _folders(card / "kernels", r".+") for each in _folders(name, r"\d+")]
        entries += kernels + [_serving(kernels, _build(each)) for each in _folders(card, "firmware")]
    return entries + [_serving(entries, _build(each)) for each in _folders(folder / "tt-metal-cache/pch", "[0-9a-f]+")]


def _serving(others: list[Entry], entry: Entry) -> Entry:
    return entry._replace(last_used=max(each.last_used for each in [entry, *others]) + 1)


def _build(folder: Path) -> Entry:
    listing = [found for each in (folder, *_folders(folder, r"\w+")) for found in _listing(each)]
    files = {found.path: _status_of_file(found) for found in listing if IN_BUILD.fullmatch(found.name)}
    statuses = list(filter(None, files.values()))
    # `.build_state` sorts first, and without it TT-Metal trusts nothing that a killed pruning has left.
    paths = sorted(filter(files.get, files), key=os.path.basename)
    last_used = max((status.st_mtime for status in statuses), default=0)
    return Entry(last_used, sum(status.st_blocks * 512 for status in statuses), folder, paths)


def _remove(entry: Entry) -> bool:
    try:
        for file in entry.files:
            Path(file).unlink(missing_ok=True)
    except OSError:
        return False
    if entry.path.is_dir():
        for folder in (*_folders(entry.path, r"\w+"), entry.path, entry.path.parent):
            with contextlib.suppress(OSError):  # it is not empty
                folder.rmdir()
    return True


def _folders(parent: Path, pattern: str) -> list[Path]:
    """A link may lead out of the cache, so none is followed."""
    listing = [] if parent.is_symlink() and parent != builds_folder() else _listing(parent)
    return [Path(each) for each in listing if each.is_dir(follow_symlinks=False) and re.fullmatch(pattern, each.name)]


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _status_of_file(found: os.DirEntry[str]) -> os.stat_result | None:
    try:
        return found.stat(follow_symlinks=False) if found.is_file(follow_symlinks=False) else None
    except OSError:  # another process has removed it
        return None
