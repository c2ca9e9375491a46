"""The arguments of one search, checked before anything starts."""

import inspect
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ttcpu._check_settings import seconds
from ttcpu._errors import UsageError
from ttcpu._tune.space import ListedSpace, Space

MAX_TRIALS = 100_000
MAX_WORKERS = 256


class Job(NamedTuple):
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

    @classmethod
    def checked(cls, *arguments: Any) -> "Job":
        job = cls(*arguments)
        space = job.space if isinstance(job.space, Space) else ListedSpace(job.space)
        _check_call(job.function, space.names)
        _check_count(job.trials, "trials", MAX_TRIALS)
        if job.workers is not None:
            _check_count(job.workers, "workers", MAX_WORKERS)
            if job.cluster is not None:
                raise UsageError("give workers or a cluster, not both: a cluster has its own workers")
        if job.max_error is not None and not (isinstance(job.max_error, int | float) and 0 <= job.max_error < math.inf):
            raise UsageError(f"the largest error must be a number from 0 up, such as 0.01, not {job.max_error!r}")
        return job._replace(
            space=space,
            timeout=seconds(str(job.timeout), "timeout"),
            cluster=None if job.cluster is None else str(job.cluster).strip(),
            journal=None if job.journal is None else Path(os.path.abspath(os.path.expanduser(job.journal))),
        )


def _check_count(value: object, what: str, limit: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= limit:
        raise UsageError(f"{what} must be a whole number from 1 to {limit}, not {value!r}")


def _check_call(function: Any, names: tuple[str, ...]) -> None:
    try:
        inspect.signature(function).bind("device", **dict.fromkeys(names))
    except (TypeError, ValueError) as error:
        call = ", ".join(["device", *(f"{name}=..." for name in names)])
        raise UsageError(f"cannot call {getattr(function, '__name__', function)}({call}): {error}") from None
