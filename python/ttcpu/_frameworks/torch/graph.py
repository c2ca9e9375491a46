"""Runs a graph of ATen's operations, each in TT-NN if it can be, and says which were not."""

import operator
from collections import Counter, defaultdict
from typing import Any

import torch
import ttnn
from torch.utils._pytree import tree_leaves, tree_map

from ttcpu._base.progress import notice
from ttcpu._frameworks.torch.lowerings import LOWERINGS, REARRANGEMENTS
from ttcpu._frameworks.torch.values import FLOATS, OnCard, Site, UnsupportedError, on_host, require

aten = torch.ops.aten
RESHAPES = (aten.view.default, aten._unsafe_view.default)


class Graph(torch.fx.Interpreter):  # type: ignore[misc]
    def __init__(self, module: torch.fx.GraphModule, device: ttnn.Device) -> None:
        super().__init__(module)
        self.sites: dict[torch.fx.Node, Site] = defaultdict(lambda: Site(device))
        self.from_floats: set[torch.fx.Node] = set()  # the others work on indices and masks, which must stay exact
        for node in module.graph.nodes:
            is_source = node.op in ("placeholder", "get_attr") and _is_float(node.meta.get("val"))
            if is_source or not self.from_floats.isdisjoint(node.all_input_nodes):
                self.from_floats.add(node)
        self.in_ttnn = 0
        self.on_cpu: dict[str, Counter[str]] = defaultdict(Counter)  # by reason
        self.reported: set[tuple[str, ...]] = set()

    def __call__(self, *inputs: Any) -> Any:
        self.in_ttnn = 0
        self.on_cpu.clear()
        outputs = tree_map(on_host, self.boxed_run(list(inputs)))
        if (lines := self._report()) not in self.reported:
            self.reported.add(lines)
            notice("\n  ".join(lines))
        return outputs

    def _report(self) -> tuple[str, ...]:
        fallen = sum(names.total() for names in self.on_cpu.values())
        return (
            f"torch.compile ran {self.in_ttnn} operations in TT-NN and {fallen} on the CPU",
            *(
                f"{reason}: {', '.join(f'{name} ({count})' for name, count in names.most_common())}"
                for reason, names in self.on_cpu.items()
            ),
        )

    def run_node(self, node: torch.fx.Node) -> Any:
        if node.op != "call_function":
            return super().run_node(node)
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        if node.target is operator.getitem:
            return args[0][args[1]]
        if node.target is aten.sym_size.int:
            return args[0].shape[args[1]]
        resident = any(isinstance(x, OnCard) for x in tree_leaves((args, kwargs)))
        is_arithmetic = any(isinstance(x, torch.Tensor) for x in tree_leaves(node.meta.get("val")))
        if is_arithmetic and (resident or not _only_rearranges(node.target)):  # such as a weight's transpose
            try:
                result = self._in_ttnn(node, args, kwargs)
            except UnsupportedError as reason:
                self.on_cpu[str(reason)][str(getattr(node.target, "overloadpacket", node.target))] += 1
            else:
                self.in_ttnn += 1
                return result
        args, kwargs = tree_map(on_host, (args, kwargs))
        return (aten.reshape.default if node.target in RESHAPES else node.target)(*args, **kwargs)

    def _in_ttnn(self, node: torch.fx.Node, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        expected = node.meta["val"]
        several = isinstance(expected, tuple | list)
        first = expected[0] if several else expected
        require(node in self.from_floats, "indices and masks")
        require(node.target in LOWERINGS, "not translated")
        require(_is_float(first), f"the result is {getattr(first, 'dtype', 'no tensor')}")
        tensors = (x for x in tree_leaves((args, kwargs)) if isinstance(x, OnCard | torch.Tensor))
        require(all(0 not in x.shape for x in tensors), "an operand is empty")
        require(not any(user.target is aten.as_strided.default for user in node.users), "its strides are used")
        several = several and node.target not in REARRANGEMENTS
        require(not several or all(user.args[1] == 0 or not user.users for user in node.users), "side results are used")
        try:
            result = LOWERINGS[node.target](self.sites[node], *args, **kwargs)
        except (RuntimeError, TypeError) as error:  # TT-NN's own checks, and its bindings'
            raise UnsupportedError(f"TT-NN refused ({_cause(error)})") from error
        if isinstance(result, list):
            return list(map(OnCard, result, expected))
        return [OnCard(result, first), *[None] * (len(expected) - 1)] if several else OnCard(result, first)


def _is_float(x: object) -> bool:
    return getattr(x, "dtype", None) in FLOATS


def _only_rearranges(target: Any) -> bool:
    return target in REARRANGEMENTS or bool(getattr(target, "is_view", False))


def _cause(error: Exception) -> str:
    """TT-NN's messages have a line of their own for it, between a source line and a backtrace."""
    return str(error).partition("info:\n")[2].partition("\n")[0] or str(error).partition("\n")[0]
