"""Lets features watch each top-level TT-NN operation in the user's process, on a real or a virtual card.

A watcher stands around the operation. It calls `proceed` once, and returns what that gave:

    def watcher(call: Call, proceed: Callable[[], Any]) -> Any:
        print("before", call.name)
        return proceed()

Operations that another operation or a watcher calls are not shown. Until there is a watcher, ttnn is left untouched.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ttcpu._base import post
from ttcpu._bridge import imports
from ttcpu._bridge.attribution import Origin, origin_of_call
from ttcpu._bridge.ranks import own_parts, spans_ranks, wait_for

DEFINING_MODULE = "ttnn.decorators"

# Their results hold whatever was in memory before.
UNINITIALISED = ("ttnn.empty", "ttnn.empty_like", "ttnn.allocate_tensor_on_device", "ttnn.allocate_tensor_on_host")


class Call(NamedTuple):
    name: str  # such as "ttnn.matmul"
    operation: Any  # ttnn's own object, which has `golden_function`
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    origin: Origin


Watcher = Callable[[Call, Callable[[], Any]], Any]


class _Thread(threading.local):
    inside_operation = False


_watchers: list[Watcher] = []
_thread = _Thread()


def watch(watcher: Watcher, *, is_outermost: bool = False) -> None:
    """From now on. It may be called before ttnn is imported, or after."""
    _watchers.insert(0 if is_outermost else len(_watchers), watcher)
    if len(_watchers) == 1:
        imports.after(DEFINING_MODULE, _wrap_operations)


def is_inside_operation() -> bool:
    """Or inside one of its watchers."""
    return _thread.inside_operation


def tensors_in(value: Any) -> Iterator[Any]:
    """The TT-NN tensors in an argument or a result, in order, however they are nested."""
    ttnn = sys.modules["ttnn"]
    if isinstance(value, ttnn.Tensor):
        yield value
    elif isinstance(value, ttnn._ttnn.operations.complex.ComplexTensor):
        yield from (value.real, value.imag)
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item)


def is_readable(tensor: Any) -> bool:
    """Not once it is freed, nor while its device captures a trace: nothing runs then, and a read is an error."""
    ttnn = sys.modules["ttnn"]
    if not tensor.is_allocated() or (spans_ranks(tensor) and not own_parts(tensor)):
        return False
    return not (ttnn.is_tensor_storage_on_device(tensor) and is_capturing(tensor.device()))


def is_capturing(device: Any) -> bool:
    return bool(_capture_test(sys.modules["ttnn"])(device))


def values_of(tensor: Any) -> Any:
    """Flat, chip after chip, without a tile's padding, which nothing defines. A rank has its own chips'."""
    import numpy as np

    ttnn = sys.modules["ttnn"]
    if ttnn.is_tensor_storage_on_device(tensor):
        wait_for(tensor.device())  # every queue, as the read uses only one
    if post.rank() is None:
        shards = ttnn.get_device_tensors(_for_numpy(tensor))
    else:  # there that call, given a tensor on the host, waits for all ranks
        shards = list(map(_for_numpy, own_parts(tensor) or [tensor]))
    return np.concatenate([shard.to_numpy().ravel() for shard in shards])


def _for_numpy(tensor: Any) -> Any:
    ttnn = sys.modules["ttnn"]
    if ttnn.is_tensor_storage_on_device(tensor):
        tensor = tensor.cpu()
    is_lacking = tensor.dtype.name in ("BFLOAT16", "FP8_E4M3")
    return ttnn.to_dtype(tensor, ttnn.float32) if is_lacking else tensor


@functools.cache
def _capture_test(ttnn: Any) -> Any:
    """ttnn has its own from 0.79 on. Before that, captures are counted; each follows a warm-up, which comes here."""
    if hasattr(ttnn, "is_trace_capture_active"):
        return ttnn.is_trace_capture_active
    active = 0

    def counted(function: Callable[..., Any], change: int, /, *args: Any, **kwargs: Any) -> Any:
        nonlocal active
        result = function(*args, **kwargs)
        active += change
        return result

    ttnn.begin_trace_capture = functools.partial(counted, ttnn.begin_trace_capture, 1)
    ttnn.end_trace_capture = functools.partial(counted, ttnn.end_trace_capture, -1)
    return lambda _device: active > 0


def _wrap_operations() -> None:
    """ttnn's own hooks run only in its slow mode, which captures a graph of every operation."""
    decorators = sys.modules[DEFINING_MODULE]
    for kind in (decorators.FastOperation, decorators.Operation):
        kind.__call__ = _watched(kind.__call__)


def _watched(call_operation: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call_operation)
    def call_with_watchers(operation: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True  # for pytest and IPython
        if _thread.inside_operation:
            return call_operation(operation, *args, **kwargs)
        name = operation.python_fully_qualified_name
        call = Call(name, operation, args, kwargs, origin_of_call(name))
        proceed = functools.partial(call_operation, operation, *args, **kwargs)
        for watcher in reversed(_watchers):
            proceed = functools.partial(watcher, call, proceed)
        _thread.inside_operation = True
        try:
            return proceed()
        finally:
            _thread.inside_operation = False

    return call_with_watchers
