"""`geotag` decodes a photo once, compares it again only where it must, and answers as if it had kept nothing."""

import random
from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from placeprint import Library, Search
from placeprint.demo.scenes import scene_position
from placeprint.geotagging import geotag, write_report
from placeprint.library import pictures
from placeprint.vision.extractor import describe_photo
from support.albums import put, scene
from support.outing import plain_photo
from support.photo_files import xmp_at

describe_once = cache(describe_photo)
PLACES = range(7)
QUERIES = (0, 2, 4, 6, 11)


def tagged(place, view):
    position = scene_position(place, view)
    # Two towns, so that some look-alikes are far away.
    return scene(place, view, at=(position.latitude + (place > 4), position.longitude))


@pytest.fixture
def compared(monkeypatch):
    """One entry for each photo that is compared with its candidates."""
    calls, original = [], pictures.verdict_on
    monkeypatch.setattr(pictures, "verdict_on", lambda *arguments: calls.append(1) or original(*arguments))
    return calls


@pytest.fixture
def short_lists(monkeypatch):
    """A dozen photos then behave as a large library does: most are not among a query's candidates."""
    for module in ("library", "pictures"):
        monkeypatch.setattr(f"placeprint.library.{module}.describe_photo", describe_once)
    for name, value in {
        "_LOOK_ALIKES": 2,
        "_PHRASE_CANDIDATES": 2,
        "_PHRASE_CANDIDATES_ALONE": 3,
        "FAR_PHOTOS": 1,
    }.items():
        monkeypatch.setattr(f"placeprint.search.choosing.{name}", value)
    monkeypatch.setattr("placeprint.search.choosing._SIZES_PER_DOUBLING", 1)


@pytest.mark.parametrize("model", [None, "none"])
def test_kept_answers_are_those_of_searching_everything_again(database_url, tmp_path, short_lists, compared, model):
    folder, spared = tmp_path / "photos", []

    def change(kind, chance):
        files = sorted(folder.glob("*.jpg"))
        file, name = chance.choice(files), folder / f"{chance.getrandbits(32)}.jpg"
        if kind == "add":
            put(name, tagged(chance.choice(PLACES), chance.randrange(2)))
        elif kind == "ask":
            put(name, scene(chance.choice(PLACES), 2))
        elif kind == "move":
            file.rename(name)
        elif kind == "delete":
            file.unlink()
        elif kind == "relabel":
            put(file.with_suffix(".jpg.xmp"), xmp_at(f"{chance.randrange(1, 4)},0N", "20,0E"))
        elif kind == "remove":
            library.remove(file)
            file.unlink()
        else:
            library.prune()

    kinds = st.sampled_from(["add", "add", "ask", "move", "delete", "relabel", "remove", "prune"])

    @settings(max_examples=4, suppress_health_check=list(HealthCheck))
    @given(st.lists(kinds, min_size=5, max_size=5), st.integers(0, 1000))
    def check(changes, seed):
        chance = random.Random(seed)
        library.remove(tmp_path)
        for each in folder.glob("*"):
            each.unlink()
        for place in PLACES:
            for view in range(1 + place % 2):
                put(folder / f"known-{place}-{view}.jpg", tagged(place, view))
        for place in QUERIES:
            put(folder / f"query-{place}.jpg", scene(place, 2))
        geotag(library, folder)
        for kind in changes:
            change(kind, chance)
            compared.clear()
            kept = geotag(library, folder).answers
            searched = len(compared)
            assert kept == geotag(library, folder, afresh=True).answers
            if kind in ("add", "delete", "relabel", "remove"):
                spared.append(len(compared) - 2 * searched)

    with Library.open(database_url, model=model) as library:
        check()
    # Some changes must have spared some searches and not others, or the comparison would show nothing.
    assert len(set(spared)) > 2


def test_a_photo_is_decoded_once_whatever_happens_to_it(library, tmp_path, decoded, compared):
    folder = tmp_path / "photos"
    query = put(folder / "query.jpg", scene(1, 2))
    [first] = geotag(library, folder).answers
    assert (first.status, len(decoded), len(compared)) == ("located", 1, 1)

    moved = query.rename(folder / "moved.jpg")
    put(moved, scene(1, 2)[:2] + b"\xff\xfe\x00\x07notes" + scene(1, 2)[2:])
    run = geotag(library, folder)
    write_report(library, run, tmp_path / "report.html")
    assert (run.answers[0].position, len(compared)) == (first.position, 1)

    assert geotag(library, folder, Search(min_confidence=1)).answers[0].status == "unknown"
    far = Search(near=scene_position(4, 0), within_km=0.1)
    assert geotag(library, folder, far).answers[0].matches != first.matches
    library.reindex()
    assert geotag(library, folder).answers[0].place == first.place
    put(folder / "moved.jpg.xmp", xmp_at("1,0N", "2,0E"))
    assert geotag(library, folder).added.added == 1
    assert len(decoded) == 1


def test_a_new_photo_is_compared_only_with_the_queries_that_shortlist_it(library, tmp_path, short_lists, compared):
    for place in (0, 2, 4, 11):
        put(tmp_path / f"{place}.jpg", scene(place, 2))
    assert geotag(library, tmp_path).answers[1].status == "unknown"
    compared.clear()
    put(tmp_path / "new.jpg", scene(11, 0, at=(36.5, -33.5)))
    assert geotag(library, tmp_path).answers[1].status == "located"
    assert 0 < len(compared) < 4


def test_a_stored_picture_of_nothing_stays_placeless(library, tmp_path):
    plain_photo(tmp_path / "blank.jpg", 5000)
    for afresh in (False, True):
        assert "too little detail" in geotag(library, tmp_path, afresh=afresh).answers[0].reason
