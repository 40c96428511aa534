"""Tiny rendered stand-ins for the benchmarks' folders, and a way to run a script and read its tables."""

import csv
import importlib
from datetime import datetime, timedelta

from click.testing import CliRunner

from placeprint.demo.scenes import scene_name, scene_position, write_scene

SETS = ("books", "landmarks", "oxford", "paintings")
DISTRACTORS = 4


def run_script(name, *arguments, status=0):
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "__path__"):
        module = importlib.import_module(f"benchmarks.{name}.__main__")
    result = CliRunner().invoke(module.main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def tables_in(text):
    """By title, each table's rows as dictionaries."""
    found = {}
    for part in text.split("### ")[1:]:
        title, *lines = part.splitlines()
        head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|"))
        found[title] = [dict(zip(head, row, strict=True)) for row in rows]
    return found


def write_landmarks(folder):
    """Named places, one to a set, and others that no query shows. The last query's place is absent."""
    names = [*map(scene_name, range(len(SETS))), *(f"other-{number}" for number in range(DISTRACTORS))]
    library = [(_photo(folder, "library", place, 0), name) for place, name in enumerate(names)]
    queries = [(_photo(folder, "queries", place, 2), names[place], name) for place, name in enumerate(SETS)]
    _write_table(folder / "library.csv", ("path", "place"), library)
    absent = _photo(folder, "queries", 11, 2), "", "unknown"
    _write_table(folder / "queries.csv", ("path", "accept", "set"), [*queries, absent])
    return folder


def write_streets(folder, places):
    for part, view in (("library", 0), ("queries", 2)):
        rows = [(_photo(folder, part, place, view), *_coordinates(place, view)) for place in places]
        _write_table(folder / f"{part}.csv", ("path", "latitude", "longitude"), rows)
    return folder


def write_album(folder, tagged, hidden):
    """Photos of these places, an hour apart. Only truth.csv has the hidden ones' positions."""
    for view, places in ((0, tagged), (2, hidden)):
        for place in places:
            taken_at = datetime(2024, 5, 1) + timedelta(hours=place, minutes=view)
            write_scene(folder / "photos" / f"{place}-{view}.jpg", place, view, geotagged=not view, taken_at=taken_at)
    rows = [(f"{place}-2.jpg", *_coordinates(place, 2)) for place in hidden]
    _write_table(folder / "truth.csv", ("path", "latitude", "longitude"), rows)
    return folder


def _photo(folder, part, place, view):
    return write_scene(folder / part / f"{place}.jpg", place, view, geotagged=False).relative_to(folder)


def _coordinates(place, view):
    position = scene_position(place, view)
    return position.latitude, position.longitude


def _write_table(path, columns, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
