"""The experiments of Du et al., "MVSS: Mobile Visual Search Based on Saliency".

As in the paper, level l of m sends the keypoints of the m - l most salient parts of the picture, so level 0 sends all.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from benchmarks.tables import Row, Table
from placeprint.core.answers import Distance
from placeprint.evaluation import Report
from placeprint.index.packing import WORDS, Postings, pack_words
from placeprint.index.vocabulary import GROUP_WORDS, train_vocabulary
from placeprint.search.papers import MVSS_VERIFIED
from placeprint.search.phrase_scores import Scores, best_sums, shared_terms
from placeprint.search.verification import verified_pairs
from placeprint.search.word_scores import histogram_values, word_scores
from placeprint.vision.saliency import saliency_levels

from .study import Index, Study, by_set, gain, within

Scorer = Callable[[Postings, Postings], Scores]

# The sets that come from the paper's own data. It leaves the landmarks out of its last experiment.
_OBJECTS = ("books", "paintings")
_STANFORD = (*_OBJECTS, "landmarks")
_LEVELS = 10
_SYSTEM_LEVELS = range(0, _LEVELS, 2)


def vocabulary_size(study: Study) -> Iterator[Table]:
    """Table I: bag of words with the L1 distance."""
    descriptors = [each.keypoints.descriptors for each in study.features[: len(study.photos)]]
    reports = {}
    for size in (10_000, 20_000, None, 60_000):
        vocabulary = train_vocabulary(descriptors, max_groups=size // GROUP_WORDS) if size else study.vocabulary
        assignments = study.assign(vocabulary) if size else study.assignments
        postings = [pack_words(each.words, vocabulary.idf, at) for at, each in enumerate(assignments)]
        reports[len(vocabulary)] = study.judge(study.rank(WORDS, postings, partial(_l1_scores, idf=vocabulary.idf)))
    yield Table(
        "Vocabulary size",
        [
            {"words": words, **by_set(each), "against the product's": gain(each, reports[len(study.vocabulary)])}
            for words, each in reports.items()
        ],
    )


def levels(study: Study) -> Iterator[Table]:
    """Figures 8, 9, 11 and 12. Sending as many keypoints at random shows what saliency itself is worth."""
    sender = _Sender(study)
    scorers = {distance: sender.scorer(distance) for distance in get_args(Distance)}
    scorers["printed"] = partial(printed_scores, idf=study.vocabulary.idf)
    reports = {
        level: sender.judge(level, scorers if level % 2 == 0 else {"l1": scorers["l1"]}) for level in range(_LEVELS)
    }
    rows: list[Row] = []
    for level, each in reports.items():
        at_random = sender.judge(level, {"l1": scorers["l1"]}, shuffled=True)["l1"]
        rows.append(
            {
                "level": level,
                "descriptors sent, %": 100 * float(np.mean([np.mean(sent >= level) for sent in sender.levels])),
                **{name: each["l1"].sets[name].right for name in _STANFORD},
                "objects against level 0": gain(each["l1"], reports[0]["l1"], _OBJECTS),
                "objects against random": gain(each["l1"], at_random, _OBJECTS),
                "mean": each["l1"].mean_right,
                "mean against random": gain(each["l1"], at_random),
            }
        )
    yield Table("Saliency levels", rows)
    names = {"l1": "L1", "l2": "L2", "cosine": "cosine", "mvss": "eq. 2 as read", "printed": "eq. 2 as printed"}
    yield Table(
        "Distances",
        [
            {
                "level": level,
                **{name: reports[level][key].mean_right for key, name in names.items()},
                "as read against L1": gain(reports[level]["mvss"], reports[level]["l1"]),
                "the same on objects": gain(reports[level]["mvss"], reports[level]["l1"], _OBJECTS),
            }
            for level in _SYSTEM_LEVELS
        ],
    )


def systems(study: Study) -> Iterator[Table]:
    """Tables II to IV, on the sets that the paper has in them. Plain bag of words is level 0 with L1."""
    sender = _Sender(study)
    scorers = {"l1": sender.scorer("l1"), "mvss": sender.scorer("mvss")}

    def verified(query: int, level: int) -> dict[str, Scores]:
        if study.queries[query].set_name not in _OBJECTS:
            return {name: {} for name in scorers}
        rankings = sender.rankings(query, level, scorers)
        sent = study.features[study.asked[query]].keypoints.take(sender.levels[query] >= level)
        candidates = {at for scores in rankings.values() for at in scores}
        inliers = {at: len(verified_pairs(sent, study.features[at].keypoints)) for at in candidates}
        return {
            name: {at: inliers[at] for at in sorted(scores, key=lambda at: -inliers[at])}
            for name, scores in rankings.items()
        }

    reports = {}
    for level in _SYSTEM_LEVELS:
        rankings = [verified(query, level) for query in range(len(study.queries))]
        reports[level] = {name: study.judge(each[name] for each in rankings) for name in scorers}
    plain = reports[0]["l1"]
    yield Table(
        "The three systems, with RANSAC",
        [
            {
                "level of five": level // 2,
                "bag of words": within(plain, _OBJECTS).mean_right,
                "saliency bag of words": within(each["l1"], _OBJECTS).mean_right,
                "MVSS": within(each["mvss"], _OBJECTS).mean_right,
                "saliency against plain": gain(each["l1"], plain, _OBJECTS),
                "MVSS against plain": gain(each["mvss"], plain, _OBJECTS),
            }
            for level, each in reports.items()
        ],
    )


def printed_scores(query: Postings, library: Postings, idf: NDArray[np.float32]) -> Scores:
    """1 / D of equation 2 to the letter: the query's histogram is divided by the photo's mass on its words."""
    ours, theirs = shared_terms(WORDS, query, library)
    asked, held = histogram_values(ours, idf, "l1"), histogram_values(theirs, idf, "l1")
    photo_ids, owners = np.unique(theirs["photo"], return_inverse=True)
    mass = np.bincount(owners, held)
    minima = np.bincount(owners, np.minimum(asked / mass[owners], held))
    # A minimum and a maximum add up to their two values, and the divided query sums to 1 / mass.
    return best_sums(photo_ids, minima * (1 / mass + mass - minima), MVSS_VERIFIED)


def _l1_scores(query: Postings, library: Postings, idf: NDArray[np.float32]) -> Scores:
    """As `word_scores`, for vocabularies that may be larger than the product's index holds."""
    ours, theirs = shared_terms(replace(WORDS, terms=len(idf)), query, library)
    return best_sums(theirs["photo"], np.minimum(*(histogram_values(each, idf, "l1") for each in (ours, theirs))), 1)


class _Sender:
    """Ranks the library by the part of a query that a level sends."""

    def __init__(self, study: Study) -> None:
        self._study, self._idf = study, study.vocabulary.idf
        photos = study.assignments[: len(study.photos)]
        self._index = Index(WORDS, [pack_words(each.words, self._idf, at) for at, each in enumerate(photos)])
        self.levels: list[NDArray[np.uint8]] = []  # for each query, (n,) the highest level that sends each keypoint
        for at in study.asked:
            keypoints, saliency = study.features[at].keypoints, study.looks[at].spectral_saliency
            self.levels.append(_LEVELS - 1 - saliency_levels(saliency, keypoints.points, keypoints.size, _LEVELS))

    def scorer(self, distance: Distance) -> Scorer:
        return lambda query, library: word_scores(query, library, self._idf, distance, MVSS_VERIFIED)

    def rankings(
        self, query: int, level: int, scorers: dict[str, Scorer], *, shuffled: bool = False
    ) -> dict[str, Scores]:
        order = np.random.default_rng(query).permutation(self.levels[query]) if shuffled else self.levels[query]
        words = pack_words(self._study.assignments[self._study.asked[query]].words[order >= level], self._idf)
        postings = self._index.sharing(words)
        return {name: score(words, postings) for name, score in scorers.items()}

    def judge(self, level: int, scorers: dict[str, Scorer], *, shuffled: bool = False) -> dict[str, Report]:
        rankings = [self.rankings(query, level, scorers, shuffled=shuffled) for query in range(len(self.levels))]
        return {name: self._study.judge(each[name] for each in rankings) for name in scorers}
