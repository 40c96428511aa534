"""Towns and areas in the commands' rows, the report and SQL."""

import csv
import io
from dataclasses import replace

import pytest

from placeprint import Answer, Area, Library, Position, Search, explanation
from placeprint.commands.locate import print_answers
from placeprint.gazetteer import CREDIT
from placeprint.geotagging import geotag, write_report
from placeprint.progressive.client import Progressive
from support.cli import rows, run
from support.databases import query
from support.outing import plain_photo

LUND = {"town": "Lund", "state": "Skåne län", "country": "Sweden", "country_code": "SE"}
NAMES = ", ".join(LUND)
NEAR_KYOTO = Answer(status="unknown", reason="too far", area=Area(35.0, 135.75, 12_000.0, "Kyoto"))


def names(row):
    return {name: row[name] for name in LUND}


@pytest.fixture
def walk(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACEPRINT_MODEL", "none")
    for name, seconds, latitude in (("a", 0, 55.698), ("between", 60, None), ("z", 120, 55.6986)):
        plain_photo(tmp_path / "walk" / f"{name}.jpg", seconds, latitude and Position(latitude, 13.195))
    return tmp_path / "walk"


def test_real_and_estimated_positions_are_named_everywhere(database_url, walk, tmp_path):
    [answer] = rows(database_url, "geotag", walk, "--report", tmp_path / "report.html")
    assert [names(row) for row in (answer, *rows(database_url, "list"))] == [LUND] * 3
    report = (tmp_path / "report.html").read_text()
    assert "Lund, Sweden" in report and CREDIT in report
    assert "Lund  Skåne län  Sweden" in run(database_url, "geotag", walk).stdout
    for view, count in (("all_photos", 3), ("library_photos", 2), ("estimate_history", 1)):
        assert query(database_url, f"SELECT {NAMES} FROM placeprint.{view}") == [LUND] * count
    plain_photo(walk / "a.jpg", 0, Position(48.8584, 2.2945))
    run(database_url, "add", walk)
    assert {row["town"] for row in rows(database_url, "list")} == {"Paris", "Lund"}


def test_answers_by_picture_and_places_are_named(library, town, town_url):
    photo = town / "queries/11.jpg"
    added = library.add_bytes(photo.read_bytes(), "lund.jpg", position=Position(55.698, 13.195), place="Street")
    answers = library.locate(photo), Progressive(library).locate(photo)
    assert [names(vars(each)) for each in (added, *answers)] == [LUND] * 3
    assert query(town_url, f"SELECT {NAMES} FROM placeprint.library_places WHERE town IS NOT NULL") == [LUND]


def test_an_area_is_stored_and_reported_and_is_no_position(database_url, walk, tmp_path):
    with Library.open(database_url) as library:
        done = geotag(library, walk)
        [estimate] = done.estimates
        answer = replace(NEAR_KYOTO, path=estimate.answer.path)
        library.queries.keep([(estimate.photo_id, answer)], Search())
        write_report(library, replace(done, estimates=[replace(estimate, answer=answer)]), tmp_path / "report.html")
        shown = "SELECT latitude, town, area_latitude, area_longitude, area_radius_m, area_name, estimated_at"
        statement = f"{shown} FROM placeprint.all_photos WHERE estimate_status = 'unknown'"
        [row] = query(database_url, statement)
        assert list(row.values())[:-1] == [None, None, 35.0, 135.75, 12_000, "Kyoto"]
        # It is read back as the same answer, so it is not stored again.
        library.queries.keep([(estimate.photo_id, answer)], Search())
        assert query(database_url, statement) == [row]
    assert "near Kyoto, within 12 km" in (tmp_path / "report.html").read_text()


def test_an_area_in_a_table_and_in_csv_after_the_released_columns(capsys):
    print_answers([NEAR_KYOTO], "table")
    assert "near Kyoto, within 12 km" in capsys.readouterr().out
    print_answers([NEAR_KYOTO], "csv")
    header, row = csv.reader(io.StringIO(capsys.readouterr().out))
    assert dict(zip(header[8:], row[8:], strict=True)) == {"reason": "too far"} | dict.fromkeys(LUND, "") | {
        "area_latitude": "35.0",
        "area_longitude": "135.75",
        "area_radius_m": "12000.0",
        "area_name": "Kyoto",
    }


def test_the_explanation_is_headed_by_the_town(library, town, monkeypatch):
    data = (town / "queries/11.jpg").read_bytes()
    library.add_bytes(data, "lund.jpg", position=Position(55.698, 13.195))
    drawn, draw = [], explanation.text_strips
    monkeypatch.setattr(explanation, "text_strips", lambda text, *rest: drawn.append(text) or draw(text, *rest))
    explanation.explain(library, data).sheet()
    assert (drawn[0], drawn[-1]) == ("55.69800, 13.19500 (Lund, Sweden)", CREDIT)
