import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.tracks.json_items import json_items
from support.track_files import NOON, e7, iso, points_of, read, records, walk

HOME, SHOP, BETWEEN = (55.7, -13.2), (55.72, -13.2), (55.71, -13.2)


def semantic(time):
    def during(start, end):
        return {"duration": time("startTimestamp", start) | time("endTimestamp", end)}

    # The named place is a wrong guess, 11 km from where the phone lay.
    visit = {"location": e7(55.8, -13.2), **e7(*HOME, "centerLatE7", "centerLngE7"), **during(0, 3600)}
    path = {"points": [{**e7(*BETWEEN, "latE7", "lngE7"), **time("timestamp", 3900)}]}
    journey = {"startLocation": e7(*HOME), "endLocation": e7(*SHOP), "simplifiedRawPath": path, **during(3600, 4200)}
    return {"timelineObjects": [{"placeVisit": visit}, {"activitySegment": journey}]}


def on_device(spell, spell_place, step):
    def during(start, end):
        return {"endTime": iso(NOON + end), "startTime": iso(NOON + start)}

    return [
        {**during(0, 3600), "visit": {"topCandidate": {"placeLocation": spell_place(HOME)}}},
        {**during(600, 900), "visit": {"topCandidate": {"placeLocation": spell_place((55.701, -13.2))}}},
        {**during(3600, 4200), "activity": {"start": spell_place(HOME), "end": spell_place(SHOP)}},
        {**during(0, 7200), "timelinePath": [{"point": spell(BETWEEN), **step}]},
        {**during(0, 90_000), "timelineMemory": {"destinations": []}},
    ]


def degrees(place):
    return "{}°, {}°".format(*place)


def geo(place):
    return "geo:{},{}".format(*place)


HISTORIES = {
    "semantic": semantic(lambda name, after: {name: iso(NOON + after)}),
    "semantic before 2022": semantic(lambda name, after: {f"{name}Ms": f"{(NOON + after) * 1000:.0f}"}),
    "Android": {
        "userLocationProfile": {"frequentPlaces": [{"placeLocation": degrees(SHOP)}]},
        "semanticSegments": on_device(degrees, lambda place: {"latLng": degrees(place)}, {"time": iso(NOON + 3900)}),
    },
    "iOS": on_device(geo, geo, {"durationMinutesOffsetFromStartTime": "65"}),
}


@pytest.mark.parametrize("form", HISTORIES)
def test_a_visit_and_a_journey_in_every_form(tmp_path, form):
    track = read(tmp_path, HISTORIES[form])
    assert points_of(track) == [(NOON, *HOME), (NOON + 3600, *HOME), (NOON + 3900, *BETWEEN), (NOON + 4200, *SHOP)]
    assert track.stays.tolist() == [False, True, False, False] and not track.breaks[1:].any()


def signal(after, place):
    return {"position": {"LatLng": degrees(place), "accuracyMeters": 12, "timestamp": iso(NOON + after)}}


def test_raw_fixes_in_every_form(tmp_path):
    old = {"timestampMs": f"{NOON * 1000:.0f}", "latitudeE7": 557_000_000, "longitudeE7": 2**32 - 132_000_000}
    edit = {"point": e7(*HOME, "latE7", "lngE7"), "accuracyMm": 12_000, "timestamp": iso(NOON)}
    for history in (
        {
            "locations": [
                old | {"accuracy": 12},
                {"timestamp": iso(NOON + 9)},
                None,
                {"latitudeE7": [], "deviceTag": {}},
            ]
        },
        {"semanticSegments": [], "rawSignals": [{"wifiScan": {}}, signal(0, HOME)]},
        {"timelineEdits": [{"deviceId": "7", "rawSignal": {"signal": {"position": edit}}}]},
    ):
        track = read(tmp_path, history)
        assert (points_of(track), track.errors_m.tolist()) == ([(NOON, *HOME)], [12])


def visited(*fixes):
    return {"semanticSegments": HISTORIES["Android"]["semanticSegments"][:1], "rawSignals": list(fixes)}


def test_a_stay_holds_only_where_the_fixes_agree(tmp_path):
    track = read(tmp_path, visited(signal(600, (55.7005, -13.2)), signal(1200, (55.705, -13.2)), signal(1800, HOME)))
    assert track.stays.tolist() == [False, True, False, False, True]


def test_a_visit_that_the_fixes_contradict_is_dropped(tmp_path):
    track = read(tmp_path, visited(signal(600, SHOP), signal(1200, SHOP)))
    assert points_of(track) == [(NOON + 600, *SHOP), (NOON + 1200, *SHOP)] and not track.stays.any()


def test_visits_that_touch_are_both_kept(tmp_path):
    first = HISTORIES["iOS"][0]
    second = {"startTime": first["endTime"], "endTime": iso(NOON + 7200)}
    track = read(tmp_path, [first, second | {"visit": {"topCandidate": {"placeLocation": geo(SHOP)}}}])
    assert track.latitudes.tolist() == [55.7, 55.7, 55.72, 55.72]
    assert track.stays.tolist() == [False, True, False, True]


def test_the_tablet_at_home_counts_only_while_the_phone_is_silent(tmp_path):
    phone = [(NOON - 36_000 + 1800 * n, round(55.7 + n / 50, 2), 13.2) for n in range(6)]
    tablet = [(NOON - 36_060 + 900 * n, 55.0, 13.0) for n in range(60)]
    track = read(tmp_path, {"locations": records(tablet, deviceTag=1) + records(phone, deviceTag=-2)})
    assert points_of(track) == phone + [point for point in tablet if point[0] > phone[-1][0] + 6 * 3600]
    assert np.flatnonzero(track.breaks).tolist() == [0, 6]


def test_a_history_of_many_chunks(tmp_path):
    assert points_of(read(tmp_path, {"locations": records(walk(3000))})) == walk(3000)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(lists=st.lists(st.lists(VALUES, max_size=4), max_size=3), size=st.integers(1, 40), indent=st.none() | st.just(2))
def test_streaming_gives_what_the_whole_decoder_gives(lists, size, indent):
    text = json.dumps({"version": 1.25} | dict(enumerate(lists)), indent=indent)
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    assert list(json_items(chunks)) == [item for each in lists for item in each]
