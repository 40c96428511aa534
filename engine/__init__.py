"""Tells where a photo was taken by matching it against a library of geotagged photos."""

import os
from typing import TYPE_CHECKING

from .core.answers import Answer, Area, Match, Search
from .core.earth import Position
from .core.errors import DatabaseError, LimitError, ModelError, PhotoError, PlaceprintError

if TYPE_CHECKING:
    from .library.library import Library

# onnxruntime and the Hugging Face client report on their users unless these are set when they are imported.
# Every process that runs any of placeprint, a Dask worker too, comes through here first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_XET_TELEMETRY_ENABLED="0")

__all__ = [
    "Answer",
    "Area",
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


def __getattr__(name: str) -> type[Library]:
    # Library brings in numpy, OpenCV and SQLAlchemy, which `--help` must not wait for.
    if name != "Library":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .library.library import Library

    return Library
