from pathlib import Path

import cv2
import numpy as np
import pytest

from placeprint import Library, Position, Search
from placeprint.core.earth import metres_between
from placeprint.demo.scenes import render_scene, scene_name, scene_position
from placeprint.library.recording import Arrival, record
from placeprint.search.verification import verified_pairs
from placeprint.store.files import File
from placeprint.store.labels import Label
from placeprint.store.photos import DEFAULT_COLLECTION, Listing
from placeprint.store.transactions import writing
from placeprint.vision.extractor import describe_photo, new_extractor
from placeprint.vision.keypoints import detect_keypoints
from support.cli import rows, run
from support.town import ABSENT_PLACES, KNOWN_PLACES, QUERY_VIEW, jpeg_of

FONT = cv2.FONT_HERSHEY_SIMPLEX


def test_known_places_are_located_and_others_are_unknown(town, town_url):
    answers = {int(Path(row["path"]).stem): row for row in rows(town_url, "locate", town / "queries")}
    for place in KNOWN_PLACES:
        row = answers[place]
        assert (row["status"], row["place"]) == ("located", scene_name(place))
        error = metres_between(Position(row["latitude"], row["longitude"]), scene_position(place, QUERY_VIEW))
        assert error <= row["radius_m"] <= 50
    for place in ABSENT_PLACES:
        row = answers[place]
        assert (row["status"], row["latitude"], row["place"]) == ("unknown", None, None)
        assert row["reason"]
        assert row["matches"]


def test_min_confidence_moves_the_threshold(town, town_url):
    query = town / "queries" / f"{ABSENT_PLACES[0]}.jpg"
    assert rows(town_url, "locate", query, "--min-confidence", 0)[0]["status"] == "located"
    assert rows(town_url, "locate", town / "queries" / "0.jpg", "--min-confidence", 1)[0]["status"] == "unknown"


@pytest.mark.parametrize("method", ["default", "sen", "mvss"])
def test_near_narrows_the_search(library, town, method):
    answer = library.locate(town / "queries" / "1.jpg", Search(method=method, near=scene_position(4, 0), within_km=0.1))
    assert {match.place for match in answer.matches} == {scene_name(4)}
    nowhere = library.locate(town / "queries" / "1.jpg", Search(method=method, near=Position(0, 180), within_km=5))
    assert (nowhere.status, nowhere.matches) == ("unknown", ())
    assert "within 5 km" in nowhere.reason


@pytest.mark.parametrize(
    "options", [("--near", "1,2"), ("--near", "91,0", "--within", 1), ("--near", "1,2", "--within", "nan")]
)
def test_a_bad_circle_is_wrong_usage(town, options):
    run("unused", "locate", town / "queries", *options, status=2)


def test_the_way_up_and_the_size_do_not_change_the_place(library):
    picture = render_scene(3, QUERY_VIEW)
    for data in (jpeg_of(np.rot90(picture), orientation=6), jpeg_of(np.rot90(picture)), jpeg_of(picture[::2, ::2])):
        assert library.locate(data).place == scene_name(3)


def page(seed, ground=255, ink=0):
    picture, random = np.full((640, 480, 3), ground, np.uint8), np.random.default_rng(seed)
    for line in range(30, 620, 20):
        text = "".join(random.choice(list("etaoin shrdlu"), 48))
        cv2.putText(picture, text, (24, line), FONT, 0.5, (ink,) * 3, 1, cv2.LINE_AA)
    return picture


def sky(seed):
    shade = np.linspace((90, 140, 220), (170, 200, 240), 480)[:, None]
    return (shade + np.random.default_rng(seed).normal(0, 2, (480, 640, 3))).clip(0, 255).astype(np.uint8)


def stamped(picture, origin, scale=1.0):
    picture = picture.copy()
    for colour, thickness in (((0, 0, 0), 7), ((255, 190, 0), 2)):
        cv2.putText(picture, "2019/07/23 (c) Studio K8", origin, FONT, scale, colour, thickness, cv2.LINE_AA)
    return picture


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (sky, "too little detail"),
        (lambda seed: stamped(sky(seed), (200, 460)), "too little detail"),
        (lambda seed: cv2.circle(sky(seed), (300, 200), 4, (0, 0, 0), -1), "too little detail"),
        (lambda seed: np.zeros((1, 1, 3), np.uint8), "too little detail"),
        (page, "document"),
        (lambda seed: page(seed, ground=30, ink=220), "screenshot"),
    ],
)
def test_a_picture_of_no_place_is_unknown_even_beside_its_like(library, make, reason):
    library.add_bytes(jpeg_of(make(0)), "like.jpg", position=Position(1, 2))
    answer = library.locate(jpeg_of(make(1)))
    assert answer.status == "unknown"
    assert reason in answer.reason


@pytest.mark.parametrize("model", [None, "none"])
@pytest.mark.parametrize("origin", [(20, 455), (20, 240)])
def test_a_shared_stamp_is_no_match(database_url, origin, model):
    with Library.open(database_url, model=model) as library:
        library.add_bytes(jpeg_of(stamped(render_scene(0, 0), origin, 1.4)), "0.jpg", place="stamped")
        answer = library.locate(jpeg_of(stamped(render_scene(11, 0), origin, 1.4)))
        assert answer.status == "unknown"
        assert answer.matches[0].inliers < 8
        assert library.locate(jpeg_of(stamped(render_scene(0, 1), origin, 1.4))).place == "stamped"


def test_a_stamp_in_the_corner_of_photos_of_different_shapes_is_no_match():
    wide, narrow = stamped(render_scene(0, 0), (210, 460)), stamped(render_scene(11, 0)[:, :480], (50, 460))
    assert len(verified_pairs(detect_keypoints(wide), detect_keypoints(narrow))) < 8


def test_the_same_view_again_is_a_match_though_nothing_moves():
    picture = render_scene(0, 0)
    assert len(verified_pairs(detect_keypoints(picture), detect_keypoints(picture // 4 * 3))) > 100


def test_a_long_burst_does_not_hide_the_other_places(library):
    data = jpeg_of(render_scene(3, 0))
    features = describe_photo(data, new_extractor(None))
    burst = [
        Arrival(
            file=File(path=f"burst/{shot}", stamp=""),
            listing=Listing(path=f"burst/{shot}"),
            content_hash=bytes([shot]),
            label=Label(place="burst"),
            features=features[0],
        )
        for shot in range(20)
    ]
    with writing(library.database) as connection:
        record(connection, DEFAULT_COLLECTION, burst)
    library.add([])
    places = {match.place for match in library.locate(data, Search(matches=50)).matches}
    assert places == {"burst", *map(scene_name, KNOWN_PLACES)}
