from datetime import timedelta
from itertools import permutations

import pytest

from placeprint.core.earth import Position
from placeprint.core.errors import PhotoError
from placeprint.geotagging.undoing import undo_sidecars
from placeprint.sidecars.saving import estimate_of, saved_estimate, undo_estimate, write_estimate
from support.media_files import TAKEN_AT, apple_keys, camera_jpeg, cr3, dng, keys, movie, put
from support.photo_files import xmp_packet
from support.reading import tags_of

HERE, THERE = Position(-33.5, -70.25), Position(-33.75, -70.25)
RATED = xmp_packet('xmp:Rating="4"')
LATER = TAKEN_AT + timedelta(hours=1)


def write(photo, position=HERE):
    write_estimate(photo, position, radius_m=50, confidence=0.9, evidence="time")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def estimates(folder):
    return {path.name: saved.position for path in folder.glob("*.xmp") if (saved := estimate_of(path))}


@pytest.mark.parametrize(
    ("files", "sidecars"),
    [
        ({"a.CR3": cr3}, ["a.CR3.xmp", "a.xmp"]),
        ({"a.CR3": cr3, "a.JPG": camera_jpeg}, ["a.CR3.xmp", "a.JPG.xmp", "a.xmp"]),
        ({"a.CR3": cr3, "a.JPG": lambda: camera_jpeg(taken_at=LATER)}, ["a.CR3.xmp", "a.JPG.xmp"]),
        ({"a.CR3": cr3, "a.JPG": camera_jpeg, "a.xmp": lambda: RATED}, ["a.JPG.xmp", "a.xmp"]),
        ({"a.CR3": cr3, "a.CR3.xmp": lambda: RATED}, ["a.CR3.xmp"]),
        ({"a.CR3": cr3, "a.CR3.xmp": lambda: RATED, "a.xmp": lambda: RATED}, ["a.CR3.xmp", "a.xmp"]),
        ({"a.dng": dng, "a.jpg": camera_jpeg}, ["a.dng.xmp", "a.jpg.xmp"]),
        ({"a.jpg": camera_jpeg, "a.MOV": lambda: movie(apple_keys())}, ["a.MOV.xmp", "a.jpg.xmp"]),
    ],
)
def test_each_file_gets_its_sidecars_and_undo_takes_them_back(tmp_path, files, sidecars):
    photos = [put(tmp_path / name, make()) for name, make in files.items()]
    photos, before = [path for path in photos if path.suffix != ".xmp"], contents(tmp_path)
    for number, order in enumerate(permutations(photos)):
        for photo in order:
            assert saved_estimate(photo) is None
            write(photo, THERE)
        for photo in order:
            write(photo)
        assert estimates(tmp_path) == dict.fromkeys(sidecars, HERE)
        assert all(tags_of(photo).estimated and not tags_of(photo).problem for photo in photos)
        if number:
            assert all([undo_estimate(photo) for photo in order])  # noqa: C419
        else:
            undone = undo_sidecars([tmp_path])
            assert (sorted(undone.withdrawn), undone.left, undone.failed) == (sorted(photos), [], [])
        assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "make"), [("a.cr3", cr3), ("a.mov", lambda: movie(apple_keys()))])
def test_an_estimate_may_repeat_its_companions_position_but_not_contradict_it(tmp_path, name, make):
    photo, jpeg = put(tmp_path / name, make()), put(tmp_path / "a.jpg", camera_jpeg(position=(-33.5, -70.25)))
    with pytest.raises(PhotoError, match=r"a\.jpg is the same shot"):
        write(photo, THERE)
    write(photo)
    assert estimates(tmp_path) == {f"{name}.xmp": HERE} and tags_of(jpeg).position == HERE
    put(jpeg, camera_jpeg(position=(-33.5, -70.25), taken_at=LATER))
    write(photo, THERE)


def test_an_earlier_estimate_does_not_stay_in_a_sidecar_that_would_hide_the_jpegs_position(tmp_path):
    write(raw := put(tmp_path / "a.cr3", cr3()), THERE)
    jpeg = put(tmp_path / "a.jpg", camera_jpeg(position=(-33.5, -70.25)))
    write(raw)
    assert estimates(tmp_path) == {"a.cr3.xmp": HERE} and tags_of(jpeg).position == HERE


def test_a_position_moved_in_lightroom_is_the_users_own_for_both_files(tmp_path):
    photos = put(tmp_path / "a.cr3", cr3()), put(tmp_path / "a.jpg", camera_jpeg())
    for photo in photos:
        write(photo)
    shared = tmp_path / "a.xmp"
    shared.write_bytes(shared.read_bytes().replace(b"33,30.0", b"33,45.0"))
    assert [tags_of(photo).position for photo in photos] == [THERE, THERE]


@pytest.mark.parametrize(
    ("boxes", "repeated"), [([apple_keys()], True), ([keys({"com.android.version": "14"})], False), ([], False)]
)
def test_only_a_videos_local_time_is_repeated_in_its_sidecar(tmp_path, boxes, repeated):
    write(put(tmp_path / "a.mp4", movie(*boxes, created=TAKEN_AT)))
    assert (b"DateTimeOriginal" in (tmp_path / "a.mp4.xmp").read_bytes()) == repeated
