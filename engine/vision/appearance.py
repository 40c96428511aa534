"""What a picture looks like to an embedding model: one embedding for the whole, and a grid of patches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ModelError

WIDTH = 384
MAX_PATCHES = 224


@dataclass(frozen=True, kw_only=True)
class Appearance:
    embedding: NDArray[np.float32]  # (384,) of unit length
    patches: NDArray[np.uint8]  # (rows, columns, 48) sign bits; any leading part of the bytes is a coarser code

    @property
    def is_whole(self) -> bool:
        """False while a progressive search has sent only a part of each patch."""
        return bool(self.patches.shape[2] == WIDTH // 8)

    @cached_property
    def patch_signs(self) -> NDArray[np.float32]:
        """(rows * columns, bits) of +1 and -1."""
        rows, columns, length = self.patches.shape
        signs = np.unpackbits(self.patches.reshape(rows * columns, length), axis=1).astype(np.float32)
        signs *= 2
        signs -= 1
        return signs


class Embedder(Protocol):
    """A loaded model. Threads may share it, and each call uses one core."""

    def describe(self, picture: NDArray[np.uint8]) -> Appearance:
        """The appearance of an (h, w, 3) RGB picture."""


@dataclass(frozen=True, kw_only=True)
class Model:
    """An embedding model."""

    name: str  # A library records it, so it must change whenever the model's output does.
    load: Callable[[Path | None], Embedder]  # from the folder that the user names, if any
    is_downloaded: Callable[[], bool] | None = None  # None if there is nothing to download
    fitted: Path | None = None  # a folder with its weights.json and priors.json; None for those in search/


def appearance_of(embedding: NDArray[np.float32], patches: NDArray[np.float32]) -> Appearance:
    """From a model's (d,) embedding of unit length and its (rows, columns, d) patches, centred on zero."""
    rows, columns, depth = patches.shape
    if max(len(embedding), depth) > WIDTH or rows * columns > MAX_PATCHES:
        raise ModelError(f"A model may give at most {MAX_PATCHES} patches, and {WIDTH} numbers for each.")
    # Half precision is what the database keeps.
    padded = np.pad(embedding, (0, WIDTH - len(embedding))).astype(np.float16).astype(np.float32)
    # A narrow patch's signs are repeated. Constant bits would make all patches look alike.
    return Appearance(
        embedding=padded, patches=np.packbits(patches.take(range(WIDTH), axis=2, mode="wrap") > 0, axis=2)
    )
