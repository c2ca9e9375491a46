"""The cards that can be measured. Each measurement runs measure.py in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console

HERE = Path(__file__).resolve().parent
FULL_GRID = ("--harvest", "none")  # ttsim has no other

Record = dict[str, Any]


@dataclass(frozen=True)
class Target:
    label: str
    arguments: tuple[str, ...]  # what `ttcpu run` gets before the Python command
    variables: dict[str, str] = field(default_factory=dict)
    python: str = sys.executable  # of the environment whose ttcpu runs

    def measure(self, *request: str) -> Record:
        with tempfile.TemporaryDirectory() as folder, Console(stderr=True).status(f"{self.label}: {request[0]}"):
            result = Path(folder, "result.json")
            command = [self.python, "-m", "ttcpu", "run", *self.arguments, self.python, str(HERE / "measure.py")]
            ended = subprocess.run(
                [*command, *request, f"--json={result}"],
                env=os.environ | self.variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            if ended.returncode:
                sys.exit(f"{ended.stdout}\nbench: {self.label} ended with status {ended.returncode}")
            record: Record = json.loads(result.read_text())
            return record


def ours(**variables: str) -> Target:
    return Target(" ".join(["tt-cpu", *variables.values()]), FULL_GRID, variables)


def baseline(python: str) -> Target:
    return Target("baseline", FULL_GRID, python=python)


def as_sold(card: str) -> Target:
    return Target(card, ("--card", card))


def peer_modes(library: str) -> list[Target]:
    variables = {"TTCPU_LIBRARY": library, "TT_METAL_DISABLE_SFPLOADMACRO": "1"}  # ttsim lacks that instruction
    return [Target("peer fast", FULL_GRID, variables), Target("peer slow", (*FULL_GRID, "--slow-dispatch"), variables)]


REAL_GRID = Target("tt-cpu", ())
SELF_RUNNING = Target("tt-cpu", (), {"TTCPU_CLOCK": "free"})
MOCK = Target(
    "mock cluster", ("env", "-u", "TT_METAL_SIMULATOR", f"TT_METAL_MOCK_CLUSTER_DESC_PATH={HERE / 'mock_p150.yaml'}")
)
