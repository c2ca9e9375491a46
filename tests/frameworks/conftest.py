"""Other people's software on the virtual p150, each program in a process of its own (`make test-frameworks`)."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HANG_SECONDS = 3600  # only so that a hang fails


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def on_p150():
    """Runs `ttcpu SUBCOMMAND ARGUMENTS`, which must exit with `status`."""

    def call(subcommand, *arguments, python=sys.executable, status=0, **variables):
        command = list(map(str, [python, "-m", "ttcpu", subcommand, "--card=p150", *arguments]))
        environment = os.environ | {"TTCPU_DEVICE": "virtual"} | {name: str(x) for name, x in variables.items()}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=HANG_SECONDS)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return call


@pytest.fixture(scope="session")
def findings_of(on_p150):
    """Runs one of programs/, and gives the JSON that it prints last."""

    def call(program, *arguments, options=()):
        result = on_p150("run", *options, Path(__file__).with_name("programs") / program, *arguments)
        print(result.stdout)
        return json.loads([line for line in result.stdout.splitlines() if line.startswith("{")][-1])

    return call
