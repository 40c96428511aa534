"""The two papers' methods, as compositions of the shared stages."""

from ..core.answers import Match, Search
from ..index.packing import PHRASES, WORDS, pack_phrases, pack_words
from ..store.candidates import Snapshot
from ..store.catalogue import photos_by_id
from ..store.features import load_keypoints
from ..vision.features import Features
from .gathering import phrases_of
from .phrase_scores import sen_scores
from .places import vote
from .verdict import Verdict
from .verification import verified_pairs
from .word_scores import word_scores

MVSS_VERIFIED = 20
# So many inliers give mvss a confidence of one half. The paper has none; progressive search needs one to stop.
_EVEN_ODDS_INLIERS = 8


def sen(query: Features, snapshot: Snapshot, search: Search) -> Verdict:
    """Qian et al. (2017). The confidence is the winner's share of the vote."""
    phrases = pack_phrases(phrases_of(query, snapshot.vocabulary))
    scores = sen_scores(phrases, snapshot.postings(PHRASES, phrases), max(search.k, search.matches))
    photos = photos_by_id(snapshot.connection, scores)
    matches = [photos[photo_id].as_match(score) for photo_id, score in scores.items() if photo_id in photos]
    if not matches:
        return Verdict(matches=[], doubt="no library photo shares a phrase with it")
    winner, share = vote(matches[: search.k])
    return Verdict(matches=matches, spot=winner, confidence=share)


def mvss(query: Features, snapshot: Snapshot, search: Search) -> Verdict:
    """Du et al. The nearest histograms, re-ranked by RANSAC; the score is the inliers plus a fraction for the rank."""
    vocabulary = snapshot.vocabulary
    words = pack_words(vocabulary.assign(query.keypoints.vectors).words, vocabulary.idf)
    scores = word_scores(words, snapshot.postings(WORDS, words), vocabulary.idf, search.distance, MVSS_VERIFIED)
    photos, keypoints = photos_by_id(snapshot.connection, scores), load_keypoints(snapshot.connection, scores)
    matches: list[Match] = []
    for rank, photo_id in enumerate(scores, start=2):
        if photo_id in photos and photo_id in keypoints:
            inliers = len(verified_pairs(query.keypoints, keypoints[photo_id]))
            matches.append(photos[photo_id].as_match(inliers + 1 / rank, inliers))
    matches.sort(key=lambda match: -match.score)
    if not matches or not (inliers := matches[0].inliers or 0):
        return Verdict(matches=matches, doubt="no library photo passes the geometric check")
    return Verdict(matches=matches, spot=matches[0], confidence=inliers / (inliers + _EVEN_ODDS_INLIERS))
