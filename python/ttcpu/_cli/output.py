"""A subcommand's standard output, whose loss is an error like any other."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from ttcpu._base.errors import UsageError


@contextlib.contextmanager
def checked_output() -> Iterator[None]:
    output = _Output(sys.stdout)
    with contextlib.redirect_stdout(output):
        try:
            yield
        finally:
            output.flush()


def give_up_on(stream: TextIO) -> None:
    """Or Python would try again as it ends, and exit with 120."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _Output:
    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        if self._stream is None:
            raise UsageError("cannot write to standard output: it is closed")
        with _checking(self._stream):
            return self._stream.write(text)

    def flush(self) -> None:
        if self._stream is not None:
            with _checking(self._stream):
                self._stream.flush()


@contextlib.contextmanager
def _checking(stream: TextIO) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # its reader has had enough
        raise
    except OSError as error:
        give_up_on(stream)
        raise UsageError(f"cannot write to standard output: {error.strerror}") from error
