"""A match proves a place only through what stays put, and only if the library's position for it is sound."""

from pathlib import Path

import pytest
from PIL import Image

from benchmarks.props import sign, van, with_prop
from placeprint import Library, Position
from placeprint.core.earth import metres_between
from placeprint.demo.scenes import render_scene, scene_position, write_scene
from placeprint.evaluation import evaluate
from placeprint.explanation import explain
from placeprint.photos.discover import Found
from placeprint.photos.manifest import read_manifest
from placeprint.photos.tags import read_tags
from placeprint.search.explaining import COMMON, MOVES
from support.town import jpeg_of

WALK = Path(__file__).parents[3] / "shared" / "walk" / "photos"


def town_at(number):
    return Position(40 + number, 5 + number)


def weighed(library, picture):
    return library.verdict(library.extract(picture)).ranked


@pytest.fixture
def empty(database_url):
    with Library.open(database_url) as library:
        yield library


@pytest.mark.parametrize("prop", [van(0), sign(0)], ids=["van", "sign"])
def test_one_object_in_many_towns_is_no_place(empty, prop):
    for place in range(6):
        empty.add_bytes(jpeg_of(with_prop(render_scene(place, 0), prop, place)), "a.jpg", position=town_at(place))
    for place in (11, 12, 19):
        explained = explain(empty, jpeg_of(with_prop(render_scene(place, 1), prop, place)))
        assert explained.answer.status == "unknown"
        assert "far-apart places alike" in explained.answer.reason or "can move" in explained.answer.reason
        assert {note.discounted for note in explained.region_notes} & {COMMON, MOVES}
    # The street behind it still tells.
    assert empty.locate(jpeg_of(with_prop(render_scene(3, 1), prop, 40))).position == town_at(3)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_one_sign_in_two_towns_is_no_place(library, number):
    here, there, third = (with_prop(render_scene(20 + 3 * number + at, 0), sign(number), at) for at in range(3))
    library.add_bytes(jpeg_of(here), "here.jpg", position=town_at(0))
    assert library.locate(jpeg_of(there)).status == "unknown"
    library.add_bytes(jpeg_of(there), "there.jpg", position=town_at(1))
    assert library.locate(jpeg_of(third)).status == "unknown"


def test_a_sign_that_has_only_a_name_is_recognised_anywhere(library):
    library.add_bytes(jpeg_of(sign(1)[:, :, :3]), "poster.jpg", place="Poster")
    answer = library.locate(jpeg_of(with_prop(render_scene(11, 0), sign(1), 0)))
    assert (answer.place, answer.position) == ("Poster", None)


def test_a_position_that_the_photos_of_its_scene_contradict_is_doubted(library):
    for view in (3, 4):
        library.add_bytes(jpeg_of(render_scene(2, view)), "sound.jpg", position=scene_position(2, view))
    phantom = library.add_bytes(jpeg_of(render_scene(2, 5)), "phantom.jpg", position=town_at(0))
    assert [each.candidate.photo.id for each in weighed(library, render_scene(2, 5)) if each.candidate.doubted] == [
        phantom.id
    ]
    copy = library.locate(jpeg_of(render_scene(2, 5)[::2, ::2]))
    assert copy.status == "unknown" or metres_between(copy.position, scene_position(2, 5)) < 15
    # Nor does it spoil the answers that the sound photos give.
    assert metres_between(library.locate(jpeg_of(render_scene(2, 3)[::2, ::2])).position, scene_position(2, 3)) < 15


def test_one_name_on_all_photos_changes_no_answer(empty, town, library, tmp_path):
    for place in range(6):
        for view in (0, 1):
            write_scene(tmp_path / "Holiday" / f"{place}-{view}.jpg", place, view, geotagged=True)
    empty.add(tmp_path / "Holiday", place_from_folder=True)
    for query in (town / "queries").iterdir():
        one_name, many = empty.locate(query), library.locate(query)
        assert (one_name.status, one_name.confidence) == (many.status, pytest.approx(many.confidence, abs=0.05))


def test_evaluate_counts_a_far_photo_of_the_same_name_as_wrong(empty, tmp_path):
    empty.add_bytes(jpeg_of(render_scene(1, 0)), "a.jpg", position=town_at(0), place="Holiday")
    Image.fromarray(render_scene(1, 1)).save(tmp_path / "b.jpg")
    (tmp_path / "q.csv").write_text("path,latitude,longitude,place\nb.jpg,41,6,Holiday\nb.jpg,40.001,5,Holiday\n")
    [report] = evaluate(empty, tmp_path / "q.csv")
    assert [(trial.located, trial.right) for trial in report.trials] == [(True, False), (True, True)]


def test_locate_gives_coordinates_when_the_best_match_has_only_a_name(library):
    library.add_bytes(jpeg_of(render_scene(4, 2)[4:]), "named.jpg", place="Town hall")
    answer = library.locate(jpeg_of(render_scene(4, 2)))
    assert answer.matches[0].place == "Town hall"
    assert metres_between(answer.position, scene_position(4, 2)) < 15


def test_a_place_with_many_photos_does_not_hide_what_is_seen_far_away(empty):
    for number in range(28):
        picture = with_prop(render_scene(0, number), van(2), number)
        empty.add_bytes(jpeg_of(picture), "home.jpg", position=Position(40, 5 + number / 10**5))
    far = empty.add_bytes(jpeg_of(with_prop(render_scene(7, 0), van(2), 0)), "far.jpg", position=town_at(3))
    verdict = empty.verdict(empty.extract(with_prop(render_scene(0, 30), van(2), 30)))
    assert verdict.ranked[0].far == {far.id}


@pytest.mark.skipif(not WALK.exists(), reason="the walk's photos are not beside the checkout")
def test_a_look_down_the_same_street_is_unknown_or_has_a_wide_radius(empty):
    truth = {row.path.name: row.position for row in read_manifest(WALK.parent / "truth.csv")}
    empty.add([WALK / f"{number:02}.jpg" for number in (1, 3, 4, 6, 7)])
    outside = []
    for photo in (WALK / f"{number}.jpg" for number in range(14, 30)):
        answer, position = empty.locate(photo), truth.get(photo.name) or read_tags(Found(path=photo)).position
        if answer.position and metres_between(answer.position, position) > answer.radius_m:
            outside.append(photo.name)
    assert len(outside) <= 1  # The radius holds nine in ten.
