"""The papers' experiments: the whole script, and the parts that the product lacks against plain versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.papers import baselines, regions
from benchmarks.papers.second import printed_scores
from benchmarks.papers.study import Index, Study
from placeprint import Search
from placeprint.evaluation.truth import Query
from placeprint.index.packing import WORDS, pack_words
from placeprint.photos.decode import decode
from placeprint.vision.features import extract_features
from support.benchmarking import SETS, run_script, tables_in

WORD_LISTS = st.lists(st.integers(0, 7), min_size=1, max_size=12).map(np.array)


def test_every_experiment_runs(landmarks):
    tables = tables_in(run_script("papers", "--photos", landmarks).stdout)
    assert len(tables) == 10
    methods = {row["method"]: row for row in next(iter(tables.values()))}
    assert {*SETS} < methods["SEN"].keys()
    assert float(methods["bag of words"]["mean"]) >= 75
    regions = {row["bandwidth, px"]: float(row["regions a photo"]) for row in tables["Bandwidth"]}
    assert regions["58"] > 4 * regions["240"]


@given(WORD_LISTS, st.lists(WORD_LISTS, min_size=1, max_size=4))
def test_equation_2_as_printed(query, photos):
    idf = np.arange(1, 9, dtype=np.float32)

    def histogram(words):
        weighted = np.bincount(words, minlength=8) * idf
        return (weighted / weighted.sum())[np.unique(query)]

    expected = {}
    for at, words in enumerate(photos):
        if (held := histogram(words)).any():
            asked = histogram(query) / held.sum()
            expected[at] = np.minimum(asked, held).sum() * np.maximum(asked, held).sum()
    index, asked = Index(WORDS, [pack_words(words, idf, at) for at, words in enumerate(photos)]), pack_words(query, idf)
    assert printed_scores(asked, index.sharing(asked), idf) == pytest.approx(expected, rel=1e-4)


def test_spatial_coding_drops_the_matches_out_of_order():
    here = np.random.default_rng(0).uniform(0, 100, (20, 2)).astype(np.float32)
    there = 2 * here + 5
    assert baselines.consistent_matches(here, there) == 20
    there[[here[:, 0].argmin(), here[:, 0].argmax()], 0] = 1000, -1000
    assert baselines.consistent_matches(here, there) == 18
    assert baselines.consistent_matches(here[:0], there[:0]) == 0


def test_sen_in_memory_is_the_products(town, library):
    path = town / "queries" / "0.jpg"
    features = extract_features(decode(path.read_bytes()), None)
    study = Study(library, [Query(path=path)], [features])
    [scores] = regions.rank_by_regions(study, regions.phrases_of(study), saliency_map=True)
    matches = library.locate_features(features, Search(method="sen", matches=50)).matches
    assert len(matches) > 1
    expected = {match.id: match.score for match in matches}
    assert {study.photos[at].id: score for at, score in scores.items()} == pytest.approx(expected, abs=1e-6)
