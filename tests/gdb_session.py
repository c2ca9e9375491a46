"""Runs the real gdb-multiarch in batch mode, under `ttcpu debug`."""

import re
import subprocess
import sys

MARK = "@@@"
TTCPU = (sys.executable, "-m", "ttcpu")


class Session:
    """What GDB answered to each command. Asking for one goes on from the last that was asked for."""

    def __init__(self, commands, result):
        self.result = result
        self.left = list(zip(commands, result.stdout.split(MARK)[1:], strict=True))

    def __getitem__(self, command):
        while self.left[0][0] != command:
            del self.left[0]
        return self.left.pop(0)[1]

    def line_after(self, command):
        return int(re.findall(r"^(\d+)\t", self[command], re.MULTILINE)[-1])


def debug_session(program, script, *options):
    """The script's commands stand on lines of their own, or between semicolons."""
    commands = [line.strip() for line in script.strip().replace(";", "\n").splitlines()]
    marked = [f"--ex={word}" for command in commands for word in (rf"echo {MARK}\n", command)]
    arguments = [*TTCPU, "debug", "--batch", *options, *marked, *map(str, program)]
    result = subprocess.run(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)
    assert "Python Exception" not in result.stdout and "Traceback" not in result.stdout, result.stdout
    print(result.stdout)
    return Session(commands, result)
