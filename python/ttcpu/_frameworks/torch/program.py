"""A graph's calls with one set of weights. The first of a kind launches, the second captures, and the rest replay."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
import ttnn
from torch.fx import Node

from ttcpu._base import variables
from ttcpu._frameworks.torch import host
from ttcpu._frameworks.torch.host import Host, Known
from ttcpu._frameworks.torch.precision import Precision
from ttcpu._frameworks.torch.run import Fallback, Run
from ttcpu._frameworks.torch.trace import Trace, release_dropped
from ttcpu._frameworks.torch.transfers import Transfers
from ttcpu._frameworks.torch.values import Value, like
from ttcpu._frameworks.torch.weights import Weight

KINDS_KEPT = 8

Runner = Callable[..., Run]


class Kind:
    """The calls whose inputs have the same shapes, and lead to the same decisions."""

    def __init__(self, signature: list[Any], operands: list[Any], transfers: Transfers) -> None:
        self.signature, self.operands, self.transfers = signature, operands, transfers
        self.drawn: dict[Node, Host] = {}
        self.generations: list[Hashable] | None = None  # of the weights that the last run sent
        self.trace: Trace | None = None

    @property
    def can_trace(self) -> bool:
        return self.transfers.can_replay and not variables.SLOW_DISPATCH.exists()

    def known(self, inputs: Sequence[Any]) -> Known:
        given = zip(self.operands, inputs, strict=True)
        return {each: x.detach() for each, x in given if isinstance(each, Host) and each.varies}


class Program:
    def __init__(
        self, module: torch.fx.GraphModule, weights: Sequence[Weight | None], device: ttnn.Device, precision: Precision
    ) -> None:
        """`weights` has a place for each input."""
        self.module, self.weights, self.device, self.precision = module, weights, device, precision
        self.kinds: list[Kind] = []  # the last used is first
        self.fallbacks: list[Fallback] = []

    def __call__(self, inputs: Sequence[Any], runner: Runner = Run) -> list[Any]:
        """Another `runner` gets a pass of its own, with no trace."""
        generations = [weight.refresh() for weight in self.weights if weight]
        kind, known = self._kind(inputs)
        try:
            if runner is Run and kind.can_trace and kind.generations == generations:
                results = self._replay(kind, known)
            else:
                kind.generations, kind.trace, kind.drawn = None, None, {}
                release_dropped(self.device)
                before, kind.transfers = kind.transfers, Transfers(self.device, known)
                before.feeds.clear()  # but its constants must outlast the run, which shares them
                results = self._run(kind, runner)
                kind.generations = generations
            stand_ins = self.module.graph.output_node().args[0]
            given = dict(zip(self.module.graph.find_nodes(op="placeholder"), inputs, strict=True))
            return [  # the backward pass must know a saved weight by its identity
                given[node] if node in given else _on_host(x, node, known)
                for x, node in zip(results, stand_ins, strict=True)
            ]
        finally:
            kind.transfers.known = {}
            if not kind.transfers.can_replay:
                kind.transfers.feeds.clear()
                kind.transfers.decisions.clear()

    def _kind(self, inputs: Sequence[Any]) -> tuple[Kind, Known]:
        signature = [(x.shape, x.dtype) if isinstance(x, torch.Tensor) else x for x in inputs]
        for kind in self.kinds:
            if kind.signature == signature and kind.transfers.holds_for(known := kind.known(inputs)):
                self.kinds.remove(kind)
                break
        else:
            operands = [_operand(x, weight) for x, weight in zip(inputs, self.weights, strict=True)]
            kind = Kind(signature, operands, Transfers(self.device, {}))
            known = kind.known(inputs)
        self.kinds = [kind, *self.kinds[: KINDS_KEPT - 1]]
        return kind, known

    def _run(self, kind: Kind, runner: Runner = Run) -> Any:
        run = runner(self.module, kind.transfers, self.precision, kind.drawn)
        results = run.run(*kind.operands)
        self.fallbacks = run.fallbacks
        return results

    def _replay(self, kind: Kind, known: Known) -> Any:
        kind.transfers.known = known
        for each in kind.drawn.values():
            each.evaluate(known)
        kind.transfers.write_feeds()
        if not (kind.trace and kind.trace.is_safe()):
            kind.trace = None
            kind.trace = Trace(self.device, lambda: self._run(kind))
        return kind.trace.replay()


def _operand(x: Any, weight: Weight | None) -> Any:
    if weight:
        return host.of_weight(weight)
    return host.varying(is_data=x.is_floating_point() and x.dim() > 0) if isinstance(x, torch.Tensor) else x


def _on_host(x: Any, node: Node | None, known: Known) -> Any:
    """With the type of the graph's stand-in, and in its order in memory."""
    if isinstance(x, Host):
        return x.evaluate(known)
    if not isinstance(x, Value):
        return x
    assert node
    return like(x.read(), node.meta["val"])
