"""What `add` makes of files that are copied, moved, swapped, edited and labelled."""

import os
import shutil

import pytest

from placeprint.demo.scenes import scene_name
from support.albums import album, labels, manifest, put, scene
from support.photo_files import xmp_at


def counts(summary):
    assert not summary.failed
    return {name: count for name in ("added", "unchanged", "updated", "copies") if (count := getattr(summary, name))}


def swap(first, second):
    spare = first.rename(first.with_name("spare"))
    second.rename(first)
    spare.rename(second)


def test_adding_again_opens_no_file_and_changes_nothing(plain, tmp_path, described, monkeypatch):
    album(tmp_path, range(3))
    assert counts(plain.add(tmp_path)) == {"added": 3}
    before = list(plain.photos()), plain.status().segments
    for reader in ("read_tags", "read_content"):
        monkeypatch.setattr(f"placeprint.library.arrivals.{reader}", lambda *_: pytest.fail("a file was opened"))
    assert counts(plain.add([tmp_path, tmp_path / "0.jpg"])) == {"unchanged": 3}
    assert (list(plain.photos()), plain.status().segments) == before
    assert len(described) == 3


def test_touched_copied_and_moved_files_are_not_decoded(plain, tmp_path, described):
    touched, copied, moved = album(tmp_path, range(3))
    plain.add(tmp_path)
    ids = [photo.id for photo in plain.photos()]
    touched.touch()
    shutil.copy(copied, tmp_path / "copy.jpg")
    moved.rename(tmp_path / "moved.jpg")
    assert counts(plain.add(tmp_path)) == {"unchanged": 2, "copies": 1, "updated": 1}
    assert labels(plain) == {"0.jpg": (1, None), "1.jpg": (2, None), "moved.jpg": (3, None)}
    assert [photo.id for photo in plain.photos()] == ids
    assert len(described) == 3
    assert counts(plain.add(tmp_path)) == {"unchanged": 4}


def test_a_copy_takes_over_when_the_original_is_overwritten(plain, tmp_path):
    [original] = album(tmp_path, [0])
    shutil.copy(original, tmp_path / "copy.jpg")
    assert counts(plain.add(tmp_path)) == {"added": 1, "copies": 1}
    put(original, scene(1, at=(2, 20)))
    plain.add(tmp_path)
    assert labels(plain) == {"copy.jpg": (1, None), "0.jpg": (2, None)}


def test_swapped_files_keep_their_positions(plain, tmp_path, described):
    swapped = album(tmp_path, range(2))
    plain.add(tmp_path)
    swap(*swapped)
    plain.add(tmp_path)
    assert labels(plain) == {"0.jpg": (2, None), "1.jpg": (1, None)}
    assert len(described) == 2


def test_a_manifests_labels_follow_swapped_files(plain, tmp_path):
    swapped = put(tmp_path / "a.jpg", scene(0)), put(tmp_path / "b.jpg", scene(1))
    plain.add(manifest(tmp_path / "m.csv", ("a.jpg", 1, 1, "First"), ("b.jpg", 2, 2, "Second")))
    swap(*swapped)
    for _ in range(2):
        plain.add(tmp_path)
        assert labels(plain) == {"a.jpg": (2, "Second"), "b.jpg": (1, "First")}


def test_an_edit_that_keeps_the_time_of_the_file_is_noticed(plain, tmp_path):
    [photo] = album(tmp_path, [0])
    plain.add(tmp_path)
    [old], times = plain.photos(), photo.stat()
    put(photo, scene(0, 1, at=(5, 20)))
    os.utime(photo, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert counts(plain.add(tmp_path)) == {"added": 1}
    assert labels(plain) == {"0.jpg": (5, None)}
    assert plain.features(old.id) is None


def test_relabelling_decodes_nothing(plain, tmp_path, described):
    album(tmp_path, [0])
    plain.add(tmp_path)
    put(tmp_path / "0.jpg.xmp", xmp_at("40,30N", "3,0E"))
    assert counts(plain.add(tmp_path)) == {"updated": 1}
    assert labels(plain) == {"0.jpg": (40.5, None)}
    for latitude, place in ((7, "Quay"), (8, "Lane")):
        assert counts(plain.add(manifest(tmp_path / "m.csv", ("0.jpg", latitude, 1, place)))) == {"updated": 1}
        assert labels(plain) == {"0.jpg": (latitude, place)}
    assert len(described) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_manifests_label_outlasts_a_folder_add(plain, tmp_path, order):
    [photo] = album(tmp_path, [0])
    plain.add([tmp_path, manifest(tmp_path / "m.csv", ("0.jpg", 7, 7, "Quay"))][::order])
    assert counts(plain.add(tmp_path)) == {"unchanged": 1}
    assert labels(plain) == {"0.jpg": (7, "Quay")}
    photo.rename(tmp_path / "moved.jpg")
    plain.add(tmp_path)
    assert labels(plain) == {"moved.jpg": (7, "Quay")}


def test_a_position_that_is_taken_out_leaves_the_library(plain, tmp_path):
    stripped, _ = album(tmp_path, range(2))
    put(tmp_path / "by-sidecar.jpg", scene(2))
    sidecar = put(tmp_path / "by-sidecar.jpg.xmp", xmp_at("40,30N", "3,0E"))
    assert plain.add(tmp_path).added == 3
    put(stripped, scene(0))
    sidecar.unlink()
    assert len(plain.add(tmp_path).without_position) == 2
    assert labels(plain) == {"1.jpg": (2, None)}


def test_a_file_that_breaks_or_vanishes_stays_in_the_library(plain, tmp_path):
    broken, vanished = album(tmp_path, range(2))
    put(tmp_path / "a.jpg", scene(2))
    sidecar = put(tmp_path / "a.jpg.xmp", xmp_at("40,30N", "3,0E"))
    plain.add(tmp_path)
    before = labels(plain)
    put(broken, b"")
    put(sidecar, b"<x:xmpmeta")
    vanished.unlink()
    summary = plain.add(tmp_path)
    assert [[each.path.name for each in found] for found in (summary.failed, summary.warnings)] == [
        ["0.jpg"],
        ["a.jpg"],
    ]
    assert labels(plain) == before


def test_paths_that_are_not_utf8(plain, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    try:
        photo = put(folder / os.fsdecode(b"\xff.jpg"), scene(0))
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    plain.add(folder, place_from_folder=True)
    shutil.copy(photo, folder / "copy.jpg")
    assert counts(plain.add(folder, place_from_folder=True)) == {"unchanged": 1, "copies": 1}
    assert counts(plain.add(folder, place_from_folder=True)) == {"unchanged": 2}
    assert labels(plain) == {r"\xff.jpg": (None, "caf\ufffd")}
    assert plain.locate(photo).matches
    assert [plain.remove(each) for each in (photo, folder)] == [0, 1]


def test_places_come_from_folders_only_when_asked(plain, tmp_path):
    for place in range(2):
        put(tmp_path / scene_name(place) / f"{place}.jpg", scene(place))
    assert len(plain.add(tmp_path).without_position) == 2
    for from_folder in (True, False):
        plain.add(tmp_path, place_from_folder=from_folder)
        assert labels(plain) == {"0.jpg": (None, scene_name(0)), "1.jpg": (None, scene_name(1))}
    (tmp_path / scene_name(0)).rename(tmp_path / "Renamed")
    plain.add(tmp_path, place_from_folder=True)
    assert labels(plain)["0.jpg"] == (None, "Renamed")


def test_a_correction_on_a_copy_counts(plain, tmp_path):
    [original] = album(tmp_path, [0])
    shutil.copy(original, tmp_path / "copy.jpg")
    plain.add(tmp_path)
    put(tmp_path / "copy.jpg.xmp", xmp_at("40,30N", "3,0E"))
    plain.add(tmp_path)
    original.touch()
    plain.add(tmp_path)
    assert labels(plain) == {"copy.jpg": (40.5, None)}


def test_a_deleted_copy_does_not_keep_a_corrected_position(plain, tmp_path):
    [original] = album(tmp_path, [0])
    copy = shutil.copy(original, tmp_path / "copy.jpg")
    plain.add(tmp_path)
    copy.unlink()
    put(original, scene(0, at=(9, 20)))
    plain.add(tmp_path)
    assert labels(plain) == {"0.jpg": (9, None)}


def test_a_linked_subfolder_is_removed_by_the_name_that_it_was_added_under(plain, tmp_path):
    album(tmp_path / "nas", range(3))
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "link").symlink_to(tmp_path / "nas")
    assert plain.add(tmp_path / "pictures").added == 3
    assert plain.remove(tmp_path / "pictures" / "link" / "0.jpg") == 1
    assert plain.remove(tmp_path / "pictures" / "link") == 2


def test_a_track_that_is_asked_about_by_name_gets_an_error(plain, tmp_path):
    track = put(tmp_path / "walk.gpx", b"<gpx/>")
    assert list(plain.locate_all(tmp_path)) == []
    assert [(answer.status, answer.reason) for answer in plain.locate_all(track)] == [
        ("error", "a track cannot be located")
    ]
