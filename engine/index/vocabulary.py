"""The visual vocabulary: k-means words in groups of sixteen, searched through their groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..vision.keypoints import decode_descriptors
from .kmeans import kmeans, turned

MAX_GROUPS = 2048
GROUP_WORDS = 16
DIMENSIONS = 48
SIGNATURE_BITS = 16
TRAINING_PHOTOS = 3000

_TRAINING_DESCRIPTORS = 500_000
_DESCRIPTORS_A_GROUP = 128
# With fewer, a photo repeats every word, and the cut of repeated words leaves it none.
_FEWEST_GROUPS = 256
_CHUNK = 256  # rows at a time, so that their products with the centres stay in the processor's cache


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What a vocabulary makes of n descriptors."""

    words: NDArray[np.int32]  # (n,)
    signatures: NDArray[np.uint16]  # (n,) on which side of its group's centre the descriptor lies, along 16 axes


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """Word w belongs to group w // 16. Phrases are looked up by groups, which survive a change of view more often."""

    projection: NDArray[np.float32]  # (128, 48)
    groups: NDArray[np.float32]  # (g, 48) centres
    words: NDArray[np.float32]  # (g, 16, 48) centres
    idf: NDArray[np.float32]  # (16 g,) log(N / n_i), as the library stood at training

    def __len__(self) -> int:
        return len(self.idf)

    def assign(self, vectors: NDArray[np.float32]) -> Assignment:
        """The nearest word of the nearest group, for (n, 128) descriptors."""
        projected = vectors @ self.projection
        groups = _nearest(projected, self._lifted_groups)
        sides = projected[:, :SIGNATURE_BITS] > self.groups[groups, :SIGNATURE_BITS]
        return Assignment(
            words=self.nearest_words(projected, groups),
            signatures=np.packbits(sides.ravel()).view("<u2"),
        )

    def nearest_words(self, projected: NDArray[np.float32], groups: NDArray[np.intp]) -> NDArray[np.int32]:
        """(n,) for (n, 48) projected descriptors, each within its own group."""
        closeness = (self.words[groups] @ projected[:, :, None])[:, :, 0] - self._word_offsets[groups]
        return np.asarray(groups * GROUP_WORDS + closeness.argmax(axis=1), np.int32)

    @cached_property
    def group_frequencies(self) -> NDArray[np.float32]:
        """(g,) about how many of each group's words a photo holds."""
        return np.asarray(np.exp(-self.idf).reshape(-1, GROUP_WORDS).sum(axis=1))

    @cached_property
    def _lifted_groups(self) -> NDArray[np.float32]:
        return _lift(self.groups)

    @cached_property
    def _word_offsets(self) -> NDArray[np.float32]:
        return np.asarray(np.einsum("gwd,gwd->gw", self.words, self.words) / 2)


def train_vocabulary(photos: Sequence[NDArray[np.uint8]], *, max_groups: int = MAX_GROUPS) -> Vocabulary:
    """Approximate k-means over each photo's (n, 32) descriptors. Any number of them will do, even none."""
    random = np.random.default_rng(0)
    # The blank descriptor gives k-means a point when the photos have none.
    descriptors = np.vstack([*photos, np.zeros((1, 32), np.uint8)])
    owners = np.repeat(np.arange(len(photos) + 1), [*map(len, photos), 1])
    chosen = random.permutation(len(descriptors))[:_TRAINING_DESCRIPTORS]
    projection = _projection(decode_descriptors(descriptors[chosen[:30_000]]), random)
    chunks = np.array_split(chosen, -(-len(chosen) // _CHUNK))
    sample = np.vstack([decode_descriptors(descriptors[chunk]) @ projection for chunk in chunks])

    wanted = max(len(sample) // _DESCRIPTORS_A_GROUP, min(1 + len(sample) // GROUP_WORDS, _FEWEST_GROUPS))
    groups = kmeans(sample, min(max_groups, wanted))
    nearest_group = _nearest(sample, _lift(groups))
    members = np.split(np.argsort(nearest_group), np.cumsum(np.bincount(nearest_group, minlength=len(groups)))[:-1])
    words = np.repeat(groups[:, None], GROUP_WORDS, axis=1)
    for group, inside in enumerate(members):
        if len(inside):
            words[group] = kmeans(sample[inside], GROUP_WORDS)
    unweighted = Vocabulary(projection=projection, groups=groups, words=words, idf=np.empty(0, np.float32))
    parts = zip(np.array_split(sample, len(chunks)), np.array_split(nearest_group, len(chunks)), strict=True)
    nearest_word = np.concatenate([unweighted.nearest_words(*part) for part in parts], dtype=np.int64)

    held = (nearest_word * (len(photos) + 1) + owners[chosen])[owners[chosen] < len(photos)]  # bar the blank one
    occurrences = np.unique(held) // (len(photos) + 1)
    holders = np.bincount(occurrences, minlength=len(groups) * GROUP_WORDS) * (len(descriptors) / len(chosen))
    # Counting one photo more keeps every weight above zero, so that a library of one photo works.
    idf = np.log((len(photos) + 1) / np.clip(holders, 1, max(1, len(photos))))
    return replace(unweighted, idf=idf.astype(np.float32))


def _projection(vectors: NDArray[np.float32], random: np.random.Generator) -> NDArray[np.float32]:
    """The principal axes, turned at random so that every signature bit draws on all of them."""
    centred = vectors - vectors.mean(axis=0)
    return turned(np.linalg.eigh(centred.T @ centred)[1][:, -DIMENSIONS:], random)


def _lift(centres: NDArray[np.float32]) -> NDArray[np.float32]:
    """(49, k), such that the nearest centre to x has the largest product with (x, 1)."""
    return np.ascontiguousarray(np.vstack([centres.T, (centres**2).sum(axis=1) / -2]))


def _nearest(points: NDArray[np.float32], lifted: NDArray[np.float32]) -> NDArray[np.intp]:
    padded = np.hstack([points, np.ones((len(points), 1), np.float32)])
    return np.concatenate(
        [(padded[start : start + _CHUNK] @ lifted).argmax(axis=1) for start in range(0, len(points) or 1, _CHUNK)]
    )
