"""Overloads `placeprint serve` on loopback while another process adds photos, and checks every reply.

The library starts with rendered places, whose right answers are certain. The benchmark's distractors are added in
batches, so that the index changes, and its vocabulary is retrained, under the searches.
"""

import statistics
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

from .measuring import scratch_library, served
from .photo_set import DEFAULT_FOLDER, Query, distractors, write_manifest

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


def add_until(end: float, library: Library, photos: list[Query], manifest: Path) -> None:
    for added in range(0, len(photos), _BATCH):
        if time.monotonic() >= end:
            break
        library.add(write_manifest(manifest, photos[added : added + _BATCH]), threads=1)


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
    # In the first sixth the queue fills.
    return "right" in outcomes and outcomes.keys() <= {"right", "503"} and max(peaks) <= _MOST_GROWTH * peaks[1]


@click.command(help=__doc__)
@click.option("--photos", "folder", type=click.Path(exists=True, path_type=Path), default=DEFAULT_FOLDER)
@click.option("--clients", default=32, show_default=True)
@click.option("--seconds", default=60, show_default=True)
@click.option("--places", default=16, show_default=True, help="How many rendered places the clients ask about.")
def main(folder: Path, clients: int, seconds: int, places: int) -> None:
    with scratch_library() as db, Library.open(db) as library:
        scratch, queries = db.parent, []
        for place in range(places):
            for view in (0, 1):
                write_scene(scratch / "known" / scene_name(place) / f"{view}.jpg", place, view, geotagged=True)
            queries.append(write_scene(scratch / "query.jpg", place, 2, geotagged=False).read_bytes())
        library.add(scratch / "known", place_from_folder=True)
        before = library.status()
        with served(db) as (service, process), ThreadPoolExecutor(clients + 1) as pool:
            # Each thread allocates its working memory on its first searches, which a short run would take for growth.
            list(pool.map(lambda query: service.post("/v1/locate", files={"photo": query}), queries * 2))
            end = time.monotonic() + seconds
            adding = pool.submit(add_until, end, library, distractors(folder), scratch / "batch.csv")
            asking = [pool.submit(ask_until, end, service, queries, client) for client in range(clients)]
            peaks = [peak_megabytes(process, seconds / _MEMORY_PARTS) for _ in range(_MEMORY_PARTS)]
            replies = [reply for each in asking for reply in each.result()]
            adding.result()
        after = library.status()
    click.echo(f"library: {before.photos} to {after.photos} photos, {before.words} to {after.words} words")
    if not report(replies, peaks):
        raise click.ClickException("a reply was neither right nor a 503, or memory grew")


if __name__ == "__main__":
    main()
