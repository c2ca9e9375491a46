"""Debugging kernels: how GDB is started, and what is loaded into it."""

import os
import shlex

START_SCRIPT = os.path.join(os.path.dirname(__file__), "gdb_start.py")


def gdb_command(program: str = "gdb-multiarch") -> list[str]:
    """It still has to be told the port."""
    return [program, "-q", "-x", START_SCRIPT]


def gdb_variables() -> dict[str, str]:
    """What the library needs to serve GDB."""
    script = os.path.join(os.path.dirname(__file__), "call_lines.py")
    return {"TTCPU_GDB_COMMAND": shlex.join(gdb_command()), "TTCPU_GDB_SCRIPT": script}
