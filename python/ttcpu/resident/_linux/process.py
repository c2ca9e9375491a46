"""A command that runs under Linux on the card."""

import os
import signal
import struct
import subprocess
from collections.abc import Callable, Mapping, Sequence

from ttcpu.resident._linux.link import CHUNK_BYTES, RING_BYTES, Kind, Link, Message
from ttcpu.resident._x280_image import Source, X280Error

ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "USER": "root"}
MOST_COMMAND_BYTES = RING_BYTES // 2

Command = str | Sequence[Source]
Wait = Callable[[Callable[[], object], float | None], bool]  # serves Linux until something is true, or for so long


class Process:
    """From `Linux.start`. What it writes gathers in `stdout` and `stderr`, while a call of its `Linux` waits."""

    def __init__(
        self,
        link: Link,
        job: int,
        wait: Wait,
        command: Command,
        env: Mapping[str, str],
        terminal: os.terminal_size | None,
    ) -> None:
        self.args = command
        self.stdout, self.stderr = bytearray(), bytearray()
        self.returncode: int | None = None  # as in subprocess: -N after signal N
        self._link, self._job, self._wait = link, job, wait
        self._input, self._is_input_under_way, self._is_input_closed = bytearray(), False, False

        words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        variables = [f"{name}={value}" for name, value in {**ENVIRONMENT, **env}.items()]
        strings = [os.fsencode(word) for word in (*variables, *words)]
        if not words or any(b"\0" in string for string in strings):
            raise X280Error("a command needs at least one word, and no word or variable may hold a NUL")
        if sum(len(string) + 1 for string in strings) > MOST_COMMAND_BYTES:
            raise X280Error(f"a command and its variables may take {MOST_COMMAND_BYTES >> 10} KiB")
        self._send(Kind.START, _shape(terminal) + struct.pack("<I", len(variables)) + b"\0".join([*strings, b""]))

    @property
    def unsent_bytes(self) -> int:
        return len(self._input)

    def write(self, data: bytes) -> None:
        """To its standard input. It does not wait."""
        if self._is_input_closed:
            raise X280Error("the command's input is closed")
        self._input += data
        self._send_input()

    def close_input(self) -> None:
        if not self._is_input_closed:
            self._is_input_closed = True
            self._send_input()

    def send_signal(self, number: int) -> None:
        """To its process group."""
        self._send(Kind.SIGNAL, struct.pack("<i", number))

    def resize(self, terminal: os.terminal_size) -> None:
        self._send(Kind.RESIZE, _shape(terminal))

    def poll(self) -> int | None:
        self._wait(lambda: self.returncode is not None, 0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> subprocess.CompletedProcess[bytes]:
        """Closes its input, and waits for its end. After `timeout` seconds it is killed, and this raises."""
        self.close_input()
        self._wait(lambda: self.returncode is not None, timeout)
        if self.returncode is None:
            self.send_signal(signal.SIGKILL)
            self.poll()
            raise X280Error(f"{self.args!r} is not done after {timeout} s, and has been killed")
        return subprocess.CompletedProcess(self.args, self.returncode, bytes(self.stdout), bytes(self.stderr))

    def hear(self, message: Message) -> None:
        if message.kind == Kind.STDOUT:
            self.stdout += message.data
        elif message.kind == Kind.STDERR:
            self.stderr += message.data
        elif message.kind == Kind.TAKEN:
            self._is_input_under_way = False
            self._send_input()
        elif message.kind == Kind.EXIT:
            self.returncode = int.from_bytes(message.data, "little", signed=True)

    def _send_input(self) -> None:
        """One chunk at a time, so that a command that does not read holds up no other."""
        if self._is_input_under_way:
            return
        if self._input:
            self._send(Kind.INPUT, bytes(self._input[:CHUNK_BYTES]))
            del self._input[:CHUNK_BYTES]
            self._is_input_under_way = True
        elif self._is_input_closed:
            self._send(Kind.END_INPUT)

    def _send(self, kind: Kind, data: bytes = b"") -> None:
        if self.returncode is None:  # after that, its number may be another's
            self._link.send(kind, self._job, data)


def _shape(terminal: os.terminal_size | None) -> bytes:
    return struct.pack("<2H", terminal.lines or 24, terminal.columns or 80) if terminal else bytes(4)
