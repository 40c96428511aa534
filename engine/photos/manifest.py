"""CSV manifests: a photo's path on each row, with its position, its place, both or neither."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..earth import Position
from ..errors import PhotoError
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
    width: int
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
    lines = io.StringIO(text, newline="")
    header = _find_header(lines)
    folder = path.parent.resolve()
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader, None)
            if cells is None:
                return
            if any(cell.strip() for cell in cells):
                yield _row(line, cells, header, folder)
        except (csv.Error, ValueError) as error:
            yield BadLine(line=line, cause=str(error))


def _find_header(lines: Iterator[str]) -> _Header:
    """The first line that names a path column, split by the delimiter that shows the most known columns."""
    for line, text in enumerate(islice(lines, _TITLE_ROWS), start=1):
        if len(text) > csv.field_size_limit():
            continue
        splits = {each: next(csv.reader([text], delimiter=each, skipinitialspace=True), []) for each in _DELIMITERS}
        delimiter = max(splits, key=lambda each: len(_known_columns(splits[each])))
        cells = splits[delimiter]
        columns = _known_columns(cells)
        if "path" not in columns:
            continue
        for name, index in columns.items():
            if [_letters(cell) for cell in cells].count(_letters(cells[index])) > 1:
                raise PhotoError(f"line {line}: there are two {name} columns")
        if ("latitude" in columns) != ("longitude" in columns):
            missing = "longitude" if "latitude" in columns else "latitude"
            raise PhotoError(f"line {line}: there is no {missing} column")
        extra = {cell.strip().lower(): at for at, cell in enumerate(cells) if cell and at not in columns.values()}
        return _Header(line=line, delimiter=delimiter, width=len(cells), columns=columns, extra=extra)
    raise PhotoError("no header line names a path column; expected: path,latitude,longitude,place")


def _letters(header: str) -> str:
    """`GPS:Latitude (deg)` as `gpslatitude`."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[ _.:#*\-\s\ufeff]", "", header).lower()


def _known_columns(cells: list[str]) -> dict[str, int]:
    names = [_letters(cell) for cell in cells]
    found = {column: [names.index(name) for name in known if name in names] for column, known in _HEADERS.items()}
    return {column: indexes[0] for column, indexes in found.items() if indexes}


def _row(line: int, cells: list[str], header: _Header, folder: Path) -> Row:
    if any(cell.strip() for cell in cells[header.width :]):
        raise ValueError(f"more cells than the header's {header.width}; quote a value that holds {header.delimiter!r}")
    cells = [cell.strip() for cell in cells] + [""] * (header.width - len(cells))
    values = {name: cells[index] for name, index in header.columns.items()}
    if any("\0" in value for value in values.values()):
        raise ValueError("a cell holds a NUL character")
    if not values["path"]:
        raise ValueError("the path is empty")
    return Row(
        line=line,
        path=folder / values["path"].replace("\\", "/"),
        position=position_of(_degrees(values, "latitude"), _degrees(values, "longitude")),
        place=values.get("place") or None,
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
