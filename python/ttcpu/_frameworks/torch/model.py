"""What `ttcpu.compile` returns: an object of the model's class, with the model's own state, and another `forward`."""

import contextlib
import functools
import inspect
import sys
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._frameworks.torch.device import ONE_AT_A_TIME, choose_card
from ttcpu._frameworks.torch.precision import Choice, Precision
from ttcpu._frameworks.torch.release import LEAST_TTNN, installed_ttnn

if TYPE_CHECKING:
    from ttcpu._frameworks.torch.compiler import Compiler


class Compiled:
    """Its modules come out compiled too, since `generate` may call one directly, such as an encoder."""

    _ttcpu: "Origin"  # a slot, as the dictionary is the model's

    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)  # type: ignore[misc]
        is_plain = isinstance(found, torch.nn.Module) and not torch.compiler.is_compiling()
        return self._ttcpu.of(found) if is_plain else found

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._ttcpu.module, name, original(value))

    def __reduce_ex__(self, _protocol: object) -> Any:
        return functools.partial(compile_model, **self._ttcpu.options), (self._ttcpu.module,)


class Origin:
    def __init__(self, module: torch.nn.Module, compiler: "Compiler", options: dict[str, Any]) -> None:
        self.module, self.compiler, self.options = module, compiler, options
        self._parts: weakref.WeakValueDictionary[int, Compiled] = weakref.WeakValueDictionary()

    def of(self, module: torch.nn.Module) -> Any:
        module = original(module)
        if (compiled := self._parts.get(id(module))) is None:
            compiled = self._parts[id(module)] = _compiled(Origin(module, self.compiler, self.options))
        return compiled

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return self.module.forward(*args, **kwargs)
        if "transformers" not in sys.modules:
            return self.compiler.call(self.module, *args, **kwargs)
        from ttcpu._frameworks.torch import experts, kv_cache

        with ONE_AT_A_TIME, experts.with_fixed_shapes(self.module):
            return kv_cache.call(self.compiler, self.module, args, kwargs)


class _Forward:
    """Unlike a method, it also hides a `forward` that was set on the object, and the class keeps its signature."""

    def __init__(self, plain: Callable[..., Any]) -> None:
        self.plain = plain

    def __get__(self, compiled: Compiled | None, _class: type | None = None) -> Callable[..., Any]:
        if compiled is None:
            return self.plain
        origin = compiled._ttcpu
        if torch.compiler.is_compiling():
            return origin.forward
        return functools.update_wrapper(functools.partial(origin.forward), origin.module.forward)

    def __set__(self, compiled: Compiled, function: Callable[..., Any]) -> None:
        compiled._ttcpu.module.forward = function


def compile_model(model: Any, weights: Choice = None, fidelity: Choice = None, device: Any = None) -> Any:
    if not isinstance(model, torch.nn.Module):
        raise UsageError(f"ttcpu.compile takes a torch.nn.Module, and this is a {type(model).__name__}")
    model = original(getattr(model, "_orig_mod", model))
    for name, x in (*model.named_parameters(), *model.named_buffers()):
        if not x.is_cpu:
            raise UsageError(f"{name} is on the device {x.device}; ttcpu.compile takes a model that is on the CPU")
    precision = Precision([name for name, _ in model.named_modules()], weights, fidelity)
    choose_card()
    if (version := installed_ttnn()) < LEAST_TTNN:
        raise TtcpuError(f"ttcpu.compile needs ttnn {LEAST_TTNN} or later, and this is {version}")
    from ttcpu._frameworks.torch.compiler import Compiler  # only now: ttnn reads the environment

    options = {"weights": weights, "fidelity": fidelity, "device": device}
    return _compiled(Origin(model, Compiler(model, precision, device), options))


def compiled_for_call(model: Any, kwargs: dict[str, Any]) -> Any:
    """Takes the options of `ttcpu.compile` out of a call's keywords."""
    own = set(inspect.signature(model.forward).parameters if isinstance(model, torch.nn.Module) else ())
    options = {name: kwargs.pop(name) for name in ("weights", "fidelity", "device") if name in kwargs.keys() - own}
    if isinstance(model, Compiled):
        return compile_model(model, **model._ttcpu.options | options) if options else model
    return compile_model(model, **options)


def compiler_of(compiled: Compiled) -> "Compiler":
    return compiled._ttcpu.compiler


def original(x: Any) -> Any:
    return x._ttcpu.module if isinstance(x, Compiled) else x


def _compiled(origin: Origin) -> Any:
    compiled: Any = object.__new__(_compiled_class(origin.module.__class__))
    object.__setattr__(compiled, "_ttcpu", origin)
    object.__setattr__(compiled, "__dict__", vars(origin.module))
    return compiled


@functools.cache
def _compiled_class(plain: Any) -> type:
    """Transformers goes by the name of a model's class."""
    members = {name: getattr(plain, name) for name in ("__module__", "__qualname__", "__doc__")}
    members |= {"__slots__": ("_ttcpu",), "forward": _Forward(plain.forward)}
    if hasattr(plain, "generate"):

        @functools.wraps(plain.generate)
        def generate(self: Any, *args: Any, **kwargs: Any) -> Any:
            with _expecting_tokens(self, kwargs):
                return plain.generate(self, *args, **kwargs)

        members["generate"] = generate
    return type(plain.__name__, (Compiled, plain), members)


def _expecting_tokens(model: Any, kwargs: dict[str, Any]) -> contextlib.AbstractContextManager[None]:
    if "transformers" not in sys.modules:
        return contextlib.nullcontext()
    from ttcpu._frameworks.torch import kv_cache

    return kv_cache.expecting_tokens(model, kwargs)
