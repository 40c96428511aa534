"""The default method's first half: gathers candidates in SQL, and measures each against the query."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..store.candidates import Snapshot
from ..store.catalogue import Photo, photos_by_id
from ..store.features import load_appearances, load_keypoints
from ..store.indexing import index_entry
from ..store.packing import PHRASES, Postings
from ..vision.features import Features
from .patches import patch_agreement
from .phrase_scores import phrase_scores, rarest_phrases
from .places import same_place
from .verification import consistent_pairs, homography_inliers

# Two library photos whose embeddings have this cosine are one shot: duplicates, or of a burst.
SAME_SHOT = 0.93

_NEAREST_EMBEDDINGS = 64
_LOOK_ALIKES = 16
_CROWDED_PHOTOS = 10_000  # beyond this, more strangers come before the right photo
_SHOTS_OF_A_BURST = 4
_PHRASE_CANDIDATES = 3
_VERIFIED_BY_LOOK = 3
_LOOK_BEHIND, _PHRASES_BEHIND = 0.1, 0.5
_FEWEST_PHRASES, _PHRASES_TIMES_PHOTOS = 1200, 90_000_000
# The stop list: a block this long holds a phrase that too many photos share to tell any apart.
LONGEST_BLOCK = 3000


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """How one library photo compares with the query. Only which photos are measured depends on the library."""

    photo: Photo
    by_look: bool = False  # among the nearest embeddings; otherwise only phrases brought it
    embedding: NDArray[np.float32] | None = None  # (384,) the photo's own
    similarity: float = 0.0  # of the embeddings
    patches: float = 0.0
    phrases: float = 0.0
    consistent: int = 0  # matched keypoints that move together
    inliers: int | None = None  # None: not verified

    @property
    def look(self) -> float:
        """Good enough to choose what to verify."""
        return math.sqrt(self.patches) + 0.4 * self.similarity


def gather_evidence(query: Features, snapshot: Snapshot) -> list[Evidence]:
    connection, appearance = snapshot.connection, query.appearance
    phrases = phrases_to_look_up(query, snapshot)
    postings = snapshot.postings(PHRASES, phrases, longest_block=LONGEST_BLOCK)
    # Without the model, phrases alone must bring the right photo.
    by_phrases = phrase_scores(phrases, postings, snapshot.photos, _PHRASE_CANDIDATES if appearance else _LOOK_ALIKES)
    nearest = snapshot.look_alikes(appearance.embedding, _NEAREST_EMBEDDINGS) if appearance else {}
    photos = photos_by_id(connection, {*by_phrases, *nearest})
    wanted = _LOOK_ALIKES * (2 if snapshot.photos > _CROWDED_PHOTOS else 1)
    by_look = _without_bursts([(photos[each], nearest[each]) for each in nearest if each in photos], wanted)
    found = {
        photo_id: Evidence(photo=photos[photo_id], by_look=photo_id in by_look, phrases=by_phrases.get(photo_id, 0.0))
        for photo_id in sorted(photos.keys() & {*by_phrases, *by_look})
    }
    if appearance:
        for photo_id, theirs in load_appearances(connection, found).items():
            found[photo_id] = replace(
                found[photo_id],
                embedding=theirs.embedding,
                similarity=float(appearance.embedding @ theirs.embedding),
                patches=patch_agreement(appearance, theirs),
            )
    for photo_id, keypoints in load_keypoints(connection, _worth_verifying(list(found.values()))).items():
        pairs = consistent_pairs(query.keypoints, keypoints)
        inliers = homography_inliers(query.keypoints, keypoints, pairs)
        found[photo_id] = replace(found[photo_id], consistent=len(pairs), inliers=len(inliers))
    return list(found.values())


def phrases_to_look_up(query: Features, snapshot: Snapshot) -> Postings:
    """All of them up to about 50,000 photos. Beyond that, fewer and rarer ones keep the work level."""
    phrases = index_entry(0, query.keypoints, query.saliency, snapshot.vocabulary).postings[PHRASES]
    count = max(_FEWEST_PHRASES, _PHRASES_TIMES_PHOTOS // max(1, snapshot.photos))
    return rarest_phrases(phrases, snapshot.vocabulary, count)


def _worth_verifying(found: list[Evidence]) -> set[int]:
    """Verifying is the dearest step, and changes nothing for a photo that is far behind on both counts."""
    if not found or found[0].embedding is None:
        return {each.photo.id for each in found}
    best_looking = sorted(found, key=lambda each: -each.look)[:_VERIFIED_BY_LOOK]
    most_phrases = max(each.phrases for each in found)
    return {each.photo.id for each in best_looking if each.look >= best_looking[0].look - _LOOK_BEHIND} | {
        each.photo.id for each in found if each.phrases > most_phrases * _PHRASES_BEHIND
    }


def _without_bursts(nearest: list[tuple[Photo, NDArray[np.float32]]], count: int) -> list[int]:
    """The first ids, with few of any one shot. A long burst would otherwise hide other places' look-alikes."""
    kept: list[tuple[Photo, NDArray[np.float32]]] = []
    for photo, embedding in nearest:
        if len(kept) == count:
            break
        repeats = sum(embedding @ theirs >= SAME_SHOT and same_place(photo, other) for other, theirs in kept)
        if repeats < _SHOTS_OF_A_BURST:
            kept.append((photo, embedding))
    return [photo.id for photo, _ in kept]
