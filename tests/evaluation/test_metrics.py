import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from placeprint import Answer, Match, PhotoError, Position, Search
from placeprint.core.answers import Whereabouts
from placeprint.core.earth import metres_between
from placeprint.evaluation import Report, Trial
from placeprint.evaluation.metrics import average_recognition_rate, figures_of, precision_curve, worst_misses
from placeprint.evaluation.truth import Neighbourhood, Query, read_queries

DEGREES_A_METRE = 1 / 111_195


def north(metres):
    return Position(10 + metres * DEGREES_A_METRE, 20)


def trial(truth, guess, confidence=0.9, *, matches="", set_name="", threshold=0.5):
    """`truth` and `guess` are each a place's name, metres north of one spot, or None."""
    query = Query(
        path=Path("query.jpg"),
        set_name=set_name,
        accepted=frozenset([truth] if isinstance(truth, str) else []),
        position=north(truth) if isinstance(truth, int) else None,
        known=truth is not None,
    )
    spot = {"latitude": north(guess).latitude, "longitude": 20} if isinstance(guess, int) else {"place": guess}
    answer = Answer(
        status="unknown" if guess is None else "located",
        confidence=confidence,
        matches=tuple(Match(id=at, path=f"{at}.jpg", score=1, place=place) for at, place in enumerate(matches)),
        **spot,
    )
    return Trial(query=query, guess=answer, threshold=threshold)


def test_recognition_rate_counts_each_place_once():
    figures = figures_of([trial("a", "a")] * 3 + [trial("a", "b"), trial("b", "a"), trial(None, None)])
    assert figures.recognition_rate == pytest.approx((75 + 0) / 2)
    assert figures.right == pytest.approx(60)


def test_queries_without_names_share_a_place_by_distance():
    queries = [trial(metres, None).query for metres in (0, 10, 20, 500)]
    assert average_recognition_rate(queries, [True, True, True, False]) == pytest.approx(50)


def test_recall_looks_at_matches_whatever_the_status():
    lists = ("a", "xxxxa", "xxxxxa", "xxxxxxxxxx")
    figures = figures_of([*(trial("a", None, matches=each) for each in lists), trial(None, None, matches="a")])
    assert (figures.recall_1, figures.recall_5, figures.recall_10, figures.right) == (25, 50, 75, 0)


def test_distances():
    figures = figures_of([trial(0, 24), trial(0, 26), trial(0, 999), trial(0, 5000), trial(0, 1, confidence=0.1)])
    assert (figures.within_25m, figures.within_100m, figures.within_1km) == (20, 40, 60)
    assert figures.median_error_m == pytest.approx((26 + 999) / 2, abs=0.1)
    assert (figures.coverage, figures.precision) == (80, 25)
    assert trial(0, "a place without a position").error_m == math.inf


def test_a_located_unknown_is_wrong_and_a_share_of_nothing_is_none():
    figures = figures_of([trial(None, "a"), trial(None, "a", confidence=0.2)])
    assert (figures.unknown_located, figures.wrong, figures.precision) == (50, 50, 0)
    assert figures.recall_1 is figures.recognition_rate is figures.within_1km is figures.median_error_m is None


@pytest.mark.parametrize(("tolerance_m", "furthest_m"), [(25, 300), (500, 500)])
def test_names_decide_unless_the_positions_are_far_apart(tolerance_m, furthest_m):
    query = Query(path=Path("query.jpg"), accepted=frozenset("ab"), position=north(0), tolerance_m=tolerance_m)
    for metres, right in ((furthest_m - 1, True), (furthest_m + 1, False)):
        assert query.accepts(Whereabouts(place="b", latitude=north(metres).latitude, longitude=20)) == right
    assert query.accepts(Whereabouts(place="b"))
    assert not query.accepts(Whereabouts(place="c", latitude=10, longitude=20))
    assert query.accepts(Whereabouts(latitude=10, longitude=20))


def test_worst_misses_are_the_confident_errors():
    trials = [
        trial("a", "a"),
        trial("a", None, matches="xa"),
        trial("a", "b", 0.6),
        trial("a", None),
        trial(None, "b", 0.99),
        trial(None, None),
    ]
    assert worst_misses(trials, 10) == [trials[4], trials[2], trials[3], trials[1]]
    assert worst_misses(trials, 1) == [trials[4]]


def test_means_over_sets_skip_a_set_of_unknowns():
    trials = [trial("a", "a", set_name="x")] * 3 + [trial("a", "b", set_name="y"), trial(None, None, set_name="z")]
    report = Report(search=Search(), trials=trials)
    assert (report.mean_right, report.overall.right) == (50, 75)
    assert [row["set"] for row in report.as_rows()] == [None, "x", "y", "z"]


NAMES = st.sampled_from(["a", "b", None])


@given(st.lists(st.tuples(NAMES, NAMES, st.sampled_from([0.0, 0.3, 0.7, 0.999])), max_size=12))
def test_each_point_of_the_curve_is_what_its_threshold_gives(cases):
    curve = precision_curve([trial(*case) for case in cases])
    assert [point.confidence for point in curve] == sorted({case[2] for case in cases if case[1]}, reverse=True)
    for point in curve:
        figures = figures_of([trial(*case, threshold=point.confidence) for case in cases])
        assert (point.coverage, point.precision) == (figures.coverage, figures.precision)


POSITIONS = st.builds(Position, st.floats(-90, 90), st.floats(-180, 180))


@given(st.lists(st.none() | POSITIONS, max_size=8), POSITIONS, st.sampled_from([25, 1e6, 3e7]))
def test_neighbourhood_agrees_with_plain_distances(positions, centre, metres):
    expected = [at for at, each in enumerate(positions) if each and metres_between(each, centre) <= metres]
    assert sorted(Neighbourhood(positions).within(centre, metres)) == expected


def test_a_spreadsheets_manifest(tmp_path):
    manifest = tmp_path / "queries.csv"
    text = "Path;Set;Lat;Lng;Place;Accept\na.jpg;day;;;Mill; Cafe\u0301 | Quay\nb.jpg;;1,5;2;;\nc.jpg;;;;;\n"
    manifest.write_text(text, encoding="utf-8-sig")
    named, placed, absent = read_queries(manifest)
    assert (named.accepted, named.set_name, named.known) == ({"Mill", "Café", "Quay"}, "day", True)
    assert (placed.position, placed.known, absent.known) == (Position(1.5, 2), True, False)


def test_a_bad_line_is_named(tmp_path):
    manifest = tmp_path / "queries.csv"
    manifest.write_text("path,latitude,longitude\na.jpg,95,2\n")
    with pytest.raises(PhotoError, match=r"queries\.csv: line 2: .*latitude"):
        read_queries(manifest)
