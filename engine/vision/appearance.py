"""What a picture looks like to DINOv2: one embedding for the whole, and a grid of patches."""

import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources

import cv2
import numpy as np
from numpy.typing import NDArray

WIDTH = 384
MAX_PATCHES = 224

_TILE = 14
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# A picture is turned only when that is clearly the likelier way up: log-odds against leaving it.
_TURNING_MARGIN = 2.0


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


@dataclass(frozen=True, kw_only=True)
class Tokens:
    embedding: NDArray[np.float32]  # (384,) of unit length
    patches: NDArray[np.float32]  # (rows, columns, 384), with a mean of zero


class Embedder:
    """Runs the graph of `dinov2.build_graph`. Threads may share it, and each call uses one core."""

    def __init__(self, graph: bytes, positions: NDArray[np.float32]) -> None:
        import onnxruntime  # A library without the model never needs it.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._positions = positions
        self._resampled: dict[tuple[int, int], NDArray[np.float32]] = {}

    def describe(self, picture: NDArray[np.uint8]) -> Appearance:
        """The appearance of an (h, w, 3) RGB picture, turned upright first if it lies on its side or head."""
        tokens = self.tokens(picture)
        odds = turn_cues(tokens) @ _upright_weights()
        if odds.max() > odds[0] + _TURNING_MARGIN:
            tokens = self.tokens(np.ascontiguousarray(np.rot90(picture, int(odds.argmax()))))
        # Half precision is what the database keeps.
        embedding = tokens.embedding.astype(np.float16).astype(np.float32)
        return Appearance(embedding=embedding, patches=np.packbits(tokens.patches > 0, axis=2))

    def tokens(self, picture: NDArray[np.uint8]) -> Tokens:
        height, width = picture.shape[:2]
        short = max(4, round(math.sqrt(MAX_PATCHES * min(height, width) / max(height, width)) - 0.25))
        rows, columns = (short, MAX_PATCHES // short) if height < width else (MAX_PATCHES // short, short)
        pixels = cv2.resize(picture, (columns * _TILE, rows * _TILE), interpolation=cv2.INTER_AREA)
        tiles = pixels.reshape(rows, _TILE, columns, _TILE, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, 3, -1)
        normalised = (tiles / np.float32(255) - _MEAN[:, None]) / _DEVIATION[:, None]
        inputs = {"tiles": normalised.reshape(1, rows * columns, -1), "positions": self._positions_of(rows, columns)}
        embedding, values = self._session.run(["embedding", "values"], inputs)
        # Removing the picture's own mean takes out its light and style, and leaves what sets each patch apart.
        patches = _unit(values[:, 1:] - values[:, 1:].mean(axis=1, keepdims=True)).sum(axis=0)
        return Tokens(embedding=_unit(embedding[0, 0]), patches=patches.reshape(rows, columns, WIDTH))

    def _positions_of(self, rows: int, columns: int) -> NDArray[np.float32]:
        if (rows, columns) not in self._resampled:
            # OpenCV resizes at most 128 channels at once.
            parts = [np.ascontiguousarray(part) for part in np.split(self._positions, 3, axis=2)]
            grid = np.dstack([cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC) for part in parts])
            self._resampled[rows, columns] = grid.reshape(rows * columns, WIDTH).astype(np.float32)
        return self._resampled[rows, columns]


def turn_cues(tokens: Tokens) -> NDArray[np.float32]:
    """(4, 768): for 0 to 3 quarter turns anticlockwise, the cues that the turn would set the picture upright.

    The embedding tells lying from standing. It cannot tell left from right, since the model was trained on mirrored
    pictures, so the rest is how the patches change towards the side that would be the top.
    """
    rows, columns = tokens.patches.shape[:2]
    down = np.linspace(-1, 1, rows) @ tokens.patches.mean(axis=1) / rows
    right = np.linspace(-1, 1, columns) @ tokens.patches.mean(axis=0) / columns
    standing = np.outer([1, -1, 1, -1], tokens.embedding)
    return np.hstack([standing, [-down, right, down, -right]]).astype(np.float32)


@cache
def _upright_weights() -> NDArray[np.float32]:
    """(768,), fitted by benchmarks/fit_upright.py."""
    return np.array(json.loads(resources.files(__package__).joinpath("upright.json").read_bytes()), np.float32)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)
