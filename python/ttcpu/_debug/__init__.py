"""Debugging kernels: how GDB is started, and what is loaded into it."""

import os

START_SCRIPT = os.path.join(os.path.dirname(__file__), "gdb_start.py")
X280_SCRIPT = os.path.join(os.path.dirname(__file__), "x280.gdb")


def gdb_command(program: str = "gdb-multiarch", x280: bool = False) -> list[str]:
    """It still has to be told the port."""
    return [program, "-q", "-x", X280_SCRIPT if x280 else START_SCRIPT]
