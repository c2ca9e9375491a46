"""A file that a program and those that it starts all add to."""

from collections.abc import Callable
from pathlib import Path

from ttcpu._base import post
from ttcpu._base.errors import UsageError
from ttcpu._base.processes import employers_run
from ttcpu._base.variables import Variable
from ttcpu._base.whole_file import locked


def start_once(path: Path, started: Variable, what: str, refusal: str, start: Callable[[bytes, str], bool]) -> None:
    """`start` is given the file's contents and the run, if there is one. It says False of a file that is not ours."""
    if started.text() == str(path):
        return
    if post.send("start", what, str(path)):
        started.set(path)
        return
    refused = UsageError(f"--{what} will not overwrite {path}, which {refusal}; give another file's name")
    try:
        if path.exists() and not path.is_file():
            raise refused
        with locked(path) as file:
            if not start(file.read(), employers_run() or ""):
                raise refused
    except OSError as error:
        raise UsageError(f"cannot write the {what} {path}: {error.strerror}") from error
    started.set(path)
