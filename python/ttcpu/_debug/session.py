"""`ttcpu debug`: the program under `--gdb`, and GDB attached to it."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time

from ttcpu._base.errors import TtcpuError
from ttcpu._debug import gdb_command

LOOPBACK = "127.0.0.1"
SECONDS_BETWEEN_LOOKS = 0.05


def find_gdb() -> str:
    if gdb := shutil.which("gdb-multiarch"):
        return gdb
    raise TtcpuError("gdb-multiarch is not installed. On Debian and Ubuntu: sudo apt-get install gdb-multiarch")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as trial:
        return int(trial.getsockname()[1])


def debug(gdb: list[str], port: int, command: list[str]) -> int:
    """GDB has the terminal, and Ctrl-C. Returns the program's status, or GDB's if only GDB failed."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as program:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _frame: _pass_on(program, received))
        if not _awaits_gdb(program, port):
            if program.returncode == 0:
                raise TtcpuError("the program has ended without opening a card, so there was nothing to debug")
            return _as_shell_status(program.returncode)
        passes_on = signal.signal(signal.SIGINT, lambda _received, _frame: None)
        attach = ["-ex", f"target remote {LOOPBACK}:{port}"]
        gdb_status = subprocess.call([*gdb_command(gdb[0]), *attach, *gdb[1:]])
        signal.signal(signal.SIGINT, passes_on)
        if _is_listening(port):  # GDB never came, or a second process of the program's waits for one
            _pass_on(program, signal.SIGKILL)
    return _as_shell_status(program.returncode or gdb_status)


def _awaits_gdb(program: "subprocess.Popen[bytes]", port: int) -> bool:
    while program.poll() is None:
        if _is_listening(port):
            return True
        time.sleep(SECONDS_BETWEEN_LOOKS)
    return False


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _pass_on(program: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(program.pid, number)


def _as_shell_status(status: int) -> int:
    return 128 - status if status < 0 else status
