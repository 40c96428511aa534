"""The benchmark's folder: library.csv, queries.csv and the photos that they name."""

from pathlib import Path

from placeprint.evaluation import truth
from placeprint.evaluation.truth import Query
from placeprint.photos.manifest import read_manifest

__all__ = ["DEFAULT_FOLDER", "UNKNOWN", "Query", "distractors", "read_queries"]

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "photos"
UNKNOWN = "unknown"


def read_queries(folder: Path) -> list[Query]:
    return truth.read_queries(folder / "queries.csv")


def distractors(folder: Path) -> list[Path]:
    """The library photos that no query shows."""
    return [row.path for row in read_manifest(folder / "library.csv") if (row.place or "").startswith("other-")]
