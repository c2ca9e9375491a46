"""Make Ctrl-C work while Python is stuck inside ttnn, as it is when a kernel never ends.

Python raises KeyboardInterrupt only between bytecodes, and ttnn may hold the GIL, so no thread can help. Instead the
interpreter's C signal handler tells a watchdog process (watchdog.py) of each SIGINT, through the wake-up descriptor.
The watchdog sends a probe signal, whose Python handler answers. With no answer it sends SIGINT again, which is then
fatal, because the C handler is installed for one use and only an answer installs it anew.
"""

import ctypes
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from types import FrameType

from ttcpu._base import variables
from ttcpu._bridge.watchdog import ANSWER, SPARE

PROBE = signal.SIGURG  # ignored by default, so a late one is harmless

_line_to_watchdog: int | None = None


def guard_interrupts() -> None:
    """Leaves the program's Python handler for SIGINT as it is. Call it before a device is open."""
    if threading.current_thread() is not threading.main_thread():
        return  # only the main thread may set handlers
    line, far_end = socket.socketpair()
    line.setblocking(False)
    if (taken := signal.set_wakeup_fd(line.fileno(), warn_on_full_buffer=False)) != -1:
        signal.set_wakeup_fd(taken)  # an event loop needs it, or the guard is already up
        line.close()
        far_end.close()
        return
    with far_end:
        _start_watchdog(far_end)
    global _line_to_watchdog
    descriptor = _line_to_watchdog = line.detach()  # open until the process ends, which tells the watchdog to go

    def answer(_signal: int, _frame: FrameType | None) -> None:
        handle_one_interrupt()
        os.write(descriptor, bytes([ANSWER]))

    def leave_to_parent() -> None:
        if signal.getsignal(PROBE) is answer:
            signal.signal(PROBE, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
            if callable(handler := signal.getsignal(signal.SIGINT)):
                signal.signal(signal.SIGINT, handler)  # for every use again
            os.close(descriptor)

    signal.signal(PROBE, answer)
    handle_one_interrupt = _one_shot_installer()
    handle_one_interrupt()
    os.register_at_fork(after_in_child=leave_to_parent)


def spare_this_process() -> None:
    """For a notebook, whose variables are worth a wait, and which has a button to restart it."""
    if _line_to_watchdog is not None:
        os.write(_line_to_watchdog, bytes([SPARE]))


def _start_watchdog(line: socket.socket) -> None:
    script = os.path.join(os.path.dirname(__file__), "watchdog.py")
    command = [sys.executable, "-I", "-S", script, str(os.getpid()), str(PROBE.value)]
    streams = [(os.POSIX_SPAWN_DUP2, line.fileno(), 0), (os.POSIX_SPAWN_DUP2, line.fileno(), 1)]
    environment = variables.environment()
    os.posix_spawn(sys.executable, command, environment, file_actions=streams, setsid=True)  # out of Ctrl-C's way


def _one_shot_installer() -> Callable[[], None]:
    """A function that gives the next SIGINT to Python, and the one after it the default action."""
    get_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    set_once = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(("sysv_signal", ctypes.CDLL(None)))
    c_handler = get_handler(PROBE)  # the interpreter has one for all signals

    def install() -> None:
        if callable(signal.getsignal(signal.SIGINT)):  # else it is ignored, or fatal already
            set_once(signal.SIGINT, c_handler)

    return install
