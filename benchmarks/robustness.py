"""The default method's accuracy on altered queries, in small libraries, and in a library that grew step by step."""

import csv
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import click
import cv2
import numpy as np
from numpy.typing import NDArray

from placeprint import Answer, Library, Search
from placeprint.core.workers import in_parallel
from placeprint.photos.decode import decode, read_photo
from placeprint.photos.manifest import read_manifest
from placeprint.store.connection import stop_embedded
from placeprint.vision.features import Features

from .extracted import fresh, query_features
from .measuring import accuracy, table_row
from .photo_set import DEFAULT_FOLDER, Query, read_queries

Picture = NDArray[np.uint8]

ALTERATIONS: dict[str, Callable[[Picture, int], Picture]] = {
    "halved": lambda picture, _: np.asarray(
        cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8
    ),
    "sideways": lambda picture, number: np.ascontiguousarray(np.rot90(picture, 1 if number % 2 else -1)),
}


def answers_to(library: Library, features: Sequence[Features]) -> list[Answer]:
    return list(in_parallel(lambda each: library.locate_features(fresh(each)), features))


def altered(library: Library, queries: Sequence[Query], name: str) -> str:
    def answer(number: int) -> Answer:
        return library.locate_features(
            library.extract(ALTERATIONS[name](decode(read_photo(queries[number].path)), number))
        )

    return table_row(name, accuracy(queries, list(in_parallel(answer, range(len(queries))))))


def located_when_absent(library: Library, queries: Sequence[Query], features: Sequence[Features], size: int) -> str:
    """Every query gets a random library of its own, so that no lucky draw decides the figure."""
    places = {photo.id: photo.place for photo in library.photos()}

    def is_located(number: int) -> bool | None:
        members = Random(f"{size} {number}").sample(sorted(places), size)
        if any(places[member] in queries[number].accepted for member in members):
            return None
        search = Search(excluded=frozenset(places.keys() - members))
        return library.locate_features(fresh(features[number]), search).status == "located"

    outcomes = [each for each in in_parallel(is_located, range(len(queries))) if each is not None]
    return f"Libraries of {size}: {sum(outcomes)} of {len(outcomes)} queries whose place is absent are located."


def grown(folder: Path, queries: Sequence[Query], features: Sequence[Features]) -> str:
    """Twenty adds, the first of five photos."""
    rows = read_manifest(folder / "library.csv")
    edges = [0, *np.linspace(5, len(rows), 20).astype(int)]
    with tempfile.TemporaryDirectory() as scratch:
        manifest, db = Path(scratch, "part.csv"), Path(scratch, "library")
        with Library.open(db) as library:
            for step in range(20):
                with manifest.open("w", newline="") as file:
                    part = [(row.path, row.place) for row in rows[edges[step] : edges[step + 1]]]
                    csv.writer(file).writerows([("path", "place"), *part])
                library.add(manifest)
            answers = answers_to(library, features)
        stop_embedded(db)
    return table_row("built by 20 adds", accuracy(queries, answers))


@click.command(help=__doc__)
@click.option("--db", required=True, help="A library of the benchmark's photos; they are added if need be.")
@click.argument("folder", type=Path, default=DEFAULT_FOLDER)
def main(db: str, folder: Path) -> None:
    queries = read_queries(folder)
    features = query_features(queries)
    with Library.open(db) as library:
        library.add(folder / "library.csv")
        click.echo(table_row("as they are", accuracy(queries, answers_to(library, features))))
        for name in ALTERATIONS:
            click.echo(altered(library, [query for query in queries if query.accepted], name))
        for size in (10, 100):
            click.echo(located_when_absent(library, queries, features, size))
    click.echo(grown(folder, queries, features))


if __name__ == "__main__":
    main()
