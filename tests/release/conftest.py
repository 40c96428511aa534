import lzma
import re
from pathlib import Path

import psycopg
import pytest

from placeprint.store.connection import Database


@pytest.fixture(scope="session")
def release_template(create_database):
    url = create_database()
    Database.open(url).close()
    dump = lzma.decompress(Path(__file__).with_name("library.sql.xz").read_bytes()).decode()
    # Only psql knows the commands with a backslash, and only PostgreSQL 17 and later know that timeout.
    with psycopg.connect(url) as connection:
        connection.execute(re.sub(r"^(\\|SET transaction_timeout).*", "", dump, flags=re.MULTILINE))
    return url


@pytest.fixture
def release_url(create_database, release_template):
    """The release's library, not migrated yet."""
    return create_database(release_template)
