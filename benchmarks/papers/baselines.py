"""The first paper's baselines that use no regions, rebuilt from its descriptions of them."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from placeprint.index.packing import WORDS, pack_words
from placeprint.search.phrase_scores import Scores, best_sums
from placeprint.search.word_scores import word_scores

from .regions import VOTERS
from .study import Study

_CLUSTERS = 32
_SEARCHED_CLUSTERS = 8


def bag_of_words(study: Study) -> list[Scores]:
    """Every photo that shares a word, by the cosine of the tf-idf histograms."""
    idf = study.vocabulary.idf
    postings = [pack_words(each.words, idf, at) for at, each in enumerate(study.assignments)]
    return study.rank(WORDS, postings, lambda ours, theirs: word_scores(ours, theirs, idf, "cosine", len(study.photos)))


def im2gps(study: Study) -> list[Scores]:
    """The nearest photos by global colour and texture."""
    vectors, photos = _global_vectors(study), np.arange(len(study.photos), dtype=np.uint32)
    return [best_sums(photos, 1 / (1 + row), VOTERS) for row in cdist(vectors[study.asked], vectors[photos])]


def clustered(study: Study, by_words: list[Scores]) -> list[Scores]:
    """CS: the nearest clusters of global features give the candidates, and the words' cosine ranks them."""
    vectors = _global_vectors(study)
    centres, clusters = kmeans2(vectors[: len(study.photos)], min(_CLUSTERS, len(study.photos)), minit="points", seed=0)
    nearest = np.argsort(cdist(vectors[study.asked], centres))[:, :_SEARCHED_CLUSTERS]
    rankings = []
    for searched, scores in zip(nearest, by_words, strict=True):
        allowed = np.isin(clusters, searched).tolist()
        rankings.append({at: score for at, score in scores.items() if allowed[at]})
    return rankings


def spatial_coding(study: Study, by_words: list[Scores]) -> list[Scores]:
    """SC: of the words that the query shares with each of the best photos, count those in one spatial order."""
    unique = [np.unique(each.words, return_index=True) for each in study.assignments]
    rankings = []
    for asked, scores in zip(study.asked, by_words, strict=True):
        counts = {}
        for at, cosine in list(scores.items())[:VOTERS]:
            _, ours, theirs = np.intersect1d(unique[asked][0], unique[at][0], assume_unique=True, return_indices=True)
            here = study.features[asked].keypoints.points[unique[asked][1][ours]]
            there = study.features[at].keypoints.points[unique[at][1][theirs]]
            counts[at] = consistent_matches(here, there) + cosine  # The cosine breaks ties.
        rankings.append(dict(sorted(counts.items(), key=lambda pair: -pair[1])))
    return rankings


def consistent_matches(here: NDArray[np.float32], there: NDArray[np.float32]) -> int:
    """Of (m, 2) matched points, drop the one most at odds with the others' order along x or y, until none is."""
    across, down = ((here[:, [axis]] < here[:, axis]) ^ (there[:, [axis]] < there[:, axis]) for axis in (0, 1))
    at_odds = across | down
    at_odds = (at_odds | at_odds.T).astype(np.int32)
    conflicts, left = at_odds.sum(axis=1, dtype=np.int32), len(here)
    while left and conflicts[worst := conflicts.argmax()] > 0:
        conflicts -= at_odds[worst]
        conflicts[worst] = 0
        left -= 1
    return left


def _global_vectors(study: Study) -> NDArray[np.float32]:
    """(pictures, d), each kind of feature scaled to one total variance over the library."""
    kinds = [np.array(kind) for kind in zip(*(look.global_features for look in study.looks), strict=True)]
    return np.hstack([kind / np.sqrt(kind[: len(study.photos)].var(axis=0).sum()) for kind in kinds])
