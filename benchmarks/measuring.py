"""Clocks, whole commands, and scoring, for the other benchmarks."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from placeprint import Answer
from placeprint.core.local_tokens import find_service

from .photo_set import UNKNOWN, Query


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
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        stdout = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"failed: {' '.join(command)}")
    return Run(seconds=time.perf_counter() - started, peak_mb=usage.ru_maxrss / 1024, stdout=stdout)


def run_command(db: Path | str, *arguments: object) -> Run:
    """The placeprint command, in a process of its own."""
    return run_python("-m", "placeprint", "--db", db, *arguments)


@contextmanager
def served(db: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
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


def percent(outcomes: Iterable[bool]) -> float:
    values = list(outcomes)
    return 100 * sum(values) / len(values) if values else float("nan")


def accuracy(queries: Sequence[Query], answers: Sequence[Answer]) -> list[float]:
    """Top-1 for each set, mean top-1, mean right, precision, and the share of the unknown set that is located."""
    pairs = list(zip(queries, answers, strict=True))
    sets = [
        [(q, a) for q, a in pairs if q.set_name == name] for name in sorted({q.set_name for q in queries} - {UNKNOWN})
    ]
    top1 = [percent(bool(a.matches) and a.matches[0].place in q.accepted for q, a in members) for members in sets]
    right = [percent(a.place in q.accepted for q, a in members) for members in sets]
    precision = percent(a.place in q.accepted for q, a in pairs if a.status == "located")
    unknown = percent(a.status == "located" for q, a in pairs if q.set_name == UNKNOWN)
    return [*top1, statistics.mean(top1), statistics.mean(right), precision, unknown]


def table_row(name: str, figures: Iterable[float]) -> str:
    return f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |"
