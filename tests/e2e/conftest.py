"""End-to-end tests run the installed product through ttnn, each program in a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
HANG_SECONDS = 3600  # only so that a hang fails: the sweep compiles for a long time


@pytest.fixture(scope="session")
def ttcpu():
    def call(*arguments, cwd=None, timeout=HANG_SECONDS):
        command = [sys.executable, "-m", "ttcpu", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=timeout)

    setup = call("setup")
    assert setup.returncode == 0, setup.stderr
    return call


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(params=["ttcpu run", "ttcpu.use()"])
def launcher(request, ttcpu):
    """The start of a command that runs a script on the card, in each of the two ways."""
    if request.param == "ttcpu run":
        return [sys.executable, "-m", "ttcpu", "run"]
    if any(Path("/dev/tenstorrent").glob("*")):
        pytest.skip("ttcpu.use() would leave the program on this machine's real card")
    return [sys.executable, str(PROGRAMS / "with_use.py")]
