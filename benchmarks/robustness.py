"""The default method's accuracy on altered queries, in small libraries, and in a library that grew step by step."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

import click
import cv2
import numpy as np
from numpy.typing import NDArray

from placeprint import Library, Search
from placeprint.core.workers import in_parallel
from placeprint.evaluation import Report, Trial
from placeprint.evaluation.run import try_query
from placeprint.photos.decode import decode, read_photo
from placeprint.vision.features import Features

from .extracted import fresh, query_features
from .measuring import scratch_library
from .photo_set import DEFAULT_FOLDER, Query, read_library, read_queries, write_manifest
from .scoring import accuracy, evaluate_features
from .tables import Table

Picture = NDArray[np.uint8]

ALTERATIONS: dict[str, Callable[[Picture, int], Picture]] = {
    "halved": lambda picture, _: np.asarray(
        cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8
    ),
    "sideways": lambda picture, number: np.ascontiguousarray(np.rot90(picture, 1 if number % 2 else -1)),
}
_FIRST_ADD = 5


def altered(library: Library, queries: Sequence[Query], name: str) -> Report:
    extractor = library.extractor()

    def trial(number: int) -> Trial:
        picture = ALTERATIONS[name](decode(read_photo(queries[number].path)), number)
        return try_query(library, queries[number], extractor.extract(picture), [Search()])[0]

    return Report(search=Search(), trials=list(in_parallel(trial, range(len(queries)))))


def located_when_absent(library: Library, queries: Sequence[Query], features: Sequence[Features], size: int) -> str:
    """Every query gets a random library of its own, so that no lucky draw decides the figure."""
    photos = list(library.photos())

    def trials_of(number: int) -> list[Trial]:
        members = Random(f"{size} {number}").sample(photos, min(size, len(photos)))
        if any(map(queries[number].accepts, members)):
            return []
        search = Search(excluded=frozenset({each.id for each in photos} - {each.id for each in members}))
        return try_query(library, queries[number], fresh(features[number]), [search])

    located = [trial.located for trials in in_parallel(trials_of, range(len(queries))) for trial in trials]
    return f"Libraries of {size}: {sum(located)} of {len(located)} queries whose place is absent are located."


def grown(photos: Sequence[Query], adds: int, queries: Sequence[Query], features: Sequence[Features]) -> Report:
    with scratch_library() as db, Library.open(db) as library:
        for start, end in pairwise([0, *np.linspace(_FIRST_ADD, len(photos), adds).astype(int)]):
            library.add(write_manifest(db.with_suffix(".csv"), photos[start:end]))
        return evaluate_features(library, queries, features)


@click.command(help=__doc__)
@click.option("--db", required=True, help="A library of the benchmark's photos; they are added if need be.")
@click.option("--size", "sizes", default=(10, 100), multiple=True, show_default=True, help="Of the small libraries.")
@click.option("--adds", type=click.IntRange(2), default=20, show_default=True, help="That build the grown library.")
@click.argument("folder", type=Path, default=DEFAULT_FOLDER)
def main(db: str, sizes: tuple[int, ...], adds: int, folder: Path) -> None:
    queries = read_queries(folder)
    features = query_features(queries)
    with Library.open(db) as library:
        library.add(folder / "library.csv")
        reports = {"as they are": evaluate_features(library, queries, features)}
        reports |= {name: altered(library, [query for query in queries if query.known], name) for name in ALTERATIONS}
        for size in sizes:
            click.echo(located_when_absent(library, queries, features, size))
    reports[f"built by {adds} adds"] = grown(read_library(folder), adds, queries, features)
    click.echo(Table("Accuracy", [{"": name, **accuracy(report)} for name, report in reports.items()]))


if __name__ == "__main__":
    main()
