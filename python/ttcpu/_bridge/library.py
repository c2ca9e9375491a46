"""Requests to the card's library, in the process that has loaded it. src/host/requests.cpp answers them.

On a real card, or under another simulator, a request does nothing.
"""

import ctypes
import functools
import json
import math
from typing import Any

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError
from ttcpu._base.paths import as_utf8


def takes_requests() -> bool:
    return _library() is not None


def name_operations(first: int, name: str) -> None:
    """Launches have this name from TT-NN's operation number `first` on."""
    _request("name_operations", first=first, name=as_utf8(name))


def leave_operation() -> None:
    """What this thread allocates from now on is no longer that of the operation that it last named."""
    if library := _library():
        library.ttcpu_leave_operation()


def host_nanoseconds() -> int:
    """This thread's processor time, without that in which it ran the card for a profile."""
    library = _library()
    return int(library.ttcpu_host_nanoseconds()) if library else 0


def survive(signal: int | None) -> None:
    """A fatal finding then gives up its kernels and sends this signal, or none for 0. With None it ends the process."""
    _request("survive", signal=signal)


def report_to(descriptor: int) -> None:
    _request("report_to", descriptor=descriptor)


def limit_time(seconds: float | None) -> None:
    """Of the card's running, from now on."""
    _request("limit_time", seconds=seconds)


def fail_at_exit() -> None:
    _request("fail_at_exit")


def end_rank_if_it_fails() -> None:
    """Call it last of all. With a status other than 0, the process then waits neither for devices nor for MPI."""
    if library := _library():
        library.ttcpu_end_rank_if_it_fails()


def skip_barriers(on: bool) -> None:
    """While it is on, MPI's barriers on this thread return at once."""
    _request("skip_barriers", on=on)


def conclude(status: int) -> int:
    """Shows the last reports, for a process that ends without C's `exit`. Gives the status to end with."""
    return _request("conclude", status=status) or status


def holds_card() -> bool:
    return bool(_request("holds_card"))


def has_parents_card() -> bool:
    """Whether this process was forked from one that had a card."""
    return bool(_request("has_parents_card"))


def take_findings() -> dict[str, Any]:
    return _request("take_findings") or {"findings": []}


def take_totals() -> Any:
    """What has been checked, and what has run. None if nothing has since the last call."""
    return _request("take_totals")


def take_non_finite() -> dict[str, Any]:
    """The instructions that have made a NaN or an infinity, as findings."""
    return _request("take_non_finite") or {"findings": []}


def may_be_unset(is_in_dram: bool, address: int) -> bool:
    """Whether some byte of the tensor there may hold no value, be it only padding."""
    return bool(_request("may_be_unset", is_in_dram=is_in_dram, address=address))


def judge_read(layout: dict[str, Any], reader: str) -> None:
    """It is a finding if an element of the tensor that the host has just read holds no value."""
    _request("judge_read", layout=layout, reader=as_utf8(reader))


def count_unchecked(what: str) -> None:
    """For the last line of a clean run."""
    _request("count_unchecked", what=what)


def start_profile() -> None:
    """Launches are timed from now on. Calls nest. With TTCPU_PROFILE set, the card starts so."""
    if not takes_requests():
        raise TtcpuError("only the virtual card has a timing model; choose it with TTCPU_DEVICE=virtual")
    if refusal := _request("start_profile"):
        raise TtcpuError(f"cannot profile: {refusal}")


def stop_profile() -> None:
    _request("stop_profile")


def take_launches() -> Any:
    """Those that have ended since the last call, also once the device is closed. None if none was opened."""
    return _request("take_launches")


def take_mlir_operations() -> Any:
    """Under JAX, for an open profile: of each operation since the last call, its launches' range and its text."""
    return _request("take_mlir_operations") or []


def run_until_quiet() -> None:
    """The card does all that has been queued, or as much as it can."""
    while _request("run_card") is False:
        pass


def memory_history(since: int | None) -> Any:
    """The allocators' events since a position, which an open profile keeps. With None, those that made what is live."""
    return _request("memory_history", since=since)


def pace_x280(chip: int, cluster: int, on: bool) -> None:
    """While it is on, the idle time of the chip's X280 harts passes as real time does. The cluster must be open."""
    _request("pace_x280", chip=chip, cluster=cluster, on=on)


def x280_idle_seconds(chip: int) -> float | None:
    """Runs the card a little, and says how long it may then be left alone. None on a real card."""
    seconds: float | None = _request("x280_idle_seconds", chip=chip)
    return math.inf if seconds is not None and seconds < 0 else seconds


def _request(request: str, /, **fields: object) -> Any:
    library = _library()
    return library and json.loads(library.ttcpu_request(json.dumps({"request": request, **fields}).encode()))


@functools.cache
def _library() -> ctypes.PyDLL | None:
    root = variables.DRIVER_ROOT.text()
    if not (path := f"{root}/libttcpu.so" if root else variables.SIMULATOR.text()):
        return None
    try:  # PyDLL keeps the GIL, so no other thread's request spoils the answer before it is copied
        library = ctypes.PyDLL(path)
        library.ttcpu_request.argtypes, library.ttcpu_request.restype = [ctypes.c_char_p], ctypes.c_char_p
    except (OSError, AttributeError):
        return None
    library.ttcpu_host_nanoseconds.restype = ctypes.c_uint64
    return library
