"""End a process that cannot act on Ctrl-C. See interrupt.py, which starts this with a process id and a probe signal.

Standard input carries a byte for each signal that the process receives, a zero for each answer to a probe, and
SPARE if the process must never be ended.
"""

import contextlib
import os
import select
import signal
import sys
import time

PATIENCE_SECONDS = 2
SECONDS_TO_SECOND_PROBE = 1
SECONDS_BETWEEN_LATER_PROBES = 0.1
ANSWER, SPARE = 0, 255

_heard: set[int] = set()


def arrives(wanted: int, seconds: float | None = None) -> bool:
    """Wait for a byte. Exits when the process has ended."""
    deadline = None if seconds is None else time.monotonic() + seconds
    while select.select([sys.stdin], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
        received = os.read(sys.stdin.fileno(), 1)
        if not received:
            sys.exit()
        _heard.add(received[0])
        if received[0] == wanted:
            return True
    return False


def answers(process: int, probe: int) -> bool:
    """The card hears the probes too. In a test session or a notebook, it gives up its kernels at each but the first."""
    start, seconds = time.monotonic(), float(SECONDS_TO_SECOND_PROBE)
    while SPARE in _heard or time.monotonic() < start + PATIENCE_SECONDS:
        os.kill(process, probe)
        if arrives(ANSWER, seconds):
            return True
        seconds = SECONDS_BETWEEN_LATER_PROBES
    return False


def watch(process: int, probe: int) -> None:
    while arrives(signal.SIGINT):
        if answers(process, probe):
            continue
        with contextlib.suppress(OSError):  # Ctrl-C may have ended whatever read standard error
            os.write(2, b"\nttcpu: interrupted inside a call that has not returned; ending the program\n")
        os.kill(process, signal.SIGINT)
        if arrives(signal.SIGINT, PATIENCE_SECONDS):  # caught again: the program set a handler of its own
            os.kill(process, signal.SIGKILL)


if __name__ == "__main__":
    with contextlib.suppress(ProcessLookupError, ConnectionError):
        watch(int(sys.argv[1]), int(sys.argv[2]))
