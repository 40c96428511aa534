"""Rows on standard output, as a table, JSON lines, CSV or GeoJSON. Every format streams, in UTF-8."""

import csv
import io
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice

import click

Row = Mapping[str, object]

# A table takes its column widths from this many rows. Longer cells overflow: nothing is ever cut off.
_MEASURED_ROWS = 100
_WIDEST_COLUMN = 80

# Control characters, line separators, direction overrides, and the bytes of a path that are not UTF-8.
_UNSAFE_IN_TERMINAL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_START = re.compile(r"[\t\r\n]|[\s\x00]*[-+=@\uff0b\uff0d\uff1d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _table(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    rest = iter(rows)
    first: list[Row] = []
    try:
        first.extend(islice(rest, _MEASURED_ROWS))
    except BaseException:
        # Answers that were ready before an error or a Ctrl-C are still worth having.
        if first:
            yield from _table(first, columns)
        raise
    header = [printable(column) for column in columns]
    measured = [header, *(_table_cells(row, columns) for row in first)]
    widths = [min(max(map(_screen_width, cells)), _WIDEST_COLUMN) for cells in zip(*measured, strict=True)]
    numeric = [any(_is_number(row.get(column)) for row in first) for column in columns]
    rule = ["-" * width for width in widths]
    for cells in chain([header, rule], measured[1:], (_table_cells(row, columns) for row in rest)):
        yield "  ".join(map(_padded, cells, widths, numeric, strict=True)).rstrip() + "\n"


def _jsonl(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    return (json.dumps(_json_value(row)) + "\n" for row in rows)


def _csv(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line)
    for values in chain([columns], ([row.get(column) for column in columns] for row in rows)):
        writer.writerow(map(_spreadsheet_cell, values))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _geojson(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    yield '{"type": "FeatureCollection", "features": ['
    separator = "\n"
    for row in rows:
        coordinates = [_json_value(row.get(axis)) for axis in ("longitude", "latitude")]
        point = {"type": "Point", "coordinates": coordinates} if all(map(_is_number, coordinates)) else None
        yield separator + json.dumps({"type": "Feature", "geometry": point, "properties": _json_value(row)})
        separator = ",\n"
    yield "\n]}\n"


_FORMATS = {"table": _table, "jsonl": _jsonl, "csv": _csv, "geojson": _geojson}

format_option = click.option(
    "--format",
    "row_format",
    type=click.Choice(list(_FORMATS), case_sensitive=False),
    default="table",
    show_default=True,
    help="How to print the rows. jsonl and geojson carry every field.",
)


def print_rows(rows: Iterable[Row], row_format: str, columns: Sequence[str]) -> None:
    """Print each row as it comes. A table and CSV show `columns`; JSON lines and GeoJSON carry whole rows.

    If the reader leaves early, as `head` does, the program ends quietly with status 0.
    """
    stdout = sys.stdout.buffer
    for text in _FORMATS[row_format](rows, columns):
        try:
            stdout.write(text.encode(errors="backslashreplace"))
            stdout.flush()
        except BrokenPipeError:
            # Python flushes once more on exit, and would complain then.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())
            sys.exit(0)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _json_value(value: object) -> object:
    """The value in JSON's own types. JSON has no NaN or infinity, so they become null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return None
        return int(value) if isinstance(value, Decimal) and value == int(value) else float(value)
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return _text(value)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, int | float | Decimal):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(_json_value(value), ensure_ascii=False)
    if isinstance(value, bytes | bytearray | memoryview):
        return "\\x" + value.hex()  # As PostgreSQL writes and reads a bytea.
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _spreadsheet_cell(value: object) -> str:
    """Text that a spreadsheet would run as a formula gets the leading apostrophe that keeps it text."""
    text = _text(value)
    if _is_number(value) or not _FORMULA_START.match(text) or _NEGATIVE_NUMBER.fullmatch(text):
        return text
    return "'" + text


def _table_cells(row: Row, columns: Sequence[str]) -> list[str]:
    return [_table_cell(row.get(column), column) for column in columns]


def _table_cell(value: object, column: str) -> str:
    if not isinstance(value, float | Decimal):
        return printable(_text(value))
    if column.endswith(("latitude", "longitude")):
        return f"{value:.6f}"
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return str(value)  # SQL gives sums of integers as decimals.
    number = float(value)
    if column.endswith("_m"):
        return f"{number:.0f}"
    return f"{number:.3f}" if number == 0 or 0.001 <= abs(number) < 1e15 else f"{number:.3g}"


def printable(text: str) -> str:
    return _UNSAFE_IN_TERMINAL.sub(lambda match: ascii(match[0])[1:-1], text)


def _screen_width(text: str) -> int:
    from rich.cells import cell_len  # `--help` must not wait for it.

    return cell_len(text)


def _padded(cell: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _screen_width(cell))
    return padding + cell if to_the_right else cell + padding
