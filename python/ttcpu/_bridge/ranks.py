"""In a rank of tt-run, some calls of TT-NN's wait for the other ranks. A tool must add none of those."""

import functools
import sys
import traceback
from collections.abc import Callable
from typing import Any

from ttcpu._base import post
from ttcpu._bridge import imports, library
from ttcpu._bridge.failing import on_failing

_is_failing = False


def wait_for(device: Any) -> None:
    """As `ttnn.synchronize_device`, without the barrier with which that ends."""
    is_rank = post.rank() is not None
    if is_rank:
        library.skip_barriers(True)
    try:
        sys.modules["ttnn"].synchronize_device(device)
    finally:
        if is_rank:
            library.skip_barriers(_is_failing)


def spans_ranks(tensor: Any) -> bool:
    """Of an allocated tensor. One on the host does not say whose its parts are."""
    if post.rank() is None:
        return False
    if not sys.modules["ttnn"].is_tensor_storage_on_device(tensor):
        return len(tensor.tensor_topology().mesh_coords()) > 1
    return not all(map(tensor.device().get_view().is_local, tensor.device_coords()))


def own_parts(tensor: Any) -> list[Any]:
    """A tensor for each of this rank's chips. None for one on the host, whose parts TT-NN fetches from all ranks."""
    ttnn = sys.modules["ttnn"]
    if not ttnn.is_tensor_storage_on_device(tensor):
        return []
    parts = zip(tensor.device_coords(), ttnn.get_device_tensors(tensor), strict=True)
    return [part for place, part in parts if tensor.device().get_view().is_local(place)]


@functools.cache
def watch_closing() -> None:
    """Closing waits for the other ranks. A program that fails must not, as Python destroys its devices.

    In a `finally` it has not failed yet, but the wait could keep the exception from ever being shown.
    """

    def stop_waiting() -> None:
        global _is_failing
        _is_failing = True
        library.skip_barriers(True)

    def wrap() -> None:
        names = vars(sys.modules["ttnn"])
        for name in ("close_device", "close_mesh_device"):
            names[name] = _telling_of_exception(names[name])

    on_failing(stop_waiting)
    imports.after("ttnn", wrap)


def _telling_of_exception(close: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(close)
    def closing(*args: Any, **kwargs: Any) -> Any:
        if not isinstance(error := sys.exc_info()[1], Exception):
            return close(*args, **kwargs)
        post.send("closing", "".join(traceback.format_exception(error)))
        try:
            return close(*args, **kwargs)
        finally:
            post.send("closing", "")

    return closing
