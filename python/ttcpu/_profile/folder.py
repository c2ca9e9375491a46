"""A profile's folder. A list in there tells earlier profiles, which are replaced, from the user's files."""

import hashlib
import itertools
import json
import os
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ttcpu._base.errors import TtcpuError, UsageError

NAMES = ("report.html", "ops.csv", "trace.pftrace")
LIST = ".ttcpu-profile.json"
FORMAT, VERSION = "ttcpu-profile", 1
PROFILING = "TTCPU_PROFILING"  # the run's token and its folder, once that has been checked


def prepare(folder: Path) -> None:
    """Makes it, and checks that a profile could be written there and would overwrite only an earlier one."""
    try:
        if os.path.lexists(folder) and not folder.is_dir():
            raise UsageError(f"a profile needs a folder, and {folder} is not one")
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        written = _parsed(folder, (folder / LIST).read_bytes() if (folder / LIST).exists() else b"")["files"]
        for path in (folder / name for name in NAMES):
            if os.path.lexists(path) and not _is_as_written(path, written):
                raise UsageError(
                    f"a profile will not overwrite {path}, which is not as ttcpu wrote it; "
                    "move it away, or give another folder"
                )
    except OSError as error:
        raise UsageError(f"cannot write a profile in {folder}: {error.strerror}") from error


def start_run(folder: Path) -> str:
    """Once for a program and those that it starts. Gives the token that they share."""
    if not (token := token_of_run(folder)):
        prepare(folder)
        token = new_token()
        os.environ[PROFILING] = f"{token} {folder}"
    return token


def token_of_run(folder: Path) -> str | None:
    token, _, name = os.environ.get(PROFILING, "").partition(" ")
    return token if name == str(folder) else None


def new_token() -> str:
    return uuid.uuid4().hex


def write(folder: Path, token: str, files: Mapping[str, bytes]) -> list[Path]:
    """In place of another run's profiles, and beside this run's, as `ops.2.csv` and so on."""
    import fcntl

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / LIST).open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            contents = _parsed(folder, file.read())
            if contents["run"] != token:
                for path in folder.iterdir():
                    if _is_as_written(path, contents["files"]):
                        path.unlink()
                contents = _empty() | {"run": token}
            paths = _free_names(folder, list(files))
            contents["files"] |= {path.name: _digest(data) for path, data in zip(paths, files.values(), strict=True)}
            file.truncate(0)
            file.write(json.dumps(contents, indent=1).encode())
            file.flush()
            for path, data in zip(paths, files.values(), strict=True):
                path.write_bytes(data)
    except OSError as error:
        raise TtcpuError(f"cannot write the profile in {folder}: {error.strerror}") from error
    return paths


def _free_names(folder: Path, names: list[str]) -> list[Path]:
    for number in itertools.count(1):
        paths = [folder / (name.replace(".", f".{number}.") if number > 1 else name) for name in names]
        if not any(map(os.path.lexists, paths)):
            break
    return paths


def _parsed(folder: Path, text: bytes) -> dict[str, Any]:
    try:
        contents: dict[str, Any] = json.loads(text) if text else _empty()
        if contents.keys() == _empty().keys() and (contents["format"], contents["version"]) == (FORMAT, VERSION):
            return contents
    except (ValueError, AttributeError):
        pass
    raise UsageError(f"{folder / LIST} is not a list of profiles that this ttcpu reads; give another folder")


def _empty() -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "run": "", "files": {}}


def _is_as_written(path: Path, written: Mapping[str, str]) -> bool:
    if path.name not in written or path.is_symlink() or not path.is_file():
        return False
    return _digest(path.read_bytes()) == written[path.name]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
