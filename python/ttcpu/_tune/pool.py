"""Dask's workers, local ones or a cluster's, each running one candidate at a time."""

import contextlib
import logging
import os
import sys
import uuid
from collections.abc import Iterator
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, as_completed

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._config.settings import MAX_THREADS, choose_settings
from ttcpu._launch import switch
from ttcpu._tune import worker
from ttcpu._tune.job import Job
from ttcpu._tune.messages import Card, Run, Setup, pickled
from ttcpu._tune.proposals import Proposal

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
CORES_A_WORKER, MOST_BY_DEFAULT = 2, 8
CARD_VARIABLES = ("TTCPU_DEVICE", "TTCPU_CARD", "TTCPU_HARVEST", "TTCPU_LINK_DOWN", "TT_METAL_SLOW_DISPATCH_MODE")
# Dask always starts an HTTP server; this leaves it nothing to serve.
NO_PAGES: dict[str, Any] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.system-monitor.gil.enabled": False}


class Pool:
    def __init__(self, client: Client, setup: Setup) -> None:
        self._client, self._setup = client, setup
        self._running: dict[Future[Any], tuple[str, Proposal]] = {}
        self._ended = as_completed(loop=client.loop)
        self.card: Card = self._submit(self._workers()[0], worker.describe_card).result()

    def has_room(self) -> bool:
        return not self._running or bool(self._idle())

    def is_busy(self) -> bool:
        return bool(self._running)

    def start(self, proposal: Proposal) -> None:
        address = self._idle()[0]
        arguments = pickled(proposal.arguments, "a value of the space")
        future = self._submit(address, worker.run_candidate, self.card, arguments)
        self._running[future] = address, proposal
        self._ended.add(future)

    def next_run(self) -> tuple[Proposal, Run]:
        future = next(self._ended)
        proposal = self._running.pop(future)[1]
        try:
            return proposal, future.result()
        except KilledWorker:
            return proposal, Run(dropped="crashed: each Dask worker that ran it died")

    def _workers(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise TtcpuError(f"the cluster has had no worker for {WORKER_SECONDS} s") from None
        return sorted(self._client.nthreads())

    def _idle(self) -> list[str]:
        busy = {address for address, _ in self._running.values()}
        return [address for address in self._workers() if address not in busy]

    def _submit(self, address: str, task: Any, *arguments: Any) -> "Future[Any]":
        future: Future[Any] = self._client.submit(
            task, self._setup, *arguments, workers=[address], allow_other_workers=True, pure=False
        )
        return future


def card_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in CARD_VARIABLES if name in os.environ}


@contextlib.contextmanager
def open_pool(job: Job) -> Iterator[Pool]:
    variables = card_variables()
    if job.space.is_listed:
        pickled(job.space, "a value of the space")  # before any time is spent
    functions = pickled((job.function, job.open_device), "the function, or something that it uses,")
    with contextlib.ExitStack() as stack:
        if job.cluster is None:
            cores = len(os.sched_getaffinity(0))
            count = _local_workers(job.workers, cores)
            variables["TTCPU_THREADS"] = os.environ.get("TTCPU_THREADS") or str(min(cores // count or 1, MAX_THREADS))
            stack.enter_context(dask.config.set(NO_PAGES | QUIET))
            client = Client(stack.enter_context(_local_cluster(count)), set_as_default=False)
        else:
            client = _connect(job.cluster)
        stack.callback(client.close)
        path = [os.path.abspath(folder) for folder in sys.path]
        setup = Setup(uuid.uuid4().hex, functions, path, os.getcwd(), variables, job.timeout)
        stack.callback(_end_search, client, setup.search)
        yield Pool(client, setup)


def _local_workers(asked: int | None, cores: int) -> int:
    if not switch.is_real(choose_settings()):
        return asked or min(cores // CORES_A_WORKER, MOST_BY_DEFAULT) or 1
    if asked not in (None, 1):
        raise UsageError("a real card runs one candidate at a time; for several machines, give a cluster")
    return 1


def _local_cluster(workers: int) -> LocalCluster:
    """Threads will do, as they only wait for runners. Processes would import the user's script again."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )


def _connect(address: str) -> Client:
    if not address:
        raise UsageError("a cluster's address is like tcp://HOST:8786")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"a cluster's address is like tcp://HOST:8786, not {address!r}: {error}") from error
    except OSError as error:
        raise TtcpuError(f"no Dask scheduler answers at {address}") from error


def _end_search(client: Client, search: str) -> None:
    with contextlib.suppress(OSError):  # if the cluster has gone, so have its runners
        client.run(worker.end_search, search, on_error="ignore")
