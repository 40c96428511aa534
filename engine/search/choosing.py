"""Chooses the default method's candidates from the index. It is the only part that depends on the whole library."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ..index.packing import PHRASES, Postings
from ..store.candidates import Look, Snapshot
from ..store.catalogue import Photo, photos_by_id
from ..store.features import load_embeddings
from .phrase_scores import RegionPairs, best_sums, rarest_phrases, region_pairs
from .places import FAR_M, SAME_SHOT, same_place

FAR_PHOTOS = 6
# The stop list: a block this long holds a phrase that too many photos share to tell any apart.
LONGEST_BLOCK = 3000

_NEAREST = 64
_LOOK_ALIKES = 24
_CROWDED_PHOTOS = 10_000  # beyond this, more strangers come before the right photo
_SHOTS_OF_A_BURST = 4
_PHRASE_CANDIDATES, _PHRASE_CANDIDATES_ALONE = 5, 16
_VERIFIED_LOOK_ALIKES_BY_PHRASES = 2
_PHRASES_BEHIND = 0.5
_FEWEST_PHRASES, _PHRASES_TIMES_PHOTOS = 1200, 90_000_000
_SIZES_PER_DOUBLING = 4


@dataclass(frozen=True, kw_only=True)
class Probe:
    """All that the index is asked about a query. It holds for as long as the vocabulary does."""

    phrases: Postings
    region_stays: NDArray[np.float64]  # (r,) how much of each region stays put
    look: Look | None  # None without the model

    def to_bytes(self) -> bytes:
        """For a query with whole features, whose look is its code."""
        if not isinstance(self.look, bytes | None):
            raise TypeError("only a probe with a code can be stored")
        packed = {"phrases": self.phrases.tobytes(), "code": self.look or b""}
        arrays: dict[str, NDArray[Any]] = {name: np.frombuffer(data, np.uint8) for name, data in packed.items()}
        return safetensors.numpy.save(arrays | {"region_stays": self.region_stays})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        phrases, code = PHRASES.unpack(arrays["phrases"].tobytes()), arrays["code"].tobytes()
        return cls(phrases=phrases, region_stays=arrays["region_stays"], look=code or None)


def worth_looking_up(phrases: Postings, snapshot: Snapshot) -> Postings:
    """All of them up to about 50,000 photos. Beyond that, fewer and rarer ones keep the work level."""
    count = max(_FEWEST_PHRASES, _PHRASES_TIMES_PHOTOS // max(1, snapshot.photos))
    return rarest_phrases(phrases, snapshot.vocabulary, count)


class Shortlist:
    """The photos to compare with a query. Two shortlists with one `summary` give that query one answer."""

    def __init__(self, probe: Probe, snapshot: Snapshot) -> None:
        self.probe, self._snapshot = probe, snapshot
        asked = worth_looking_up(probe.phrases, snapshot)
        self._pairs = region_pairs(
            asked, snapshot.postings(PHRASES, asked, longest_block=LONGEST_BLOCK), snapshot.photos
        )
        # Without the model, phrases alone must bring the right photo.
        wanted = _PHRASE_CANDIDATES if probe.look else _PHRASE_CANDIDATES_ALONE
        sharing = best_sums(self._pairs["photo"], self._pairs["score"], 2 * wanted)
        nearest = snapshot.look_alikes(probe.look, _NEAREST) if probe.look else []
        photos = photos_by_id(snapshot.connection, {*sharing, *nearest})
        self._embeddings = load_embeddings(snapshot.connection, photos) if probe.look else {}
        by_phrases = self._best_by_phrases([photos[each] for each in sharing if each in photos], wanted)
        by_look = self._without_bursts([photos[each] for each in nearest if each in photos])
        self.photos = [photos[each] for each in sorted({*by_phrases, *(photo.id for photo in by_look)})]
        self.has_look_alikes = bool(by_look)
        self.verified_for_phrases = self._worth_verifying(by_phrases, by_look)
        # In steps, so that one more photo seldom changes every answer.
        steps = round(_SIZES_PER_DOUBLING * math.log2(max(1, snapshot.photos)))
        self.library_photos = round(2 ** (steps / _SIZES_PER_DOUBLING))
        self.far_from: int | None = None
        self._far: list[Photo] = []

    def pairs_of(self, photo: Photo) -> RegionPairs:
        start, end = np.searchsorted(self._pairs["photo"], [photo.id, photo.id + 1])
        return self._pairs[start:end].copy()

    def add_far_from(self, photo_id: int) -> list[Photo]:
        """More look-alikes, which lie far from one of its photos."""
        listed = {photo.id: photo for photo in self.photos}
        self.far_from, centre = photo_id, listed[photo_id].position if photo_id in listed else None
        if centre and self.probe.look:
            far = self._snapshot.look_alikes(self.probe.look, FAR_PHOTOS, beyond=(centre, FAR_M))
            more = photos_by_id(self._snapshot.connection, {*far} - listed.keys())
            self._far = [more[each] for each in sorted(more)]
        return self._far

    def summary(self) -> tuple[object, ...]:
        """All that an answer takes from the library, beside the features of these photos.

        The phrases' scores move with every photo that comes or goes. Beyond this choice they only break ties in the
        ranking, and only photos with one embedding, or none, can tie. A cue that used them would have to be added here.
        """
        photos = self.photos + self._far
        unknown = [photo.id for photo in self._far if photo.id not in self._embeddings] if self.probe.look else []
        embeddings = self._embeddings | (load_embeddings(self._snapshot.connection, unknown) if unknown else {})
        tied: dict[bytes, list[Photo]] = {}
        for photo in photos:
            tied.setdefault(embeddings[photo.id].tobytes() if photo.id in embeddings else b"", []).append(photo)
        orders = [self._by_shared_phrases(group) for group in tied.values() if len(group) > 1]
        labelled = [replace(photo, path="") for photo in photos]
        verified = sorted(self.verified_for_phrases)
        return labelled, verified, self.has_look_alikes, self.far_from, orders, self.library_photos

    def _by_shared_phrases(self, photos: list[Photo]) -> list[int]:
        return [photo.id for photo in sorted(photos, key=lambda each: (-self.pairs_of(each)["score"].sum(), each.id))]

    def _best_by_phrases(self, photos: Collection[Photo], count: int) -> dict[int, float]:
        scores = {photo.id: self._phrase_score(photo) for photo in photos}
        return dict(sorted(scores.items(), key=lambda each: -each[1])[:count])

    def _phrase_score(self, photo: Photo) -> float:
        """Equation 7 of Qian et al. (2017), in which a region of the query also counts by how much of it stays put."""
        pairs = self.pairs_of(photo)
        return float(
            pairs["score"] @ self.probe.region_stays[pairs["ours"]] if photo.position else pairs["score"].sum()
        )

    def _without_bursts(self, nearest: list[Photo]) -> list[Photo]:
        """The first, with few of any one shot. A long burst would otherwise hide other places' look-alikes."""
        count = _LOOK_ALIKES * (2 if self._snapshot.photos > _CROWDED_PHOTOS else 1)
        nearest = [photo for photo in nearest if photo.id in self._embeddings]
        if not nearest:
            return []
        embeddings = np.array([self._embeddings[photo.id] for photo in nearest])
        is_same_shot = embeddings @ embeddings.T >= SAME_SHOT
        kept: list[int] = []
        for at, photo in enumerate(nearest):
            if len(kept) == count:
                break
            shots = (nearest[each] for each in np.flatnonzero(is_same_shot[at]) if each in kept)
            if sum(same_place(photo, other) for other in shots) < _SHOTS_OF_A_BURST:
                kept.append(at)
        return [nearest[at] for at in kept]

    def _worth_verifying(self, by_phrases: dict[int, float], by_look: list[Photo]) -> set[int]:
        """Verifying is the dearest step, and changes nothing for a photo that is far behind on every count."""
        if not by_look:
            return set(by_phrases)
        return {
            *(each for each, score in by_phrases.items() if score > max(by_phrases.values()) * _PHRASES_BEHIND),
            *self._best_by_phrases(by_look, _VERIFIED_LOOK_ALIKES_BY_PHRASES),
        }


class WatchedSnapshot(Snapshot):
    """Keeps the shortlist of the search that is run on it, for a caller who stores the answer."""

    shortlist: Shortlist | None = None
