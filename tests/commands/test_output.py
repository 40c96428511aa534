import csv
import io
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import click
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.commands.output import format_option, print_rows

FORMATS = ["table", "jsonl", "csv", "geojson"]


def run(rows, columns, *arguments):
    @click.command()
    @format_option
    def command(row_format):
        print_rows(rows, row_format, columns)

    return CliRunner().invoke(command, arguments)


def printed(rows, row_format, columns=("value",)):
    result = run(rows, columns, "--format", row_format)
    assert result.exit_code == 0, result.exception
    return result.stdout_bytes.decode()


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_the_default_is_an_aligned_table_of_the_chosen_columns():
    rows = [
        {"place": "東京", "latitude": 35.68123456, "confidence": 0.98765, "radius_m": 12.4, "matches": []},
        {"place": "Cafe\u0301 Rouge", "latitude": -5.0, "confidence": 1.5e-7, "radius_m": None},
    ]
    assert run(rows, ["place", "latitude", "confidence", "radius_m"]).stdout.splitlines() == [
        "place        latitude  confidence  radius_m",
        "----------  ---------  ----------  --------",
        "東京        35.681235       0.988        12",
        "Cafe\u0301 Rouge  -5.000000     1.5e-07",
    ]


def test_an_unknown_format_is_wrong_usage():
    assert run([], ["a"], "--format", "xml").exit_code == 2


def test_no_rows():
    assert printed([], "table") == "value\n-----\n"
    assert printed([], "csv") == "value\r\n"
    assert printed([], "jsonl") == ""
    assert json.loads(printed([], "geojson")) == {"type": "FeatureCollection", "features": []}


def test_a_table_shows_controls_and_markup_as_text():
    table = printed([{"value": "\x1b[2J[red]a\nb\x9b\u202e"}], "table")
    assert table.splitlines()[2] == r"\x1b[2J[red]a\nb\x9b\u202e"


def test_a_late_long_cell_is_not_cut():
    assert printed([{"value": "a"}] * 500 + [{"value": "b" * 300}], "table").splitlines()[-1] == "b" * 300


def test_geojson_puts_longitude_first_and_carries_whole_rows():
    rows = [{"latitude": 0.0, "longitude": Decimal("-1.5"), "matches": [1]}, {"latitude": None, "longitude": 2.0}, {}]
    features = json.loads(printed([*rows, {"latitude": float("nan"), "longitude": 1}], "geojson"))["features"]
    assert [f["geometry"] for f in features] == [{"type": "Point", "coordinates": [-1.5, 0]}, None, None, None]
    assert [f["properties"] for f in features[:3]] == rows


@pytest.mark.parametrize("text", ["=SUM(A1)", "+1+1", "-1+A1", "@A1", "\tx", "\rx", "  =1", "\uff1d1"])
def test_csv_keeps_formulas_text_in_cells_and_headers(text):
    assert csv_rows(printed([{text: text}], "csv", [text])) == [["'" + text]] * 2


@pytest.mark.parametrize("number", [-3, -33.123456789, -1e-9, Decimal("-0.10"), "-12.5"])
def test_csv_keeps_negative_numbers_numbers(number):
    assert csv_rows(printed([{"value": number}], "csv"))[1] == [str(number)]


@pytest.mark.parametrize(
    ("value", "as_json", "as_csv", "in_table"),
    [
        (None, None, "", ""),
        (True, True, "true", "true"),
        (Decimal("12345678901234567891"), 12345678901234567891, "12345678901234567891", "12345678901234567891"),
        (Decimal("0.25"), 0.25, "0.25", "0.250"),
        (Decimal("NaN"), None, "NaN", "nan"),
        (float("-inf"), None, "-inf", "-inf"),
        (datetime(2024, 5, 6, tzinfo=UTC), *["2024-05-06T00:00:00+00:00"] * 3),
        (b"\x00\xff", *[r"\x00ff"] * 3),
        (UUID(int=1), *["00000000-0000-0000-0000-000000000001"] * 3),
        ({"é": [float("nan"), Decimal(2)]}, {"é": [None, 2]}, *['{"é": [null, 2]}'] * 2),
        (os.fsdecode(b"caf\xe9.jpg"), "caf\udce9.jpg", *[r"caf\udce9.jpg"] * 2),
    ],
    ids=ascii,
)
def test_values_from_sql_and_the_file_system(value, as_json, as_csv, in_table):
    rows = [{"value": value}]
    assert json.loads(printed(rows, "jsonl"), parse_constant=pytest.fail) == {"value": as_json}
    assert csv_rows(printed(rows, "csv"))[1] == [as_csv]
    assert printed(rows, "table").splitlines()[2].strip() == in_table


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(), max_size=4))
def test_any_text_stays_in_its_own_row(texts):
    rows = [{"value": text} for text in texts]
    assert [json.loads(line) for line in printed(rows, "jsonl").splitlines()] == rows
    assert len(printed(rows, "table").splitlines()) == len(rows) + 2
    for text, (cell,) in zip(texts, csv_rows(printed(rows, "csv"))[1:], strict=True):
        assert cell in (text, "'" + text)
        assert not cell.startswith(("=", "+", "@"))


@pytest.mark.parametrize("row_format", FORMATS)
def test_rows_before_an_interruption_are_printed(row_format):
    def rows():
        yield {"value": "ready"}
        raise KeyboardInterrupt

    result = run(rows(), ["value"], "--format", row_format)
    assert result.exit_code == 1
    assert "ready" in result.stdout


@pytest.mark.parametrize("row_format", FORMATS)
def test_endless_rows_stream_until_the_pipe_closes(row_format):
    script = (
        "import itertools; from placeprint.commands.output import print_rows;"
        f"print_rows(itertools.repeat({{'value': 'ready'}}), {row_format!r}, ['value'])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"ready" in process.stdout.read(1000)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
