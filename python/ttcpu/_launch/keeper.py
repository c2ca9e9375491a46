"""The parent of a rank's program. It tells `ttcpu run` how that ended, and ends it when another rank has failed.

Once one rank fails, mpirun kills the others within a moment and drops their output. So the keeper of a program that
has failed stays, until every rank has shown its findings and job.py ends mpirun.
"""

import ctypes
import os
import signal
import time
from collections.abc import Callable
from typing import NoReturn

from ttcpu._base import post

STOP = signal.SIGVTALRM  # mpirun passes it on to all ranks, on any machine
SECONDS_TO_REPORT = 10  # from SIGTERM to SIGKILL
LONGEST_STAY = 60  # if the launcher has not heard
PR_SET_PDEATHSIG = 1


def keep(program: Callable[[], NoReturn]) -> NoReturn:
    """The program stays in this process's group, so it gets all signals that mpirun sends."""
    signal.signal(STOP, signal.SIG_IGN)
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    post.send("began", os.uname().nodename)
    if not (child := os.fork()):
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier - {signal.SIGINT})
        program()
    code, was_stopped = _wait_for(child)
    post.send("ended", code, was_stopped)
    if code or was_stopped:
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGTERM)  # its workers and compilers
        while (heard := signal.sigtimedwait([signal.SIGTERM], LONGEST_STAY)) and heard.si_pid == os.getpid():
            pass
    os._exit(as_status(code))


def as_status(code: int) -> int:
    """A signal is negative in a code, and counts from 128 in a status."""
    return 128 - code if code < 0 else code


def _wait_for(child: int) -> tuple[int, bool]:
    """Its code, and whether the launcher had asked for its end."""
    was_stopped, deadline = False, None
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        wanted = [signal.SIGCHLD, signal.SIGTERM, STOP]
        if deadline is None:
            number = signal.sigwaitinfo(wanted).si_signo
        elif heard := signal.sigtimedwait(wanted, max(deadline - time.monotonic(), 0)):
            number = heard.si_signo
        else:
            os.kill(child, signal.SIGKILL)
            deadline = None
            continue
        if number != signal.SIGCHLD:
            os.kill(child, signal.SIGTERM)
            was_stopped |= number == STOP
            deadline = deadline or time.monotonic() + SECONDS_TO_REPORT
    return os.waitstatus_to_exitcode(ended[1]), was_stopped
