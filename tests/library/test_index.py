"""The vocabulary and the segments as a library grows and shrinks, and what `remove` leaves."""

import numpy as np
import psycopg
import pytest
from PIL import Image

from placeprint import Library
from placeprint.geotagging import geotag
from placeprint.index.packing import KINDS
from placeprint.store import segments
from placeprint.store.admin.health import check_library
from placeprint.store.indexing import update_index
from placeprint.store.tables import metadata
from placeprint.store.transactions import writing
from placeprint.store.vocabularies import VocabularyCache
from support.albums import album, labels, put, scene
from support.photo_files import encode, exif_block, gps_tags


def select(library, query, *parameters):
    with psycopg.connect(library.database.url) as connection:
        return connection.execute(query, parameters).fetchall()


def trained_on(library):
    return [photos for (photos,) in select(library, "SELECT photos FROM placeprint.vocabularies")]


def segment_sizes(library):
    return [photos for (photos,) in select(library, "SELECT photos FROM placeprint.segments ORDER BY 1")]


def best_match(library, place):
    return library.locate(scene(place, 1)).matches[0].latitude - 1


@pytest.mark.parametrize("photos", [1, 3])
@pytest.mark.parametrize("model", [None, "none"])
def test_a_tiny_library_works(empty_url, tmp_path, photos, model):
    album(tmp_path, range(photos))
    with Library.open(empty_url, model=model) as library:
        assert library.locate(scene(0, 1)).reason == "the library is empty"
        library.add(tmp_path)
        known, absent = library.locate(scene(0, 1)), library.locate(scene(19))
    assert (known.status, known.latitude) == ("located", pytest.approx(1))
    assert absent.status == "unknown"


def test_blank_photos_are_kept_and_match_nothing(plain, tmp_path):
    exif = exif_block(gps=gps_tags(50, 50))
    for number, size in enumerate([(640, 480), (300, 300), (64, 64)]):
        put(tmp_path / f"blank{number}.png", encode(Image.new("RGB", size, "grey"), "PNG", exif=exif))
    assert plain.add(tmp_path).added == 3
    assert plain.locate(tmp_path / "blank0.png").status == "unknown"
    assert plain.locate(scene(0, 1)).status == "unknown"
    # These do not double the library, and the blank photos' vocabulary has no word for them.
    plain.add(album(tmp_path, range(2)))
    assert plain.status().words > 16
    assert [best_match(plain, place) for place in range(2)] == [0, 1]


def test_the_vocabulary_grows_and_shrinks_with_the_library(plain, tmp_path):
    photos, history = album(tmp_path, range(8)), []
    for photo in photos:
        plain.add(photo)
        history += trained_on(plain)
    assert history == [1, 2, 2, 4, 4, 4, 4, 8]
    words = plain.status().words
    plain.remove(photos[5:])
    assert trained_on(plain) == [8]
    plain.remove(photos[4])
    assert trained_on(plain) == [4]
    assert plain.status().words < words
    assert best_match(plain, 3) == 3
    plain.remove(tmp_path)
    assert trained_on(plain) == []
    assert plain.add(tmp_path).added == 8


def test_small_segments_merge(plain, tmp_path):
    photos, history = album(tmp_path, range(11)), []
    plain.add(photos[:7])
    for photo in photos[7:]:
        plain.add(photo)
        history.append(segment_sizes(plain))
        assert check_library(plain.database).healthy
    assert history == [[1, 7], [2, 7], [10], [1, 10]]
    assert [best_match(plain, place) for place in (0, 8, 10)] == [0, 8, 10]


def test_a_library_beyond_one_segment(plain, tmp_path, monkeypatch):
    for module in ("segments", "index_building"):
        monkeypatch.setattr(f"placeprint.store.{module}.MAX_SEGMENT_PHOTOS", 3)
    monkeypatch.setattr(segments, "_POSTINGS_AT_ONCE", 1000)
    monkeypatch.setattr("placeprint.library.adding._INDEXED_AT_ONCE", 4)
    monkeypatch.setattr("placeprint.library.adding._STORED_AT_ONCE", 2)
    photos = album(tmp_path, range(7))
    assert plain.add(tmp_path).added == 7
    assert segment_sizes(plain) == [1, 3, 3]
    assert plain.remove([photos[0], photos[6]]) == 2
    assert best_match(plain, 5) == 5


def test_remove_leaves_nothing_of_the_photo(library, town):
    doomed = next(library.photos())
    assert library.locate(town / "queries" / "0.jpg").status == "located"
    library.locate(doomed.path)
    geotag(library, town / "queries")
    with writing(library.database) as connection:
        connection.execute("INSERT INTO placeprint.decisions VALUES (%s, 'rejected')", [doomed.id])
        connection.execute("INSERT INTO placeprint.estimated_positions VALUES (%s, 1, 2)", [doomed.id])

    def traces():
        found = set()
        for table in metadata.sorted_tables:
            for (row,) in select(library, f"SELECT to_jsonb(t) - 'data' - 'arrays' FROM {table.fullname} t"):
                ids = [row.get("id" if table.name == "photos" else "photo_id"), *row.get("match_ids", ())]
                if doomed.id in ids or doomed.path in row.values():
                    found.add(table.name)
        for kind in KINDS:
            blocks = select(library, "SELECT data FROM placeprint.postings WHERE kind = %s", kind.number)
            if np.any(kind.unpack(b"".join(data for (data,) in blocks))["photo"] == doomed.id):
                found.add(kind.name)
        return found

    per_photo = {table.name for table in metadata.sorted_tables if "photo_id" in table.columns}
    assert traces() == per_photo | {"photos", "estimates", "word", "phrase"}
    assert library.remove(doomed.path) == 1
    assert traces() == set()
    assert library.thumbnail(doomed.id) is None
    assert check_library(library.database).healthy


def test_remove_clears_what_an_interrupted_add_left_of_an_edited_file(plain, tmp_path):
    photos = album(tmp_path, range(4))
    plain.add(tmp_path)
    put(photos[0], scene(0, 1, at=(1, 20)))

    def interrupt(*progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        plain.add(tmp_path, progress=interrupt)
    plain.remove(photos[0])
    assert set(labels(plain)) == {"1.jpg", "2.jpg", "3.jpg"}


def test_exactly_the_labelled_photos_are_indexed(library):
    def change(*statements, retrain=False):
        with writing(library.database) as connection:
            for statement in statements:
                connection.execute(statement)
            update_index(connection, VocabularyCache(), retrain=retrain)
        health = check_library(library.database)
        assert (health.problems, health.waiting) == ((), 0)
        return health.photos

    def tables_with(photo_id):
        query = "SELECT 1 FROM placeprint.{} WHERE photo_id = %s"
        tables = "features", "embeddings", "terms", "regions", "codes"
        return {table for table in tables if select(library, query.format(table), photo_id)}

    assert change("DELETE FROM placeprint.labels WHERE photo_id IN (2, 3)") == 10
    assert (tables_with(2), segment_sizes(library)) == ({"features", "embeddings"}, [10])
    bare = [f"DELETE FROM placeprint.{table} WHERE photo_id = 3" for table in ("features", "embeddings")]
    assert change(*bare, retrain=True) == 10
    assert (trained_on(library), tables_with(2)) == ([10], {"features", "embeddings"})
    assert change("INSERT INTO placeprint.labels (photo_id, place) VALUES (2, 'Back')") == 11
    assert len(tables_with(2)) == 5
