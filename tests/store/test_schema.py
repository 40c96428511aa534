import os
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from placeprint import Library
from placeprint.store import schema
from placeprint.store.connection import Database
from placeprint.store.tables import metadata
from support.cli import run
from support.databases import answers, contents, query, value


def test_the_migrated_schema_is_the_declared_one(database_url):
    options = {
        "include_schemas": True,
        "version_table_schema": "placeprint",
        "compare_server_default": True,
        "include_name": lambda name, kind, parents: kind != "schema" or name == "placeprint",
    }
    with Library.open(database_url) as library, library.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []
        connection.exec_driver_sql("ALTER TABLE placeprint.labels ALTER place SET NOT NULL")
        assert compare_metadata(context, metadata) != []


def test_revision_is_alembics_head():
    assert ScriptDirectory.from_config(schema.alembic_config()).get_heads() == [schema.REVISION]


def test_alembic_upgrades_from_the_checkout(database_url):
    subprocess.run(
        [sys.executable, "-m", "alembic", "upgrade", "head"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PLACEPRINT_DB": database_url},
        check=True,
    )
    assert value(database_url, "SELECT version_num FROM placeprint.alembic_version") == schema.REVISION


def test_every_table_view_column_and_function_has_a_comment(town_url):
    described = query(
        town_url,
        """
        WITH ours AS (SELECT * FROM pg_class WHERE relnamespace = 'placeprint'::regnamespace AND relkind IN ('r', 'v'))
        SELECT relname::text AS name, obj_description(oid, 'pg_class') AS comment FROM ours
        UNION ALL SELECT relname || '.' || attname, col_description(oid, attnum)
        FROM ours JOIN pg_attribute ON attrelid = oid WHERE attnum > 0 AND NOT attisdropped
        UNION ALL SELECT proname, obj_description(oid, 'pg_proc')
        FROM pg_proc WHERE pronamespace = 'placeprint'::regnamespace
        """,
    )
    assert {"photos", "library_photos.place", "similar_photos"} <= {row["name"] for row in described}
    assert [row["name"] for row in described if not row["comment"]] == []


def test_a_library_of_the_first_revision_gives_the_same_answers(library, town_url, database_url):
    with Database.open(database_url) as old, Database.open(town_url) as new:
        schema.migrate(old, "0001")
        source, target = (each.engine.raw_connection() for each in (new, old))
        for table in metadata.sorted_tables:
            if value(database_url, "SELECT to_regclass(%s)", str(table)) is None:
                continue
            columns = ", ".join(
                row["attname"]
                for row in query(
                    database_url,
                    "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0",
                    str(table),
                )
                if row["attname"] in table.columns
            )
            with (
                source.cursor().copy(f"COPY {table} ({columns}) TO STDOUT") as rows,
                target.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy,
            ):
                copy.write(b"".join(rows))
        target.commit()
        source.close(), target.close()
        assert schema.stored_revision(old) == "0001"
    features = library.features(1)
    assert answers(database_url, features) == answers(town_url, features)
    assert value(database_url, "SELECT version_num FROM placeprint.alembic_version") == schema.REVISION
    assert value(database_url, "SELECT count(*) FROM placeprint.library_photos") == 12


@pytest.mark.parametrize("command", [["status"], ["db", "upgrade"], ["db", "reindex"], ["db", "backup", "never.zip"]])
def test_a_library_from_a_newer_release_is_refused_untouched(town_url, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    query(town_url, "UPDATE placeprint.alembic_version SET version_num = '9999'")
    before = contents(town_url)
    assert "newer placeprint" in run(town_url, *command, status=1).stderr
    assert contents(town_url) == before
    assert value(town_url, "SELECT version_num FROM placeprint.alembic_version") == "9999"
