"""A program with an open card has no socket that another process could reach, and leaves no shared memory."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

PORTS = Path(__file__).with_name("programs") / "ports.py"
TTCPU = [sys.executable, "-m", "ttcpu"]
IN_A_SHELL = f'eval "$({shlex.join([*TTCPU, "env"])})" && exec "$@"'
sweep = pytest.mark.sweep


def output_of(*command, **variables):
    variables = os.environ | {"TTCPU_DEVICE": "virtual"} | variables
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.usefixtures("ttcpu")
@pytest.mark.parametrize(
    ("start", "chips"),
    [
        pytest.param([*TTCPU, "run"], 1, id="run"),
        pytest.param([sys.executable, PORTS.with_name("with_use.py")], 1, id="use", marks=sweep),
        pytest.param(["sh", "-c", IN_A_SHELL, "sh", sys.executable], 1, id="env", marks=sweep),
        pytest.param([*TTCPU, "run", "--driver"], 1, id="driver", marks=sweep),
        pytest.param([*TTCPU, "run", "--card=p300"], 2, id="p300", marks=sweep),
    ],
)
def test_nothing_listens(start, chips):
    assert output_of(*start, PORTS) == f"{chips} chips, listening on []\n"


@sweep
@pytest.mark.usefixtures("ttcpu")
def test_nothing_listens_in_a_test_session():
    assert "1 passed" in output_of(sys.executable, "-m", "pytest", "-pno:cacheprovider", "--noconftest", PORTS)


@sweep
@pytest.mark.usefixtures("ttcpu")
def test_the_users_own_choice_of_transports_is_seen():
    assert "tcp:" in output_of(*TTCPU, "run", PORTS, OMPI_MCA_btl="self,tcp")
