import re
from collections import Counter

import numpy as np
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placeprint import Library
from placeprint.core.earth import Position, metres_between
from placeprint.index.entries import index_entry
from placeprint.index.packing import PHRASES, WORDS, terms_of
from placeprint.index.phrases import find_phrases
from placeprint.search.phrase_scores import sen_scores
from support.databases import SQL_PAGE, query, value

VIEWS = {
    name: re.findall(r"`(\w+)`", columns)
    for name, columns in re.findall(r"^\| `(\w+)` \| [\w ]+ \| (.*) \|$", SQL_PAGE.read_text(), re.MULTILINE)
}


def entries(library):
    with library.snapshot() as snapshot:
        features = {photo.id: library.features(photo.id) for photo in library.photos()}
        return {id_: index_entry(id_, f.keypoints, f.saliency, snapshot.vocabulary) for id_, f in features.items()}


def test_the_views_are_those_of_the_manual_and_empty_at_first(database_url):
    Library.open(database_url).close()
    names = query(database_url, "SELECT viewname FROM pg_views WHERE schemaname = 'placeprint'")
    assert {row["viewname"] for row in names} == VIEWS.keys()
    with psycopg.connect(database_url) as connection:
        for name, columns in VIEWS.items():
            cursor = connection.execute(f"SELECT * FROM placeprint.{name}")
            assert ([column.name for column in cursor.description], cursor.fetchall()) == (columns, [])


def test_photos_and_regions_are_the_librarys(library, town_url):
    shown = query(
        town_url, "SELECT photo_id, path, latitude, longitude, place FROM placeprint.library_photos ORDER BY 1"
    )
    assert [tuple(row.values()) for row in shown] == [
        (photo.id, photo.path, photo.latitude, photo.longitude, photo.place) for photo in library.photos()
    ]
    regions = entries(library)[1].regions
    shown = query(town_url, "SELECT x, y, weight FROM placeprint.library_regions WHERE photo_id = 1 ORDER BY region")
    expected = np.column_stack([regions.centres / library.features(1).keypoints.size, regions.weights])
    assert np.array([list(row.values()) for row in shown]) == pytest.approx(expected)


def test_a_waiting_photo_is_not_shown(town_url):
    query(town_url, "UPDATE placeprint.photos SET segment_id = NULL WHERE id = 1")
    for source in ("library_photos", "library_regions", "library_phrases", "look_alikes(2, 20)"):
        shown = {row["photo_id"] for row in query(town_url, f"SELECT DISTINCT photo_id FROM placeprint.{source}")}
        assert 3 in shown and 1 not in shown
    assert value(town_url, "SELECT sum(photos) FROM placeprint.library_places") == 11


def test_a_place_on_both_sides_of_180_degrees_stays_there(town_url):
    query(town_url, "UPDATE placeprint.labels SET place = 'Fiji', latitude = -17, longitude = 179.9 WHERE photo_id = 1")
    query(
        town_url, "UPDATE placeprint.labels SET place = 'Fiji', latitude = -17, longitude = -179.7 WHERE photo_id = 2"
    )
    [place] = query(town_url, "SELECT * FROM placeprint.library_places WHERE place = 'Fiji'")
    assert (place["photos"], place["latitude"], place["longitude"]) == pytest.approx((2, -17, -179.9), abs=1e-3)


@pytest.mark.parametrize("view", ["library_phrases", "phrase_postings"])
def test_phrases_unpack_to_those_that_were_found(library, town_url, town, view):
    # An id of several bytes, in a second segment.
    query(town_url, "SELECT setval('placeprint.ids', 2000000000)")
    photo = library.add_bytes((town / "queries/11.jpg").read_bytes(), "new.jpg", place="New")
    features = library.features(photo.id)
    with library.snapshot() as snapshot:
        vocabulary = snapshot.vocabulary
    found = find_phrases(
        features.keypoints, vocabulary.assign(features.keypoints.vectors), vocabulary.idf, features.saliency
    )
    ra, rd = np.log2(found.codes & 15).astype(int) + 1, found.codes >> 4
    expected = np.column_stack([found.region, found.words, ra[:, 0], rd[:, 0], ra[:, 1], rd[:, 1]])
    shown = query(town_url, f"SELECT * FROM placeprint.{view} WHERE photo_id = %s", photo.id)
    weights = {(row["region"], np.float32(row.pop("weight"))) for row in shown}
    assert sorted(list(row.values())[1:] for row in shown) == sorted(expected.tolist())
    assert weights == {(region, np.float16(found.regions.weights[region])) for region in found.region.tolist()}


@pytest.mark.parametrize(
    "condition",
    ["WHERE photo_id = 3", "JOIN placeprint.library_photos USING (photo_id) WHERE path LIKE '%Heron%/0.jpg'"],
)
def test_one_photos_phrases_are_read_without_the_others(town_url, condition):
    query(town_url, "ANALYZE")
    plan = query(town_url, f"EXPLAIN ANALYZE SELECT * FROM placeprint.library_phrases {condition}")
    [scan] = [row["QUERY PLAN"] for row in plan if "Function Scan on phrases_of" in row["QUERY PLAN"]]
    assert "loops=1)" in scan


def test_the_vocabularys_figures(library, town_url):
    indexed = entries(library).values()
    holders = Counter(word for entry in indexed for word in terms_of(entry.postings[WORDS]).tolist())
    words = query(town_url, "SELECT * FROM placeprint.library_words")
    assert {row["word"]: row["photos"] for row in words} == holders
    assert words[0]["idf"] == pytest.approx(np.log(13 / words[0]["photos"]))
    [row] = query(town_url, "SELECT * FROM placeprint.library_vocabulary")
    assert (row["photos"], row["words"], row["word_postings"]) == (12, library.status().words, holders.total())
    assert row["phrase_postings"] == sum(len(entry.postings[PHRASES]) for entry in indexed)


def test_similar_photos_scores_as_the_first_paper_does(library, town_url):
    phrases = {photo_id: entry.postings[PHRASES] for photo_id, entry in entries(library).items()}
    own = phrases.pop(1)
    shown = query(town_url, "SELECT * FROM placeprint.similar_photos(1, how_many => 20)")
    expected = sen_scores(own, PHRASES.join(list(phrases.values())), 20)
    assert {row["photo_id"]: row["score"] for row in shown} == pytest.approx(expected)

    def pairs(postings):
        return set(zip(terms_of(postings).tolist(), postings["members"].tolist(), strict=True))

    shared = [len(pairs(own) & pairs(phrases[row["photo_id"]])) for row in shown]
    assert [row["shared_phrases"] for row in shown] == shared == sorted(shared, reverse=True)
    assert query(town_url, "SELECT * FROM placeprint.similar_photos(999)") == []


def test_look_alikes_need_no_search_path(library, town_url):
    embeddings = {photo.id: library.features(photo.id).appearance.embedding for photo in library.photos()}
    own = embeddings.pop(1)
    expected = sorted(((float(own @ other), photo_id) for photo_id, other in embeddings.items()), reverse=True)[:3]
    with psycopg.connect(town_url, options="-c search_path=") as connection:
        shown = connection.execute("SELECT similarity, photo_id FROM placeprint.look_alikes(1, 3)").fetchall()
        assert connection.execute("SELECT * FROM placeprint.look_alikes(999)").fetchall() == []
    assert np.array(shown) == pytest.approx(np.array(expected), abs=1e-3)


def test_metres_are_those_of_the_program(town_url):
    positions = st.builds(Position, st.integers(-9000, 9000).map(lambda n: n / 100), st.integers(-180, 180))
    with psycopg.connect(town_url) as connection:

        @given(positions, positions)
        def agrees(a, b):
            numbers = [a.latitude, a.longitude, b.latitude, b.longitude]
            [(metres,)] = connection.execute("SELECT placeprint.metres_between(%s, %s, %s, %s)", numbers)
            assert metres == pytest.approx(metres_between(a, b), rel=1e-7, abs=1e-3)

        agrees()
    assert value(town_url, "SELECT placeprint.metres_between(NULL, NULL, 1, 1)") is None
