"""Extraction on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from .errors import PlaceprintError

_CONNECT_SECONDS = 10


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
        raise PlaceprintError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise PlaceprintError(f"The Dask cluster at {address} has no workers. Start some with: dask worker")
        yield client.get_executor(pure=False), 2 * threads
