"""The user's cache, for public data that can be made again."""

import contextlib
from pathlib import Path

import platformdirs

from .safe_writer import WriteError, anything, new_file


def cache_path(name: str) -> Path:
    return platformdirs.user_cache_path("placeprint") / name


def keep_in_cache(path: Path, data: bytes) -> None:
    """A cache that cannot be written only costs the next run some seconds."""
    with contextlib.suppress(OSError, WriteError):
        path.parent.mkdir(parents=True, exist_ok=True)
        # The data is public, and a cache that one user fills, as in a container's image, may serve another.
        with new_file(path, replaces=anything, sources=[Path(__file__)]) as file:
            file.write(data)
