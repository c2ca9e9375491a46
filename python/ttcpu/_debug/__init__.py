"""Debugging kernels: how GDB is started, and what is loaded into it."""

import os

START_SCRIPT = os.path.join(os.path.dirname(__file__), "gdb_start.py")


def gdb_command(program: str = "gdb-multiarch") -> list[str]:
    """It still has to be told the port."""
    return [program, "-q", "-x", START_SCRIPT]
