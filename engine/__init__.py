"""Tells where a photo was taken by matching it against a library of geotagged photos."""

from typing import TYPE_CHECKING

from .answers import Answer, Match, Search
from .earth import Position
from .errors import DatabaseError, LimitError, ModelError, PhotoError, PlaceprintError

if TYPE_CHECKING:
    from .library import Library

__all__ = [
    "Answer",
    "DatabaseError",
    "Library",
    "LimitError",
    "Match",
    "ModelError",
    "PhotoError",
    "PlaceprintError",
    "Position",
    "Search",
]


def __getattr__(name: str) -> "type[Library]":
    # Library brings in numpy, OpenCV and SQLAlchemy, which `--help` must not wait for.
    if name != "Library":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .library import Library

    return Library
