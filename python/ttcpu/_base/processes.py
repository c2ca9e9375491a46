"""Tells processes apart."""

import os
import sys
from pathlib import Path


def identity_of(process: int) -> str:
    """Its start time tells it from an earlier one with its number."""
    started = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[19]
    return f"{os.uname().nodename}-{process}-{started.decode()}"


def employer() -> int | None:
    """The process that started this one as a worker of `multiprocessing`, if one did."""
    parent = sys.modules["multiprocessing"].parent_process() if "multiprocessing" in sys.modules else None
    return parent.pid if parent else None


def employers_run() -> str | None:
    """Workers that each call `ttcpu.use()` have inherited nothing. With this name in a file, they share it even so."""
    process = employer()
    return identity_of(process) if process and os.path.exists(f"/proc/{process}") else None
