"""Each program or session on the card has a process of its own."""

import os
import subprocess
import sys

import pytest

collect_ignore = ["on_card"]

HANG_SECONDS = 3600  # only so that a hang fails
CHOSEN_BY_TESTS = ("TTCPU_CARD", "TTCPU_HARVEST", "TT_METAL_SLOW_DISPATCH_MODE")


@pytest.fixture(scope="session")
def python():
    def call(*arguments, cwd=None, **variables):
        environment = {name: value for name, value in os.environ.items() if name not in CHOSEN_BY_TESTS} | variables
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=HANG_SECONDS,
        )

    return call
