"""The time of one candidate, and its result. If it returns a function, the time and the result are that one's."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from ttcpu._base.errors import TtcpuError
from ttcpu._profile.card import time_of

CALLS_IN_TRACE = 20
REPEATS = 5


def estimate(candidate: Callable[[], Any], device: Any) -> tuple[float, Any]:
    nanoseconds, result = time_of(candidate, device)
    if callable(result):
        nanoseconds, result = time_of(result, device)
    if not nanoseconds:
        raise TtcpuError("it launched no kernel")
    return nanoseconds, result


def measure(candidate: Callable[[], Any], device: Any) -> tuple[float, Any]:
    """By the host's clock, since the ttnn wheel lacks the device profiler. A trace keeps the host's own time out."""
    ttnn = sys.modules["ttnn"]
    work = candidate()
    if not callable(work):
        del work
        return _median_time(candidate, device), candidate()
    work()  # compiles, which cannot be done in a trace
    trace = ttnn.begin_trace_capture(device, cq_id=0)
    try:
        try:
            for _ in range(CALLS_IN_TRACE):
                work()
        finally:
            ttnn.end_trace_capture(device, trace, cq_id=0)
        nanoseconds = _median_time(lambda: ttnn.execute_trace(device, trace, cq_id=0, blocking=False), device)
    finally:
        ttnn.release_trace(device, trace)
    return nanoseconds / CALLS_IN_TRACE, work()


def _median_time(work: Callable[[], Any], device: Any) -> float:
    synchronize, times = sys.modules["ttnn"].synchronize_device, []
    for _ in range(REPEATS):
        synchronize(device)
        start = time.perf_counter_ns()
        work()
        synchronize(device)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)
