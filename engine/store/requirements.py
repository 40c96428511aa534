"""What placeprint needs of a server: PostgreSQL and pgvector that are recent enough, and pgvector enabled."""

import re
from typing import Any

import psycopg

from ..core.errors import DatabaseError

OLDEST_POSTGRESQL = 14
# Earlier ones can corrupt an HNSW index or fail inserts as it is vacuumed. Before 0.8.2 they overflow a buffer as
# they build one (CVE-2026-3172).
OLDEST_PGVECTOR = "0.8.4"
_OLDEST_DECLARATIONS = "0.8"  # The first with iterative index scans.
_EXTENSION_LOCK = int.from_bytes(b"pgvector")

_FIND_PGVECTOR = """
    SELECT extversion, extnamespace::regnamespace::text, has_schema_privilege(extnamespace, 'USAGE')
    FROM pg_extension WHERE extname = 'vector'
"""
# The code that runs is that of the server's files, whichever version once declared the functions in this database.
_FIND_PGVECTOR_FILES = "SELECT default_version FROM pg_available_extensions WHERE name = 'vector'"


def check_versions(connection: psycopg.Connection[Any]) -> None:
    """Refuse a server to which a library cannot safely be written."""
    if (major := connection.info.server_version // 10000) < OLDEST_POSTGRESQL:
        raise DatabaseError(
            f"The server is PostgreSQL {major}. Upgrade it to {OLDEST_POSTGRESQL} or later, or give --db a folder."
        )
    if not (row := connection.execute(_FIND_PGVECTOR_FILES).fetchone()):
        raise DatabaseError(
            f"The server lacks pgvector. Install pgvector {OLDEST_PGVECTOR} or later there, or give --db a folder."
        )
    if _numbers(row[0]) < _numbers(OLDEST_PGVECTOR):
        raise DatabaseError(
            f"The server has pgvector {row[0]}, whose faults can damage the index. Install {OLDEST_PGVECTOR} or later "
            "there, or give --db a folder. `db backup` still works, to move a library."
        )


def ensure_pgvector(connection: psycopg.Connection[Any]) -> str:
    """Enable pgvector in the database if it is absent, and return the quoted name of its schema."""
    if not (rows := connection.execute(_FIND_PGVECTOR).fetchall()):
        _create_pgvector(connection)
        rows = connection.execute(_FIND_PGVECTOR).fetchall()
    version, schema, usable = rows[0]
    if _numbers(version) < _numbers(_OLDEST_DECLARATIONS):
        raise DatabaseError(f"The database still uses pgvector {version}. Run in it: ALTER EXTENSION vector UPDATE")
    if not usable:
        raise DatabaseError(f"This role may not use pgvector's schema. Ask for: GRANT USAGE ON SCHEMA {schema}")
    return str(schema)


def _create_pgvector(connection: psycopg.Connection[Any]) -> None:
    try:
        with connection.transaction():
            # IF NOT EXISTS alone fails when two commands race.
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_EXTENSION_LOCK])
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.InsufficientPrivilege as error:
        raise DatabaseError(
            "This role may not enable pgvector. Ask a superuser to run in this database: CREATE EXTENSION vector"
        ) from error


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
