"""Reruns the papers' experiments and prints their tables: python -m benchmarks.papers [EXPERIMENT...]"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.measuring import scratch_library
from benchmarks.photo_set import DEFAULT_FOLDER
from benchmarks.tables import Table
from placeprint import Library
from placeprint.core.workers import in_parallel
from placeprint.evaluation.truth import read_queries
from placeprint.photos.decode import decode, read_photo
from placeprint.vision.features import extract_features
from placeprint.vision.model import NO_MODEL

from . import first, second
from .study import Study

EXPERIMENTS: dict[str, Callable[[Study], Iterator[Table]]] = {
    "methods": first.methods,
    "sweeps": first.sweeps,
    "index": first.index,
    "vocabulary": second.vocabulary_size,
    "levels": second.levels,
    "systems": second.systems,
}


def run(study: Study, names: Iterable[str]) -> None:
    for name in names:
        started = time.process_time()
        for table in EXPERIMENTS[name](study):
            click.echo(table)
        click.echo(f"{name}: {time.process_time() - started:.0f} s of CPU", err=True)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option("--photos", type=click.Path(exists=True, file_okay=False, path_type=Path), default=DEFAULT_FOLDER)
@click.option("--db", help="A library of those photos; they are added if need be. Default: a temporary one.")
def main(names: tuple[str, ...], photos: Path, db: str | None) -> None:
    """Run the named experiments, or all of them, on the benchmark's photos."""
    # Neither paper ever answers "unknown".
    queries = [query for query in read_queries(photos / "queries.csv") if query.known]
    with ExitStack() as stack:
        opened = Library.open(db) if db else Library.open(stack.enter_context(scratch_library()), model=NO_MODEL)
        library = stack.enter_context(opened)
        if failed := library.add(photos / "library.csv").failed:
            raise click.ClickException(f"{failed[0].path}: {failed[0].reason}")
        features = in_parallel(lambda query: extract_features(decode(read_photo(query.path)), None), queries)
        run(Study(library, queries, list(features)), names or EXPERIMENTS)


if __name__ == "__main__":
    main()
