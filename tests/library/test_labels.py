"""A label belongs to a photo, never to a path, and a photo goes only with its last file."""

import shutil

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, Base

from placeprint import Position
from placeprint.demo.scenes import render_scene
from support.albums import album, labels, manifest, put, scene
from support.cli import run
from support.databases import contents, value
from support.photo_files import encode, exif_block, gps_tags, xmp_at

SYDNEY = (-34, 151)


def retagged(place, **tags):
    """The pixels of scene(place), with other metadata."""
    return encode(Image.fromarray(render_scene(place, 0)), quality=90, exif=exif_block(**tags))


@pytest.fixture
def listing(plain, tmp_path):
    put(tmp_path / "a.jpg", scene(0))
    plain.add(listing := manifest(tmp_path / "m.csv", ("a.jpg", 48, 2, "Paris")))
    return listing


@pytest.mark.parametrize("own", [SYDNEY, None])
@pytest.mark.parametrize("order", [1, -1])
def test_another_picture_does_not_inherit_a_label(plain, tmp_path, listing, own, order):
    put(tmp_path / "a.jpg", scene(1, at=own))
    for path in [tmp_path, listing][::order] * 2:
        summary = plain.add(path)
        assert labels(plain) == ({"a.jpg": (-34, None)} if own else {})
        assert path != listing or "written for another picture" in summary.warnings[0].reason


def test_losing_a_given_label_is_reported(plain, tmp_path, listing):
    put(tmp_path / "a.jpg", scene(0, 1))
    [warning] = plain.add(tmp_path).warnings
    assert "another picture" in warning.reason


def test_a_row_does_not_label_the_picture_that_takes_a_moved_photos_name(plain, tmp_path, listing):
    (tmp_path / "a.jpg").rename(tmp_path / "b.jpg")
    put(tmp_path / "a.jpg", scene(1, at=SYDNEY))
    plain.add([tmp_path, listing])
    plain.add(listing)
    assert labels(plain) == {"a.jpg": (-34, None), "b.jpg": (48, "Paris")}


def test_a_row_applies_again_to_its_picture_when_changed_or_after_remove(plain, empty_url, tmp_path, listing):
    for picture, expected in ((1, {}), (0, {"a.jpg": (48, "Paris")}), (1, {})):
        put(tmp_path / "a.jpg", scene(picture))
        plain.add(listing)
        assert labels(plain) == expected
    run(empty_url, "remove", tmp_path / "a.jpg")
    plain.add(listing)
    assert labels(plain) == {"a.jpg": (48, "Paris")}
    put(tmp_path / "a.jpg", scene(2))
    plain.add(manifest(listing, ("a.jpg", 41, 12, "Rome")))
    assert labels(plain) == {"a.jpg": (41, "Rome")}


def test_a_file_whose_metadata_was_edited_is_the_same_photo(plain, tmp_path, listing):
    [before] = plain.photos()
    for number, path in enumerate((tmp_path, listing, tmp_path, listing)):
        put(tmp_path / "a.jpg", retagged(0, main={Base.Model: f"Camera {number}"}, gps=gps_tags(*SYDNEY)))
        summary = plain.add(path)
        [after] = plain.photos()
        assert (summary.updated, summary.warnings) == (1, [])
        assert (after.id, after.latitude, after.place, after.camera) == (before.id, 48, "Paris", f"Camera {number}")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_photo_that_is_turned_by_its_tag_keeps_its_label(plain, tmp_path, listing, orientation):
    put(tmp_path / "a.jpg", retagged(0, main={Base.Orientation: orientation}))
    for path in (tmp_path, listing):
        assert plain.add(path).warnings == []
        assert labels(plain) == {"a.jpg": (48, "Paris")}


def test_two_dark_pictures_are_not_taken_for_one(plain, tmp_path):
    first, second = (encode(Image.fromarray(render_scene(place, 0) // np.uint8(32))) for place in range(2))
    put(tmp_path / "a.jpg", first)
    plain.add(manifest(tmp_path / "m.csv", ("a.jpg", 48, 2, "Paris")))
    put(tmp_path / "a.jpg", second)
    plain.add(tmp_path)
    assert labels(plain) == {}


def test_editing_one_of_two_copies_leaves_both_labelled(plain, tmp_path):
    for name in ("a.jpg", "b.jpg"):
        put(tmp_path / name, scene(0, at=SYDNEY))
    plain.add([manifest(tmp_path / "m.csv", ("a.jpg", 48, 2, "Paris")), tmp_path])
    put(tmp_path / "a.jpg", retagged(0, main={Base.Artist: "me"}))
    plain.add(tmp_path)
    assert labels(plain) == {"a.jpg": (48, "Paris"), "b.jpg": (48, "Paris")}


def test_a_stated_error_is_kept_until_the_position_is_corrected(plain, tmp_path):
    put(tmp_path / "a.jpg", retagged(0, gps=gps_tags(*SYDNEY) | {GPS.GPSHPositioningError: 3000.0}))
    plain.add(tmp_path)
    assert [photo.error_m for photo in plain.photos()] == [3000]
    put(tmp_path / "a.jpg.xmp", xmp_at("40,30N", "3,0E"))
    plain.add(tmp_path)
    assert [(photo.latitude, photo.error_m) for photo in plain.photos()] == [(40.5, None)]


def test_a_position_that_its_sidecar_now_doubts_leaves(plain, tmp_path):
    put(tmp_path / "a.jpg", scene(0))
    put(tmp_path / "a.jpg.xmp", xmp_at("40,30N", "3,0E"))
    plain.add(tmp_path)
    put(tmp_path / "a.jpg.xmp", xmp_at("140,30N", "3,0E"))
    assert len(plain.add(tmp_path).warnings) == 1
    assert labels(plain) == {}


@pytest.mark.parametrize("first", ["backup", "originals"])
@pytest.mark.parametrize("originals_present", [True, False])
def test_a_photo_goes_only_with_its_last_file(plain, empty_url, tmp_path, first, originals_present):
    album(tmp_path / "originals", range(2))
    album(tmp_path / "backup", range(3))
    plain.add([manifest(tmp_path / "m.csv", (f"{first}/0.jpg", 48, 2, "Paris")), tmp_path / first, tmp_path])
    ids = plain.find(tmp_path / "originals")
    if not originals_present:
        shutil.rmtree(tmp_path / "originals")
    assert run(empty_url, "remove", tmp_path / "backup").stderr == "1 removed, 2 kept for their copies elsewhere\n"
    plain.add([])
    assert labels(plain) == {"0.jpg": (48, "Paris"), "1.jpg": (2, None)}
    assert {photo.id for photo in plain.photos() if "/originals/" in photo.path} == ids
    assert plain.remove(tmp_path / "originals") == 2
    assert value(empty_url, "SELECT count(*) FROM placeprint.manifest_rows") == 0


@pytest.mark.parametrize("name", ["sent.jpg", "other.jpg"])
def test_posting_bytes_that_the_library_holds_changes_nothing(plain, empty_url, tmp_path, name):
    [file] = album(tmp_path, [0])
    plain.add(tmp_path)
    plain.add_bytes(scene(1), "sent.jpg", position=Position(5, 5))
    photos, before = list(plain.photos()), contents(empty_url)
    for data, photo in zip((file.read_bytes(), scene(1)), photos, strict=True):
        assert plain.add_bytes(data, name, position=Position(*SYDNEY), place="Sydney") == photo
        assert plain.add_bytes(data, name) == photo
    assert contents(empty_url) == before
