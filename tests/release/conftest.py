import lzma
import re
from pathlib import Path

import psycopg
import pytest

from placeprint.store.connection import Database


@pytest.fixture(scope="session")
def load_release():
    """`load_release(target)` puts the release's library at a URL or in a folder."""
    dump = lzma.decompress(Path(__file__).with_name("library.sql.xz").read_bytes()).decode()

    def load(target):
        with Database.open(target) as database, psycopg.connect(database.url) as connection:
            # Only psql knows the commands with a backslash, and only PostgreSQL 17 and later know that timeout.
            connection.execute(re.sub(r"^(\\|SET transaction_timeout).*", "", dump, flags=re.MULTILINE))
        return target

    return load


@pytest.fixture(scope="session")
def release_template(create_database, load_release):
    return load_release(create_database())


@pytest.fixture
def release_url(create_database, release_template):
    """The release's library, not migrated yet."""
    return create_database(release_template)
