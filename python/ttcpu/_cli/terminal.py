"""The user's terminal in raw mode, and as it was afterwards, however the card's process ends."""

import contextlib
import os
import signal
import termios
import tty
from collections.abc import Iterator

KEYBOARD = 0


@contextlib.contextmanager
def raw_keys() -> Iterator[None]:
    """Ctrl-C becomes a key like any other. Output is left as it is, so that reports stay readable."""
    before = termios.tcgetattr(KEYBOARD)
    try:
        tty.setraw(KEYBOARD, termios.TCSANOW)
        raw = termios.tcgetattr(KEYBOARD)
        raw[tty.OFLAG] = before[tty.OFLAG]
        termios.tcsetattr(KEYBOARD, termios.TCSANOW, raw)
        yield
    finally:
        with contextlib.suppress(termios.error):  # it has hung up
            termios.tcsetattr(KEYBOARD, termios.TCSANOW, before)


def leave_a_keeper() -> None:
    """Returns in a child. This process waits, restores the terminal, and ends as the child has.

    A fatal finding or a signal ends the card's process at once, with no `finally`.
    """
    before = termios.tcgetattr(KEYBOARD)
    if (child := os.fork()) == 0:
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends these to both
    signal.signal(signal.SIGQUIT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(termios.error):
        termios.tcsetattr(KEYBOARD, termios.TCSANOW, before)
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def is_in_background() -> bool:
    """Reading the terminal would then stop this process."""
    try:
        return os.tcgetpgrp(KEYBOARD) != os.getpgrp()
    except OSError:  # it is no terminal, or not this process's own
        return False
