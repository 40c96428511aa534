"""PLACEPRINT_TEST_CITUS is a superuser's URL of a coordinator's database with two workers. Its library is erased."""

import os
import re
from pathlib import Path

import psycopg
import pytest

from placeprint import Library
from placeprint.core.workers import no_progress
from placeprint.demo.scenes import render_scene, scene_name, scene_position
from placeprint.index.packing import PHRASES
from placeprint.photos.decode import decode
from placeprint.store.admin import citus
from placeprint.store.admin.backup import back_up
from placeprint.store.admin.backup_file import open_backup
from placeprint.store.admin.backup_tables import load_tables
from placeprint.store.admin.citus import distribute
from placeprint.store.candidates import POSTINGS_JOIN
from placeprint.store.connection import Database
from placeprint.store.schema import migrate
from placeprint.store.transactions import writing
from placeprint.vision.features import extract_features
from support.albums import album, manifest, put, scene
from support.cli import rows, run
from support.databases import answers, contents, cookbook, query, value
from support.town import jpeg_of

RELEASED = Path(__file__).parents[1] / "release" / "backup.zip"
# Each upgrade trains the vocabulary anew, at its own time.
SAME_TIME = "UPDATE placeprint.vocabularies SET trained_at = '2000-01-01'"


@pytest.fixture
def cluster():
    if not (url := os.environ.get("PLACEPRINT_TEST_CITUS")):
        pytest.skip("PLACEPRINT_TEST_CITUS names no cluster")
    query(url, "DROP SCHEMA IF EXISTS placeprint CASCADE")
    query(url, "DROP TABLE IF EXISTS favourites")
    return url


@pytest.fixture
def saved(library, town, tmp_path):
    """A backup of the town, with a second segment."""
    library.add_bytes((town / "queries/11.jpg").read_bytes(), "new.jpg", position=scene_position(11, 2))
    back_up(library.database, tmp_path / "town.zip")
    return tmp_path / "town.zip"


@pytest.fixture
def distributed(cluster, saved):
    run(cluster, "db", "restore", saved)
    # The workers lack the function, as they do if the library is older than the cluster.
    query(cluster, "DELETE FROM pg_dist_object WHERE objid = 'placeprint.metres_between'::regproc")
    drop = "SET citus.enable_ddl_propagation = off; DROP FUNCTION placeprint.metres_between"
    assert value(cluster, "SELECT bool_and(success) FROM run_command_on_workers(%s)", drop)
    assert run(cluster, "db", "distribute").stderr == "Distributed.\n"
    return cluster


def test_without_citus_the_error_says_so(town_url):
    assert "has no Citus" in run(town_url, "db", "distribute", status=1).stderr


def test_the_answers_are_those_of_one_node(distributed, library, town, town_url):
    assert "already" in run(distributed, "db", "distribute").stderr
    assert contents(distributed) == contents(town_url)
    for place in (1, 4, 19):
        features = extract_features(
            decode((town / f"queries/{place}.jpg").read_bytes()), library.extractor().embedder()
        )
        for options in ({}, {"near": scene_position(1, 0), "within_km": 0.6}, {"excluded": frozenset([1, 2])}):
            assert answers(distributed, features, **options) == answers(town_url, features, **options)
    assert rows(distributed, "list") == rows(town_url, "list")
    assert rows(distributed, "geotag", town) == rows(town_url, "geotag", town)
    catalogue = (
        "SELECT path, files, latitude, source, in_library, extractor, estimate_status FROM all_photos ORDER BY 1"
    )
    assert rows(distributed, "sql", catalogue) == rows(town_url, "sql", catalogue)
    for url in (distributed, town_url):
        run(url, "remove", town / "known" / scene_name(3) / "0.jpg", town / "queries/0.jpg")
    assert rows(distributed, "geotag", town / "queries") == rows(town_url, "geotag", town / "queries")


def test_the_workers_hold_the_rows_and_status_counts_them(distributed):
    on_workers = value(
        distributed, "SELECT sum(shard_size) FROM citus_shards WHERE table_name::text LIKE 'placeprint.%'"
    )
    [status] = rows(distributed, "status")
    assert status["bytes"] == pytest.approx(int(on_workers), rel=0.1)
    nodes = "SELECT count(DISTINCT (nodename, nodeport)) FROM citus_shards WHERE table_name = %s::regclass"
    assert value(distributed, nodes, "placeprint.postings") >= 2
    for table in ("photos", "labels", "features", "embeddings", "postings", "vocabularies"):
        assert value(distributed, "SELECT pg_relation_size(%s)", f"placeprint.{table}") == 0


def test_the_candidate_joins_run_on_the_workers(distributed):
    with Library.open(distributed) as library, library.snapshot() as snapshot:
        appearance = library.features(1).appearance
        assert snapshot.look_alikes(appearance, 3)[0] == 1

        def plan(statement, **parameters):
            # Citus cannot fetch every remote plan with bound parameters.
            lines = psycopg.ClientCursor(snapshot.connection).execute(f"EXPLAIN {statement}", parameters)
            coordinator, worker = "\n".join(line for (line,) in lines).split("->  Task", 1)
            assert not re.search("Join|Nested Loop|Subplan|MapMerge", coordinator)
            return worker

        join = POSTINGS_JOIN.format(kind=PHRASES.name)
        worker = plan(join, vocabulary=1, kind=PHRASES.number, longest=3000, terms="{1,2,3}")
        assert re.search(r"Aggregate.* segments_\d+", worker, re.DOTALL) and re.search(r" postings_\d+", worker)
        statement, parameters = snapshot.look_alikes_query(appearance, 5)
        worker = plan(statement, **parameters)
        assert re.search(r"Limit.* codes_\d+", worker, re.DOTALL) and re.search(r" photos_\d+", worker)

        # Naming a column makes each shard's worker evaluate the settings.
        settings = (
            "SELECT DISTINCT current_setting(name || left(path, 0)) FROM placeprint.photos, concat(%s::text) name"
        )
        for name, default in (("hnsw.ef_search", "40"), ("hnsw.iterative_scan", "off")):
            [(here,)] = snapshot.connection.execute(f"SHOW {name}")
            assert snapshot.connection.execute(settings, [name]).fetchall() == [(here,)] != [(default,)]


def test_an_empty_library_is_distributed_and_then_lives_as_usual(cluster, town, database_url, tmp_path, monkeypatch):
    monkeypatch.setattr("placeprint.store.indexing._MATURE_PHOTOS", 1)  # Takes the path of a large add.
    run(cluster, "db", "upgrade")
    run(cluster, "db", "distribute")
    run(cluster, "add", town / "known", "--place-from-folder")
    assert rows(cluster, "locate", town / "queries/3.jpg")[0]["matches"][0]["place"] == scene_name(3)
    run(cluster, "remove", town / "known" / scene_name(3))
    assert rows(cluster, "db", "check")[0]["photos"] == 10
    run(cluster, "add", town / "known", "--place-from-folder")
    query(cluster, "DELETE FROM placeprint.postings WHERE block = 5")
    run(cluster, "db", "check", status=1)
    run(cluster, "db", "reindex")
    assert rows(cluster, "db", "check")[0]["photos"] == 12
    run(cluster, "sql", "WITH gone AS (DELETE FROM labels RETURNING 1) SELECT * FROM gone", status=1)
    run(cluster, "db", "backup", tmp_path / "cluster.zip")
    run(database_url, "db", "restore", tmp_path / "cluster.zip")
    assert contents(database_url) == contents(cluster)
    assert value(cluster, "SELECT count(*) FROM placeprint.labels") == 12


def test_a_backup_is_restored_into_distributed_tables(cluster, saved, town_url):
    run(cluster, "db", "upgrade")
    run(cluster, "db", "distribute")
    run(cluster, "db", "restore", saved)
    run(cluster, "db", "restore", saved, "--replace")
    assert contents(cluster) == contents(town_url)
    run(cluster, "db", "check")


def test_a_backup_of_the_release_is_upgraded_on_the_cluster(distributed, database_url):
    for url in (distributed, database_url):
        run(url, "db", "restore", RELEASED, "--replace")
        query(url, SAME_TIME)
    assert contents(distributed) == contents(database_url)
    assert "already" in run(distributed, "db", "distribute").stderr


def test_files_come_and_go_on_the_cluster(distributed, tmp_path):
    album(tmp_path / "trip", range(6, 9))
    album(tmp_path / "backup", [6])
    listing = manifest(tmp_path / "m.csv", ("trip/7.jpg", 48, 2, "Paris"))
    run(distributed, "add", listing, tmp_path)
    put(tmp_path / "trip/7.jpg", scene(9, at=(10, 20)))
    put(tmp_path / "trip/6.jpg", scene(6, at=(11, 20)))
    (tmp_path / "trip/8.jpg").unlink()
    assert "another picture" in run(distributed, "add", listing).stderr
    assert "1 missing" in run(distributed, "geotag", tmp_path).stderr
    assert run(distributed, "prune").stderr == run(distributed, "remove", tmp_path / "backup").stderr == "1 removed\n"
    assert [row["latitude"] for row in rows(distributed, "list")[13:]] == [10, 11]
    turned = put(tmp_path / "query.jpg", jpeg_of(render_scene(2, 2)))
    run(distributed, "geotag", turned)
    query(distributed, "INSERT INTO placeprint.decisions SELECT photo_id, 'rejected' FROM placeprint.current_estimates")
    run(distributed, "geotag", put(turned, jpeg_of(render_scene(2, 2), orientation=6)))
    assert value(distributed, "SELECT decision FROM placeprint.all_photos WHERE path = %s", str(turned)) == "rejected"
    run(distributed, "db", "check")


def test_a_distributed_library_of_the_release_is_backed_up_and_migrated(cluster, database_url, tmp_path):
    with Database.open(cluster) as database, open_backup(RELEASED) as backup, pytest.MonkeyPatch.context() as patch:
        released = backup.manifest.columns
        groups = [{table: group[table] for table in group if table in released} for group in citus._GROUPS]
        patch.setattr(citus, "_GROUPS", groups)
        patch.setattr(citus, "ON_EVERY_NODE", [table for table in citus.ON_EVERY_NODE if table in released])
        migrate(database, backup.manifest.revision)
        distribute(database)
        with writing(database) as connection:
            load_tables(connection, backup, no_progress)
    run(cluster, "db", "backup", tmp_path / "before.zip")
    run(cluster, "db", "upgrade")
    run(database_url, "db", "restore", tmp_path / "before.zip")
    for url in (cluster, database_url):
        query(url, SAME_TIME)
    assert contents(cluster) == contents(database_url)
    assert value(cluster, "SELECT count(*) FROM placeprint.manifest_rows") == 3
    # The migration splits the new tables as `db distribute` would.
    layout = "SELECT table_name::text, citus_table_type, distribution_column FROM citus_tables ORDER BY 1"
    migrated = query(cluster, layout)
    query(cluster, "DROP SCHEMA placeprint CASCADE")
    run(cluster, "db", "upgrade")
    run(cluster, "db", "distribute")
    assert query(cluster, layout) == migrated


def test_the_views_and_the_cookbook_give_the_same_rows(distributed, town_url):
    def shown(url, statement):
        found = query(url, statement)
        return sorted((tuple(f"{v:.5g}" if isinstance(v, float) else str(v) for v in row.values())) for row in found)

    for url in (distributed, town_url):
        query(url, "CREATE TABLE favourites AS SELECT path, 'lovely' AS note FROM placeprint.photos WHERE id = 1")
    for statement in [
        *cookbook().values(),
        "SELECT * FROM placeprint.library_places",
        "SELECT * FROM placeprint.library_phrases WHERE photo_id = 2",
        "SELECT * FROM placeprint.similar_photos(2)",
        "SELECT * FROM placeprint.look_alikes(2)",
        "SELECT words, photos, segments, phrase_postings FROM placeprint.library_vocabulary",
    ]:
        assert shown(distributed, statement) == shown(town_url, statement), statement
