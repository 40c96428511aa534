"""What the default method knows of a query and its candidates before it weighs them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..store.catalogue import Photo
from .patches import NO_PATCHES, PatchMatches
from .phrase_scores import REGION_PAIR, RegionPairs
from .region_weights import Layout
from .verification import Pairs


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """How one library photo compares with the query."""

    photo: Photo
    embedding: NDArray[np.float32] | None = None  # (384,) the photo's own
    similarity: float = 0.0  # of the embeddings
    patches: PatchMatches = NO_PATCHES
    # (m,) for each pair of patches, the chance that what they show stays put
    stays: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    region_pairs: RegionPairs = field(default_factory=lambda: np.empty(0, REGION_PAIR))
    consistent: Pairs | None = None  # matched keypoints that move together; None if it was not verified
    inliers: Pairs | None = None
    doubted: bool = False  # the photos that it matches agree on another position than its own

    @property
    def inlier_count(self) -> int | None:
        return None if self.inliers is None else len(self.inliers)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    layout: Layout
    candidates: list[Candidate]
    library_photos: int
