"""The default method's first half: measures each candidate against the query."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..index.entries import words_and_phrases
from ..index.packing import pack_phrases
from ..index.phrases import Phrases
from ..index.vocabulary import Vocabulary
from ..store.candidates import Snapshot
from ..store.catalogue import Photo
from ..store.features import load_appearances, load_keypoints
from ..vision.features import Features
from .choosing import FAR_PHOTOS, Probe, Shortlist, WatchedSnapshot
from .doubts import with_doubts
from .evidence import Candidate, Evidence
from .patches import match_patches
from .places import FAR_M, metres_apart
from .ranking import rank
from .region_weights import lay_out
from .verification import consistent_pairs, homography_inliers
from .weights import Weights

_VERIFIED_BY_LOOK = 4
_LOOK_BEHIND = 0.1


def gather_evidence(query: Features, snapshot: Snapshot, weights: Weights) -> Evidence:
    return _Gathering(query, snapshot, weights).run()


def phrases_of(features: Features, vocabulary: Vocabulary) -> Phrases:
    return words_and_phrases(features.keypoints, features.saliency, vocabulary)[1]


class _Gathering:
    def __init__(self, query: Features, snapshot: Snapshot, weights: Weights) -> None:
        self._query, self._weights, self._connection = query, weights, snapshot.connection
        phrases = phrases_of(query, snapshot.vocabulary)
        self._layout = lay_out(query, phrases.regions, weights.priors)
        look = snapshot.look_of(query.appearance) if query.appearance else None
        probe = Probe(phrases=pack_phrases(phrases), region_stays=self._layout.region_stays, look=look)
        self._shortlist = Shortlist(probe, snapshot)
        if isinstance(snapshot, WatchedSnapshot):
            snapshot.shortlist = self._shortlist

    def run(self) -> Evidence:
        found = self._compared(self._shortlist.photos)
        found = self._verified(found, self._shortlist.verified_for_phrases | self._best_looking(found))
        evidence = Evidence(layout=self._layout, candidates=found, library_photos=self._shortlist.library_photos)
        ranked = [each.candidate for each in rank(evidence, self._weights.score)]
        if ranked:
            ranked = with_doubts(ranked, self._connection) + self._far_photos(ranked)
        return replace(evidence, candidates=sorted(ranked, key=lambda each: each.photo.id))

    def _compared(self, photos: Sequence[Photo]) -> list[Candidate]:
        ours, found = self._query.appearance, []
        appearances = load_appearances(self._connection, [photo.id for photo in photos]) if ours and photos else {}
        for photo in photos:
            candidate = Candidate(photo=photo, region_pairs=self._shortlist.pairs_of(photo))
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

    def _best_looking(self, found: list[Candidate]) -> set[int]:
        if not self._shortlist.has_look_alikes:
            return set()
        looks = {each.photo.id: _look(each) for each in found}
        best = sorted(looks, key=lambda each: -looks[each])[:_VERIFIED_BY_LOOK]
        return {each for each in best if looks[each] >= looks[best[0]] - _LOOK_BEHIND}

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
        best = ranked[0].photo
        if not (self._query.appearance and best.position):
            return []
        if sum(FAR_M < metres_apart(best, each.photo) < math.inf for each in ranked) >= FAR_PHOTOS:
            return []
        return self._compared(self._shortlist.add_far_from(best.id))


def _look(candidate: Candidate) -> float:
    """Good enough to choose what to verify."""
    patches = candidate.patches
    support = patches.support * candidate.stays if candidate.photo.position else patches.support
    return math.sqrt(support.sum() / max(1, len(patches.best))) + 0.3 * candidate.similarity
