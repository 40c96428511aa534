"""Admission control. Blocking work runs in a lane, which refuses what it could not start soon."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.exceptions import HTTPException


class Lane:
    """A few threads and a short queue. Use it only from the event loop."""

    def __init__(self, name: str, *, threads: int, waiting: int, wait_seconds: float) -> None:
        self.name = name
        self.in_flight = 0
        self._capacity = threads + waiting
        self._wait_seconds = wait_seconds
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=f"placeprint-{name}")

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        """The result of `work`, or a 503 if it was never started. So a refused request is safe to repeat."""
        self.check_room()
        self.in_flight += 1
        try:
            queued = self._threads.submit(work)
            result = asyncio.wrap_future(queued)
            await asyncio.wait([result], timeout=self._wait_seconds)
            if queued.cancel():
                raise self._busy()
            return await result
        finally:
            self.in_flight -= 1

    def check_room(self) -> None:
        if self.in_flight >= self._capacity:
            raise self._busy()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _busy(self) -> HTTPException:
        return HTTPException(503, f"the service is busy with other {self.name}")
