"""Every photo seen is a row, which keeps what is known of the photo whatever happens to its file."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from PIL import Image
from PIL.ExifTags import Base

from placeprint import Answer, Library, Search
from placeprint.demo.scenes import render_scene
from placeprint.geotagging import geotag
from placeprint.store import estimates
from placeprint.store.admin.health import check_library
from placeprint.store.tables import metadata
from support.albums import album, manifest, put, scene
from support.cli import rows, run
from support.databases import query, value
from support.outing import END, MIDDLE, START, plain_photo
from support.photo_files import encode, exif_block, xmp_at

SHOT = {Base.DateTimeOriginal: "2021:06:05 12:01:07", Base.OffsetTimeOriginal: "+05:30"}


def catalogue(url):
    return {Path(row["path"]).stem: row for row in query(url, "SELECT * FROM placeprint.all_photos")}


def count(url, table):
    return value(url, f"SELECT count(*) FROM placeprint.{table}")


def decide(url, photo_id, decision, latitude=None):
    statement = "INSERT INTO placeprint.decisions (photo_id, decision, latitude, longitude) VALUES (%s, %s, %s, %s)"
    query(url, statement, photo_id, decision, latitude, latitude)


def shot(kind="JPEG", **main):
    """A photo that the folder's anchors place by its time."""
    tags = {Base.Make: "placeprint", Base.Model: "Demo camera"} | {Base[name]: each for name, each in main.items()}
    return encode(Image.fromarray(render_scene(11, 0)), kind, exif=exif_block(main=tags, shot=SHOT))


def test_add_catalogues_an_untagged_photo_without_decoding_it(db, folder, decoded):
    put(folder / "plate.jpg", shot())
    for _ in range(2):
        assert "1 without position" in run(db, "add", folder).stderr
    plate = catalogue(db)["plate"]
    assert (plate["camera"], plate["utc_offset"]) == ("placeprint Demo camera", timedelta(hours=5.5))
    assert (plate["collection"], plate["in_library"], plate["extractor"], plate["source"]) == (
        "default",
        False,
        None,
        None,
    )
    [status] = rows(db, "status")
    assert (len(decoded), len(rows(db, "list")), status["photos"], status["waiting"]) == (2, 2, 2, 0)
    run(db, "db", "check")


@pytest.mark.parametrize(
    ("decision", "at", "latitude", "source"),
    [
        (None, None, MIDDLE.latitude, "estimate"),
        ("rejected", None, None, None),
        ("accepted", 7, 7, "decision"),
        ("moved", 8, 8, "decision"),
    ],
)
def test_the_view_shows_the_best_known_position(db, folder, decision, at, latitude, source):
    run(db, "geotag", folder)
    if decision:
        decide(db, catalogue(db)["plate"]["photo_id"], decision, at)
    anchor, plate = catalogue(db)["a"], catalogue(db)["plate"]
    assert (anchor["latitude"], anchor["source"], anchor["in_library"]) == (pytest.approx(START.latitude), "exif", True)
    assert (plate["latitude"], plate["source"], plate["decision"]) == (pytest.approx(latitude), source, decision)
    assert (plate["estimate_latitude"], plate["evidence"]) == (pytest.approx(MIDDLE.latitude), "time")
    assert "too little detail" in plate["placeless"]


@pytest.mark.parametrize(
    ("kind", "name", "edit", "decodings"),
    [
        ("JPEG", "moved", {}, 0),
        ("JPEG", "plate", {"Artist": "me"}, 0),
        ("JPEG", "moved", {"Artist": "me"}, 0),
        ("PNG", "moved", {}, 0),
        ("PNG", "plate", {"Artist": "me"}, 1),
    ],
)
def test_a_moved_or_edited_file_keeps_everything(db, folder, decoded, kind, name, edit, decodings):
    put(folder / "plate.jpg", shot(kind))
    run(db, "geotag", folder)
    decide(db, catalogue(db)["plate"]["photo_id"], "rejected")
    before = catalogue(db)["plate"]
    (folder / "plate.jpg").unlink()
    path = str(put(folder / f"{name}.jpg", shot(kind, **edit)))
    decoded.clear()
    run(db, "geotag", folder)
    assert catalogue(db)[name] == before | {"path": path, "files": [path]}
    assert (len(decoded), count(db, "all_photos"), count(db, "estimate_history")) == (decodings, 3, 1)


def test_a_turned_photo_keeps_its_decision_and_another_picture_does_not_get_it(db, folder):
    put(folder / "plate.jpg", shot())
    run(db, "geotag", folder)
    decide(db, catalogue(db)["plate"]["photo_id"], "moved", 8)
    for data, decision in ((shot(Orientation=6), "moved"), (scene(3), None)):
        put(folder / "plate.jpg", data)
        run(db, "geotag", folder)
        assert (catalogue(db)["plate"]["decision"], count(db, "photos")) == (decision, 3)


def test_two_edits_of_one_lost_photo_are_both_added(db, tmp_path):
    [photo] = album(tmp_path, [0])
    run(db, "add", tmp_path)
    photo.unlink()
    for latitude in (5, 6):
        put(tmp_path / f"{latitude}.jpg", scene(0, at=(latitude, 20)))
    run(db, "add", tmp_path)
    assert [row["latitude"] for row in rows(db, "list")] == [5, 6]


def test_a_photo_that_loses_its_label_stays_and_is_no_evidence(db, tmp_path, decoded):
    album(tmp_path, range(1, 4))
    put(tmp_path / "a.jpg", scene(0))
    put(tmp_path / "query.jpg", scene(0, 1))
    ids = set()
    with Library.open(db) as library:
        for labelled in (True, False, True):
            sidecar = put(tmp_path / "a.jpg.xmp", xmp_at("40,0N", "3,0E"))
            if not labelled:
                sidecar.unlink()
            assert (geotag(library, tmp_path).answers[-1].status == "located") == labelled
            assert (catalogue(db)["a"]["in_library"], check_library(library.database).problems) == (labelled, ())
            ids.add(catalogue(db)["a"]["photo_id"])
    assert (len(ids), len(decoded)) == (1, 5)


def test_a_copy_without_the_sidecar_is_estimated_and_does_not_keep_the_label(db, tmp_path):
    album(tmp_path, range(1, 4))
    original, copy = put(tmp_path / "a.jpg", scene(0)), put(tmp_path / "copy.jpg", scene(0))
    put(tmp_path / "a.jpg.xmp", xmp_at("40,0N", "3,0E"))
    for _ in range(2):
        [answer] = rows(db, "geotag", tmp_path)
        assert (answer["path"], answer["latitude"]) == (str(copy), pytest.approx(40))
        assert (catalogue(db)["a"]["files"], catalogue(db)["a"]["source"]) == ([str(original), str(copy)], "sidecar")
        original.touch()
    assert run(db, "remove", original).stderr == "0 removed, 1 kept for their copies elsewhere\n"
    assert (catalogue(db)["copy"]["latitude"], len(rows(db, "list")), count(db, "terms")) == (None, 3, 3)
    run(db, "db", "check")


@pytest.mark.parametrize("command", ["remove", "prune"])
@pytest.mark.parametrize("asked", ["geotag", "locate"])
def test_a_photo_that_was_only_a_query_is_cleared(db, folder, command, asked):
    def sizes():
        return {table: value(db, f"SELECT count(*) FROM {table}") for table in metadata.tables}

    run(db, "add", folder / "a.jpg", folder / "z.jpg")
    before = sizes()
    run(db, asked, folder / "plate.jpg")
    assert run(db, "prune").stderr == "0 removed\n"
    assert sizes() != before
    if command == "prune":
        (folder / "plate.jpg").unlink()
        run(db, "geotag", folder)
    assert run(db, command, *[folder / "plate.jpg"] * (command == "remove")).stderr == "1 removed\n"
    assert sizes() == before


def test_the_history_is_bounded_and_takes_only_changes(db, monkeypatch):
    def record(path, *confidences):
        for confidence in confidences:
            library.record(Answer(path=path, status="unknown", confidence=confidence), Search())
        statement = "SELECT confidence FROM placeprint.estimate_history WHERE path = %s ORDER BY estimate_id"
        return [row["confidence"] for row in query(db, statement, path)]

    monkeypatch.setattr(estimates, "HISTORY_OF_ALL", 30)
    with Library.open(db) as library:
        assert record("a", 0.1, 0.1, 0.2, 0.2, 0.1) == [0.1, 0.2, 0.1]
        assert record("b", *(each / 100 for each in range(25))) == [each / 100 for each in range(5, 25)]
        assert record("c", 0.1, 0.2, 0.3, 0.4) == [0.1, 0.2, 0.3, 0.4]
        assert record("a") == [0.1]


@pytest.mark.parametrize("event", ["rename", "edit", "turn", "long history", "matches removed"])
def test_an_estimate_never_becomes_its_photos_label(db, folder, monkeypatch, event):
    monkeypatch.setattr(estimates, "HISTORY_OF_ONE", 1)
    plate = put(folder / "plate.jpg", shot())
    [estimate] = rows(db, "geotag", folder)
    if event == "rename":
        plate = plate.rename(folder / "moved.jpg")
    elif event in ("edit", "turn"):
        put(plate, shot(Artist="me") if event == "edit" else shot(Orientation=6))
    elif event == "long history":
        plain_photo(folder / "b.jpg", 50, END)
        assert rows(db, "geotag", folder)[0]["latitude"] == pytest.approx(END.latitude)
    else:
        run(db, "remove", folder / "a.jpg", folder / "z.jpg")
        assert count(db, "estimate_history") == count(db, "current_estimates") == 0
    put(plate.with_suffix(".jpg.xmp"), xmp_at(estimate["latitude"], estimate["longitude"]))
    for _ in range(2):
        assert "an earlier estimate" in run(db, "add", folder).stderr
        assert not catalogue(db)[plate.stem]["in_library"]
        plate.touch()


def test_a_collection_knows_nothing_of_anothers_files(db, tmp_path, monkeypatch):
    put(tmp_path / "photos" / "a.jpg", scene(0))
    run(db, "add", manifest(tmp_path / "m.csv", ("photos/a.jpg", 48, 2, "Paris")))
    [before] = query(db, "SELECT * FROM placeprint.all_photos")
    query(db, "INSERT INTO placeprint.collections VALUES (1000, 'other')")
    monkeypatch.setattr("placeprint.library.library.DEFAULT_COLLECTION", 1000)
    assert "not in the library" in run(db, "remove", tmp_path / "photos", status=1).stderr
    shutil.copy(tmp_path / "photos" / "a.jpg", tmp_path / "photos" / "b.jpg")
    assert "0 added, 0 unchanged, 2 without position" in run(db, "add", tmp_path / "photos").stderr
    assert "1 added" in run(db, "add", manifest(tmp_path / "m.csv", ("photos/a.jpg", 41, 12, "Rome"))).stderr
    assert run(db, "remove", tmp_path / "photos").stderr == "1 removed\n"
    assert (query(db, "SELECT * FROM placeprint.all_photos"), count(db, "manifest_rows")) == ([before], 1)
