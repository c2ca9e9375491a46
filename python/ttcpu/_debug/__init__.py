"""Debugging kernels: how GDB is started, and what is loaded into it."""

import os
import shlex

START_SCRIPT = os.path.join(os.path.dirname(__file__), "gdb_start.py")
X280_SCRIPT = os.path.join(os.path.dirname(__file__), "x280.gdb")


def gdb_command(program: str = "gdb-multiarch", x280: bool = False) -> list[str]:
    """It still has to be told the port."""
    return [program, "-q", "-x", X280_SCRIPT if x280 else START_SCRIPT]


def gdb_variables(x280: bool = False) -> dict[str, str]:
    """What the library needs to serve GDB."""
    script = os.path.join(os.path.dirname(__file__), "call_lines.py")
    return {"TTCPU_GDB_COMMAND": shlex.join(gdb_command(x280=x280)), "TTCPU_GDB_SCRIPT": script}
