"""The benchmark's folder: library.csv, queries.csv and the photos that they name."""

from dataclasses import dataclass
from pathlib import Path

from placeprint.earth import Position
from placeprint.photos.manifest import read_manifest

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "photos"
UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Query:
    path: Path
    set_name: str
    accepted: frozenset[str]  # the right places; none for the set "unknown"
    position: Position | None


def read_queries(folder: Path) -> list[Query]:
    return [
        Query(
            path=row.path,
            set_name=row.extra["set"],
            accepted=frozenset(filter(None, row.extra["accept"].split("|"))),
            position=row.position,
        )
        for row in read_manifest(folder / "queries.csv")
    ]


def distractors(folder: Path) -> list[Path]:
    """The library photos that no query shows."""
    return [row.path for row in read_manifest(folder / "library.csv") if (row.place or "").startswith("other-")]
