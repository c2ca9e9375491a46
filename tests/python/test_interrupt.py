"""Ctrl-C, with a stand-in for ttnn whose call never returns and keeps the GIL."""

import contextlib
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ttcpu._bridge.watchdog import PATIENCE_SECONDS

HANG_SECONDS = 60
STAND_IN = """
import ctypes, time

def hang():
    libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    print("ready", flush=True)
    libc.pthread_mutex_lock(mutex)

def catch_interrupt():
    try:
        print("ready", flush=True)
        time.sleep(600)
    except KeyboardInterrupt:
        pass
"""
USE = "import pathlib, ttcpu._install.host as h, ttcpu; h.DRIVER_DEVICES = pathlib.Path('none'); ttcpu.use()\n"


@pytest.fixture
def start(cached_sfpi, tmp_path):
    (tmp_path / "ttnn.py").write_text(STAND_IN)
    with contextlib.ExitStack() as stack:

        def start(program, launcher=("-m", "ttcpu", "run")):
            (tmp_path / "program.py").write_text(program)
            command = [sys.executable, *launcher, "program.py"]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
            stack.callback(process.kill)
            return process

        yield start


def interrupt_when_ready(process):
    assert process.stdout.readline() == "ready\n"
    while Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0] != "S":  # until it blocks
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("preamble", "launcher"),
    [("", ("-m", "ttcpu", "run")), (USE, ()), (USE, ("-m", "ttcpu", "run"))],
    ids=["run", "use", "both"],
)
def test_a_stuck_program_dies_of_sigint(start, preamble, launcher):
    process = start(preamble + "import ttnn; ttnn.hang()", launcher)
    interrupt_when_ready(process)
    _, errors = process.communicate(timeout=HANG_SECONDS)  # the pipes close only when the watchdog has gone too
    assert process.returncode == -signal.SIGINT
    assert errors.count("interrupted inside a call that has not returned") == 1


def test_a_stuck_program_with_its_own_handler_ends_too(start):
    process = start("import signal, ttnn; signal.signal(signal.SIGINT, lambda *_: None); ttnn.hang()")
    interrupt_when_ready(process)
    assert process.wait(HANG_SECONDS) == -signal.SIGKILL


def test_a_program_that_catches_interrupts_lives_on_and_stays_guarded(start):
    process = start("import ttnn\nfor _ in range(2): ttnn.catch_interrupt(); input()\nttnn.hang()")
    for _ in range(2):
        interrupt_when_ready(process)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(PATIENCE_SECONDS + 0.5)
        print(file=process.stdin, flush=True)
    interrupt_when_ready(process)
    assert process.wait(HANG_SECONDS) == -signal.SIGINT


def test_a_forked_childs_interrupts_are_its_own(start):
    process = start(
        "import ctypes, os, signal, time, ttnn\n"
        "if os.fork() == 0:\n"
        "    for _ in range(2):\n"
        "        try: signal.raise_signal(signal.SIGINT); time.sleep(600)\n"
        "        except KeyboardInterrupt: print('caught', flush=True)\n"
        "    os._exit(0)\n"
        f"ctypes.PyDLL(None).system(b'sleep {PATIENCE_SECONDS + 1}')\n"
    )
    assert process.communicate(timeout=HANG_SECONDS) == ("caught\ncaught\n", "ttcpu: virtual card (p150)\n")
    assert process.returncode == 0
