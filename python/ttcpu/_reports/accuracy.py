"""Each operation's error against the golden function that ttnn ships for it, on the operation's own inputs."""

import dataclasses
import importlib.util
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ttcpu._bridge.operations import Call, tensors_in
from ttcpu._bridge.ranks import spans_ranks

RANDOM = ("rand", "randn", "rand_like", "uniform", "bernoulli", "dropout", "sampling")


class Error(NamedTuple):
    """Over the values that are finite on both sides."""

    relative: float  # the error's root mean square, over the golden values'
    largest: float
    pcc: float | None  # None if a side is constant
    non_finite: int  # values that are finite on one side only, or are opposite infinities
    nan: int  # values that are not finite, where the golden one is a NaN


@dataclasses.dataclass
class Row:
    """The calls of one operation from one line."""

    operation: str
    where: str
    calls: int = 0
    worst_call: int = 0
    worst: Error | None = None
    not_compared: str = ""  # the reason

    def add(self, outcome: Error | str) -> None:
        self.calls += 1
        if isinstance(outcome, str):
            self.not_compared = outcome
        elif self.worst is None or _rank(outcome) > _rank(self.worst):
            self.worst, self.worst_call = outcome, self.calls

    def record(self) -> dict[str, Any]:
        error = self.worst and self.worst._replace(relative=min(self.worst.relative, sys.float_info.max))._asdict()
        return {**dataclasses.asdict(self), "worst": error}


def prepare(call: Call) -> Callable[[Any], Error | str]:
    """Before the operation, which may change its inputs. Gives what judges its result, or says why it cannot."""
    operation = call.operation
    if importlib.util.find_spec("torch") is None:
        return lambda _result: "golden functions need torch"
    if operation.golden_function is None:
        return lambda _result: "ttnn has no golden function for it"
    if call.name.rpartition(".")[2] in RANDOM:
        return lambda _result: "its result is random"
    if any(map(spans_ranks, tensors_in((call.args, call.kwargs)))):
        return lambda _result: "other ranks hold parts of its tensors"
    try:
        golden = _golden(call)
    except Exception as error:  # many cover only some of their operation's arguments
        reason = f"its golden function raised {type(error).__name__}"
        return lambda _result: reason
    return lambda result: _judge(golden, result)


def measure(golden: Any, actual: Any) -> Error:
    golden, actual = np.asarray(golden, np.float64).ravel(), np.asarray(actual, np.float64).ravel()
    finite = np.isfinite(golden) & np.isfinite(actual)
    nan = np.isnan(golden) & ~np.isfinite(actual)  # in bfloat16, the card stores a NaN as an infinity
    counts = int((~finite & ~nan & (golden != actual)).sum()), int(nan.sum())
    golden, actual = golden[finite], actual[finite]
    if not golden.size:
        return Error(0.0, 0.0, None, *counts)
    wrong, whole = float(np.linalg.norm(actual - golden)), float(np.linalg.norm(golden))
    pcc = float(np.corrcoef(golden, actual)[0, 1]) if np.ptp(golden) and np.ptp(actual) else None
    relative = wrong / whole if whole else math.inf if wrong else 0.0
    return Error(relative, float(np.abs(actual - golden).max()), pcc, *counts)


def table(rows: list[Row]) -> str:
    worst = max((row.worst for row in rows if row.worst), key=_rank, default=None)
    lines = [["operation", "at", "calls", "relative", "largest", "PCC", ""]]
    for row in rows:
        start = [row.operation, row.where, str(row.calls)]
        if (error := row.worst) is None:
            lines.append([*start, "-", "-", "-", f"not compared: {row.not_compared}"])
            continue
        remarks = {
            "<- the worst": error is worst and any(_rank(error)),
            f"call {row.worst_call}": row.calls > 1 and any(_rank(error)),
            f"{error.non_finite} differ in being NaN or infinite": error.non_finite,
            f"some calls not compared: {row.not_compared}": row.not_compared,
        }
        numbers = [f"{error.relative:.2e}", f"{error.largest:.3g}", "-" if error.pcc is None else f"{error.pcc:.6f}"]
        lines.append([*start, *numbers, ", ".join(remark for remark, holds in remarks.items() if holds)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = ("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join(["tt-cpu: each operation's error against ttnn's golden function, on its own inputs", *body])


def _rank(error: Error) -> tuple[bool, float]:
    return bool(error.non_finite), error.relative


def _golden(call: Call) -> Any:
    import torch

    decorators = sys.modules["ttnn"].decorators
    convert = call.operation.preprocess_golden_function_inputs or decorators.default_preprocess_golden_function_inputs
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():  # the program must not notice
        warnings.simplefilter("ignore")
        inputs = convert(call.args, dict(call.kwargs))
        if call.name.endswith("_bw") and hasattr(decorators, "prepare_backward_golden_inputs"):
            inputs = decorators.prepare_backward_golden_inputs(inputs)
        return call.operation.golden_function(*inputs[0], **inputs[1])


def _judge(golden: Any, result: Any) -> Error | str:
    import torch

    ttnn = sys.modules["ttnn"]
    expected, actual = _leaves(golden, torch.Tensor), _leaves(result, ttnn.Tensor)
    if not expected or len(expected) != len(actual):
        return "its golden function gives other outputs"
    read = getattr(ttnn.decorators, "to_torch_for_comparison", lambda tensor, _like: ttnn.to_torch(tensor))
    errors = []
    for wanted, tensor in zip(expected, actual, strict=True):
        try:
            got = read(tensor, wanted)
        except (RuntimeError, ValueError):
            return "its output cannot be put together from the chips"
        if wanted.squeeze().shape != got.squeeze().shape or wanted.is_complex():
            return "its golden function gives another shape"
        errors.append(measure(wanted.detach().double().numpy(), got.double().numpy()))
    return max(errors, key=_rank)


def _leaves(value: Any, kind: type) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in _leaves(item, kind)]
    return [value] if isinstance(value, kind) else []
