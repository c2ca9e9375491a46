"""The `torch.compile` backend behind `ttcpu.compile`, and all that it keeps on the card for one model."""

import contextlib
import functools
import itertools
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from ttcpu._base.progress import notice
from ttcpu._frameworks.torch import patterns, places
from ttcpu._frameworks.torch.decompositions import decompositions
from ttcpu._frameworks.torch.device import ONE_AT_A_TIME, own_device
from ttcpu._frameworks.torch.precision import Precision
from ttcpu._frameworks.torch.program import Kind, Program, Runner
from ttcpu._frameworks.torch.recomputation import allow_retain_graph, partition
from ttcpu._frameworks.torch.run import Fallback, Run
from ttcpu._frameworks.torch.trace import Trace
from ttcpu._frameworks.torch.untraced import Untraced, torchs_layers_by
from ttcpu._frameworks.torch.weights import Weight

GRAPHS_OF_A_FUNCTION = 1024  # past its limit, Dynamo would leave a function to the CPU
UNTRACED = "Dynamo cannot trace the code around it; TORCH_LOGS=graph_breaks says why"
_numbers = itertools.count()


class Compiler:
    def __init__(self, model: torch.nn.Module, precision: Precision, device: Any) -> None:
        self.model, self.precision, self._device = model, precision, device
        self.weights: dict[int, Weight] = {}  # by their tensors' ids
        self.programs: dict[tuple[Any, ...], Program] = {}
        self._forwards: dict[torch.nn.Module, Callable[..., Any]] = {}
        self._backend = _backend(weakref.ref(self))
        self._reported: set[str] = set()
        self._kept: list[torch.Tensor] = []
        self._runner: Runner = Run
        self._untraced: list[Fallback] = []  # of the last call

    @property
    def device(self) -> Any:
        return self._device or own_device()

    @property
    def can_trace(self) -> bool:
        """Whether every call so far is of a kind that a trace can replay."""
        return all(kind.can_trace for kind in self._kinds())

    @property
    def traces(self) -> list[Trace]:
        return [kind.trace for kind in self._kinds() if kind.trace]

    def call(self, module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        """The `forward` of the model, or of a module in it."""
        limits = dict.fromkeys(("recompile_limit", "accumulated_recompile_limit"), GRAPHS_OF_A_FUNCTION)
        settings = torch._dynamo.config.patch(**limits, fail_on_recompile_limit_hit=True, specialize_float=True)
        with ONE_AT_A_TIME, settings, torchs_layers_by(self._forward, module), Untraced() as untraced:
            result = self._forward(module, *args, **kwargs)
        for x in tree_leaves(result):
            if isinstance(x, torch.Tensor) and x.grad_fn:
                x.grad_fn.metadata["ttcpu"] = self  # for the backward pass, even if the program drops the model
        self._untraced[:] = [Fallback(UNTRACED, name, self.name_of(each)) for name, each in untraced.sightings]
        if self._untraced:
            self.say_once(_report(self._untraced))
        return result

    def name_of(self, module: torch.nn.Module | None) -> str:
        """What `ttcpu.compile` returns has its model's dictionary."""
        state = getattr(module, "__dict__", None)
        return next((name for name, each in self.model.named_modules() if vars(each) is state), "")

    def keep(self, tensors: list[torch.Tensor]) -> None:
        """These stay on the card as weights do, in place of those before."""
        if [*map(id, tensors)] != [*map(id, self._kept)]:
            self._kept = tensors
            self._find_weights()

    @contextlib.contextmanager
    def running_by(self, runner: Runner) -> Iterator[list[Fallback]]:
        """Gives what will have run between the graphs."""
        with ONE_AT_A_TIME:
            self._runner = runner
            try:
                yield self._untraced
            finally:
                self._runner = Run

    def run(self, graph: torch.fx.GraphModule, traced_in: str, inputs: Sequence[Any]) -> list[Any]:
        with ONE_AT_A_TIME, _disable_current_modes(), torch.no_grad():
            running = places.running_module()
            key = graph, id(getattr(running, "__dict__", None))
            if not (program := self.programs.get((*key, *self._weights_among(inputs)))):
                self._find_weights()
                weights = self._weights_among(inputs)
                named = places.renamed(graph, traced_in, self.name_of(running) or traced_in)
                program = self.programs.setdefault(
                    (*key, *weights), Program(named, weights, self.device, self.precision)
                )
            results = program(inputs, self._runner)
            if program.fallbacks:
                self.say_once(_report(program.fallbacks))
            return results

    def say_once(self, text: str) -> None:
        if text not in self._reported:
            self._reported.add(text)
            notice(text)

    def _kinds(self) -> list[Kind]:
        return [kind for program in self.programs.values() for kind in program.kinds]

    def _forward(self, module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        if module not in self._forwards:
            self._forwards[module] = torch.compile(_own_function(module), backend=self._backend)
        return self._forwards[module](*args, **kwargs)

    def _weights_among(self, inputs: Sequence[Any]) -> list[Weight | None]:
        return [self.weights.get(id(x)) for x in inputs]

    def _find_weights(self) -> None:
        """Anew, as adapters come and go."""
        tensors = itertools.chain(self.model.parameters(), self.model.buffers(), self._kept)
        before, self.weights = self.weights, {id(x): self.weights.get(id(x)) or Weight(x) for x in tensors}
        gone = {before[key] for key in before.keys() - self.weights.keys()}
        self.programs = {key: program for key, program in self.programs.items() if gone.isdisjoint(program.weights)}


def _own_function(module: torch.nn.Module) -> Callable[..., Any]:
    """Dynamo files graphs, the sizes that vary, and its giving up under a function's code, which models share."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        return module.forward(*args, **kwargs)

    forward.__code__ = forward.__code__.replace(co_name=f"forward_{next(_numbers)}")
    return forward


def _backend(owner: "weakref.ref[Compiler]") -> Callable[..., Any]:
    """Dynamo keeps a backend and its graphs for ever, so they must not hold the model."""

    def compiler() -> "Compiler":  # quoted, or Dynamo would hold the class, and through it TT-NN's
        if not (alive := owner()):
            raise ReferenceError("the model that ttcpu.compile returned no longer exists")
        return alive

    def compile_aten(traced_in: str, graph: torch.fx.GraphModule, _inputs: list[Any]) -> Any:
        patterns.fuse(graph)
        allow_retain_graph()
        return make_boxed_func(lambda *inputs: compiler().run(graph, traced_in, inputs))

    def compile_graph(graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
        names = {id(module): name for name, module in compiler().model.named_modules()}
        traced_in = compiler().name_of(places.running_module())
        places.mark_modules(graph.graph, names, traced_in)
        lower = aot_autograd(
            fw_compiler=functools.partial(compile_aten, traced_in),
            decompositions=decompositions(),
            partition_fn=partition,
        )
        return lower(graph, inputs)

    return compile_graph


def _report(fallbacks: Sequence[Fallback]) -> str:
    modules: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for each in fallbacks:
        modules[each.operation, each.reason][each.module or "the model"] += 1
    lines = (
        f"\n  {operation} ({names.total()}) in {next(iter(names))}{' and others' * (len(names) > 1)}: {reason}"
        for (operation, reason), names in modules.items()
    )
    return f"ttcpu.compile left operations to the CPU{''.join(lines)}"
