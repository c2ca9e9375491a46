"""The workers of a user's own Dask cluster."""

import contextlib
from collections.abc import Callable
from typing import Any

import distributed

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._tune import worker

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


class Cluster:
    deaths: tuple[type[Exception], ...] = (distributed.KilledWorker,)

    def __init__(self, address: str) -> None:
        if not address:
            raise UsageError("a cluster's address is like tcp://HOST:8786")
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise UsageError(f"a cluster's address is like tcp://HOST:8786, not {address!r}: {error}") from error
        except OSError as error:
            raise TtcpuError(f"no Dask scheduler answers at {address}") from error

    def names(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise TtcpuError(f"the cluster has had no worker for {WORKER_SECONDS} s") from None
        return sorted(self._client.nthreads())

    def submit(self, name: str, task: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(_on_worker, task, *arguments, workers=[name], allow_other_workers=True, pure=False)

    def close(self, search: str) -> None:
        with contextlib.closing(self._client), contextlib.suppress(OSError):  # if it has gone, so have its runners
            self._client.run(_end_search, search, on_error="ignore")


def _on_worker(task: Callable[..., Any], *arguments: Any) -> Any:
    return task(distributed.get_worker().address, *arguments)


def _end_search(search: str, dask_worker: distributed.Worker) -> None:
    worker.end_search(dask_worker.address, search)
