import itertools
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from placeprint.index.phrases import PhraseSettings, find_phrases, nearby_pairs, useful_points
from placeprint.index.vocabulary import Assignment
from placeprint.vision.keypoints import Keypoints

NO_CUT = PhraseSettings(bandwidth=100, thr=4, tf_idf_cut=0)


def phrases_of(rows, settings=NO_CUT):
    """Each row is x, y, diameter, angle and word."""
    rows = np.array(rows).reshape(-1, 5)
    keypoints = Keypoints(
        size=(480, 360), geometry=rows[:, :4].astype(np.float16), descriptors=np.zeros((len(rows), 32), np.uint8)
    )
    words = rows[:, 4].astype(np.int32)
    assignment = Assignment(words=words, signatures=(100 + words).astype(np.uint16))
    return find_phrases(keypoints, assignment, np.ones(64, np.float32), np.full((23, 30), 255, np.uint8), settings)


def test_equation_5_measures_in_the_smaller_keypoint():
    # 7 and 3 are 10 px apart, just 4 times the smaller diameter. 3 and 5 are 11 px apart, and only 5 reaches so far.
    phrases = phrases_of([(100, 100, 2.5, 0, 7), (106, 108, 2.5, 0, 3), (117, 108, 9, 0, 5)])
    assert phrases.words.tolist() == [[3, 7]]


def test_a_phrase_is_unordered_and_its_codes_follow_its_words():
    rows = [(100, 100, 9, 0, 7), (110, 110, 9, 45, 3)]
    for order in (rows, rows[::-1]):
        phrases = phrases_of(order)
        assert phrases.words.tolist() == [[3, 7]]
        assert phrases.signatures.tolist() == [[103, 107]]
        assert (phrases.codes & 15).tolist() == [[0b1000, 0b0001]]  # bottom right, top left
        assert phrases.bearings.tolist() == [[8, 6]]  # the line from 3 to 7 points at 225 degrees


def test_no_phrase_spans_two_regions():
    phrases = phrases_of([(20, 20, 200, 0, 1), (30, 20, 200, 0, 2), (400, 300, 200, 0, 3), (410, 300, 200, 0, 4)])
    assert sorted(phrases.words.tolist()) == [[1, 2], [3, 4]]
    assert sorted(phrases.region.tolist()) == [0, 1]


def test_a_phrase_that_recurs_in_a_region_counts_once():
    assert (
        len(phrases_of([(100, 100, 2, 0, 1), (105, 100, 2, 0, 2), (130, 100, 2, 0, 1), (135, 100, 2, 0, 2)]).words) == 1
    )


def test_no_points_give_no_phrases():
    assert phrases_of([]).words.shape == (0, 2)


def test_the_cut_drops_bursts_and_then_the_lowest_tf_idf():
    words = np.array([0, 0, 0, 0, 1, 2, 3, 3], np.int32)
    idf = np.array([9, 1, 5, 0.75], np.float32)
    assert useful_points(words, idf, PhraseSettings(tf_idf_cut=0)).tolist() == [4, 5, 6, 7]
    assert useful_points(words, idf, PhraseSettings(tf_idf_cut=0.25)).tolist() == [5, 6, 7]


@given(
    st.lists(st.tuples(st.integers(600, 660), st.integers(0, 60), st.integers(1, 40), st.integers(0, 1)), max_size=25)
)
def test_nearby_pairs_equal_a_plain_search(rows):
    table = np.array(rows, np.float32).reshape(-1, 4)
    expected = {
        (i, j)
        for (i, a), (j, b) in itertools.combinations(enumerate(rows), 2)
        if a[3] == b[3] and 0 < math.dist(a[:2], b[:2]) <= min(a[2], b[2])
    }
    found = nearby_pairs(table[:, :2], table[:, 2], table[:, 3].astype(np.uint8))
    assert set(map(tuple, found.tolist())) == expected
