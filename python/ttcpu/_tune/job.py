"""The arguments of one search, checked before anything starts."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu._tune.space import Space

MAX_TRIALS = 100_000
MAX_WORKERS = 256


@dataclasses.dataclass(frozen=True)
class Job:
    function: Callable[..., Any]
    space: Space
    trials: int
    expected: Any
    max_error: float | None
    timeout: float
    workers: int | None
    cluster: str | None
    journal: Path | None
    open_device: Callable[[], Any] | None

    def __post_init__(self) -> None:
        _check_call(self.function, self.space.names)
        _check_count(self.trials, "trials", MAX_TRIALS)
        if self.workers is not None:
            _check_count(self.workers, "workers", MAX_WORKERS)
            if self.cluster is not None:
                raise UsageError("give workers or a cluster, not both: a cluster has its own workers")
        bound = self.max_error
        if bound is not None and not (isinstance(bound, int | float) and 0 <= bound < math.inf):
            raise UsageError(f"the largest error must be a number from 0 up, such as 0.01, not {bound!r}")


def _check_count(value: object, what: str, limit: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= limit:
        raise UsageError(f"{what} must be a whole number from 1 to {limit}, not {value!r}")


def _check_call(function: Any, names: tuple[str, ...]) -> None:
    try:
        inspect.signature(function).bind("device", **dict.fromkeys(names))
    except (TypeError, ValueError) as error:
        call = ", ".join(["device", *(f"{name}=..." for name in names)])
        raise UsageError(f"cannot call {getattr(function, '__name__', function)}({call}): {error}") from None
