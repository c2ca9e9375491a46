"""`ttcpu.tune()`: Optuna proposes candidates, workers hand them to runners, and each runner has a card."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttcpu._tune.outcome import Result
    from ttcpu._tune.space import Space

DEFAULT_TRIALS = 40
DEFAULT_TIMEOUT = 300.0


def tune(
    function: Callable[..., Any],
    space: Mapping[str, Iterable[Any]] | Space,
    *,
    trials: int = DEFAULT_TRIALS,
    expected: Any = None,
    max_error: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    workers: int | None = None,
    cluster: str | None = None,
    journal: str | os.PathLike[str] | None = None,
    open_device: Callable[[], Any] | None = None,
) -> Result:
    """Find the fastest arguments for `function(device, **arguments)`: by estimate, or by the clock on a real card.

    The function runs in other processes. It returns its output tensors, still on the device; or it prepares the
    inputs and returns a function that does, and then only that is timed. On the virtual card the winner must also
    pass `--check`.

    Args:
        space: each argument's values, the usual one first; or one of `ttcpu.spaces`.
        trials: the most candidates to run.
        expected: the right output, as an array or a list of them. By default, the first candidate's.
        max_error: the largest relative error that a candidate's output may have.
        timeout: the seconds that a candidate may take, compiling included.
        workers: how many candidates run at once on this machine.
        cluster: the address of a Dask scheduler, whose workers run them instead.
        journal: a file that keeps the outcomes, so that a later search goes on from them.
        open_device: opens the device or mesh, if that is not `ttnn.open_device(device_id=0)`.

    Raises:
        ValueError: an argument is wrong.
        RuntimeError: every candidate was dropped, or the card or the cluster cannot be had.
    """
    # Imported here so that `import ttcpu` costs nothing.
    from ttcpu._base.errors import TtcpuError
    from ttcpu._config.checks import seconds
    from ttcpu._config.settings import choose_settings
    from ttcpu._launch import switch
    from ttcpu._tune.job import Job
    from ttcpu._tune.space import space_of

    job = Job(
        function=function,
        space=space_of(space),
        trials=trials,
        expected=expected,
        max_error=max_error,
        timeout=seconds(str(timeout), "timeout"),
        workers=workers,
        cluster=None if cluster is None else str(cluster).strip(),
        journal=None if journal is None else Path(journal).expanduser().absolute(),
        open_device=open_device,
    )
    if switch.needs_container(choose_settings()):
        from ttcpu._container.carry import carry_this_program

        carry_this_program()
    try:
        from ttcpu._tune.search import search
    except ModuleNotFoundError as error:
        raise TtcpuError(f"tuning needs {error.name}: install ttcpu with its extra, as `ttcpu[tune]`") from error
    return search(job)
