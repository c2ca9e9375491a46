"""End a process that cannot act on Ctrl-C. See _interrupt.py, which starts this with a process id and a probe signal.

Standard input carries a byte for each signal that the process receives, and a zero for each answer to a probe.
"""

import contextlib
import os
import select
import signal
import sys
import time

PATIENCE_SECONDS = 2
ANSWER = 0


def arrives(wanted: int, seconds: float | None = None) -> bool:
    """Wait for a byte. Exits when the process has ended."""
    deadline = None if seconds is None else time.monotonic() + seconds
    while select.select([sys.stdin], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
        received = os.read(sys.stdin.fileno(), 1)
        if not received:
            sys.exit()
        if received[0] == wanted:
            return True
    return False


def watch(process: int, probe: int) -> None:
    while arrives(signal.SIGINT):
        os.kill(process, probe)
        if arrives(ANSWER, PATIENCE_SECONDS):
            continue
        with contextlib.suppress(OSError):  # Ctrl-C may have ended whatever read standard error
            os.write(2, b"\nttcpu: interrupted inside a call that has not returned; ending the program\n")
        os.kill(process, signal.SIGINT)
        if arrives(signal.SIGINT, PATIENCE_SECONDS):  # caught again: the program set a handler of its own
            os.kill(process, signal.SIGKILL)


if __name__ == "__main__":
    with contextlib.suppress(ProcessLookupError, ConnectionError):
        watch(int(sys.argv[1]), int(sys.argv[2]))
