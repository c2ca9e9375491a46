"""The end of a process: by returning, by `os._exit` as a forked worker's is, or by SIGTERM as a pool's worker's is.

In each case the tools finish, and an error of this process, or of one in its ledger, turns a status of 0 into 70.
"""

import atexit
import contextlib
import functools
import os
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from typing import NoReturn

from ttcpu._base import ledger, post
from ttcpu._base.processes import employer
from ttcpu._bridge import library
from ttcpu._bridge.devices import wait_for_devices

_finishers: list[Callable[[], None]] = []
_needs_idle_card = False
_finishing = threading.RLock()
_finished_in = 0  # a process


@functools.cache
def watch_ending() -> None:
    ledger.join()
    if post.rank() is not None:
        library.takes_requests()  # loaded before MPI starts, it has the last word after MPI has ended
        atexit.register(library.end_rank_if_it_fails)
    atexit.register(at_exit)
    os.register_at_fork(after_in_child=_unlock)
    os._exit = functools.partial(_exit, os._exit)


def at_end(finisher: Callable[[], None], *, needs_idle_card: bool = False) -> None:
    """The last one given runs first, and perhaps on another thread. A forked child runs them too."""
    global _needs_idle_card
    watch_ending()
    _finishers.append(finisher)
    _needs_idle_card |= needs_idle_card


def fail(*kinds: str) -> None:
    """For errors that this process has shown."""
    library.fail_at_exit()
    ledger.enter(os.getpid(), list(kinds))


def at_exit() -> None:
    was_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)  # perhaps at an endless kernel
    try:
        if util := sys.modules.get("multiprocessing.util"):
            util._exit_function()  # it waits for the workers, and may have been registered to run after this
    finally:
        _finish(waits=_needs_idle_card and not was_interrupted)


def at_fatal_signal() -> None:
    """The library calls this, on a thread of its own."""
    _finish(waits=False)


def _exit(really_exit: Callable[[int], NoReturn], status: int) -> NoReturn:
    if not isinstance(status, int):
        really_exit(status)  # for its TypeError
    try:
        # A worker that returns is owed its last kernels, as a spawned one gets them. Others may be fleeing a hang.
        _finish(waits=status == 0 and employer() is not None)
        status = library.conclude(status)
    finally:
        really_exit(status)


def _finish(waits: bool) -> None:
    global _finished_in
    try:
        if waits and _finished_in != os.getpid() and library.holds_card():
            with contextlib.suppress(RuntimeError):  # a device may be closed
                wait_for_devices()
    finally:
        with _finishing:
            if _finished_in != os.getpid():
                _finished_in = os.getpid()
                for finisher in reversed(_finishers):
                    _run(finisher)
            _sum_up_others()


def _run(finisher: Callable[[], None]) -> None:
    try:
        finisher()
    except Exception:
        fail(ledger.UNWRITTEN)
        traceback.print_exc()


def others_errors() -> str | None:
    """Those that have been entered in this process's ledger since the last call, in a phrase."""
    if not (entries := ledger.take()):
        return None
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(kind for _, kind in entries).items())
    processes = [str(process) for process in dict.fromkeys(process for process, _ in entries)]
    whose = f"process{'es' * (len(processes) > 1)} {', '.join(processes)}"
    return f"{len(entries)} error{'s' * (len(entries) > 1)} ({kinds}) in {whose}"


def _sum_up_others() -> None:
    if errors := others_errors():
        library.fail_at_exit()
        print(f"tt-cpu: summary: {errors}, which this program started", file=sys.stderr, flush=True)


def _unlock() -> None:
    global _finishing
    _finishing = threading.RLock()
