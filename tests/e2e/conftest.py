"""End-to-end tests run the installed product through ttnn, each program in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
HANG_SECONDS = 3600  # only so that a hang fails: the sweep compiles for a long time
CHOSEN_BY_TESTS = ("TTCPU_CARD", "TTCPU_HARVEST", "TT_METAL_DISABLE_SFPLOADMACRO", "TT_METAL_SLOW_DISPATCH_MODE")


@pytest.fixture(scope="session", autouse=True)
def default_card():
    with pytest.MonkeyPatch.context() as patch:
        for name in CHOSEN_BY_TESTS:
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def ttcpu():
    def call(*arguments, cwd=None, timeout=HANG_SECONDS, **variables):
        command = [sys.executable, "-m", "ttcpu", *map(str, arguments)]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout)

    setup = call("setup")
    assert setup.returncode == 0, setup.stderr
    return call


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(scope="session")
def observe(ttcpu):
    """Runs one of the programs that report what they saw, and gives that."""

    def call(program, *options, **variables):
        result = ttcpu("run", *options, PROGRAMS / program, timeout=900, **variables)
        reports = [
            line.removeprefix("observed ") for line in result.stdout.splitlines() if line.startswith("observed ")
        ]
        assert (result.returncode, len(reports)) == (0, 1), result.stdout + result.stderr
        return json.loads(reports[0])

    return call


@pytest.fixture(params=["p150", pytest.param("n150", marks=pytest.mark.sweep)], scope="module")
def each_chip(request):
    """The option for a card with each chip. Each compiles everything anew, so the second is left to the sweep."""
    return f"--card={request.param}"


@pytest.fixture(params=["ttcpu run", "ttcpu.use()"])
def launcher(request, ttcpu):
    """The start of a command that runs a script on the card, in each of the two ways."""
    if request.param == "ttcpu run":
        return [sys.executable, "-m", "ttcpu", "run"]
    if any(Path("/dev/tenstorrent").glob("*")):
        pytest.skip("ttcpu.use() would leave the program on this machine's real card")
    return [sys.executable, str(PROGRAMS / "with_use.py")]
