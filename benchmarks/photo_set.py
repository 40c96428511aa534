"""The benchmarks' folders: library.csv, queries.csv and the photos that they name, or an album."""

import csv
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from placeprint.core.answers import WIDEST_RADIUS_M
from placeprint.evaluation import truth
from placeprint.evaluation.truth import Query

__all__ = ["DEFAULT_FOLDER", "Query", "distractors", "hidden_photos", "read_library", "read_queries", "write_manifest"]

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "photos"


def read_queries(folder: Path) -> list[Query]:
    return truth.read_queries(folder / "queries.csv")


def read_library(folder: Path) -> list[Query]:
    """Each photo with its one place, if it has any."""
    return truth.read_queries(folder / "library.csv")


def distractors(folder: Path) -> list[Query]:
    """The library photos that no query shows."""
    return [photo for photo in read_library(folder) if any(place.startswith("other-") for place in photo.accepted)]


def hidden_photos(album: Path) -> list[Query]:
    """Those of an album's photos/ whose positions only its truth.csv has."""
    queries = truth.read_queries(album / "truth.csv", WIDEST_RADIUS_M)
    return [replace(each, path=album / "photos" / each.path.name) for each in queries]


def write_manifest(path: Path, photos: Iterable[Query]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["path", "latitude", "longitude", "place"])
        for each in photos:
            position = (each.position.latitude, each.position.longitude) if each.position else ("", "")
            table.writerow([each.path.resolve(), *position, min(each.accepted, default="")])
    return path
