"""Compares the benchmark's library with the same library among synthetic photos. It needs 14 GB of disk."""

import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from placeprint import Library
from placeprint.demo.scenes import write_scene
from placeprint.index.packing import PHRASES, distinct_terms, pack_phrases
from placeprint.search.choosing import LONGEST_BLOCK, worth_looking_up
from placeprint.search.gathering import phrases_of
from placeprint.store.candidates import POSTINGS_JOIN
from placeprint.store.transactions import integers
from placeprint.vision.features import Features

from .extracted import query_features
from .measuring import run_command, seconds
from .photo_set import DEFAULT_FOLDER, Query, read_queries
from .scoring import accuracy, evaluate_features
from .synthetic import grow
from .tables import Table


def plans(library: Library, query: Features) -> str:
    with library.snapshot() as snapshot:
        assert snapshot and query.appearance
        phrases = worth_looking_up(pack_phrases(phrases_of(query, snapshot.vocabulary)), snapshot)
        look_alikes, parameters = snapshot.look_alikes_query(query.appearance, 64)
        [(vocabulary_id,)] = snapshot.connection.execute("SELECT id FROM placeprint.vocabularies")
        parameters |= {
            "vocabulary": vocabulary_id,
            "kind": PHRASES.number,
            "longest": LONGEST_BLOCK,
            "terms": integers(distinct_terms(phrases).tolist()),
        }
        return "\n".join(
            line[:110]
            for statement in (POSTINGS_JOIN.format(kind=PHRASES.name), look_alikes)
            for (line,) in snapshot.connection.execute(
                f"EXPLAIN (ANALYZE, COSTS OFF, BUFFERS OFF) {statement}", parameters
            )
        )


def measure(db: str, queries: Sequence[Query], features: Sequence[Features], arrivals: int) -> None:
    sample = [query.path for query in queries[::9]]
    with Library.open(db) as library, tempfile.TemporaryDirectory() as scratch:
        status = library.status()
        click.echo(f"{status.photos} photos, {status.segments} segments, {status.bytes / 1e9:.2f} GB")
        click.echo(plans(library, features[0]))
        # Timed first, so that the database has not seen these queries' blocks.
        library.locate(queries[1].path)
        batch = seconds(lambda: list(library.locate_all(sample))) / len(sample)
        single = statistics.median(seconds(partial(library.locate, query.path)) for query in queries[2::29])
        click.echo(f"a query: {1000 * batch:.0f} ms in a batch, {1000 * single:.0f} ms alone")
        click.echo(
            Table(f"Accuracy among {status.photos} photos", [accuracy(evaluate_features(library, queries, features))])
        )
        new = [write_scene(Path(scratch, f"{place}.jpg"), place, 0, geotagged=True) for place in range(arrivals)]
        singles = new[: max(1, arrivals // 4)]
        adding = statistics.median(seconds(partial(library.add, path)) for path in singles)
        added = run_command(db, "add", scratch)
        removing = statistics.median(seconds(partial(library.remove, path)) for path in singles)
        library.remove(scratch)
        click.echo(f"one photo: {1000 * adding:.0f} ms to add, {1000 * removing:.0f} ms to remove")
        click.echo(
            f"peak memory: add {added.peak_mb:.0f} MB, locate {run_command(db, 'locate', *sample[:20]).peak_mb:.0f} MB"
        )


@click.command(help=__doc__)
@click.argument("small")
@click.argument("large")
@click.argument("folder", type=Path, default=DEFAULT_FOLDER)
@click.option("--photos", default=100_000, show_default=True, help="In the large library.")
@click.option("--arrivals", default=40, show_default=True, help="Photos to add and remove, a quarter of them singly.")
def main(small: str, large: str, folder: Path, photos: int, arrivals: int) -> None:
    for db in (small, large):
        run_command(db, "add", folder / "library.csv")
    with Library.open(large) as library:
        if library.status().photos < photos:
            grow(library, photos)
            reindexed = run_command(large, "db", "reindex")
            click.echo(f"db reindex: {reindexed.seconds:.0f} s, {reindexed.peak_mb:.0f} MB at most")
    queries = read_queries(folder)
    features = query_features(queries)
    for db in (small, large):
        measure(db, queries, features, arrivals)


if __name__ == "__main__":
    main()
