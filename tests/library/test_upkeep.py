"""Retraining and merging beside adds and removals, and the disk space that they give back. On Citus too, if given."""

import threading
import uuid

import pytest

from benchmarks.forked import PATIENCE_SECONDS
from placeprint import Library, Position, Search
from placeprint.geotagging import geotag
from placeprint.store import indexing, space
from placeprint.store.admin.citus import distribute
from placeprint.store.admin.health import check_library
from placeprint.store.table_indexes import unusable_indexes
from placeprint.store.transactions import maintaining, reading, writing
from placeprint.store.unindexing import unindex
from placeprint.store.vocabularies import VocabularyCache
from support.albums import album, put, scene
from support.columns import column
from support.databases import query, value
from support.server import connected
from support.waiting import wait_until

PHOTO_BYTES = 100_000  # A photo takes more than this, beside what even an empty library takes.


@pytest.fixture(params=["one node", "citus"])
def shelf(request, url_on, described, tmp_path, monkeypatch):
    """A library of places 0 to 7, with ids 1 to 8. A wait for a lock is an error, and it must end healthy."""
    url = url_on(request.param)
    monkeypatch.setenv("PGOPTIONS", "-c lock_timeout=20s")
    with Library.open(url) as library:
        if request.param == "citus":
            distribute(library.database)
        library.add(album(tmp_path, range(8)))
        yield library
        assert_sound(library)


def assert_sound(library):
    health = check_library(library.database)
    assert (health.problems, health.waiting) == ((), 0)


def upload(library, place):
    return library.add_bytes(scene(place), "new.jpg", position=Position(place + 1, 20), defer_upkeep=True).id


def is_found(library, photo_id, features):
    """Each method must agree, since they read different parts of the index."""
    answers = [library.locate_features(features, Search(method=each)) for each in ("default", "sen", "mvss")]
    [found] = {photo_id in [match.id for match in answer.matches] for answer in answers}
    return found


def at(step, action, *, after=0):
    """A progress callback that acts once."""

    def progress(name, done, total):
        if name == step and done >= after and not progress.acted:
            progress.acted = True
            action()

    progress.acted = False
    return progress


def assert_only_rows_of(library, photo_ids):
    assert column(library, "id", "photos") == sorted(photo_ids)
    for table in ("terms", "codes", "regions"):
        assert set(column(library, "photo_id", table)) == set(photo_ids)


def test_a_deferred_retraining_happens_at_the_next_add(shelf, tmp_path):
    for place in range(8, 16):
        photo_id = upload(shelf, place)
    assert is_found(shelf, photo_id, shelf.features(photo_id))
    assert column(shelf, "photos", "vocabularies") == [8]
    assert shelf.add(tmp_path).added == 0
    assert column(shelf, "photos", "vocabularies") == [16]


@pytest.mark.parametrize(("step", "after"), [("Training the vocabulary", 0), ("Indexing", 1), ("Indexing", 8)])
@pytest.mark.parametrize("interrupted", [False, True])
def test_adds_and_removals_go_on_during_a_retraining(shelf, step, after, interrupted):
    kept, [before], features = {2, 3, 4, 5, 6, 7}, column(shelf, "id", "vocabularies"), shelf.features(1)

    def meanwhile():
        assert shelf.remove_ids([1, 8], defer_upkeep=True) == 2
        assert shelf.remove_ids([1], defer_upkeep=True) == 0
        assert not is_found(shelf, 1, features) and shelf.thumbnail(1) is None
        new, fleeting = upload(shelf, 9), upload(shelf, 10)
        assert is_found(shelf, new, shelf.features(new))
        assert shelf.remove_ids([fleeting], defer_upkeep=True) == 1
        kept.update([new, upload(shelf, 10)])
        assert_sound(shelf)
        if interrupted:
            raise KeyboardInterrupt

    if interrupted:
        with pytest.raises(KeyboardInterrupt):
            shelf.reindex(at(step, meanwhile, after=after))
        assert_sound(shelf)
        shelf.maintain()
    else:
        shelf.reindex(at(step, meanwhile, after=after))
    assert (column(shelf, "id", "vocabularies") == [before]) == interrupted
    assert len(kept) == 8
    assert_only_rows_of(shelf, kept)
    assert is_found(shelf, max(kept), shelf.features(max(kept)))


@pytest.mark.parametrize("segments_read", [0, 1, 3])
def test_a_large_merge_is_put_off_and_holds_nobody_up(shelf, monkeypatch, segments_read):
    monkeypatch.setattr(indexing, "_PROMPT_MERGE_PHOTOS", 0)
    first, *others = [upload(shelf, place) for place in range(8, 11)]
    assert column(shelf, "photos", "segments") == [1, 1, 1, 8]

    def meanwhile():
        assert shelf.remove_ids([1, first], defer_upkeep=True) == 2
        others.append(upload(shelf, 11))
        query(shelf.database.url, "DELETE FROM placeprint.labels WHERE photo_id = 2")
        with writing(shelf.database) as connection:
            unindex(connection, [2])

    shelf.maintain(at("Merging segments", meanwhile, after=segments_read))
    assert column(shelf, "photos", "segments") == [1, 8]
    assert column(shelf, "photo_id", "codes") == [*range(3, 9), *others]


@pytest.mark.parametrize("step", ["Training the vocabulary", "Indexing"])
def test_an_upload_of_a_known_untagged_photo_waits_for_no_retraining(shelf, tmp_path, monkeypatch, step):
    geotag(shelf, put(tmp_path / "untagged.jpg", scene(9)))
    monkeypatch.setattr(shelf, "maintain", lambda: pytest.fail("the upload waited for the upkeep"))
    [known] = shelf.queries.files([tmp_path / "untagged.jpg"]).values()

    def meanwhile():
        assert upload(shelf, 9) == known.photo_id
        assert is_found(shelf, known.photo_id, shelf.features(known.photo_id))

    shelf.reindex(progress := at(step, meanwhile))
    assert progress.acted
    assert is_found(shelf, known.photo_id, shelf.features(known.photo_id))


def test_a_waiting_photo_that_is_relabelled_during_the_upkeep_is_indexed_once(shelf, monkeypatch):
    photo_id, build = upload(shelf, 9), indexing.build_segments
    with writing(shelf.database) as connection:
        unindex(connection, [photo_id])

    def after_relabelling(*arguments):
        monkeypatch.setattr(indexing, "build_segments", build)
        query(shelf.database.url, "DELETE FROM placeprint.labels WHERE photo_id = %s", photo_id)
        assert upload(shelf, 9) == photo_id
        return build(*arguments)

    monkeypatch.setattr(indexing, "build_segments", after_relabelling)
    shelf.maintain()
    assert sum(column(shelf, "photos", "segments")) == 9


def test_a_library_that_is_emptied_during_a_retraining_keeps_no_vocabulary(shelf):
    shelf.reindex(at("Training the vocabulary", lambda: shelf.remove_ids(range(1, 9), defer_upkeep=True)))
    assert_only_rows_of(shelf, [])
    assert column(shelf, "id", "vocabularies") == []


def test_the_service_answers_at_once_and_retrains_in_the_background(shelf, monkeypatch):
    training, may_go_on, train = threading.Event(), threading.Event(), indexing.train

    def held_up(*arguments):
        training.set()
        assert may_go_on.wait(PATIENCE_SECONDS)
        return train(*arguments)

    monkeypatch.setattr(indexing, "train", held_up)
    with connected(shelf) as http:
        assert [http.delete(f"/v1/photos/{each}").status_code for each in range(1, 5)] == [204] * 4
        assert training.wait(PATIENCE_SECONDS)
        assert [http.delete("/v1/photos/5").status_code for _ in range(2)] == [204, 404]
        new = http.post("/v1/photos", files={"photo": scene(9)}, data={"place": "New"}).json()["id"]
        assert http.post("/v1/locate", files={"photo": scene(9, 1)}).json()["matches"][0]["id"] == new
        assert column(shelf, "photos", "vocabularies") == [8]
        may_go_on.set()
        wait_until(lambda: column(shelf, "photos", "vocabularies") == [4])
    assert_only_rows_of(shelf, [6, 7, 8, new])


def test_a_service_takes_up_what_a_killed_one_left_due(shelf):
    shelf.remove_ids(range(1, 5), defer_upkeep=True)
    with connected(shelf):
        wait_until(lambda: column(shelf, "photos", "vocabularies") == [4])


@pytest.fixture
def owned_url(database_url):
    """For a role that may create the library's tables, and is no superuser."""
    role = f"placeprint_test_{uuid.uuid4().hex}"
    query(database_url, f"CREATE EXTENSION vector; CREATE ROLE {role} LOGIN")
    query(database_url, f"GRANT CREATE ON DATABASE {value(database_url, 'SELECT current_database()')} TO {role}")
    yield f"{database_url}{'&' if '?' in database_url else '?'}user={role}"
    query(database_url, f"DROP OWNED BY {role}; DROP ROLE {role}")


def assert_space_comes_back(library):
    library.reindex()
    full = library.status().bytes
    for _ in range(3):
        library.reindex()
    assert library.status().bytes < 1.2 * full
    library.remove_ids(range(3, 9))
    assert library.status().bytes < full - 6 * PHOTO_BYTES


def test_reindexing_and_removing_give_space_back(shelf):
    assert_space_comes_back(shelf)


def test_an_owner_needs_to_be_no_superuser(owned_url, described, tmp_path):
    with Library.open(owned_url) as library:
        assert not value(owned_url, "SELECT current_setting('is_superuser')::boolean")
        library.add(album(tmp_path, range(8)))
        assert_space_comes_back(library)


def test_a_long_reader_is_not_waited_for_and_the_space_comes_back_later(library, monkeypatch):
    monkeypatch.setattr(space, "_REWRITE_TIMEOUT", "10ms")
    full = library.status().bytes
    with reading(library.database) as connection:
        connection.execute("SELECT FROM placeprint.features, placeprint.postings LIMIT 1")
        library.remove_ids(range(1, 9))
        assert library.status().bytes >= full
    library.remove_ids([9])
    assert library.status().bytes < full - 9 * PHOTO_BYTES


def test_large_tables_are_not_locked_by_upkeep_that_nobody_asked_for(library, monkeypatch):
    for limit in ("_BRIEF_BYTES", "_BRIEF_GRAPH_ROWS", "_SLACK_BYTES"):
        monkeypatch.setattr(space, limit, 0)
    url = library.database.url

    def files():
        names = "postings", "codes", "codes_nearest"
        return {name: value(url, "SELECT pg_relation_filenode(%s)", f"placeprint.{name}") for name in names}

    # As a kill during an earlier rebuilding leaves it.
    query(url, "CREATE INDEX codes_nearest_ccnew ON placeprint.codes USING hnsw (code bit_hamming_ops)")
    before = files()
    library.remove_ids(range(1, 7), defer_upkeep=True)
    library.maintain()
    assert {name for name, file in files().items() if file != before[name]} == {"codes_nearest"}
    assert value(url, "SELECT to_regclass('placeprint.codes_nearest_ccnew')") is None
    library.reindex()
    assert {name for name, file in files().items() if file != before[name]} == {"codes_nearest", "postings"}
    with reading(library.database) as connection:
        assert unusable_indexes(connection) == []


def test_a_retraining_that_was_killed_before_it_cleared_up_hides_no_photo(library):
    query(library.database.url, "ALTER TABLE placeprint.codes SET (autovacuum_enabled = false)")
    for photo_id in (1, 2, 3):
        library.remove_ids([photo_id], defer_upkeep=True)
        with maintaining(library.database) as connection:
            indexing.update_index(connection, VocabularyCache(), retrain=True)
    assert_graph_finds(library, 9)


@pytest.mark.parametrize("rewritten_rows", [0, 1000])
def test_dead_codes_are_cleared_from_the_graph(library, monkeypatch, rewritten_rows):
    monkeypatch.setattr(space, "_BRIEF_GRAPH_ROWS", rewritten_rows)
    url, size = library.database.url, "SELECT pg_relation_size('placeprint.codes_nearest')"
    clean = value(url, size)
    with writing(library.database) as connection:
        for shift in range(40):  # So many dead near-copies can cut a live code off.
            connection.execute("UPDATE placeprint.codes SET code = code # (B'1'::bit(9728) >> %s::integer)", [shift])
    assert value(url, size) > 5 * clean
    library.remove_ids([12])
    assert value(url, size) <= clean
    assert_graph_finds(library, 11)


def assert_graph_finds(library, photos):
    with library.snapshot() as snapshot:
        snapshot.connection.execute("SET LOCAL enable_sort = off")
        for photo in library.photos():
            appearance = library.features(photo.id).appearance
            statement, parameters = snapshot.look_alikes_query(appearance, photos)
            assert "codes_nearest" in str(snapshot.connection.execute(f"EXPLAIN {statement}", parameters).fetchall())
            found = snapshot.look_alikes(appearance, photos)
            assert (found[0], len(found)) == (photo.id, photos)
