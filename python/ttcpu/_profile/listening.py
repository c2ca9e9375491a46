"""Describes TT-NN's operations as they are called, and hands the card's launches to the profiles that are open."""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from ttcpu._bridge.devices import wait_for_devices
from ttcpu._bridge.operations import Call, watch
from ttcpu._profile import card
from ttcpu._profile.collection import Collection
from ttcpu._profile.describe import Description, descriptions
from ttcpu._profile.records import Records

_collections: list[Collection] = []
_described: dict[int, Description] = {}  # kept for good, as a trace replays its operations under their old numbers
_distinct: dict[Description, Description] = {}
_graph_is_ours = threading.Lock()
_watching = False


def add(collection: Collection) -> None:
    if not _collections:
        card.listeners.append(_hear)
    _collections.append(collection)


def remove(collection: Collection) -> None:
    _collections.remove(collection)
    if not _collections:
        card.listeners.remove(_hear)


def _hear(records: Records) -> None:
    for collection in _collections:
        collection.add(records, _described)


def watch_operations() -> None:
    if not _watching:
        watch(watcher())


def watcher() -> Callable[[Call, Callable[[], Any]], Any]:
    global _watching
    _watching = True
    return _around_operation


def finish_launches() -> None:
    wait_for_devices()
    card.hand_out()


def hear_replays() -> None:
    """A replay is no operation, and a loop of them would leave all their records with the library."""
    if ttnn := sys.modules.get("ttnn"):
        _wrap_replays(ttnn)


@functools.cache
def _wrap_replays(ttnn: Any) -> None:
    execute = ttnn.execute_trace

    @functools.wraps(execute)
    def execute_trace(*args: Any, **kwargs: Any) -> Any:
        result = execute(*args, **kwargs)
        card.hand_out()
        return result

    ttnn.execute_trace = execute_trace


def _around_operation(call: Call, proceed: Callable[[], Any]) -> Any:
    __tracebackhide__ = True
    if not _collections:
        return proceed()
    hear_replays()
    if _graph_is_free() and _graph_is_ours.acquire(blocking=False):
        try:
            result = _describing(call, proceed)
        finally:
            _graph_is_ours.release()
    else:
        result = proceed()
    card.hand_out()
    return result


def _graph_is_free() -> bool:
    """Not while the program captures a graph itself, nor in the modes in which TT-NN does."""
    ttnn = sys.modules["ttnn"]
    config = ttnn.CONFIG
    is_slow = not config.enable_fast_runtime_mode or config.enable_logging or config.enable_comparison_mode
    return not is_slow and not ttnn.graph.is_graph_capture_active()


def _describing(call: Call, proceed: Callable[[], Any]) -> Any:
    __tracebackhide__ = True
    native = sys.modules["ttnn._ttnn"]
    first = native.get_device_operation_id()
    native.graph.begin_graph_capture(native.graph.RunMode.NORMAL)
    try:
        result = proceed()
    finally:
        graph = native.graph.end_graph_capture()
    numbers, found = range(first, native.get_device_operation_id()), list(descriptions(graph, call, result))
    if len(numbers) == len(found):  # else another thread launched something meanwhile
        _described.update(zip(numbers, (_distinct.setdefault(each, each) for each in found), strict=True))
    return result
