"""A library holds features of two versions, and `db reextract` upgrades those whose files are present."""

import shutil
from dataclasses import replace
from functools import cache

import cv2
import pytest

from placeprint import Library, Position
from placeprint.geotagging import geotag
from placeprint.library import pictures, reextracting
from placeprint.photos.decode import decode
from placeprint.store.admin.citus import distribute
from placeprint.store.admin.health import check_library
from placeprint.vision.extractor import describe_photo
from placeprint.vision.features import EXTRACTOR, FIRST_EXTRACTOR
from support.albums import album, put, scene
from support.cli import run
from support.databases import contents, query
from support.waiting import kill_when_it_waits

UPLOAD = "upload.jpg"


@cache
def older_features(data, extractor):
    """Of a blurred picture, so that they match today's and differ from them."""
    features = extractor.extract(cv2.GaussianBlur(decode(data), (3, 3), 0))
    return replace(features, extractor=FIRST_EXTRACTOR, placeless=None), describe_photo(data, extractor)[1]


@pytest.fixture(params=["one node"])
def aged(request, url_on, tmp_path, monkeypatch):
    """Version 1 made places 0 to 3, an upload and a query, and version 2 made place 5. It must end healthy."""
    url = url_on(request.param)
    with Library.open(url) as library:
        if request.param == "citus":
            distribute(library.database)
        with monkeypatch.context() as patch:
            for module in ("library", "pictures"):
                patch.setattr(f"placeprint.library.{module}.describe_photo", older_features)
            album(tmp_path, range(4))
            put(tmp_path / "query.jpg", scene(1, 2))
            library.add_bytes(scene(4), UPLOAD, position=Position(5, 20))
            geotag(library, tmp_path)
        library.add(album(tmp_path, [5]))
        yield library
        health = check_library(library.database)
        assert (health.problems, health.waiting) == ((), 0)


def outdated(library):
    rows = query(library.database.url, "SELECT path FROM placeprint.all_photos WHERE extractor <> %s", EXTRACTOR)
    return {row["path"].rpartition("/")[2] for row in rows}


def assert_finds_every_place(library):
    assert [library.locate(scene(place, 1), history=False).matches[0].latitude for place in range(6)] == [*range(1, 7)]


@pytest.mark.parametrize("aged", ["one node", "citus"], indirect=True)
def test_photos_with_files_are_upgraded_and_the_others_still_match(aged, tmp_path):
    url, listed = aged.database.url, list(aged.photos())
    assert_finds_every_place(aged)
    aged.add(shutil.copy(tmp_path / "0.jpg", tmp_path / "copy.jpg"))
    (tmp_path / "0.jpg").unlink()
    (tmp_path / "2.jpg").unlink()
    put(tmp_path / "3.jpg", scene(9))
    before = contents(url)
    assert run(url, "db", "reextract").stderr == "3 upgraded, 3 kept as they are for lack of a file\n"
    assert outdated(aged) == {"2.jpg", "3.jpg", UPLOAD}
    assert list(aged.photos()) == listed
    changed = {table.partition(".")[2] for table, rows in contents(url).items() if rows != before[table]}
    assert changed.isdisjoint({"files", "labels", "estimates", "current_estimates", "estimated_positions"})
    assert {"features", "embeddings", "terms", "codes"} <= changed
    assert_finds_every_place(aged)
    assert run(url, "db", "reextract").stderr.startswith("0 upgraded, 3 kept")


@pytest.mark.parametrize("during_the_search", [False, True])
def test_geotag_keeps_no_answer_that_rests_on_the_old_features(aged, tmp_path, monkeypatch, during_the_search):
    photo = tmp_path / "query.jpg"

    def upgrade_and_store(*arguments, store=pictures.PictureSearch._store):
        aged.reextract()
        store(*arguments)

    # A shortlist that stays the same is the case in which an answer would be kept.
    monkeypatch.setattr("placeprint.search.choosing.Shortlist.summary", lambda _: ())
    if during_the_search:
        monkeypatch.setattr(pictures.PictureSearch, "_store", upgrade_and_store)
    before = geotag(aged, photo, afresh=True).answers
    aged.reextract()
    assert before != geotag(aged, photo).answers == geotag(aged, photo, afresh=True).answers


def test_a_kill_loses_nothing(aged):
    url = aged.database.url
    before = contents(url)
    # When the old features have gone, and when the new ones are indexed.
    for table in ("embeddings", "searches"):
        kill_when_it_waits(url, f"LOCK placeprint.{table} IN SHARE MODE", "db", "reextract")
        assert contents(url) == before
    assert aged.reextract().upgraded == 5


def test_an_interrupted_run_keeps_its_batches_and_a_removal_is_not_undone(aged, tmp_path, monkeypatch):
    monkeypatch.setattr(reextracting, "_REPLACED_AT_ONCE", 3)

    def progress(step, done, total):
        if done == 3:
            aged.remove(tmp_path / "0.jpg")
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        aged.reextract(progress)
    assert (outdated(aged), aged.status().photos) == ({"2.jpg", "3.jpg", "query.jpg", UPLOAD}, 5)
    assert aged.reextract().upgraded == 3


def test_a_file_that_cannot_be_read_is_named_and_stops_nothing(aged, tmp_path):
    (tmp_path / "2.jpg").unlink()
    (tmp_path / "2.jpg").mkdir()
    said = run(aged.database.url, "db", "reextract", status=1).stderr
    assert f"failed: {tmp_path / '2.jpg'}: " in said
    assert outdated(aged) == {"2.jpg", UPLOAD}
