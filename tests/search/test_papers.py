"""The SQL join and numpy, against plain readings of the papers' equations that use no index."""

import math
from collections import Counter, defaultdict

import numpy as np
import pytest

from placeprint import Match, Search
from placeprint.demo.scenes import render_scene, scene_name
from placeprint.index.packing import WORDS, pack_words
from placeprint.index.phrases import find_phrases
from placeprint.search.places import vote
from placeprint.search.word_scores import word_scores
from placeprint.vision.features import extract_features
from support.cli import rows


@pytest.fixture(scope="module")
def query():
    return extract_features(render_scene(2, 2), None)


def regions_of(features, vocabulary):
    """Each region's weight, and its phrases with their two codes."""
    assignment = vocabulary.assign(features.keypoints.vectors)
    phrases = find_phrases(features.keypoints, assignment, vocabulary.idf, features.saliency)
    members = defaultdict(dict)
    for region, words, codes in zip(phrases.region, phrases.words.tolist(), phrases.codes.tolist(), strict=True):
        members[region][tuple(words)] = codes
    return [(float(phrases.regions.weights[region]), codes) for region, codes in members.items()]


def test_sen_gives_equations_6_and_7(library, query):
    with library.snapshot() as snapshot:
        vocabulary = snapshot.vocabulary
    expected = Counter()
    for photo in library.photos():
        for weight, ours in regions_of(query, vocabulary):
            for their_weight, theirs in regions_of(library.features(photo.id), vocabulary):
                matching_score = sum(
                    math.exp(-sum((a ^ b).bit_count() for a, b in zip(ours[phrase], theirs[phrase], strict=True)))
                    for phrase in ours.keys() & theirs.keys()
                )
                expected[photo.id] += weight * their_weight * matching_score
    matches = library.locate_features(query, Search(method="sen", matches=50)).matches
    assert len(matches) > 6
    # Postings hold the weights in half precision, and scores are shown to six decimals.
    assert {match.id: match.score for match in matches} == pytest.approx(dict(+expected), rel=1e-3, abs=1e-6)


def equation_2(q, r):
    inside = q > 0
    rescaled = q[inside] * r[inside].sum()
    return np.minimum(rescaled, r[inside]).sum() * np.maximum(rescaled, r[inside]).sum()


@pytest.mark.parametrize(
    ("distance", "order", "score"),
    [
        ("mvss", 1, equation_2),
        ("l1", 1, lambda q, r: 1 - np.abs(q - r).sum() / 2),
        ("l2", 2, lambda q, r: 2 - np.linalg.norm(q - r)),
        ("cosine", 2, np.dot),
    ],
)
def test_word_scores_give_the_distances_between_whole_histograms(library, query, distance, order, score):
    def histogram(features):
        words = vocabulary.assign(features.keypoints.vectors).words
        tf_idf = np.bincount(words, minlength=len(vocabulary)) / len(words) * vocabulary.idf
        return tf_idf / np.linalg.norm(tf_idf, order)

    with library.snapshot() as snapshot:
        vocabulary = snapshot.vocabulary
        words = pack_words(vocabulary.assign(query.keypoints.vectors).words, vocabulary.idf)
        found = word_scores(words, snapshot.postings(WORDS, words), vocabulary.idf, distance, 50)
    expected = {photo.id: score(histogram(query), histogram(library.features(photo.id))) for photo in library.photos()}
    assert found == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("options", [("--method", "sen", "--k", "2"), ("--method", "mvss")])
def test_the_papers_methods_find_the_place(town, town_url, options):
    [answer] = rows(town_url, "locate", town / "queries" / "4.jpg", *options)
    assert (answer["status"], answer["place"]) == ("located", scene_name(4))


def matches_of(*labels):
    return [Match(id=number, path="", score=score, **label) for number, (score, label) in enumerate(labels)]


def test_the_majority_wins_the_vote():
    winner, share = vote(matches_of((9, {"place": "a"}), (2, {"place": "b"}), (1, {"place": "b"})))
    assert (winner.id, share) == (1, 2 / 3)


def test_a_tied_vote_goes_to_the_score():
    matches = matches_of((5, {"place": "a"}), (4, {"place": "b"}), (4, {"place": "b"}), (1, {"place": "a"}))
    assert vote(matches)[0].place == "b"


def test_photos_without_names_vote_by_distance_across_180_degrees():
    east, west, far = ({"latitude": 10.0, "longitude": longitude} for longitude in (179.9999, -179.9999, 179.0))
    assert vote(matches_of((9, far), (2, east), (1, west)))[0].id == 1
