"""Overloads `placeprint serve` on loopback while another process adds photos, and checks every reply.

The library starts with rendered places, whose right answers are certain. The benchmark's distractors are added in
batches, so that the index changes, and its vocabulary is retrained, under the searches.
"""

import csv
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click
import httpx
import psutil

from placeprint import Library
from placeprint.demo.scenes import scene_name, write_scene
from placeprint.store.connection import stop_embedded

from .measuring import served
from .photo_set import DEFAULT_FOLDER, distractors

_PLACES = 16
_BATCH = 20
# Well short of Retry-After, so that the queue never drains.
_PAUSE_SECONDS = 0.25
_MEMORY_PARTS = 6
_MOST_GROWTH = 1.1


@dataclass(frozen=True, kw_only=True)
class Reply:
    outcome: str  # "right", "503", or what was wrong
    seconds: float


def outcome_of(response: httpx.Response, place: int) -> str:
    if response.status_code == 503 and "Retry-After" in response.headers:
        return "503"
    if response.status_code != 200:
        return f"status {response.status_code}"
    return "right" if response.json()["place"] == scene_name(place) else f"wrong or unknown for place {place}"


def ask_until(end: float, service: httpx.Client, queries: list[bytes], first: int) -> list[Reply]:
    replies: list[Reply] = []
    with httpx.Client(base_url=service.base_url, headers=service.headers, timeout=60, trust_env=False) as http:
        while (start := time.monotonic()) < end:
            place = (first + len(replies)) % len(queries)
            try:
                outcome = outcome_of(http.post("/v1/locate", files={"photo": queries[place]}), place)
            except httpx.TransportError as error:
                outcome = type(error).__name__
            replies.append(Reply(outcome=outcome, seconds=time.monotonic() - start))
            if outcome != "right":
                time.sleep(_PAUSE_SECONDS)
    return replies


def add_until(end: float, library: Library, photos: list[Path], manifest: Path) -> None:
    for added in range(0, len(photos), _BATCH):
        if time.monotonic() >= end:
            break
        with manifest.open("w", newline="", encoding="utf-8") as file:
            batch = [(path, path.stem) for path in photos[added : added + _BATCH]]
            csv.writer(file).writerows([("path", "place"), *batch])
        library.add(manifest, threads=1)


def peak_megabytes(process: psutil.Process, seconds: float) -> float:
    end, peak = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.2)
    return peak / 1e6


def report(replies: list[Reply], peaks: list[float]) -> bool:
    """Prints the figures, and returns whether they pass."""
    outcomes = Counter(reply.outcome for reply in replies)
    for outcome, number in outcomes.most_common():
        times = sorted(1000 * reply.seconds for reply in replies if reply.outcome == outcome)
        median, slow = statistics.median(times), times[int(0.99 * len(times))]
        click.echo(f"{outcome}: {number} replies, median {median:.0f} ms, 99th percentile {slow:.0f} ms")
    click.echo("peak resident MB in each sixth of the run: " + ", ".join(f"{peak:.0f}" for peak in peaks))
    # In the first sixth each thread allocates its working memory.
    return "right" in outcomes and outcomes.keys() <= {"right", "503"} and max(peaks) <= _MOST_GROWTH * peaks[1]


@click.command(help=__doc__)
@click.option("--photos", "folder", type=click.Path(exists=True, path_type=Path), default=DEFAULT_FOLDER)
@click.option("--clients", default=32, show_default=True)
@click.option("--seconds", default=60, show_default=True)
def main(folder: Path, clients: int, seconds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch, queries = Path(name), []
        for place in range(_PLACES):
            for view in (0, 1):
                write_scene(scratch / "known" / scene_name(place) / f"{view}.jpg", place, view, geotagged=True)
            queries.append(write_scene(scratch / "query.jpg", place, 2, geotagged=False).read_bytes())
        try:
            with Library.open(scratch / "db") as library:
                library.add(scratch / "known", place_from_folder=True)
                before = library.status()
                with served(scratch / "db") as (service, process), ThreadPoolExecutor(clients + 1) as pool:
                    end = time.monotonic() + seconds
                    adding = pool.submit(add_until, end, library, distractors(folder), scratch / "batch.csv")
                    asking = [pool.submit(ask_until, end, service, queries, client) for client in range(clients)]
                    peaks = [peak_megabytes(process, seconds / _MEMORY_PARTS) for _ in range(_MEMORY_PARTS)]
                    replies = [reply for each in asking for reply in each.result()]
                    adding.result()
                after = library.status()
        finally:
            stop_embedded(scratch / "db")
    click.echo(f"library: {before.photos} to {after.photos} photos, {before.words} to {after.words} words")
    if not report(replies, peaks):
        raise click.ClickException("a reply was neither right nor a 503, or memory grew")


if __name__ == "__main__":
    main()
