"""Workers, this machine's or a cluster's, each running one candidate at a time."""

import contextlib
import os
import queue
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._config.settings import MAX_THREADS, choose_settings
from ttcpu._launch import switch
from ttcpu._tune import worker
from ttcpu._tune.job import Job
from ttcpu._tune.messages import Card, Run, Setup, pickled
from ttcpu._tune.proposals import Proposal

CORES_A_WORKER, MOST_BY_DEFAULT = 2, 8
CARD_VARIABLES = (variables.DEVICE, variables.CARD, variables.HARVEST, variables.LINK_DOWN, variables.SLOW_DISPATCH)
CHECK_VARIABLES = (variables.SHUFFLE, variables.SUPPRESS)
CHECK_SLOWDOWN = 10


class Workers(Protocol):
    deaths: tuple[type[Exception], ...]  # what a future raises if its task has ended the worker itself

    def names(self) -> list[str]: ...

    def submit(self, name: str, task: Callable[..., Any], *arguments: Any) -> Any:
        """Gives the future of `task(worker's name, *arguments)`."""

    def close(self, search: str) -> None: ...


class Threads:
    """This machine's workers only wait for their runners, which they reach by pipes: no port is open."""

    deaths: tuple[type[Exception], ...] = ()

    def __init__(self, count: int) -> None:
        self._threads = {f"worker {uuid.uuid4().hex[:8]}": ThreadPoolExecutor(1) for _ in range(count)}

    def names(self) -> list[str]:
        return list(self._threads)

    def submit(self, name: str, task: Callable[..., Any], *arguments: Any) -> Any:
        return self._threads[name].submit(task, name, *arguments)

    def close(self, search: str) -> None:
        for name, thread in self._threads.items():
            worker.end_search(name, search)
            thread.shutdown(cancel_futures=True)  # a runner that started meanwhile dies with its thread


class Pool:
    def __init__(self, workers: Workers, setup: Setup) -> None:
        self._workers, self._setup = workers, setup
        self._running: dict[Any, tuple[str, Proposal]] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.card: Card = workers.submit(workers.names()[0], worker.describe_card, setup).result()

    def has_room(self) -> bool:
        return not self._running or bool(self._idle())

    def is_busy(self) -> bool:
        return bool(self._running)

    def start(self, proposal: Proposal) -> None:
        name = self._idle()[0]
        future = self._submit(name, self._setup, proposal)
        self._running[future] = name, proposal
        future.add_done_callback(self._ended.put)

    def next_run(self) -> tuple[Proposal, Run]:
        future = self._ended.get()
        return self._running.pop(future)[1], self._run_of(future)

    def check(self, proposal: Proposal) -> Run:
        """Runs it under --check, on a card of its own, since the timing model cannot run beside that."""
        setup = self._setup._replace(
            variables=self._setup.variables | _present(CHECK_VARIABLES) | {variables.CHECK: "1"},
            timeout=self._setup.timeout * CHECK_SLOWDOWN,
            checks=True,
        )
        return self._run_of(self._submit(self._idle()[0], setup, proposal))

    def _idle(self) -> list[str]:
        busy = {name for name, _ in self._running.values()}
        return [name for name in self._workers.names() if name not in busy]

    def _submit(self, name: str, setup: Setup, proposal: Proposal) -> Any:
        arguments = pickled(proposal.arguments, "a value of the space")
        return self._workers.submit(name, worker.run_candidate, setup, self.card, arguments)

    def _run_of(self, future: Any) -> Run:
        try:
            run: Run = future.result()
        except self._workers.deaths:
            return Run(dropped="crashed: each Dask worker that ran it died")
        return run


def card_variables() -> dict[str, str]:
    return _present(CARD_VARIABLES)


@contextlib.contextmanager
def open_pool(job: Job) -> Iterator[Pool]:
    chosen = card_variables()
    if job.space.is_listed:
        pickled(job.space, "a value of the space")  # before any time is spent
    functions = pickled((job.function, job.open_device), "the function, or something that it uses,")
    path, search = [os.path.abspath(folder) for folder in sys.path], uuid.uuid4().hex
    if job.cluster is None:
        cores, is_real = len(os.sched_getaffinity(0)), switch.is_real(choose_settings())
        count = _local_count(job.workers, cores, is_real)
        chosen[variables.THREADS] = variables.THREADS.text() or str(min(cores // count or 1, MAX_THREADS))
        chosen[variables.DEVICE] = "real" if is_real else "virtual"  # runners lack some reasons for the choice
        workers: Workers = Threads(count)
    else:
        workers = _cluster(job.cluster)
    try:
        yield Pool(workers, Setup(search, functions, path, os.getcwd(), chosen, job.timeout))
    finally:
        workers.close(search)


def _present(names: tuple[str, ...]) -> dict[str, str]:
    environment = variables.environment()
    return {name: environment[name] for name in names if name in environment}


def _local_count(asked: int | None, cores: int, is_real: bool) -> int:
    if not is_real:
        return asked or min(cores // CORES_A_WORKER, MOST_BY_DEFAULT) or 1
    if asked not in (None, 1):
        raise UsageError("a real card runs one candidate at a time; for several machines, give a cluster")
    return 1


def _cluster(address: str) -> Workers:
    try:
        from ttcpu._tune.cluster import Cluster
    except ModuleNotFoundError as error:
        raise TtcpuError(f"a cluster needs {error.name}: install ttcpu with its extra, as `ttcpu[tune]`") from error
    return Cluster(address)
