"""Runs each query of docs/sql.md, on the town with a near-duplicate, a wrong geotag and a few answers added."""

import io
from collections import Counter, defaultdict

import pytest
from PIL import Image

from placeprint import Library
from placeprint.core.answers import Search
from placeprint.core.earth import Position, metres_between
from placeprint.demo.scenes import scene_name, scene_position
from support.databases import cookbook, query


@pytest.fixture(scope="module")
def url(town, town_template, create_database):
    url = create_database(town_template)
    saved_again = io.BytesIO()
    with Image.open(town / "known" / scene_name(0) / "0.jpg") as picture:
        picture.save(saved_again, "PNG")
    with Library.open(url) as library:
        for name in "abc":
            library.locate((town / "known" / scene_name(4) / "1.jpg").read_bytes(), Search(min_confidence=0), name=name)
        library.locate(town / "queries/11.jpg", Search(near=Position(0, 0), within_km=1))
        library.add_bytes(saved_again.getvalue(), "again.png", position=scene_position(0, 0), place=scene_name(0))
        library.add_bytes(
            (town / "queries/2.jpg").read_bytes(), "wrong.jpg", position=Position(37, -33), place=scene_name(2)
        )
    query(url, "CREATE TABLE favourites (path text, note text)")
    query(url, "INSERT INTO favourites VALUES (%s, 'lovely')", str(town / "known" / scene_name(5) / "0.jpg"))
    return url


def within(found, photos, url):
    distances = {photo.path: metres_between(photo.position, Position(36.502, -33.5)) for photo in photos}
    assert {row["path"]: row["distance_m"] for row in found} == pytest.approx(
        {path: metres for path, metres in distances.items() if metres <= 500}
    )
    assert len(found) < 13


def coverage(found, photos, url):
    cells = Counter((round(photo.latitude, 2), round(photo.longitude, 2)) for photo in photos)
    assert {(float(row["latitude"]), float(row["longitude"])): row["photos"] for row in found} == cells


def far_apart(found, photos, url):
    assert found[0]["place"] == scene_name(2)
    assert found[0]["radius_m"] > 10_000 and found[1]["radius_m"] < 15


def distinctive(found, photos, url):
    places, holders = {photo.id: photo.place for photo in photos}, defaultdict(set)
    for row in query(url, "SELECT photo_id, first_word, second_word FROM placeprint.library_phrases"):
        holders[row["first_word"], row["second_word"]].add(row["photo_id"])
    assert Counter(row["place"] for row in found) == dict.fromkeys(places.values(), 3)
    for row in found:
        assert [places[each] for each in holders[row["first_word"], row["second_word"]]] == [row["place"]] * row[
            "photos"
        ]


def duplicates(found, photos, url):
    assert found[0]["path"].endswith(f"{scene_name(0)}/0.jpg") and found[0]["other_path"].endswith("again.png")
    places = {photo.path: photo.place for photo in photos}
    assert all(places[row["path"]] == places[row["other_path"]] for row in found)


def disagreeing(found, photos, url):
    [row] = found
    assert row["path"].endswith("wrong.jpg")


def unknown_rate(found, photos, url):
    assert sum(row["answers"] for row in found) == 4
    assert sum(row["answers"] * row["unknown_rate"] for row in found) == pytest.approx(1)


def most_answers(found, photos, url):
    assert [(row["place"], row["answers"]) for row in found] == [(scene_name(4), 3)]


def favourites(found, photos, url):
    [row] = found
    assert row["note"] == "lovely" and row["path"].endswith(f"{scene_name(5)}/1.jpg")


def weightiest(found, photos, url):
    heaviest = query(url, "SELECT max(weight) AS weight FROM placeprint.regions GROUP BY photo_id ORDER BY photo_id")
    assert [(row["path"], row["weight"]) for row in found] == [
        (photo.path, row["weight"]) for photo, row in zip(photos, heaviest, strict=True)
    ]


def commonest(found, photos, url):
    holders = Counter(word for row in query(url, "SELECT words FROM placeprint.terms") for word in row["words"])
    assert [holders[row["word"]] for row in found] == [count for _, count in holders.most_common(10)]


CHECKS = {
    "Photos within 500 m": within,
    "Coverage by grid cell": coverage,
    "Places whose photos lie far apart": far_apart,
    "Each place's most distinctive phrases": distinctive,
    "Near-duplicates": duplicates,
    "Geotags that disagree with their look-alikes": disagreeing,
    "The unknown rate by day": unknown_rate,
    "The photos that answer most questions": most_answers,
    "Retrieval joined with your own table": favourites,
    "Each photo's weightiest region": weightiest,
    "The commonest words": commonest,
}


@pytest.mark.parametrize("heading", sorted(cookbook().keys() | CHECKS.keys()))
def test_the_query_answers_its_question(url, heading):
    found = query(url, cookbook()[heading])
    assert found
    with Library.open(url) as library:
        CHECKS[heading](found, list(library.photos()), url)
