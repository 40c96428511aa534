"""The default method's first half: gathers candidates in SQL, and measures each against the query."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..index.packing import PHRASES, Postings, pack_phrases
from ..index.phrases import Phrases, find_phrases
from ..index.vocabulary import Vocabulary
from ..store.candidates import Snapshot
from ..store.catalogue import Photo, photos_by_id
from ..store.features import load_appearances, load_embeddings, load_keypoints
from ..vision.features import Features
from .doubts import with_doubts
from .evidence import Candidate, Evidence
from .patches import match_patches
from .phrase_scores import RegionPairs, best_sums, rarest_phrases, region_pairs
from .places import FAR_M, SAME_SHOT, metres_apart, same_place
from .ranking import rank
from .region_weights import Layout, lay_out
from .verification import consistent_pairs, homography_inliers
from .weights import Weights

_NEAREST = 64
_LOOK_ALIKES = 24
_CROWDED_PHOTOS = 10_000  # beyond this, more strangers come before the right photo
_SHOTS_OF_A_BURST = 4
_FAR_PHOTOS = 6
_PHRASE_CANDIDATES, _PHRASE_CANDIDATES_ALONE = 5, 16
_VERIFIED_BY_LOOK, _VERIFIED_LOOK_ALIKES_BY_PHRASES = 4, 2
_LOOK_BEHIND, _PHRASES_BEHIND = 0.1, 0.5
_FEWEST_PHRASES, _PHRASES_TIMES_PHOTOS = 1200, 90_000_000
# The stop list: a block this long holds a phrase that too many photos share to tell any apart.
LONGEST_BLOCK = 3000


def gather_evidence(query: Features, snapshot: Snapshot, weights: Weights) -> Evidence:
    return _Gathering(query, snapshot, weights).run()


def phrases_of(features: Features, vocabulary: Vocabulary) -> Phrases:
    keypoints = features.keypoints
    return find_phrases(keypoints, vocabulary.assign(keypoints.vectors), vocabulary.idf, features.saliency)


def phrases_to_look_up(phrases: Phrases, snapshot: Snapshot) -> Postings:
    """All of them up to about 50,000 photos. Beyond that, fewer and rarer ones keep the work level."""
    count = max(_FEWEST_PHRASES, _PHRASES_TIMES_PHOTOS // max(1, snapshot.photos))
    return rarest_phrases(pack_phrases(phrases), snapshot.vocabulary, count)


class _Gathering:
    def __init__(self, query: Features, snapshot: Snapshot, weights: Weights) -> None:
        self._query, self._snapshot, self._weights = query, snapshot, weights
        self._connection = snapshot.connection
        phrases = phrases_of(query, snapshot.vocabulary)
        self._layout = lay_out(query, phrases.regions, weights.priors)
        asked = phrases_to_look_up(phrases, snapshot)
        postings = snapshot.postings(PHRASES, asked, longest_block=LONGEST_BLOCK)
        self._pairs = region_pairs(asked, postings, snapshot.photos)

    def run(self) -> Evidence:
        appearance, snapshot = self._query.appearance, self._snapshot
        # Without the model, phrases alone must bring the right photo.
        wanted = _PHRASE_CANDIDATES if appearance else _PHRASE_CANDIDATES_ALONE
        sharing = best_sums(self._pairs["photo"], self._pairs["score"], 2 * wanted)
        nearest = snapshot.look_alikes(appearance, _NEAREST) if appearance else []
        photos = photos_by_id(self._connection, {*sharing, *nearest})
        by_phrases = self._by_phrases([photos[each] for each in sharing if each in photos], wanted)
        by_look = self._without_bursts([photos[each] for each in nearest if each in photos])
        found = self._compared({each: photos[each] for each in sorted({*by_phrases, *by_look})})
        found = self._verified(found, self._worth_verifying(found, by_phrases, by_look))
        evidence = Evidence(layout=self._layout, candidates=found, library_photos=snapshot.photos)
        ranked = [each.candidate for each in rank(evidence, self._weights.score)]
        if ranked:
            ranked = with_doubts(ranked, self._connection) + self._far_photos(ranked)
        return replace(evidence, candidates=sorted(ranked, key=lambda each: each.photo.id))

    def _pairs_of(self, photo: Photo) -> RegionPairs:
        start, end = np.searchsorted(self._pairs["photo"], [photo.id, photo.id + 1])
        return self._pairs[start:end].copy()

    def _by_phrases(self, photos: list[Photo], count: int) -> dict[int, float]:
        scores = {photo.id: _phrase_score(photo, self._pairs_of(photo), self._layout) for photo in photos}
        return dict(sorted(scores.items(), key=lambda each: -each[1])[:count])

    def _without_bursts(self, nearest: list[Photo]) -> list[int]:
        """The first ids, with few of any one shot. A long burst would otherwise hide other places' look-alikes."""
        count = _LOOK_ALIKES * (2 if self._snapshot.photos > _CROWDED_PHOTOS else 1)
        embeddings = load_embeddings(self._connection, [photo.id for photo in nearest]) if nearest else {}
        kept: list[tuple[Photo, NDArray[np.float32]]] = []
        for photo in nearest:
            if len(kept) < count and (ours := embeddings.get(photo.id)) is not None:
                repeats = sum(ours @ theirs >= SAME_SHOT and same_place(photo, other) for other, theirs in kept)
                if repeats < _SHOTS_OF_A_BURST:
                    kept.append((photo, ours))
        return [photo.id for photo, _ in kept]

    def _compared(self, photos: Mapping[int, Photo]) -> list[Candidate]:
        ours, found = self._query.appearance, []
        appearances = load_appearances(self._connection, photos) if ours else {}
        for photo in photos.values():
            candidate = Candidate(photo=photo, region_pairs=self._pairs_of(photo))
            if ours and (theirs := appearances.pop(photo.id, None)):
                patches = match_patches(ours, theirs)
                candidate = replace(
                    candidate,
                    embedding=theirs.embedding,
                    similarity=float(ours.embedding @ theirs.embedding),
                    patches=patches,
                    stays=np.minimum(
                        self._layout.stays[patches.ours], self._weights.priors.stays(theirs)[patches.theirs]
                    ),
                )
            found.append(candidate)
        return found

    def _worth_verifying(self, found: list[Candidate], by_phrases: dict[int, float], by_look: list[int]) -> set[int]:
        """Verifying is the dearest step, and changes nothing for a photo that is far behind on every count."""
        if not by_look:
            return set(by_phrases)
        looks = {each.photo.id: _look(each) for each in found}
        shared = {each.photo.id: _phrase_score(each.photo, each.region_pairs, self._layout) for each in found}
        best_looking = sorted(looks, key=lambda each: -looks[each])[:_VERIFIED_BY_LOOK]
        return {
            *(each for each in best_looking if looks[each] >= looks[best_looking[0]] - _LOOK_BEHIND),
            *(each for each, score in by_phrases.items() if score > max(by_phrases.values()) * _PHRASES_BEHIND),
            *sorted(by_look, key=lambda each: -shared[each])[:_VERIFIED_LOOK_ALIKES_BY_PHRASES],
        }

    def _verified(self, found: list[Candidate], photo_ids: Collection[int]) -> list[Candidate]:
        ours, stored = self._query.keypoints, load_keypoints(self._connection, photo_ids)

        def verified(candidate: Candidate) -> Candidate:
            if (theirs := stored.pop(candidate.photo.id, None)) is None:
                return candidate
            pairs = consistent_pairs(ours, theirs)
            return replace(candidate, consistent=pairs, inliers=homography_inliers(ours, theirs, pairs))

        return list(map(verified, found))

    def _far_photos(self, ranked: list[Candidate]) -> list[Candidate]:
        """Where the best match's place has filled the list, more look-alikes from far away, to show what is common."""
        best, appearance = ranked[0].photo, self._query.appearance
        if not (appearance and best.position) or len(ranked) >= self._snapshot.photos:
            return []
        if sum(FAR_M < metres_apart(best, each.photo) < math.inf for each in ranked) >= _FAR_PHOTOS:
            return []
        far = self._snapshot.look_alikes(appearance, _FAR_PHOTOS, beyond=(best.position, FAR_M))
        more = {*far} - {each.photo.id for each in ranked}
        return self._compared(photos_by_id(self._connection, more)) if more else []


def _phrase_score(photo: Photo, pairs: RegionPairs, layout: Layout) -> float:
    """Equation 7 of Qian et al. (2017), in which a region of the query also counts by how much of it stays put."""
    return float(pairs["score"] @ layout.region_stays[pairs["ours"]] if photo.position else pairs["score"].sum())


def _look(candidate: Candidate) -> float:
    """Good enough to choose what to verify."""
    patches = candidate.patches
    support = patches.support * candidate.stays if candidate.photo.position else patches.support
    return math.sqrt(support.sum() / max(1, len(patches.best))) + 0.3 * candidate.similarity
