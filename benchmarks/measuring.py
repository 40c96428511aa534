"""Clocks, whole commands, and scratch libraries, for the other benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from placeprint.core.local_tokens import find_service
from placeprint.store.connection import stop_embedded


@dataclass(frozen=True, kw_only=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_python(*arguments: object) -> Run:
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+") as messages,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages, text=True) as process,
    ):
        stdout = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            messages.seek(0)
            raise RuntimeError(f"failed: {' '.join(command)}\n{messages.read()}")
    return Run(seconds=time.perf_counter() - started, peak_mb=usage.ru_maxrss / 1024, stdout=stdout)


def run_command(db: Path | str, *arguments: object) -> Run:
    """The placeprint command, in a process of its own."""
    return run_python("-m", "placeprint", "--db", db, *arguments)


@contextmanager
def served(db: Path | str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """`placeprint serve` once it answers: a client that holds its token, and its process."""
    command = [sys.executable, "-m", "placeprint", "--db", str(db), "serve", "--port", "0", "--token", ""]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            url = httpx.URL(next(line for line in process.stderr if "Serving on" in line).split()[2])
            found = find_service(url.host, url.port or 80)
            assert found
            headers = {"Authorization": f"Bearer {found.token}"}
            with httpx.Client(base_url=url.join("/"), headers=headers, timeout=60, trust_env=False) as client:
                client.get("/healthz").raise_for_status()
                yield client, psutil.Process(process.pid)
        finally:
            process.terminate()
            sys.stderr.write(process.stderr.read())


def post_photo(client: httpx.Client, path: Path) -> None:
    client.post("/v1/locate", files={"photo": path.read_bytes()}).raise_for_status()


@contextmanager
def scratch_library() -> Iterator[Path]:
    """Where a library can be made, in a temporary folder. Its server stops at the end."""
    with tempfile.TemporaryDirectory(prefix="placeprint-benchmark-") as name:
        db = Path(name).resolve() / "db"
        try:
            yield db
        finally:
            stop_embedded(db)
