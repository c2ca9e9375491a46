"""What the processes of a rank tell `ttcpu run`, which may be on another machine.

A letter goes as lines of the rank's standard error, which mpirun forwards, so it needs no port and no shared folder.
As with the ledger, each process reaches that stream through /proc, wherever its own standard error leads.
"""

import base64
import io
import os
import pickle
import re
import threading
import zlib
from typing import Any, NamedTuple

from ttcpu._base import variables

PIECE = 3800  # with its heading, less than a pipe takes in one piece
FIRST, MORE, LAST, WHOLE = b"<", b"+", b">", b"="

# A letter holds only data: these, and classes of the packages below.
PLAIN = re.compile(
    r"builtins:(frozenset|set|range)|collections:(Counter|defaultdict)|numpy:(dtype|ndarray)"
    r"|numpy\._?core\.(multiarray:(_reconstruct|scalar)|numeric:_frombuffer)"
)
OURS = re.compile(r"ttcpu\._(bridge|profile|reports)\.\w+:[A-Z]\w+")


class Letter(NamedTuple):
    rank: int
    process: int
    tag: str  # what mpirun puts before that rank's lines
    topic: str
    fields: tuple[Any, ...]

    def tagged(self, text: str) -> str:
        """As if the rank had printed it."""
        return "".join(f"{self.tag}{line}\n" for line in text.split("\n"))


class DamagedLetterError(Exception):
    def __init__(self, rank: int) -> None:
        super().__init__(f"a part of what rank {rank} reported was lost on its way through mpirun")


def open_office(token: str, rank: int) -> None:
    """This process's standard error is the rank's, for it and those that it starts."""
    variables.POST.set(f"{token} {rank} {os.getpid()}")


def rank() -> int | None:
    """None outside `ttcpu run tt-run`."""
    return int(office.split()[1]) if (office := variables.POST.text()) else None


def send(topic: str, *fields: object) -> bool:
    """False outside a rank, where the caller does the work itself."""
    if not (office := variables.POST.text()):
        return False
    token, rank, keeper = office.split()
    heading = f"ttcpu-{token} {rank} {os.getpid()} {threading.get_native_id()} ".encode()
    text = base64.b64encode(zlib.compress(pickle.dumps((topic, fields)), 1))
    pieces = [text[start : start + PIECE] for start in range(0, len(text), PIECE)]
    marks = [WHOLE] if len(pieces) == 1 else [FIRST, *[MORE] * (len(pieces) - 2), LAST]
    with open(f"/proc/{keeper}/fd/2", "ab", buffering=0) as stream:
        for mark, piece in zip(marks, pieces, strict=True):
            stream.write(heading + mark + piece + b"\n")
    return True


class Sorter:
    """Takes the letters out of what mpirun writes."""

    def __init__(self, token: str) -> None:
        self._frame = re.compile(rb"ttcpu-%b (\d+) (\d+) (\d+) ([<+>=])(.*)" % token.encode())
        self._begun: dict[tuple[int, ...], list[bytes]] = {}

    def sort(self, line: bytes) -> tuple[bytes, Letter | None]:
        """What of it is the program's own, and the letter that it completes."""
        if not (frame := self._frame.search(line)):
            return line, None
        before = line[: frame.start()]  # the program may have left a line unfinished
        tag = found[0] if (found := re.match(rb"\S*<stderr>: ?", before)) else b""
        own = before + b"\n" if before != tag else b""
        rank, process, _ = writer = tuple(map(int, frame.group(1, 2, 3)))
        if frame[4] in (FIRST, WHOLE):
            self._begun[writer] = []
        self._begun.setdefault(writer, []).append(frame[5])
        if frame[4] in (FIRST, MORE):
            return own, None
        try:
            data = zlib.decompress(base64.b64decode(b"".join(self._begun.pop(writer))))
            topic, fields = _Reader(io.BytesIO(data)).load()
        except (ValueError, zlib.error, pickle.UnpicklingError) as error:
            raise DamagedLetterError(rank) from error
        return own, Letter(rank, process, tag.decode(errors="replace"), topic, fields)


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if PLAIN.fullmatch(f"{module}:{name}"):
            return super().find_class(module, name)
        if OURS.fullmatch(f"{module}:{name}") and (kind := super().find_class(module, name)).__module__ == module:
            return kind
        raise pickle.UnpicklingError(f"{module}.{name} is not data")
