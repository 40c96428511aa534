"""CSV manifests: a photo's path on each row, with its position, its place, both or neither."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..core.earth import Position
from ..core.errors import PhotoError
from .coordinates import Axis, parse_degrees, position_of
from .files import MAX_MANIFEST_BYTES, read_file

MANIFEST_SUFFIXES = frozenset({".csv", ".tsv"})

# Headers as lower-case letters alone. Where a manifest has several of one column's names, the earliest here wins.
_HEADERS = {
    "path": ("path", "filepath", "sourcefile", "photopath", "imagepath", "file", "filename", "photo", "image"),
    "latitude": ("latitude", "lat", "gpslatitude", "gpslat", "decimallatitude"),
    "longitude": ("longitude", "lon", "lng", "long", "gpslongitude", "gpslon", "gpslng", "decimallongitude"),
    "latitude_ref": ("gpslatituderef", "latituderef"),
    "longitude_ref": ("gpslongituderef", "longituderef"),
    "place": ("place", "placename", "landmark", "location", "label"),
}
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 50
_LINES_IN_A_ROW = 200
# What spreadsheets, data tools and ExifTool put in a cell that has no number.
_NO_NUMBER = frozenset({"-", "na", "n/a", "#n/a", "nan", "null", "none"})


@dataclass(frozen=True, kw_only=True)
class Row:
    line: int
    path: Path  # absolute
    position: Position | None
    place: str | None
    extra: Mapping[str, str]  # the other columns, by their lower-case headers


@dataclass(frozen=True, kw_only=True)
class BadLine:
    line: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


@dataclass(frozen=True, kw_only=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    columns: Mapping[str, int]
    extra: Mapping[str, int]


def read_manifest(path: Path) -> list[Row]:
    """Every row, or a PhotoError that names the first bad line."""
    rows = []
    for row in scan_manifest(path):
        if isinstance(row, BadLine):
            raise PhotoError(str(row))
        rows.append(row)
    return rows


def scan_manifest(path: Path) -> Iterator[Row | BadLine]:
    """The rows and the bad lines in order. A file that is no manifest at all raises PhotoError."""
    try:
        text = read_file(path, MAX_MANIFEST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PhotoError(f'line {line}: the text is not UTF-8; save the manifest as "CSV UTF-8"') from error
    lines = io.StringIO(text, newline="").readlines()
    header = _find_header(lines)
    folder = path.parent.resolve()
    done = header.line
    while done < len(lines):
        line, used = done + 1, 1
        try:
            cells, used = _next_cells(lines[done : done + _LINES_IN_A_ROW], header.delimiter)
            # Files joined end to end repeat their header.
            if any(cells) and cells != header.cells:
                yield _row(line, cells, header, folder)
        except (csv.Error, ValueError) as error:
            yield BadLine(line=line, cause=str(error))
        done += used


def place_name(text: str) -> str | None:
    """One spelling for names that look alike, since photos are grouped by place."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip() or None


def _next_cells(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The first row's cells, and how many lines they take."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    cells = next(reader)
    if reader.line_num > 1:
        # A stray quote would swallow the rows below it without a word.
        try:
            next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise ValueError("a quote is not closed") from None
    return [cell.strip() for cell in cells], reader.line_num


def _find_header(lines: list[str]) -> _Header:
    """The first line and delimiter that show the most known columns. A title may happen to look like one column."""
    splits = [
        (line, delimiter, _next_cells([text], delimiter)[0])
        for line, text in enumerate(lines[: _TITLE_ROWS + 1], start=1)
        for delimiter in _DELIMITERS
        if len(text) <= csv.field_size_limit()
    ]
    candidates = [split for split in splits if "path" in _known_columns(split[2])]
    if not candidates:
        raise PhotoError("no header line names a path column; expected: path,latitude,longitude,place")
    line, delimiter, cells = max(candidates, key=lambda split: (len(_known_columns(split[2])), len(split[2])))
    columns = _known_columns(cells)
    for name, index in columns.items():
        if [_letters(cell) for cell in cells].count(_letters(cells[index])) > 1:
            raise PhotoError(f"line {line}: there are two {name} columns")
    if ("latitude" in columns) != ("longitude" in columns):
        raise PhotoError(f"line {line}: there is no {'longitude' if 'latitude' in columns else 'latitude'} column")
    extra = {cell.lower(): at for at, cell in enumerate(cells) if cell and at not in columns.values()}
    return _Header(line=line, delimiter=delimiter, cells=cells, columns=columns, extra=extra)


def _letters(header: str) -> str:
    """`GPS:Latitude (deg)` as `gpslatitude`."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[ _.:#*\-\s\ufeff]", "", header).lower()


def _known_columns(cells: list[str]) -> dict[str, int]:
    names = [_letters(cell) for cell in cells]
    found = {column: [names.index(name) for name in known if name in names] for column, known in _HEADERS.items()}
    return {column: indexes[0] for column, indexes in found.items() if indexes}


def _row(line: int, cells: list[str], header: _Header, folder: Path) -> Row:
    width = len(header.cells)
    if any(cells[width:]):
        raise ValueError(f"more cells than the header's {width}; quote a value that holds {header.delimiter!r}")
    cells = cells + [""] * (width - len(cells))
    values = {name: cells[index] for name, index in header.columns.items()}
    if any("\0" in value for value in values.values()):
        raise ValueError("a cell holds a NUL character")
    if not values["path"]:
        raise ValueError("the path is empty")
    return Row(
        line=line,
        path=folder / os.fsdecode(values["path"].replace("\\", "/").encode()),
        position=position_of(_degrees(values, "latitude"), _degrees(values, "longitude")),
        place=place_name(values.get("place", "")),
        extra={name: cells[index] for name, index in header.extra.items()},
    )


def _degrees(values: Mapping[str, str], axis: Axis) -> float | None:
    text = values.get(axis, "")
    if text.lower() in _NO_NUMBER:
        return None
    # A coordinate is too small for thousands, so a lone comma is a decimal comma.
    if text.count(",") == 1 and "." not in text:
        text = text.replace(",", ".")
    return parse_degrees(text, axis, values.get(f"{axis}_ref", ""), plain_is_positive=True)
