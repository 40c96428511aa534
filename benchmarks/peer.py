"""The peer: pycolmap's SIFT and vocabulary tree, with its own default settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap
from numpy.typing import NDArray

_TRAINING_DESCRIPTORS = 500_000
# As many as placeprint makes. The peer's default, 3 rounds of 100, would take hours.
_TRAINING_ITERATIONS = 8


class Peer:
    def __init__(self, scratch: Path) -> None:
        pycolmap.logging.minloglevel = 2
        self._scratch = scratch
        self._extractions = 0
        self._index = pycolmap.VisualIndex.create(128, 64)

    def extract(self, paths: Sequence[Path]) -> Path:
        """The photos of one folder into a new database."""
        self._extractions += 1
        database = self._scratch / f"peer-{self._extractions}.db"
        pycolmap.extract_features(database, paths[0].parent, [path.name for path in paths])
        return database

    def train(self, database: Path, words: int) -> None:
        descriptors = [descriptors for _, _, descriptors in _features(database)]
        rows = np.vstack([each.data for each in descriptors])
        sample = rows[np.random.default_rng(0).permutation(len(rows))[:_TRAINING_DESCRIPTORS]]
        options = pycolmap.VisualIndex.BuildOptions(
            num_visual_words=words, num_iterations=_TRAINING_ITERATIONS, num_rounds=1
        )
        self._index.build(options, pycolmap.FeatureDescriptorsFloat(descriptors[0].type, sample))

    def index(self, database: Path) -> None:
        for image_id, keypoints, descriptors in _features(database):
            self._index.add(pycolmap.VisualIndex.IndexOptions(), image_id, keypoints, descriptors)
        self._index.prepare()

    def query(self, database: Path, *, verified: int) -> None:
        """The binding does the search and returns nothing, so only its time can be taken."""
        options = pycolmap.VisualIndex.QueryOptions(max_num_images=100, num_images_after_verification=verified)
        for _, keypoints, descriptors in _features(database):
            self._index.query(options, keypoints, descriptors, [])

    def stored_bytes(self, database: Path) -> int:
        self._index.write(index := self._scratch / "peer-index.bin")
        return database.stat().st_size + index.stat().st_size


def _keypoints(affine: NDArray[np.float32]) -> Any:
    x, y, across, _, down, _ = affine.T
    return pycolmap.keypoints_from_matrix(np.column_stack([x, y, np.hypot(across, down), np.arctan2(down, across)]))


def _features(database: Path) -> list[tuple[int, Any, Any]]:
    with pycolmap.Database.open(database) as opened:
        return [
            (
                image.image_id,
                _keypoints(opened.read_keypoints(image.image_id)),
                opened.read_descriptors(image.image_id).to_float(),
            )
            for image in opened.read_all_images()
        ]
