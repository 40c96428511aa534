"""Runs placeprint's command line in a process of its own, which has its imports done before it starts."""

import multiprocessing
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from multiprocessing.synchronize import Event
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["placeprint.commands", "placeprint.geotagging", "placeprint.store.tables", "faiss"])
PATIENCE_SECONDS = 120


class Command:
    """Returns as the command begins. Signals thus meet placeprint's work, and not Python's start-up."""

    def __init__(self, *arguments: object) -> None:
        descriptor, self._output = tempfile.mkstemp(prefix="placeprint-output-")
        os.close(descriptor)
        begun = _CONTEXT.Event()
        self._process = _CONTEXT.Process(
            target=_run, args=(list(map(str, arguments)), dict(os.environ), self._output, begun), daemon=True
        )
        self._process.start()
        if not begun.wait(PATIENCE_SECONDS):
            raise TimeoutError("the command did not begin")
        self.pid = self._process.pid or 0

    def runs_after(self, seconds: float) -> bool:
        self._process.join(seconds)
        return self._process.is_alive()

    def kill(self) -> None:
        self._process.kill()

    def finish(self) -> tuple[int | None, str]:
        """The exit status, and all that was printed. A command that hangs is killed, and has no status."""
        if hangs := self.runs_after(PATIENCE_SECONDS):
            self.kill()
        output = Path(self._output).read_text(errors="replace")
        Path(self._output).unlink()
        return None if hangs else self._process.exitcode, output


def _run(arguments: Sequence[str], environment: Mapping[str, str], output: str, begun: Event) -> None:
    from placeprint.commands import main

    os.environ.clear()
    os.environ.update(environment)
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    # A job that a shell put in the background inherits a deaf ear to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    begun.set()
    main(arguments, prog_name="placeprint")
