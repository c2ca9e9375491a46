"""Linux on the X280 harts, beside the same images under qemu on one thread. Run as a program, it times one boot."""

import contextlib
import json
import os
import select
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import psutil
from results import Results
from summary import Goal, show

from ttcpu.resident._linux.images import choose_images
from ttcpu.resident._linux.layout import DEFAULT_MEMORY, kernel_arguments

QEMU = "qemu-system-riscv64"
X280 = "rv64,v=true,vlen=512,elen=64,vext_spec=v1.0,Zfh=true,zbc=false,zbs=false,h=false,sstc=false"
TTCPU = [sys.executable, "-m", "ttcpu"]
PROMPT, IDLE_SECONDS, HANG_SECONDS = b"# ", 10, 60

Times = tuple[float, float]  # by the wall, and of the CPU


class Silence(SystemExit):
    """What a terminal was to show has not come."""


def linux(results: Results) -> None:
    if not shutil.which(QEMU):
        print(f"\nThe section linux is left out: it needs {QEMU}, of Debian's qemu-system-misc.")
        return
    if subprocess.run([*TTCPU, "linux", "--", "true"], stdin=subprocess.DEVNULL).returncode:
        sys.exit("bench: Linux does not boot")
    boots = [(_on_card(), _on_qemu()) for _ in range(min(results.repeat, 5))]
    ours, theirs = (
        [statistics.median(clock) for clock in zip(*runs, strict=True)] for runs in zip(*boots, strict=True)
    )
    rows = {"ttcpu": ours, f"{QEMU}, one thread": theirs}
    cells = [{"": name, "wall s": f"{wall:.3f}", "CPU s": f"{cpu:.3f}"} for name, (wall, cpu) in rows.items()]
    show("Linux on four harts, from reset to the prompt", cells)

    start, sleep, key, idle = _at_the_shell()
    cells = [{"start s": f"{start:.2f}", "sleep 1, s": f"{sleep:.3f}", "a key's echo, ms": f"{1e3 * key:.1f}"}]
    show("`ttcpu linux` in a terminal", cells)
    results.goals += [
        Goal("Linux's boot against qemu's, wall", ours[0] / theirs[0], "at most", 2),
        Goal("Linux's boot against qemu's, CPU", ours[1] / theirs[1], "at most", 2),
        Goal("how far Linux's `sleep 1` is from a second", abs(sleep - 1), "at most", 0.1, " s"),
        Goal("an idle shell of Linux, of one core", 100 * idle, "at most", 2, "%"),
    ]


def _on_card() -> Times:
    wall, cpu = json.loads(subprocess.check_output([*TTCPU, "run", __file__], stderr=subprocess.DEVNULL))
    return wall, cpu


def _on_qemu() -> Times:
    """Now and then OpenSBI 1.1 loses its race in starting the harts, which ttcpu keeps them out of."""
    try:
        return _boot_qemu()
    except Silence:
        print("A boot under qemu has hung, and is repeated.")
        return _boot_qemu()


def _boot_qemu() -> Times:
    """It is loaded and paused before the clock starts, as the card is."""
    images = choose_images(None, None, None, (), DEFAULT_MEMORY)
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory() as folder, ours, theirs, ours.makefile("rwb", buffering=0) as monitor:
        command = [QEMU, "-machine", "spike", "-cpu", X280, "-smp", "4", "-m", f"{DEFAULT_MEMORY}B", "-S"]
        command += ["-accel", "tcg,thread=single", "-display", "none", "-serial", "stdio"]
        command += ["-chardev", f"socket,id=monitor,fd={theirs.fileno()}", "-mon", "monitor,mode=control"]
        command += ["-append", kernel_arguments(is_quiet=True)]
        for option, data in (("bios", images.firmware), ("kernel", images.kernel), ("initrd", images.initrd)):
            Path(folder, option).write_bytes(data)
            command += [f"-{option}", f"{folder}/{option}"]
        with _in_terminal(command, theirs.fileno()) as (process, terminal):
            monitor.readline()
            monitor.write(b'{"execute": "qmp_capabilities"}\n')
            monitor.readline()
            wall, cpu = time.perf_counter(), _cpu_seconds(process)
            monitor.write(b'{"execute": "cont"}\n')
            _read_until(terminal, PROMPT)
            return time.perf_counter() - wall, _cpu_seconds(process) - cpu


def _at_the_shell() -> tuple[float, float, float, float]:
    """The seconds to the prompt with Python's start, of `sleep 1`, and of an echo after idling; and the idle load."""
    start = time.perf_counter()
    with _in_terminal([*TTCPU, "linux"]) as (process, terminal):

        def answer_to(keys: bytes, answer: bytes) -> float:
            before = time.perf_counter()
            os.write(terminal, keys)
            _read_until(terminal, answer)
            return time.perf_counter() - before

        _read_until(terminal, PROMPT)
        to_prompt = time.perf_counter() - start
        answer_to(b"sleep 1", b"sleep 1")
        sleep = answer_to(b"\r", PROMPT)
        before = _cpu_seconds(process)
        time.sleep(IDLE_SECONDS)
        idle = (_cpu_seconds(process) - before) / IDLE_SECONDS
        return to_prompt, sleep, answer_to(b"k", b"k"), idle


@contextlib.contextmanager
def _in_terminal(command: list[str], *files: int) -> Iterator[tuple[psutil.Process, int]]:
    near, far = os.openpty()
    with subprocess.Popen(command, stdin=far, stdout=far, stderr=far, pass_fds=files) as process:
        os.close(far)
        try:
            yield psutil.Process(process.pid), near
        finally:
            process.terminate()
    os.close(near)


def _read_until(terminal: int, end: bytes) -> None:
    text = b""
    with contextlib.suppress(OSError):  # the program has ended
        while end not in text and select.select([terminal], [], [], HANG_SECONDS)[0]:
            text += os.read(terminal, 4096)
    if end not in text:
        raise Silence(f"{text.decode(errors='replace')}\nbench: {end!r} did not come")


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def _time_a_boot() -> Times:
    from ttcpu.resident._linux.harts import Harts
    from ttcpu.resident._linux.system import Linux
    from ttcpu.resident._x280_claim import UnopenedCard

    at_reset, start = [], Harts.start

    def timed_start(harts: Harts) -> None:
        at_reset.extend([time.perf_counter(), time.process_time()])
        start(harts)

    with mock.patch.object(Harts, "start", timed_start), Linux(UnopenedCard()) as system:
        shell = system.start(["/bin/sh", "-l"], terminal=os.terminal_size((80, 24)))
        while PROMPT not in shell.stdout:
            system.serve(HANG_SECONDS)
        return time.perf_counter() - at_reset[0], time.process_time() - at_reset[1]


if __name__ == "__main__":
    print(json.dumps(_time_a_boot()))
