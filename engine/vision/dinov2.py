"""The usual model, DINOv2-small. Its weights are converted once, and the graph is kept in the user's cache."""

import json
import math
import os
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ..core.cache import cache_path, keep_in_cache
from .appearance import MAX_PATCHES, WIDTH, Appearance, Model, appearance_of
from .hub import HubFile

WEIGHTS = HubFile(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    file="model.safetensors",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)

_CONVERTED_FILE = f"dinov2-small-{WEIGHTS.revision[:8]}-graph1.safetensors"
_TILE = 14
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# A picture is turned only when that is clearly the likelier way up: log-odds against leaving it.
_TURNING_MARGIN = 2.0


@dataclass(frozen=True, kw_only=True)
class Tokens:
    embedding: NDArray[np.float32]  # (384,) of unit length
    patches: NDArray[np.float32]  # (rows, columns, 384), with a mean of zero


class Dinov2:
    """Runs the graph of `dinov2_graph.build_graph`."""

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
        return appearance_of(tokens.embedding, tokens.patches)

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


def load_dinov2(folder: Path | None = None) -> Dinov2:
    converted = _converted_path()
    # A folder is checked even when the cache would do, so that naming the wrong model never passes unnoticed.
    weights = WEIGHTS.read(folder) if folder else None
    try:
        parts = safetensors.numpy.load_file(converted)
    except OSError, safetensors.SafetensorError:
        parts = _convert(weights or WEIGHTS.download())
        keep_in_cache(converted, safetensors.numpy.save(parts))
    return Dinov2(parts["graph"].tobytes(), parts["positions"])


def _converted_path() -> Path:
    return cache_path(_CONVERTED_FILE)


def _is_converted() -> bool:
    return os.path.exists(_converted_path())  # noqa: PTH110 (Path's raises if access is denied)


def _convert(data: bytes) -> dict[str, NDArray[Any]]:
    from . import dinov2_graph

    weights = safetensors.numpy.load(data)
    graph = np.frombuffer(dinov2_graph.build_graph(weights), np.uint8)
    return {"graph": graph, "positions": dinov2_graph.position_grid(weights)}


DINOV2 = Model(name=WEIGHTS.name, load=load_dinov2, is_downloaded=_is_converted)
