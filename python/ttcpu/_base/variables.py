"""The environment: every variable of ttcpu's own, those of others that it heeds, and the ways to read and set them."""

import os
from collections.abc import Mapping

from ttcpu._base.errors import UsageError

ON, OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


class Variable(str):
    """Its name."""

    def exists(self) -> bool:
        """Even if it is empty, which is how TT-Metal reads its switches."""
        return self in os.environ

    def text(self) -> str | None:
        """Without the spaces around it. An empty variable counts as left out."""
        return os.environ.get(self, "").strip() or None

    def overruled_by(self, argument: object) -> str | None:
        return self.text() if argument is None else str(argument).strip()

    def is_on(self) -> bool:
        text = self.text() or "0"
        if text.lower() not in ON + OFF:
            raise UsageError(f"{self} must be 1 or 0, or left out, not {text!r}")
        return text.lower() in ON

    def entries(self) -> list[str]:
        """Of a search path."""
        return text.split(os.pathsep) if (text := os.environ.get(self)) else []

    def set(self, value: object) -> None:
        """For this process and those that it starts. None removes it."""
        if value is None:
            os.environ.pop(self, None)
        else:
            os.environ[self] = str(value)


def update(values: Mapping[str, object]) -> None:
    for name, value in values.items():
        Variable(name).set(value)


def environment() -> dict[str, str]:
    """A copy, as for a process to start."""
    return dict(os.environ)


# The user's, which docs/usage.md and the tools' pages describe.
CACHE = Variable("TTCPU_CACHE")
CACHE_LIMIT = Variable("TTCPU_CACHE_LIMIT")
CARD = Variable("TTCPU_CARD")
CHECK = Variable("TTCPU_CHECK")
CHECK_ALL = Variable("TTCPU_CHECK_ALL")
CHECK_NUMERICS = Variable("TTCPU_CHECK_NUMERICS")
CLOCK = Variable("TTCPU_CLOCK")
CONTAINER = Variable("TTCPU_CONTAINER")
COVERAGE = Variable("TTCPU_COVERAGE")
DEVICE = Variable("TTCPU_DEVICE")
GDB = Variable("TTCPU_GDB")
GDB_X280 = Variable("TTCPU_GDB_X280")
HARVEST = Variable("TTCPU_HARVEST")
IMAGE = Variable("TTCPU_IMAGE")
LIBRARY = Variable("TTCPU_LIBRARY")
LINK_DOWN = Variable("TTCPU_LINK_DOWN")
MOUNTS = Variable("TTCPU_MOUNTS")
NO_PYPI_SFPI = Variable("TTCPU_NO_PYPI_SFPI")
PATIENCE = Variable("TTCPU_PATIENCE")
PROFILE = Variable("TTCPU_PROFILE")
RECORD = Variable("TTCPU_RECORD")
REPORT = Variable("TTCPU_REPORT")
RISCV = Variable("TTCPU_RISCV")
SAVE_MLIR = Variable("TTCPU_SAVE_MLIR")
SHUFFLE = Variable("TTCPU_SHUFFLE")
SIMD = Variable("TTCPU_SIMD")
SUPPRESS = Variable("TTCPU_SUPPRESS")
THREADS = Variable("TTCPU_THREADS")
TIMEOUT = Variable("TTCPU_TIMEOUT")
UNOPTIMISED = Variable("TTCPU_UNOPTIMISED")

# What a run tells the processes that it starts.
ANNOUNCED = Variable("TTCPU_ANNOUNCED")  # so that they print the card's line once between them
BUILDS = Variable("TTCPU_BUILDS")  # TT_METAL_CACHE, where ttcpu has chosen that and not the user
CONFIG = Variable("TTCPU_CONFIG")  # the library's, as JSON; set only for the virtual card
COVERING = Variable("TTCPU_COVERING")  # the coverage, once it has been started
DEADLINE = Variable("TTCPU_DEADLINE")  # when --timeout is up, in seconds since the epoch
DRIVER_ROOT = Variable("TTCPU_DRIVER_ROOT")  # the files of the driver's stand-in
GDB_STARTED = Variable("TTCPU_GDB_STARTED")  # `ttcpu debug` starts GDB, so the user need not be told how
LEDGER = Variable("TTCPU_LEDGER")  # where they enter their errors; _base/ledger.py sets it
POST = Variable("TTCPU_POST")  # in a rank of tt-run: the job's token, the rank, and the process that keeps it
PROFILING = Variable("TTCPU_PROFILING")  # the run's token and its folder, once that has been checked
RECORDING = Variable("TTCPU_RECORDING")  # the program's process and the record, once that has been started
REPORTING = Variable("TTCPU_REPORTING")  # the report, once it has been started
SERVING = Variable("TTCPU_SERVING")  # turns the plug-in on, and names the file for why vLLM's engine has failed
SHARE = Variable("TTCPU_SHARE")  # in a rank of tt-run: its number, and which rank holds each chip
WATCH_LINE = Variable("TTCPU_WATCH_LINE")  # the socket on which the program's Python hears from `--watch`
FOR_RANKS = Variable("TT_CPU_FOR_RANKS")  # all of the above, as JSON, under a name that tt-run forwards

# Open MPI's, in a rank.
RANK = Variable("OMPI_COMM_WORLD_RANK")
RANKS = Variable("OMPI_COMM_WORLD_SIZE")
RANKS_HERE = Variable("OMPI_COMM_WORLD_LOCAL_SIZE")  # on this machine

# TT-Metal's.
KERNEL_PATH = Variable("TT_METAL_KERNEL_PATH")
MESH_GRAPH = Variable("TT_MESH_GRAPH_DESC_PATH")
METAL_CACHE = Variable("TT_METAL_CACHE")
METAL_HOME = Variable("TT_METAL_HOME")
MOCK_CLUSTER = Variable("TT_METAL_MOCK_CLUSTER_DESC_PATH")
NO_LOAD_MACRO = Variable("TT_METAL_DISABLE_SFPLOADMACRO")
OPERATION_TIMEOUT = Variable("TT_METAL_OPERATION_TIMEOUT_SECONDS")
RUNTIME_ROOT = Variable("TT_METAL_RUNTIME_ROOT")
SIMULATOR = Variable("TT_METAL_SIMULATOR")
SLOW_DISPATCH = Variable("TT_METAL_SLOW_DISPATCH_MODE")
VISIBLE_DEVICES = Variable("TT_VISIBLE_DEVICES")
WATCHER = Variable("TT_METAL_WATCHER")
