import json
from itertools import islice

import pytest
from click.testing import CliRunner

from placeprint.commands import main
from placeprint.core.errors import DatabaseError
from placeprint.store.user_sql import read_query
from support.cli import rows, run
from support.databases import contents, query, value

DELETE = "DELETE FROM placeprint.labels"
CHANGES = [
    DELETE,
    f"{DELETE} RETURNING photo_id",
    f"SELECT 1; {DELETE}",
    f"COMMIT; {DELETE}; SELECT 1",
    f"ROLLBACK; BEGIN READ WRITE; {DELETE}; COMMIT",
    f"SET TRANSACTION READ WRITE; {DELETE}",
    "COMMIT",
    "SET default_transaction_read_only = off",
    "SELECT set_config('transaction_read_only', 'off', true), wipe()",
    "SELECT set_config('transaction_read_only', NULL, true), wipe()",
    f"DO $$ BEGIN COMMIT; SET TRANSACTION READ WRITE; {DELETE}; COMMIT; END $$",
    f"WITH gone AS ({DELETE} RETURNING 1) SELECT count(*) FROM gone",
    "SELECT wipe()",
    "CALL wipe_and_commit(1)",
    f"EXPLAIN ANALYZE {DELETE}",
    "SELECT setval('placeprint.ids', 1)",
    "SELECT * INTO made FROM placeprint.labels",
    "COPY placeprint.labels FROM STDIN",
    "TRUNCATE placeprint.labels",
]


def test_nothing_changes_without_write(library, town_url):
    query(town_url, f"CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS '{DELETE}'")
    query(
        town_url,
        "CREATE PROCEDURE wipe_and_commit(INOUT n integer) LANGUAGE plpgsql"
        f" AS 'BEGIN COMMIT; SET TRANSACTION READ WRITE; {DELETE}; COMMIT; END'",
    )
    before = contents(town_url)
    for statement in CHANGES:
        with pytest.raises(DatabaseError), read_query(library.database, statement) as result:
            list(result.rows)
    assert contents(town_url) == before


def test_what_a_read_only_transaction_lets_through_is_rolled_back(town_url):
    run(town_url, "sql", "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1")
    assert value(town_url, "SELECT to_regclass('made')") is None


def test_write_runs_statements_as_one_transaction(town_url):
    made = "CREATE TABLE notes (note text); INSERT INTO notes VALUES ('100%'), ('a; b')"
    assert "division by zero" in run(town_url, "sql", "--write", f"{made}; SELECT 1 / 0", status=1).stderr
    assert value(town_url, "SELECT to_regclass('notes')") is None
    assert run(town_url, "sql", "--write", made).stderr == "INSERT 0 2\n"
    assert rows(town_url, "sql", "--write", "DELETE FROM notes WHERE note LIKE 'a%' RETURNING *") == [{"note": "a; b"}]
    assert value(town_url, "SELECT note FROM public.notes") == "100%"


def test_every_format(town_url):
    statement = "SELECT '=1%s' AS place, 1.5 AS latitude, -2 AS longitude FROM library_photos LIMIT 1; -- one"
    printed = {name: run(town_url, "sql", statement, "--format", name).stdout for name in ("table", "csv", "geojson")}
    assert printed["table"].splitlines()[2].split() == ["=1%s", "1.500000", "-2"]
    assert printed["csv"].splitlines() == ["place,latitude,longitude", "'=1%s,1.5,-2"]
    assert json.loads(printed["geojson"])["features"][0]["geometry"]["coordinates"] == [-2, 1.5]
    assert run(town_url, "sql", "SELECT 1 AS a WHERE false", "--format", "csv").stdout.split() == ["a"]


def test_repeated_column_names_lose_nothing(town_url):
    assert rows(town_url, "sql", "SELECT 1 a, 2 a, 3 a_2, 4 a") == [{"a": 1, "a_3": 2, "a_2": 3, "a_4": 4}]


def test_a_query_from_a_file_with_a_byte_order_mark(town_url):
    saved = "SELECT\r\n'Timișoara' AS place;\r\n".encode("utf-8-sig")
    result = CliRunner().invoke(main, ["--db", town_url, "sql", "-", "--format", "jsonl"], input=saved)
    assert json.loads(result.stdout) == {"place": "Timișoara"}


def test_rows_stream(library):
    with read_query(library.database, "SELECT generate_series(1, 1e15::bigint) AS n") as result:
        assert list(islice(result.rows, 2)) == [{"n": 1}, {"n": 2}]
    assert library.status().photos == 12


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT 1,\n  plaec FROM library_photos", 'column "plaec" does not exist (line 2, column 3). Perhaps you'),
        ("SELEC 1", 'syntax error at or near "SELEC" (line 1, column 1)'),
        ("SELECT 1 / (photo_id - 3) FROM library_photos", "division by zero"),
        ("SELECT 1; SELECT 2", "one statement at a time"),
        (f"{DELETE} RETURNING 1", "add --write"),
        ("SELECT 'infinity'::date", "date too large"),
        ("SELECT '\udcff'", "not UTF-8"),
    ],
)
def test_a_mistake_is_one_line(town_url, statement, message):
    [line] = run(town_url, "sql", statement, "--format", "jsonl", status=1).stderr.splitlines()
    assert message in line
