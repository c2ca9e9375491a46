"""TT-Metal puts paths into shell commands unquoted, so a folder with a space in its path needs another name."""

import hashlib
import os
import shlex
import stat
from pathlib import Path

from ttcpu._base.errors import TtcpuError, UsageError

ALIASES = Path(f"/tmp/ttcpu-{os.getuid() if hasattr(os, 'getuid') else ''}")  # not TMPDIR, which may have spaces too


def is_plain(path: Path) -> bool:
    return shlex.quote(str(path)) == str(path)


def kernel_path(path: str | os.PathLike[str]) -> str:
    """A name that TT-Metal can compile a kernel's file under, or search a folder of headers under, wherever it is.

    Raises:
        ValueError: there is no such file, or the file's own name has a space or another character special to a shell.
    """
    full = Path(os.path.abspath(path))
    if not full.exists():
        raise UsageError(f"no such kernel: {full}")
    awkward = next((part for part in (full, *full.parents) if part.name and not is_plain(Path(part.name))), None)
    if awkward is None:
        return str(full)
    if not awkward.is_dir():
        raise UsageError(f"TT-Metal cannot compile a file named {full.name!r}; use letters, digits, '_', '-' and '.'")
    return str(plain_path(awkward) / full.relative_to(awkward))


def plain_path(folder: Path) -> Path:
    """`folder` itself if a shell can take it, else a link to it. The link's name is stable, as caches need."""
    if is_plain(folder):
        return folder
    alias = ALIASES / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ALIASES.mkdir(mode=0o700, exist_ok=True)
        found = ALIASES.lstat()
        if found.st_uid != os.getuid() or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise TtcpuError(f"{folder} needs a link in {ALIASES}, but another user can write there; remove {ALIASES}")
        alias.symlink_to(folder)
    except OSError as error:
        if not alias.is_symlink():  # an earlier run made it
            raise TtcpuError(f"cannot link {alias} to {folder}, whose path TT-Metal cannot take: {error}") from error
    return alias
