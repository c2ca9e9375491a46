"""Knows that the program will end with a status other than 0, before Python destroys any of its objects."""

import sys
import threading
from collections.abc import Callable
from types import CodeType
from typing import Any, NoReturn

MONITOR = 4  # a tool's number that Python keeps for nobody


def on_failing(action: Callable[[], None]) -> None:
    """It runs on the main thread."""
    monitoring: Any = getattr(sys, "monitoring", None)
    if monitoring is None or monitoring.get_tool(MONITOR):
        _wrap_exits(action)
        return
    frame = sys._current_frames()[threading.main_thread().ident or 0]
    while frame.f_back:
        frame = frame.f_back
    program = frame.f_code

    def on_unwind(code: CodeType, _offset: int, error: BaseException) -> None:
        if code is program and not (isinstance(error, SystemExit) and error.code in (None, 0)):
            action()

    monitoring.use_tool_id(MONITOR, "ttcpu")
    monitoring.register_callback(MONITOR, monitoring.events.PY_UNWIND, on_unwind)
    monitoring.set_events(MONITOR, monitoring.events.PY_UNWIND)


def _wrap_exits(action: Callable[[], None]) -> None:
    """Before Python 3.12. It misses a bare `raise SystemExit`."""
    show = sys.excepthook

    class Witness:
        def __del__(self) -> None:
            if sys._getframe().f_back is None:  # the interpreter has taken its exception, and no `except` has
                action()

    def witnessed(error: SystemExit) -> SystemExit:
        if error.code not in (None, 0):
            vars(error)["witness"] = Witness()
        return error

    def leave(status: Any = None, /) -> NoReturn:
        raise witnessed(SystemExit(status))

    def act_and_show(*uncaught: Any) -> None:
        action()
        show(*uncaught)

    sys.exit, sys.excepthook = leave, act_and_show
