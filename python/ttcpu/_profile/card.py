"""Takes the timing model's records from the library, and hands them to those who listen."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ttcpu._bridge import library
from ttcpu._bridge.ranks import wait_for
from ttcpu._profile.records import Numbers, Records
from ttcpu._profile.tables import tables_of

Result = TypeVar("Result")


listeners: list[Callable[[Records], None]] = []  # profiles nest, and each needs every launch
handing_out = threading.RLock()


def hand_out() -> None:
    """Gives the launches that have ended to every listener."""
    with handing_out:
        if records := _take_records():
            for listener in listeners:
                listener(records)


def _take_records() -> Records | None:
    """The tables are too long for JSON. The library keeps them until it is asked again, and says where."""
    if not (answer := library.take_launches()):
        return None

    def table(address: int, count: int) -> Numbers:
        return np.frombuffer(ctypes.string_at(address, 8 * count), np.int64)

    for launch in answer["launches"]:
        for name in ("cores", "processors", "spans", "zones", "links"):
            launch[name] = table(*launch[name])
        address, count = launch["layouts"]
        launch["layouts"] = ctypes.string_at(address, 8 * count)
        for kernel in launch["kernels"]:
            kernel["cycles"] = table(*kernel["cycles"])
    return {"chip": answer["chip"], "launches": answer["launches"]}


def records_of(work: Callable[[], Result], device: Any) -> tuple[Records, Result]:
    wait_for(device)
    hand_out()
    library.start_profile()
    heard: list[Records] = []
    listeners.append(heard.append)
    try:
        result = work()
        wait_for(device)
        hand_out()
    finally:
        listeners.remove(heard.append)
        library.stop_profile()
    return {"chip": heard[-1]["chip"], "launches": [each for some in heard for each in some["launches"]]}, result


def time_of(work: Callable[[], Result], device: Any) -> tuple[float, Result]:
    """The nanoseconds that kernels run on the busiest chip."""
    records, result = records_of(work, device)
    cycles: dict[int, int] = {}
    for launch in records["launches"]:
        cycles[launch["chip"]] = cycles.get(launch["chip"], 0) + tables_of(launch).kernel_cycles()
    return max(cycles.values(), default=0) * 1000 / records["chip"]["mhz"], result
