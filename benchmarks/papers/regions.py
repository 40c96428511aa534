"""The first paper's region methods, as postings that equations 6 and 7 can score."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from placeprint.index.packing import PHRASES, Postings, pack_phrases
from placeprint.index.phrases import Phrases, PhraseSettings, find_phrases, useful_points
from placeprint.index.regions import MAX_REGIONS, Regions, find_regions, position_codes
from placeprint.search.phrase_scores import Scores, best_sums, sen_scores, shared_terms

from .study import Study

VOTERS = 50
SETTINGS = PhraseSettings()

_BOX_ENLARGEMENT = 1.5


def phrases_of(study: Study, settings: PhraseSettings = SETTINGS, *, in_pixels: bool = False) -> list[Phrases]:
    """With `in_pixels`, every keypoint is one pixel wide, which makes that the unit of thr."""
    found = []
    for features, assignment in zip(study.features, study.assignments, strict=True):
        keypoints = features.keypoints
        if in_pixels:
            keypoints = replace(keypoints, geometry=np.where(np.arange(4) == 2, 1, keypoints.geometry))
        found.append(find_phrases(keypoints, assignment, study.vocabulary.idf, features.saliency, settings))
    return found


def word_groups(study: Study, bandwidth: float = SETTINGS.bandwidth) -> list[Phrases]:
    """VWG: single words in mean-shift regions."""
    found = []
    for at, features in enumerate(study.features):
        words, points = _useful(study, at)
        regions = find_regions(points, features.saliency, features.keypoints.size, bandwidth)
        found.append(_single_words(words, points, regions))
    return found


def stable_groups(study: Study) -> list[Phrases]:
    """MSER: each word joins the largest stable region whose enlarged box holds it. Words outside them all go."""
    found = []
    for at, look in enumerate(study.looks):
        words, points = _useful(study, at)
        boxes = look.stable_boxes[np.argsort(-look.stable_boxes[:, 2:].prod(axis=1), kind="stable")]
        centres, reach = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:] * _BOX_ENLARGEMENT / 2
        inside = np.logical_and(*(np.abs(points[:, [axis]] - centres[:, axis]) <= reach[:, axis] for axis in (0, 1)))
        chosen = np.column_stack([inside, np.ones(len(points), bool)]).argmax(axis=1)
        used = np.unique(chosen[chosen < len(boxes)])[:MAX_REGIONS]
        kept = np.isin(chosen, used)
        labels = np.searchsorted(used, chosen[kept]).astype(np.uint8)
        share = (np.bincount(labels) / max(1, len(labels))).astype(np.float32)
        regions = Regions(labels=labels, centres=centres[used], saliency=np.ones_like(share), share=share)
        found.append(_single_words(words[kept], points[kept], regions))
    return found


def arranged_groups(study: Study, groups: list[Phrases]) -> list[Phrases]:
    """WSA: in place of RA and RD, the shares of its region's points that see a word in each of their quadrants."""
    found = []
    for at, group in enumerate(groups):
        words, points = _useful(study, at)
        labels = group.regions.labels
        chosen = _first_in_region(words, labels)
        together = labels[chosen, None] == labels
        right, below = (points[chosen, axis, None] >= points[:, axis] for axis in (0, 1))
        counts = np.column_stack(
            [
                np.count_nonzero(together & across & down, axis=1)
                for across in (~right, right)
                for down in (~below, below)
            ]
        )
        shares = np.rint(255 * counts / counts.sum(axis=1, keepdims=True)).astype(np.uint8)
        found.append(replace(group, signatures=shares.view(np.uint16)))
    return found


def arrangement_scores(query: Postings, library: Postings, count: int) -> Scores:
    """Equations 6 and 7, with the L1 distance between two arrangements in place of the differing bits."""
    ours, theirs = shared_terms(PHRASES, query, library)
    same_word = np.flatnonzero(ours["members"] == theirs["members"])
    ours, theirs = ours.take(same_word), theirs.take(same_word)
    asked, held = (each["signatures"].copy().view(np.uint8).reshape(-1, 4).astype(float) for each in (ours, theirs))
    likeness = np.exp(-np.abs(asked - held).sum(axis=1) / 255)
    return best_sums(theirs["photo"], likeness * ours["weight"] * theirs["weight"], count)


def rank_by_regions(
    study: Study,
    described: list[Phrases],
    *,
    saliency_map: bool,
    score: Callable[[Postings, Postings, int], Scores] = sen_scores,
) -> list[Scores]:
    """Without the saliency map, a region weighs its share of the words alone (equation 3)."""
    if not saliency_map:
        described = [
            replace(each, regions=replace(each.regions, saliency=np.ones_like(each.regions.share)))
            for each in described
        ]
    postings = [pack_phrases(each, at) for at, each in enumerate(described)]
    return study.rank(PHRASES, postings, lambda query, library: score(query, library, VOTERS))


def _useful(study: Study, at: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    words = study.assignments[at].words
    kept = useful_points(words, study.vocabulary.idf, SETTINGS)
    return words[kept], study.features[at].keypoints.points[kept]


def _first_in_region(words: NDArray[np.int32], labels: NDArray[np.uint8]) -> NDArray[np.intp]:
    """A word that recurs in a region counts once, as a phrase does."""
    return np.unique(words.astype(np.int64) << 8 | labels, return_index=True)[1]


def _single_words(words: NDArray[np.int32], points: NDArray[np.float32], regions: Regions) -> Phrases:
    """Each word as a phrase with itself, whose second code is blank, so that equation 6 compares one code."""
    chosen = _first_in_region(words, regions.labels)
    blank = np.zeros((len(chosen), 2), np.uint8)
    return Phrases(
        regions=regions,
        region=regions.labels[chosen],
        words=np.column_stack([words[chosen]] * 2),
        codes=np.column_stack([position_codes(points, regions)[chosen], blank[:, 0]]),
        signatures=blank.astype(np.uint16),
        bearings=blank,
    )
