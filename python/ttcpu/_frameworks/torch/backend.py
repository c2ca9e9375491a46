"""The entry point that torch.compile finds by the name "ttcpu"."""

import atexit
import functools
import sys
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

from ttcpu._base import variables
from ttcpu._base.errors import UsageError
from ttcpu._frameworks.torch.autocast import mark_regions
from ttcpu._launch.use import use

L1_SMALL_BYTES = 32 * 1024


def compile_graph(
    graph: torch.fx.GraphModule, inputs: list[Any], options: dict[str, Any] | None = None, mode: str | None = None
) -> Any:
    """`options={"device": device}` shares a device that the program has opened. Every `mode` is the same here."""
    options = options or {}
    if unknown := options.keys() - {"device"}:
        raise UsageError(f'the ttcpu backend has no option {min(unknown)!r}; its only one is "device"')
    if "ttnn" not in sys.modules and not variables.ANNOUNCED.exists():
        use()
    from ttcpu._frameworks.torch.graph import Graph  # only now: ttnn reads the environment

    device = options.get("device") or _own_device()

    def compile_aten(aten_graph: torch.fx.GraphModule, _inputs: list[Any]) -> Any:
        return make_boxed_func(Graph(aten_graph, device))

    mark_regions(graph.graph)
    return aot_autograd(fw_compiler=compile_aten)(graph, inputs)


@functools.cache
def _own_device() -> Any:
    import ttnn

    device = ttnn.open_device(device_id=0, l1_small_size=L1_SMALL_BYTES)
    atexit.register(ttnn.close_device, device)
    return device
