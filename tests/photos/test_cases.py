"""The awkward folders of ../shared/cases, through the command line."""

import json
import shutil

import pytest
from click.testing import CliRunner

from placeprint import Position
from placeprint.commands import main
from placeprint.core.earth import metres_between
from support.cli import rows, run
from support.photo_files import CAMERA_FILES

CASES = CAMERA_FILES.with_name("cases")
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="../shared/cases is absent")

LUND, SANTIAGO = (55.6985, 13.195), (-33.45, -70.65)


@pytest.fixture
def case(tmp_path):
    return lambda name: shutil.copytree(CASES / name, tmp_path / name, copy_function=shutil.copyfile)


def labels(database):
    found = rows(database, "sql", "SELECT path, latitude, longitude FROM library_photos")
    return {row["path"].rpartition("/")[2]: (round(row["latitude"], 5), round(row["longitude"], 5)) for row in found}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "expected", "reported"),
    [
        ("sidecar-of-namesake", {"IMG_0042.JPG": LUND, "IMG_0042.PNG": SANTIAGO}, ""),
        ("xmp-letter-against-ref", {"a.jpg": SANTIAGO}, "marked both N and S"),
        ("tokyo-datum", {}, "not WGS 84"),
        ("stale-fix", {}, "far older than the photo"),
        ("takeout-no-extension", {"Harbour.jpg": LUND}, ""),
        ("takeout-split", {"a.jpg": LUND}, ""),
        ("dji-xmp-only", {"a.jpg": LUND}, ""),
        ("second-exif-segment", {"a.jpg": LUND}, ""),
        ("exiftool-json-sidecar", {"a.jpg": LUND}, ""),
        ("overlapping-exif-tags", {"a.jpg": LUND}, ""),
        ("png-large-profile", {"a.png": LUND}, ""),
    ],
)
def test_added_positions(database_url, case, name, expected, reported):
    result = run(database_url, "add", case(name))
    assert labels(database_url) == expected
    assert reported in " ".join(result.output.split())


def test_a_stale_fix_is_not_evidence(database_url, case):
    answers = rows(database_url, "geotag", case("stale-fix"))
    (query,) = (answer for answer in answers if answer["path"].endswith("query.jpg"))
    assert query["status"] == "unknown"


def test_no_estimate_is_written_for_a_position_that_is_on_disk(database_url, case):
    folder = case("missed-position-overwritten")
    before = contents(folder)
    run(database_url, "geotag", folder, "--write")
    assert contents(folder) == before
    assert labels(database_url).keys() == {"Harbour.jpg", "drone.jpg", "ref01.jpg"}


@pytest.mark.parametrize("inside", ["..", ".", "resources", "resources/derivatives/A/A1_1_105_c.jpeg"])
def test_nothing_is_written_inside_a_library_package(database_url, case, inside):
    package = case("apple-library-package") / "Photos Library.photoslibrary"
    before = contents(package)
    run(database_url, "add", package)
    arguments = ["--db", database_url, "geotag", str(package / inside), "--write", "--format", "jsonl"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert [json.loads(line)["status"] for line in result.stdout.splitlines()] == ["located"]
    assert contents(package) == before


def test_a_coarse_fix_gives_no_answer(case, database_url):
    [answer] = rows(database_url, "geotag", case("coarse-fix"))
    assert (answer["status"], answer["latitude"]) == ("unknown", None)
    assert "uncertain by 3,0" in answer["reason"]


def test_a_phantom_fix_is_passed_to_no_photo(case, database_url):
    copy, *others = rows(database_url, "geotag", case("one-phantom-fix"))
    assert "position is in doubt" in copy["reason"]
    for answer, truth in zip(others, [Position(55.69830, 13.19510), Position(55.69848, 13.19504)], strict=True):
        assert metres_between(Position(answer["latitude"], answer["longitude"]), truth) < 25


def test_a_view_from_far_down_the_street_is_unknown_or_inside_its_radius(case, database_url):
    [answer] = rows(database_url, "geotag", case("far-down-the-street"))
    if answer["status"] != "unknown":
        position = Position(answer["latitude"], answer["longitude"])
        assert metres_between(position, Position(55.69971, 13.19452)) <= answer["radius_m"]
