"""Real PostgreSQL for every test, and a guard that keeps tests away from the user's own library."""

import os
import re
import signal
import uuid

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from placeprint import Library
from placeprint.postgres.folder import SUBFOLDER
from placeprint.store.connection import Database, stop_embedded
from support.town import write_town

settings.register_profile(
    "placeprint", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("placeprint")

# A shell starts background jobs with SIGINT ignored. Our children would inherit that, and never see the tests' Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


def redirect_default_library(patch, folder):
    patch.setenv("PLACEPRINT_DB", str(folder / "library"))
    patch.setenv("XDG_DATA_HOME", str(folder / "data"))  # For tests that unset PLACEPRINT_DB.
    patch.setenv("XDG_STATE_HOME", str(folder / "state"))  # For the services' tokens.


def stop_servers_under(folder):
    for lock in list(folder.glob(f"**/{SUBFOLDER}/server.lock")):
        if lock.parent.stat().st_uid == os.geteuid():
            stop_embedded(lock.parent.parent)


@pytest.fixture(scope="session", autouse=True)
def guard_session(tmp_path_factory):
    """Covers the fixtures that outlive one test. The short idle time clears up after a run that is killed."""
    with pytest.MonkeyPatch.context() as patch:
        redirect_default_library(patch, tmp_path_factory.mktemp("default"))
        patch.setenv("PLACEPRINT_IDLE_SECONDS", "10")
        yield
    stop_servers_under(tmp_path_factory.getbasetemp())


@pytest.fixture(autouse=True)
def guard_test(request, tmp_path_factory):
    """Gives each test its own default library, and stops the servers that it started there or in `tmp_path`."""
    folders = [tmp_path_factory.getbasetemp() / f"default-{uuid.uuid4().hex[:8]}"]
    if "tmp_path" in request.fixturenames:
        folders.append(request.getfixturevalue("tmp_path"))
    with pytest.MonkeyPatch.context() as patch:
        redirect_default_library(patch, folders[0])
        yield
    for folder in folders:
        stop_servers_under(folder)


@pytest.fixture(scope="session")
def server_url(guard_session, tmp_path_factory):
    """A superuser's URL: PLACEPRINT_TEST_SERVER, or else an embedded server for this pytest process."""
    if url := os.environ.get("PLACEPRINT_TEST_SERVER"):
        yield url
        return
    with Database.open(tmp_path_factory.mktemp("server")) as database:
        # Every DROP DATABASE forces a checkpoint, and this data need not survive a power cut.
        execute(database.url, "ALTER SYSTEM SET fsync = off")
        execute(database.url, "SELECT pg_reload_conf()")
        yield database.url


@pytest.fixture(scope="session")
def create_database(server_url):
    """`create_database(template=None)` returns the URL of a new database. Close a template before cloning it."""
    urls = []

    def create(template=None):
        name = f"placeprint_test_{uuid.uuid4().hex}"
        source = name_in(template) if template else sql.Identifier("template0")
        execute(server_url, sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(sql.Identifier(name), source))
        urls.append(re.sub(r"^(\w+://[^/?]*)[^?]*", rf"\1/{name}", server_url))
        return urls[-1]

    yield create
    if os.environ.get("PLACEPRINT_TEST_SERVER"):
        for url in urls:
            drop_database(server_url, url)


@pytest.fixture
def database_url(server_url, create_database):
    """The URL of an empty database."""
    url = create_database()
    yield url
    drop_database(server_url, url)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The folder of support.town's photos. Tests must not change it."""
    return write_town(tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="session")
def town_template(town, create_database):
    """A database that holds the town's known photos. Only for cloning."""
    url = create_database()
    with Library.open(url) as library:
        assert library.add(town / "known", place_from_folder=True).added == 12
    return url


@pytest.fixture
def town_url(server_url, town_template, create_database):
    """The URL of this test's own copy of the town's library."""
    url = create_database(town_template)
    yield url
    drop_database(server_url, url)


@pytest.fixture
def library(town_url):
    with Library.open(town_url) as opened:
        yield opened


def name_in(url):
    return sql.Identifier(conninfo_to_dict(url)["dbname"])


def drop_database(server_url, url):
    execute(server_url, sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(name_in(url)))


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)
