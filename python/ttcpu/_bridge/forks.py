"""A child that is forked once a device has been opened has none of the card. It may do anything else, and end.

Its uses of the card raise, so that a pool's caller hears of them. The library refuses those that get past this.
"""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from ttcpu._base.errors import TtcpuError
from ttcpu._bridge import library
from ttcpu._bridge.devices import all_devices, devices_of
from ttcpu._bridge.operations import Call, watch

OPENING = ("open_device", "open_mesh_device", "CreateDevice", "CreateDevices")
CLOSING = ("close_device", "close_mesh_device", "CloseDevice", "CloseDevices")
HOLDERS = ("ttnn", "ttnn.device", "ttnn._ttnn.device", "ttnn._ttnn.multi_device")


@functools.cache
def watch_forks() -> None:
    os.register_at_fork(after_in_child=_leave_card_to_parent)


def _leave_card_to_parent() -> None:
    if "ttnn.device" not in sys.modules or not library.has_parents_card():
        return
    for device in all_devices():  # its destructor would close it
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(device))
    replacements = dict.fromkeys(OPENING, _refuse) | dict.fromkeys(CLOSING, _ignore)
    for holder in filter(None, map(sys.modules.get, HOLDERS)):
        vars(holder).update({name: new for name, new in replacements.items() if hasattr(holder, name)})
    vars(sys.modules["ttnn"])["synchronize_device"] = _refuse
    vars(sys.modules["ttnn.device"])["synchronize_device"] = _ignore  # as `close_device` begins
    watch(_refuse_work_on_card)


def _refuse_work_on_card(call: Call, proceed: Callable[[], Any]) -> Any:
    if call.name != "ttnn.deallocate" and devices_of(call):
        _refuse()
    return proceed()


def _refuse(*_args: object, **_kwargs: object) -> NoReturn:
    raise TtcpuError(
        "a forked process cannot use its parent's card; start a new program instead. "
        "multiprocessing's `spawn` does, or fork before a device is first opened."
    )


def _ignore(*_args: object, **_kwargs: object) -> None:
    pass
