"""`ttcpu.explain`: runs a model eagerly, then on the card with each operation measured, then under the timing model."""

import contextlib
import copy
import io
import math
from collections import Counter, defaultdict
from functools import partial
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from ttcpu._base import variables
from ttcpu._frameworks.torch import places
from ttcpu._frameworks.torch.explanation import Explanation, Row
from ttcpu._frameworks.torch.host import Host
from ttcpu._frameworks.torch.lowerings.table import REARRANGEMENTS, STATEFUL
from ttcpu._frameworks.torch.model import compiler_of, original
from ttcpu._frameworks.torch.nodes import is_view
from ttcpu._frameworks.torch.run import Run
from ttcpu._frameworks.torch.values import Value
from ttcpu._profile.block import Profile

MASKED = 2.0**30  # values from here on are masks, which the card clamps


class Findings:
    """By module."""

    def __init__(self) -> None:
        self.where: dict[str, dict[str, None]] = defaultdict(dict)
        self.squared_errors: dict[str, float] = defaultdict(float)
        self.bytes: Counter[str] = Counter()
        self.counted: set[Host] = set()


class MeasuredRun(Run):
    """Holds each operation against torch's, on the operands that the card had."""

    def __init__(self, findings: Findings, *args: Any) -> None:
        super().__init__(*args)
        self.findings = findings

    def run_node(self, node: Node) -> Any:
        fallen = len(self.fallbacks)
        result = super().run_node(node)
        module, found = places.module_of(node), self.findings
        for constant in self.transfers.constants - found.counted:
            found.bytes[module] += constant.on_card.buffer_num_pages() * constant.on_card.buffer_aligned_page_size()
            found.counted.add(constant)
        if len(self.fallbacks) > fallen:
            found.where[module][f"CPU: {self.fallbacks[-1].operation}, {self.fallbacks[-1].reason}"] = None
        elif _computes(node) and isinstance(first := tree_leaves(result)[0], Value):
            found.where[module]["card"] = None
            for other in node.meta.get(places.FUSED, ()):
                found.where[other]["card" if other == module else f"card, fused into {module or 'the model'}"] = None
            if node.target not in STATEFUL:
                found.squared_errors[module] += relative_error(first.read(), self._reference(node)) ** 2
        elif _computes(node) and isinstance(result, Host):
            kind = "folded into weights" if result.is_learned else "tables and masks"
            found.where[module][f"CPU: {kind}"] = None
        return result

    def _reference(self, node: Node) -> torch.Tensor:
        def widened(source: Node) -> Any:
            x = self._fetch(self.env[source], source.meta.get("val"))
            return x.float() if isinstance(x, torch.Tensor) and x.is_floating_point() else x

        args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), widened)
        return tree_leaves(node.target(*args, **kwargs))[0]


def explain(compiled: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Explanation:
    model, compiler, found = original(compiled), compiler_of(compiled), Findings()

    def results(function: Any) -> list[torch.Tensor]:
        fresh_args, fresh_kwargs = copy.deepcopy((args, kwargs))  # a call adds to a KV cache
        with torch.random.fork_rng(devices=[]):
            return [x for x in tree_leaves(function(*fresh_args, **fresh_kwargs)) if isinstance(x, torch.Tensor)]

    with torch.no_grad(), _buffers_restored(model):
        wanted = results(model)
        with compiler.running_by(partial(MeasuredRun, found)) as untraced:
            got = results(compiled)
        for each in untraced:
            found.where[each.module][f"CPU: {each.operation}, {each.reason}"] = None
        times = _times(partial(results, compiled))
    errors = [relative_error(a, b) for a, b in zip(got, wanted, strict=True) if b.is_floating_point()]
    rows = [_row(name, module, found, times) for name, module in model.named_modules()]
    return Explanation(rows, max(errors, default=0))


def relative_error(got: torch.Tensor, wanted: torch.Tensor) -> float:
    shown = wanted.double().abs() < MASKED
    got, wanted = got.double()[shown], wanted.double()[shown]
    error = float((got - wanted).norm() / wanted.norm().clamp(min=1e-30))
    return math.inf if math.isnan(error) else error


def _times(call: Any) -> dict[str, float] | None:
    if not variables.SIMULATOR.exists():
        return None
    call()  # captures the trace
    with contextlib.redirect_stderr(io.StringIO()), Profile(None) as profile:
        call()
    times: dict[str, float] = defaultdict(float)
    for launch in profile.launches:
        times[launch.module] += launch.kernel_ns + launch.dispatch_ns
    return times


@contextlib.contextmanager
def _buffers_restored(model: torch.nn.Module) -> Any:
    """A model that is training updates its statistics in each call."""
    before = [(buffer, buffer.clone()) for buffer in model.buffers()] if model.training else []
    try:
        yield
    finally:
        for buffer, values in before:
            buffer.copy_(values)


def _row(name: str, module: torch.nn.Module, found: Findings, times: dict[str, float] | None) -> Row:
    def is_inside(other: str) -> bool:
        return not name or other == name or other.startswith(f"{name}.")

    idle = "in its parts" if any(is_inside(other) for other in found.where) else "no work"
    return Row(
        name,
        type(module).__name__,
        "; ".join(sorted(found.where.get(name, [idle]), key=str.lower)),
        math.sqrt(found.squared_errors[name]) if name in found.squared_errors else None,
        sum(count for other, count in found.bytes.items() if is_inside(other)),
        None if times is None else sum(ns for other, ns in times.items() if is_inside(other)),
    )


def _computes(node: Node) -> bool:
    is_operation = node.op == "call_function" and isinstance(tree_leaves([node.meta.get("val")])[0], torch.Tensor)
    moves = node.target in REARRANGEMENTS or is_view(node)
    return is_operation and not moves and node.target.__name__ != "getitem"
