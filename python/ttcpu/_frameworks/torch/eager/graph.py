"""Runs a graph with each operation in TT-NN if it is right there, reads each result back, and says which were not."""

import functools
import math
import operator
from collections import Counter, defaultdict
from typing import Any

import torch
import ttnn
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from ttcpu._base.progress import notice
from ttcpu._frameworks.torch.device import ONE_AT_A_TIME
from ttcpu._frameworks.torch.eager.operands import Operand, plain
from ttcpu._frameworks.torch.eager.ranges import MOVES, PRODUCTS, RULES, TRUTHS
from ttcpu._frameworks.torch.errors import require
from ttcpu._frameworks.torch.host import Host
from ttcpu._frameworks.torch.nodes import FLOATS, function_of, has_tag, is_view, results_of
from ttcpu._frameworks.torch.precision import Precision
from ttcpu._frameworks.torch.release import LEAST_TTNN, installed_ttnn
from ttcpu._frameworks.torch.run import Run
from ttcpu._frameworks.torch.site import Site
from ttcpu._frameworks.torch.transfers import Transfers
from ttcpu._frameworks.torch.values import Value, like

KEEPS_FLOAT32 = installed_ttnn() >= LEAST_TTNN
MOST_AXES = 4
BITS = {2: torch.int16, 4: torch.int32}


class Graph:
    def __init__(self, module: torch.fx.GraphModule, device: ttnn.Device) -> None:
        self.module, self.device = module, device
        self.given: set[Node] = set()  # floats that come from outside, and views of them: weights, mostly
        self.from_floats: set[Node] = set()  # the others work on indices and masks, which must stay exact
        self.feeds_card: set[Node] = set()
        self._kept: dict[Node, Operand] = {}
        self._constants: set[Host] = set()  # what the last call made of those on the card
        self._reported: set[str] = set()
        for node in module.graph.nodes:
            is_input = node.op in ("placeholder", "get_attr")
            is_source = is_input or has_tag(node, torch.Tag.nondeterministic_seeded)
            if _is_float(node) and (is_input or (is_view(node) and node.args[0] in self.given)):
                self.given.add(node)
            if (is_source and _is_float(node)) or not self.from_floats.isdisjoint(node.all_input_nodes):
                self.from_floats.add(node)
        for node in reversed(module.graph.nodes):
            passes_on = node.target in MOVES or node.target is operator.getitem
            if node.target in RULES or (passes_on and node in self.feeds_card):
                self.feeds_card.update(node.all_input_nodes)

    def __call__(self, *inputs: Any) -> Any:
        with ONE_AT_A_TIME:
            call = Call(self)
            outputs = tree_map(plain, call.boxed_run(list(inputs)))
            self._constants = call.transfers.constants
            if (report := call.report()) not in self._reported:
                self._reported.add(report)
                notice(report)
        return outputs

    def kept(self, source: Node, x: torch.Tensor) -> Operand:
        """Stays on the card while its bits stay the same. Torch's version counters miss `.data` and numpy."""
        old, bits = self._kept.get(source), BITS[x.element_size()]
        if old is None or not torch.equal(old.tensor.view(bits), x.view(bits)):
            self._kept[source] = Operand(x.clone(), stays=True)
        return self._kept[source]


class Call(Run):
    """A node's result is what eager torch would have, in an `Operand` if the card has it too."""

    def __init__(self, graph: Graph) -> None:
        transfers = Transfers(graph.device, {}, keeps_float32=True)
        super().__init__(graph.module, transfers, Precision([""], fidelity="HiFi4"), {})
        self.plan, self.in_ttnn = graph, 0

    def report(self) -> str:
        by_reason: dict[str, Counter[str]] = defaultdict(Counter)
        for each in self.fallbacks:
            by_reason[each.reason][each.operation] += 1
        lines = "".join(
            f"\n  {reason}: {', '.join(f'{name} ({count})' for name, count in names.most_common())}"
            for reason, names in by_reason.items()
        )
        return f"torch.compile ran {self.in_ttnn} operations in TT-NN and {len(self.fallbacks)} on the CPU{lines}"

    def run_node(self, node: Node) -> Any:
        if node.op != "call_function":
            return torch.fx.Interpreter.run_node(self, node)
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        if node.target is operator.getitem and isinstance(args[0], list | tuple):
            return args[0][args[1]]
        if node.target in MOVES:
            is_resident = any(isinstance(x, Operand) and x.value for x in tree_leaves(args))
            is_for_card = is_resident and node in self.plan.feeds_card
        else:
            is_for_card = bool(results_of(node)) and not is_view(node)
        result = self._attempt(node, args, kwargs) if is_for_card else self._on_cpu(node)
        self.transfers.feeds.clear()  # nothing is replayed
        self.transfers.decisions.clear()
        self.transfers.known.clear()
        return result

    def _on_card(self, node: Node, args: Any, kwargs: Any) -> Any:
        site, is_move = Site(node, self.transfers, self.precision), node.target in MOVES
        require(node in self.plan.from_floats, "indices and masks")
        require(node.target in RULES or is_move, "not translated")
        require(node.target in PRODUCTS or KEEPS_FLOAT32, f"float32 needs ttnn {LEAST_TTNN}")
        require(site.dtype in FLOATS or node.target in TRUTHS, f"the result is {site.dtype}")
        moved = self._on_cpu(node) if is_move else None  # so that strides and aliases are eager's
        tensors = [x for x in map(plain, tree_leaves((args, kwargs, moved))) if isinstance(x, torch.Tensor)]
        _require_tensors(tensors, math.inf if is_move or node.target in PRODUCTS else MOST_AXES)
        args, kwargs = map_arg((node.args, node.kwargs), self._operand)
        if not is_move and (first := RULES[node.target](site, *args, **kwargs)):
            args = *first, *args[len(first) :]
        is_pointwise = has_tag(node, torch.Tag.pointwise) and not is_move
        given = (args[0], *map(_number, args[1:])) if is_pointwise else args
        values = super()._on_card(node, *tree_map_only(Operand, lambda x: x.value or x.host, (given, kwargs)))
        if isinstance(values, list):
            result: Any = list(map(self._read, values, node.meta["val"], moved or [None] * len(values)))
        else:
            result = self._read(values, node.meta["val"], moved)
            if is_pointwise and site.dtype in FLOATS:
                _sign_zeros(result.tensor, node, args, kwargs)
        self.in_ttnn += 1
        return result

    def _operand(self, source: Node) -> Any:
        if not isinstance(x := self.env[source], torch.Tensor):
            return x
        x = x.detach().resolve_neg()
        return self.plan.kept(source, x) if source in self.plan.given else Operand(x)

    def _read(self, x: Value | Host | None, stand_in: torch.Tensor, tensor: torch.Tensor | None) -> Operand | None:
        """The card's copy is rounded as the host's is."""
        if x is None:
            return None
        if isinstance(x, Host):
            return Operand(x.evaluate(self.transfers.known) if tensor is None else tensor)
        tensor = like(x.read(), stand_in) if tensor is None else tensor
        if tensor.dtype == torch.float16:  # TT-NN has no such type
            return Operand(tensor)
        return Operand(tensor, x.cast(ttnn.bfloat16) if tensor.dtype == torch.bfloat16 else x)

    def _is_fatal(self, _node: Node, _error: Exception) -> bool:
        return False

    def _on_cpu(self, node: Node) -> Any:
        args, kwargs = tree_map(plain, self.fetch_args_kwargs_from_env(node))
        return function_of(node)(*args, **kwargs)


def _require_tensors(tensors: list[torch.Tensor], most_axes: float) -> None:
    require(all(x.is_cpu and x.layout == torch.strided for x in tensors), "a tensor is sparse or not on the CPU")
    require(not any(x.is_complex() for x in tensors), "a tensor is complex")
    require(all(x.numel() for x in tensors), "a tensor is empty")
    require(any(x.dim() for x in tensors), "scalars")
    require(all(x.dim() <= most_axes for x in tensors), f"a tensor has more than {most_axes} axes")


def _number(x: Any) -> Any:
    return float(x.tensor) if isinstance(x, Operand) and not x.tensor.dim() else x


def _sign_zeros(result: torch.Tensor, node: Node, args: Any, kwargs: Any) -> None:
    """The card loses the sign of a zero operand. Nothing there would show it, but a division on the CPU does."""
    zeros = [x.tensor == 0 for x in args if isinstance(x, Operand) and x.span.has_zero]
    if zeros:
        lost = (result == 0) & functools.reduce(torch.logical_or, zeros)
        few = tree_map_only(Operand, lambda x: x.tensor.expand(result.shape)[lost], args)
        result[lost] = result[lost].copysign(node.target.overloadpacket(*few, **kwargs).to(result.dtype))


def _is_float(node: Node) -> bool:
    return any(x.dtype in FLOATS for x in results_of(node))
