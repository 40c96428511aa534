"""Looks into a library's database, as psql would."""

import re
from dataclasses import replace
from pathlib import Path

import psycopg
from psycopg.rows import dict_row

from placeprint import Library
from placeprint.core.answers import Search
from placeprint.store.tables import metadata

SQL_PAGE = Path(__file__).parents[2] / "docs" / "sql.md"


def query(url, statement, *parameters):
    with psycopg.connect(url, autocommit=True, row_factory=dict_row) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def value(url, statement, *parameters):
    [row] = query(url, statement, *parameters)
    [only] = row.values()
    return only


def contents(url):
    """A digest of every row of every table, bar the count of changes."""
    with psycopg.connect(url, autocommit=True, options="-c timezone=UTC") as connection:
        return {
            table: sorted(
                connection.execute(
                    "SELECT features, model FROM placeprint.settings"
                    if table == "placeprint.settings"
                    else f"SELECT md5(t::text) FROM {table} t"
                )
            )
            for table in metadata.tables
        }


def answers(url, features, **options):
    """Each method's answer, with scores rounded: the order of a sum depends on that of the rows."""
    with Library.open(url) as library:
        found = [library.locate_features(features, Search(method=m, **options)) for m in ("default", "sen", "mvss")]
    assert all(answer.matches for answer in found)
    return [replace(a, matches=tuple(replace(m, score=round(m.score, 4)) for m in a.matches)) for a in found]


def cookbook():
    """The manual's queries, by their headings."""
    return dict(re.findall(r"^### ([^\n]+)\n.*?```sql\n(.*?)```", SQL_PAGE.read_text(), re.DOTALL | re.MULTILINE))
