"""Extraction on a Dask cluster."""

import pkgutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from ..core.errors import PhotoError, PlaceprintError, ServiceError
from ..vision import features

_CONNECT_SECONDS = 10
# Dask would wait for ever. This leaves a nanny the time to restart its worker.
_WITHOUT_WORKERS_SECONDS = 20
_POLL_SECONDS = 1
_RESUME = "Run the command again, with or without --dask, and it goes on where it stopped."


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """The cluster as an executor, and how many photos to keep in flight to fill it."""
    try:
        import distributed
    except ImportError as error:
        raise PlaceprintError('--dask needs an extra. In the checkout, run: pip install ".[dask]"') from error
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise ServiceError(f"The Dask cluster at {address} has no workers. Start some with: dask worker")
        _check_installed(client)
        with _Cluster(client, address, 2 * threads) as cluster:
            yield cluster, 2 * threads


def _check_installed(client: Any) -> None:
    """The scheduler unpickles every task, so it needs placeprint as much as the workers do."""
    name = f"{features.__name__}:EXTRACTOR"
    found = client.run(pkgutil.resolve_name, name, on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(pkgutil.resolve_name, name)
    except ImportError as error:
        found["the scheduler"] = error
    if unfit := [machine for machine, extractor in found.items() if extractor != features.EXTRACTOR]:
        raise ServiceError(f"Install this version of placeprint on the Dask cluster. It is not on {', '.join(unfit)}.")


class _Cluster(ThreadPoolExecutor):
    """Each thread waits for one task on the cluster, and gives up if the cluster dies."""

    def __init__(self, client: Any, address: str, threads: int) -> None:
        super().__init__(threads, thread_name_prefix="placeprint-dask")
        self._client = client
        self._address = address
        self._had_workers_at = time.monotonic()

    def submit[**Arguments, Result](
        self, work: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        return super().submit(lambda: self._run(work, args, kwargs))

    def _run[Result](self, work: Callable[..., Result], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Result:
        import distributed

        try:
            task = self._client.submit(work, *args, pure=False, **kwargs)
            while True:
                try:
                    result: Result = task.result(_POLL_SECONDS)
                except TimeoutError:
                    self._check_workers()
                else:
                    self._had_workers_at = time.monotonic()
                    return result
        except distributed.KilledWorker as error:
            raise PhotoError("each Dask worker that was given it died") from error
        except PlaceprintError:
            raise
        except Exception as error:  # Dask has no one class for a lost scheduler.
            raise ServiceError(f"The Dask cluster at {self._address} failed: {error}. {_RESUME}") from error

    def _check_workers(self) -> None:
        if self._client.nthreads():
            self._had_workers_at = time.monotonic()
        elif time.monotonic() - self._had_workers_at > _WITHOUT_WORKERS_SECONDS:
            raise ServiceError(f"The Dask cluster at {self._address} has lost all its workers. {_RESUME}")
