import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time

import pytest

HANG_SECONDS = 300  # only so that a hang fails
TTCPU = [sys.executable, "-m", "ttcpu"]


@pytest.fixture(scope="session")
def ttcpu():
    """The first call may build the images, which takes minutes."""

    def call(*arguments, input=b"", cwd=None, timeout=HANG_SECONDS, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        command = [*TTCPU, *arguments]
        return subprocess.run(command, input=input, cwd=cwd, env=environment, capture_output=True, timeout=timeout)

    first = call("linux", "--", "true", timeout=3600)
    assert first.returncode == 0, first.stderr.decode()
    return call


class Terminal:
    def __init__(self, arguments):
        self.master, self.slave = os.openpty()
        self.resize(30, 100)
        self.modes, self.unread = termios.tcgetattr(self.slave), b""
        self.process = subprocess.Popen(
            [*TTCPU, "linux", *arguments],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys)

    def expect(self, pattern):
        deadline = time.monotonic() + HANG_SECONDS
        while not (found := re.search(pattern, self.unread)):
            has_ended = self.process.poll() is not None
            if select.select([self.master], [], [], 0.2)[0]:
                self.unread += os.read(self.master, 65536)
            else:
                assert not has_ended and time.monotonic() < deadline, (pattern, self.unread.decode())
        self.unread = self.unread[found.end() :]
        return found

    def ending(self):
        """Its status, and whether the terminal is as it was."""
        return self.process.wait(HANG_SECONDS), termios.tcgetattr(self.slave) == self.modes


@pytest.fixture
def terminal(ttcpu):
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            started = Terminal(arguments)
            stack.callback(os.close, started.master)
            stack.callback(os.close, started.slave)
            stack.callback(started.process.wait)
            stack.callback(started.process.terminate)
            return started

        yield start
