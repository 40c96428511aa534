"""Retrains and merges in the background, so that no request waits for it."""

import logging
import threading
from collections.abc import Callable

from ..core.workers import Progress

_log = logging.getLogger("placeprint.service")

_RETRY_SECONDS = 60.0
_CLOSING_SECONDS = 2.0


class _ClosedError(Exception):
    pass


class Upkeep:
    """Runs `work` on one thread after each `request`. Requests that come during a run lead to one more run.

    Nothing is queued here: `work` reads what is due from the library, so a run that is cut short loses nothing.
    """

    def __init__(self, work: Callable[[Progress], object]) -> None:
        self._work = work
        self._requested = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="placeprint-upkeep", daemon=True)
        self._thread.start()

    def request(self) -> None:
        self._requested.set()

    def close(self) -> None:
        """Stop the work at its next step. A long step is not waited for, and is rolled back when the process ends."""
        self._closed = True
        self._requested.set()
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        failed = False
        while not self._closed:
            self._requested.wait(_RETRY_SECONDS if failed else None)
            self._requested.clear()
            try:
                self._stop_if_closed()
                self._work(self._stop_if_closed)
                failed = False
            except Exception as error:
                failed = True
                if not self._closed:
                    _log.warning("The index's upkeep failed, and will be tried again: %s", error)

    def _stop_if_closed(self, *progress: object) -> None:
        if self._closed:
            raise _ClosedError
