"""Naming a database, finding pgvector in it, and the one line that each failure gets."""

import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import platformdirs
import psycopg
import pytest
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from placeprint.core.errors import DatabaseError
from placeprint.store import connection, requirements
from placeprint.store.connection import Database, database_errors, resolve_target, stop_embedded
from placeprint.store.schema import migrate, stored_revision
from support.cli import run
from support.databases import query

SECRET = "hunter2"


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as session:
        session.execute(statement)


def ask(database, query):
    with database_errors(), database.engine.begin() as session:
        return session.exec_driver_sql(query).scalar()


def with_options(url, **options):
    return url + "&?"["?" not in url] + "&".join(f"{name}={quote(value)}" for name, value in options.items())


def refusal(target):
    with pytest.raises(DatabaseError) as caught:
        Database.open(target)
    message = str(caught.value)
    assert "\n" not in message
    assert SECRET not in message
    return message


@pytest.fixture
def plain_role(database_url):
    """The name of a role without privileges, and its URL."""
    name = f"placeprint_test_{uuid.uuid4().hex}"
    execute(database_url, f"CREATE ROLE {name} LOGIN PASSWORD '{SECRET}'")
    yield name, with_options(database_url, user=name, password=SECRET)
    execute(database_url, f"DROP OWNED BY {name}; DROP ROLE {name}")


@pytest.fixture(scope="module")
def database(create_database):
    with Database.open(create_database(), pool_size=2) as opened:
        yield opened


def test_the_default_is_the_variable_and_then_the_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("PLACEPRINT_DB", str(tmp_path))
    assert resolve_target(None) == tmp_path
    assert resolve_target("other") == Path.cwd() / "other"
    assert resolve_target("~/other") == Path.home() / "other"
    monkeypatch.setenv("PLACEPRINT_DB", "")
    assert resolve_target(None) == platformdirs.user_data_path("placeprint")


@pytest.mark.parametrize(
    "url", ["postgres://a@one:1,two:2/b", "postgresql:///b?user=a@c", "postgresql://[::1]:5/b?sslmode=require"]
)
def test_urls_reach_libpq_unchanged(url):
    assert resolve_target(f" {url}\n") == url


@pytest.mark.parametrize(
    "target",
    [
        "",
        f"mysql://a:{SECRET}@host/b",
        f"jdbc:postgresql://host/b?password={SECRET}",
        f"host=x password={SECRET}",
        Path(f"postgresql://a:{SECRET}@host/b"),
        f"postgresql://a:x@{SECRET}@host/b",
        f"postgresql://a:{SECRET}/x@host/b",
        f"postgresql://a:12/{SECRET}@host/b",
        f"postgresql://a:{SECRET}%zz@host/b",
    ],
)
def test_what_is_neither_folder_nor_url_is_refused_unquoted(target):
    with pytest.raises(DatabaseError, match="postgresql://user") as caught:
        resolve_target(target)
    assert SECRET not in str(caught.value)


@given(st.text("ab1@/:%?#, é", min_size=1, max_size=8))
def test_a_password_is_read_as_a_password_or_the_url_is_refused(password):
    escaped = resolve_target(f"postgresql://user:{quote(password, safe='')}@host/name")
    assert conninfo_to_dict(escaped) == {"user": "user", "password": password, "host": "host", "dbname": "name"}
    try:
        fields = conninfo_to_dict(resolve_target(f"postgresql://user:{password}@host/name"))
    except DatabaseError:
        return
    assert (fields["user"], fields["host"], fields["dbname"]) == ("user", "host", "name")


def test_only_an_embedded_server_can_be_stopped(database):
    with pytest.raises(DatabaseError, match="Only an embedded"):
        stop_embedded(database.url)


@pytest.mark.parametrize("command", [("sql", "SELECT 1"), ("locate", "photo.jpg")])
def test_commands_that_add_nothing_create_nothing(command, tmp_path, database_url):
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").touch()
    for name in ("typo/deeper", "empty", "file"):
        assert f"There is no library in {tmp_path / name}." in run(tmp_path / name, *command, status=1).stderr
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "empty", tmp_path / "file"]

    assert "There is no library in the database" in run(database_url, *command, status=1).stderr
    assert query(database_url, "SELECT extname FROM pg_extension") == [{"extname": "plpgsql"}]
    assert not query(database_url, "SELECT 1 FROM pg_namespace WHERE nspname = 'placeprint'")


def test_an_existing_library_opens_without_being_migrated(tmp_path):
    with Database.open(tmp_path) as database:
        with pytest.raises(DatabaseError, match=f"no library in {tmp_path}"):
            Database.open(tmp_path, create=False)
        migrate(database, "0001")
    with Database.open(tmp_path, create=False) as database:
        assert stored_revision(database) == "0001"


def test_racing_commands_all_get_pgvector(database_url):
    def dimensions(_):
        with Database.open(database_url) as database:
            return ask(database, "SELECT vector_dims('[1,2]'::halfvec)")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(dimensions, range(6))) == [2] * 6


def test_a_plain_role_is_told_what_to_ask_for_until_pgvector_works_from_any_schema(database_url, plain_role):
    name, url = plain_role
    assert "superuser to run in this database: CREATE EXTENSION vector" in refusal(url)
    execute(database_url, 'CREATE SCHEMA "Odd, one"; CREATE EXTENSION vector SCHEMA "Odd, one"')
    assert 'GRANT USAGE ON SCHEMA "Odd, one"' in refusal(url)
    execute(database_url, f'GRANT USAGE ON SCHEMA "Odd, one" TO {name}')
    with Database.open(url) as database:
        assert ask(database, "SELECT '[0,3]'::halfvec <-> '[4,0]'") == 5
        with pytest.raises(DatabaseError, match=r"permission denied.*grant"):
            ask(database, "CREATE SCHEMA mine")


def test_an_old_pgvector_is_refused(database_url):
    execute(database_url, "CREATE EXTENSION vector")
    execute(database_url, "UPDATE pg_extension SET extversion = '0.7.4' WHERE extname = 'vector'")
    assert "ALTER EXTENSION vector UPDATE" in refusal(database_url)
    execute(database_url, "UPDATE pg_extension SET extversion = '0.10.0' WHERE extname = 'vector'")
    Database.open(database_url).close()


def test_pgvector_is_judged_by_the_servers_files_and_an_unsafe_one_still_gives_a_backup(tmp_path):
    (tmp_path / "extension").mkdir()
    with Database.open(tmp_path) as own:
        migrate(own, "head")
        execute(own.url, "UPDATE pg_extension SET extversion = '0.8.0' WHERE extname = 'vector'")
        url = with_options(own.url, options=f"-c extension_control_path={tmp_path}")
        for version in ("0.8.4", "0.10.0", "1.0.0"):
            (tmp_path / "extension/vector.control").write_text(f"default_version = '{version}'")
            run(url, "status")
        for version in ("0.8.1", "0.8.3"):
            (tmp_path / "extension/vector.control").write_text(f"default_version = '{version}'")
            assert f"has pgvector {version}, whose faults can damage the index. Install 0.8.4" in refusal(url)
            assert "Install 0.8.4" in run(url, "status", status=1).stderr
        run(url, "db", "backup", tmp_path / "saved.zip")
    assert (tmp_path / "saved.zip").exists()


def test_an_old_postgresql_is_refused_untouched(database_url, monkeypatch):
    monkeypatch.setattr(requirements, "OLDEST_POSTGRESQL", 99)
    assert "Upgrade it to 99 or later" in refusal(database_url)
    assert query(database_url, "SELECT extname FROM pg_extension") == [{"extname": "plpgsql"}]


def test_a_server_without_pgvector_and_a_wrong_password(tmp_path):
    with Database.open(tmp_path) as own:
        execute(own.url, f"CREATE ROLE guarded LOGIN PASSWORD 'not-{SECRET}'")
        execute(own.url, "DROP EXTENSION vector")
        assert "lacks pgvector" in refusal(with_options(own.url, options="-c extension_control_path=/nowhere"))

        Path(ask(own, "SHOW hba_file")).write_text("local all guarded scram-sha-256\nlocal all all trust\n")
        stop_embedded(tmp_path)
        assert ask(own, "SELECT 1") == 1
        assert "Check the user and password" in refusal(with_options(own.url, user="guarded", password=SECRET))
        assert "Check the user and password" in refusal(with_options(own.url, user="guarded"))
        assert "Check the user in" in refusal(with_options(own.url, user="stranger"))
        assert "createdb" in refusal(with_options(own.url, dbname="absent", password=SECRET))


@pytest.mark.parametrize("silent", [False, True])
def test_a_dead_or_silent_server(silent, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        assert "server is running" in refusal(f"postgresql://a:{SECRET}@127.0.0.1:{port.getsockname()[1]}/b")


def test_a_lost_connection_is_reported_and_replaced(database):
    with pytest.raises(DatabaseError, match="again"):
        ask(database, "SELECT pg_terminate_backend(pg_backend_pid())")
    idle = ask(database, "SELECT pg_backend_pid()")
    execute(database.url, f"SELECT pg_terminate_backend({idle}, 60000)")
    assert ask(database, "SELECT pg_backend_pid()") != idle


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("SET TRANSACTION READ ONLY; CREATE TABLE t ()", "is read-only"),
        ("DO $$ BEGIN RAISE disk_full USING DETAIL = 'home.jpg'; END $$", "disk is full"),
        ("DO $$ BEGIN RAISE deadlock_detected USING DETAIL = 'home.jpg'; END $$", "again"),
    ],
)
def test_failures_of_a_statement_get_advice_without_its_data(database, statement, advice):
    with pytest.raises(DatabaseError, match=advice) as caught:
        ask(database, statement)
    assert "home.jpg" not in str(caught.value)


def test_mistakes_in_sql_are_not_disguised(database):
    with pytest.raises(sqlalchemy.exc.ProgrammingError):
        ask(database, "SELEKT")


def test_more_threads_than_connections_share_the_pool(database):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: ask(database, f"SELECT {n}"), range(40))) == list(range(40))


def test_a_clone_starts_from_its_template(database_url, create_database):
    execute(database_url, "CREATE TABLE seed AS SELECT 3 AS n")
    with Database.open(create_database(database_url)) as clone:
        assert ask(clone, "SELECT n FROM seed") == 3


def test_a_connection_in_use_at_closing_is_closed_when_it_comes_back(database_url):
    database = Database.open(database_url)
    with database.engine.connect() as connection:
        held = connection.connection.driver_connection
        database.close()
    assert held.closed
