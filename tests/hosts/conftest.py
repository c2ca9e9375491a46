"""These tests start ranks with `ttcpu run tt-run`. They need mpirun."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

PROGRAMS = Path(__file__).with_name("programs")
HANG_SECONDS = 3600  # only so that a hang fails: the first run compiles every router
CARD = "split-quietbox"


class Job(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def lines(self, rank=None, stream="stdout"):
        """Of one rank or of all, without mpirun's tags."""
        tagged = re.findall(r"^\[[^\]]*,(\d+)\]<std...>: ?(.*)$", getattr(self, stream), re.MULTILINE)
        return [line for number, line in tagged if rank in (None, int(number))]

    def __str__(self):
        return f"status {self.status}\n{self.stdout}{self.stderr}"


@pytest.fixture(scope="session", autouse=True)
def _as_root_too():
    """mpirun asks root to say so. CI and containers have no other user, and these jobs are the tests' own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        yield


@pytest.fixture(scope="session")
def ttcpu():
    def call(*arguments, cwd=None, within=(), **variables):
        command = [*within, sys.executable, "-m", "ttcpu", *map(str, arguments)]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=HANG_SECONDS)
        return Job(done.returncode, done.stdout, done.stderr)

    return call


@pytest.fixture(scope="session")
def on_ranks(ttcpu):
    """Runs one of programs/, or the script at a path. `options` are ttcpu's, and `tt_run` the launcher's."""

    def call(program, *arguments, card=CARD, options=(), tt_run=(), **others):
        return ttcpu("run", f"--card={card}", *options, "tt-run", *tt_run, PROGRAMS / program, *arguments, **others)

    return call
