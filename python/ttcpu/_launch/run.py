"""`ttcpu run`: become the user's program, so that signals and the exit status need no passing on."""

import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._config.settings import Settings
from ttcpu._launch import switch, tt_run
from ttcpu._launch.environment import first_in_search_path


def prepare(settings: Settings, command: list[str]) -> tuple[str, list[str]]:
    """Sets this process's environment, and gives the file to execute and its arguments."""
    executable, arguments = _find(command)
    if tt_run.is_called(command) and not switch.is_real(settings):
        tt_run.refuse_lone_tools(settings)
    switch.enter(settings)
    variables.LEDGER.set(None)  # this run has a verdict of its own
    return executable, arguments


def run(settings: Settings, command: list[str]) -> NoReturn:
    if tt_run.is_called(command) and not switch.is_real(settings):
        from ttcpu._launch.job import run_job

        executable = _find(command)[0]
        resolve(tt_run.program_of(command))  # so that a slip is told once, and not by each rank
        run_job(executable, tt_run.prepare(settings, command))
    become(*prepare(settings, command))


def _find(command: list[str]) -> tuple[str, list[str]]:
    if sys.prefix != sys.base_prefix:  # `python` and `pytest` mean this virtual environment's, activated or not
        variables.update({"PATH": first_in_search_path("PATH", Path(sys.executable).parent)})
    return resolve(command)


def become(executable: str, arguments: list[str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which the program would inherit
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(executable, arguments)
    except OSError as error:
        raise TtcpuError(f"cannot run {executable}: {error.strerror}") from error


def script_of(command: list[str]) -> Path | None:
    """None for a command that is not a script."""
    if not command:
        raise UsageError("nothing to run: give a script or a command, as in `ttcpu run model.py`")
    if not command[0].endswith(".py"):
        return None
    if not os.path.isfile(command[0]):
        raise UsageError(f"no such script: {command[0]}")
    return Path(command[0])


def resolve(command: list[str]) -> tuple[str, list[str]]:
    program = command[0]
    if script_of(command):
        return sys.executable, [sys.executable, "--", *command]
    if executable := shutil.which(program):
        if tt_run.is_called(command):
            launcher = tt_run.launcher_of(command)
            return launcher[0], [*launcher, *command[1:]]
        return executable, command
    if os.path.exists(program):
        raise UsageError(f"{program} is neither a .py script nor a command; a program needs a path and `chmod +x`")
    raise UsageError(f"no such command: {program}")
