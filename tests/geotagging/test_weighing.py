import pytest

from placeprint import Answer, Match, Search
from placeprint.core.earth import metres_between
from placeprint.geotagging.tracks import Refusal, Tracks
from placeprint.geotagging.weighing import picture_search, weigh
from support.anchors import CAMERA, after, anchor, north

MATCH = Match(id=0, path="/match.jpg", score=3.0)
NO_MATCH = Answer(status="unknown", confidence=0.1, reason="nothing matches", matches=(MATCH,))


def time(**fields):
    """25 m north, within 134 m, with confidence 0.917."""
    return Tracks([anchor(0, 0, **fields), anchor(200, 100, **fields)]).at(CAMERA, after(50))


def picture(metres=None, *, confidence=0.8, radius_m=30.0, place=None):
    where = {} if metres is None else vars(north(metres)) | {"radius_m": radius_m}
    return Answer(status="located", confidence=confidence, place=place, evidence="picture", matches=(MATCH,), **where)


def test_time_alone_lists_its_anchors_nearest_first():
    between = time(place="Quay")
    answer = weigh(NO_MATCH, between, Search())
    assert (answer.evidence, answer.place, answer.radius_m, answer.reason) == ("time", "Quay", 134, None)
    anchors = between.leg.start.photo.id, between.leg.end.photo.id
    assert [(match.id, match.score) for match in answer.matches] == list(zip(anchors, (0.75, 0.25), strict=True))


def test_picture_alone():
    assert weigh(picture(5000), None, Search()) == picture(5000)
    assert weigh(picture(5000), Refusal(reason="too far"), Search()) == picture(5000)
    assert weigh(NO_MATCH, Refusal(reason="too far"), Search()).reason == "nothing matches; too far"


@pytest.mark.parametrize(("radius_m", "metres", "confidence"), [(30, 180, 0.8), (500, 25, time().confidence)])
def test_agreement_takes_the_narrower_position_with_its_own_confidence(radius_m, metres, confidence):
    answer = weigh(picture(180, radius_m=radius_m), time(), Search())
    assert (answer.evidence, answer.confidence, len(answer.matches)) == ("picture and time", confidence, 3)
    assert metres_between(answer.position, north(metres)) < 0.01


@pytest.mark.parametrize(
    "search",
    [Search(), Search(min_confidence=0), Search(min_confidence=0.9), Search(near=north(195), within_km=0.05)],
)
def test_disagreement_is_unknown_whatever_is_asked(search):
    assert picture_search(search).threshold <= 0.8
    answer = weigh(picture(195), time(), search)
    assert (answer.status, answer.position, answer.evidence) == ("unknown", None, None)
    assert answer.reason == "time and picture disagree: they are 170 m apart"
    assert len(answer.matches) == 3


def test_a_weak_guess_does_not_outvote_time():
    assert weigh(picture(9000, confidence=0.2), time(), Search(min_confidence=0.1)).evidence == "time"


def test_the_threshold_applies_to_both():
    assert weigh(NO_MATCH, time(), Search(min_confidence=0.93)).status == "unknown"
    assert weigh(picture(30), None, Search(min_confidence=0.9)).status == "unknown"
    assert weigh(picture(30), time(), Search(min_confidence=0.9)).radius_m == 134
    assert weigh(picture(30, confidence=0.99), time(), Search(min_confidence=0.95)).evidence == "picture"


def test_the_area_applies_to_time():
    assert weigh(NO_MATCH, time(), Search(near=north(1000), within_km=1)).evidence == "time"
    assert "outside" in weigh(NO_MATCH, time(), Search(near=north(1050), within_km=1)).reason


def test_a_name_gets_coordinates_from_time_unless_the_anchors_name_another_place():
    for between in (time(), time(place="Tower")):
        answer = weigh(picture(place="Tower"), between, Search())
        assert (answer.place, answer.position, answer.evidence) == ("Tower", between.position, "picture and time")
    assert "disagree" in weigh(picture(place="Tower"), time(place="Quay"), Search()).reason
