import csv
import io
import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from placeprint import Library, Search
from placeprint.core.earth import Position, metres_between
from placeprint.demo.scenes import scene_position, write_scene
from placeprint.geotagging import geotag
from placeprint.photos.discover import Found
from placeprint.photos.tags import read_tags
from placeprint.store.transactions import reading
from support.anchors import after
from support.cli import rows, run
from support.outing import END, MIDDLE, START, plain_photo
from support.photo_files import exiftool, gps_tags, needs_exiftool, xmp_packet

WALK = Path(__file__).resolve().parents[3] / "shared" / "walk"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def by_name(answers):
    return {Path(row["path"]).stem: row for row in answers}


def position_of(row):
    return Position(row["latitude"], row["longitude"])


def sidecar_position(photo):
    latitude, longitude = exiftool("-n", "-s3", "-GPSLatitude", "-GPSLongitude", f"{photo}.xmp").split()
    return Position(float(latitude), float(longitude))


def test_each_kind_of_evidence(town_url, town, folder):
    shutil.copy(town / "queries" / "1.jpg", folder / "picture.jpg")
    shutil.copy(town / "queries" / "11.jpg", folder / "absent.jpg")
    write_scene(folder / "clash.jpg", 2, 2, geotagged=False, taken_at=after(30))
    write_scene(folder / "both.jpg", 3, 2, geotagged=False, taken_at=after(9060))
    for seconds in (9000, 9120):
        plain_photo(folder / f"{seconds}.jpg", seconds, scene_position(3, 0))
    before = contents(folder)
    answers = by_name(rows(town_url, "geotag", folder))
    assert {name: row["evidence"] or row["status"] for name, row in answers.items()} == {
        "picture": "picture",
        "plate": "time",
        "both": "picture and time",
        "clash": "unknown",
        "absent": "unknown",
    }
    assert "disagree" in answers["clash"]["reason"]
    assert metres_between(position_of(answers["picture"]), scene_position(1, 2)) < 25
    assert metres_between(position_of(answers["plate"]), MIDDLE) < 0.1
    assert set(by_name(answers["plate"]["matches"])) == {"a", "z"}
    assert contents(folder) == before


def test_every_format_and_the_summary(db, folder):
    table = run(db, "geotag", folder)
    assert "2 added, 0 unchanged, 1 without position" in table.stderr
    assert "-33.900300" in table.stdout
    [row] = csv.DictReader(io.StringIO(run(db, "geotag", folder, "--format", "csv").stdout))
    assert row["evidence"] == "time"
    [feature] = json.loads(run(db, "geotag", folder, "--format", "geojson").stdout)["features"]
    assert feature["geometry"]["coordinates"] == pytest.approx([-70.6, -33.9003])


def test_bad_files_get_rows_and_the_rest_go_on(db, folder):
    (folder / "empty.jpg").touch()
    (folder / "cut.jpg").write_bytes((folder / "plate.jpg").read_bytes()[:-40])
    answers = by_name(rows(db, "geotag", folder, folder / "missing", "--write", status=1))
    failed = dict.fromkeys(("empty", "cut", "missing"), "error")
    assert {name: row["status"] for name, row in answers.items()} == {"plate": "located", **failed}
    assert [path.name for path in folder.glob("*.xmp")] == ["plate.jpg.xmp"]


def test_with_nothing_to_learn_from(db, folder):
    [row] = rows(db, "geotag", folder / "plate.jpg")
    assert (row["status"], "empty" in row["reason"]) == ("unknown", True)


def test_a_photo_with_only_a_name_is_estimated_and_not_from_itself(library, town, tmp_path):
    (tmp_path / "Holiday").mkdir()
    for place in (1, 11):
        shutil.copy(town / "queries" / f"{place}.jpg", tmp_path / "Holiday")
    shutil.copy(town / "queries" / "11.jpg", tmp_path / "Holiday" / "copy.jpg")
    write_scene(tmp_path / "Holiday" / "twin.jpg", 1, 2, geotagged=False, taken_at=after(0))
    library.add(tmp_path, place_from_folder=True)
    answers = {Path(answer.path).stem: answer for answer in geotag(library, tmp_path).answers}
    assert answers["11"].status == answers["copy"].status == "unknown"
    for name in ("1", "twin"):
        assert metres_between(answers[name].position, scene_position(1, 2)) < 25
    assert all(match.path != answer.path for answer in answers.values() for match in answer.matches)


def test_an_unchanged_rerun_decodes_nothing_and_adds_no_history(db, folder, decoded):
    plain_photo(folder / "late.jpg", 5000)
    first = rows(db, "geotag", folder)
    assert len(decoded) == 4
    assert rows(db, "geotag", folder, "--write") == rows(db, "geotag", folder) == first
    run(db, "geotag", folder, "--undo")
    assert rows(db, "geotag", folder) == first
    assert len(decoded) == 4
    with Library.open(db) as library, reading(library.database) as connection:
        history = connection.execute("SELECT status, evidence FROM placeprint.estimates ORDER BY path").fetchall()
    assert history == [("unknown", None), ("located", "time")]


def test_a_change_of_photo_library_or_options_gives_a_fresh_answer(db, folder):
    def latitude(*options):
        return by_name(rows(db, "geotag", folder, *options))["plate"]["latitude"]

    assert latitude() == pytest.approx(-33.9003, abs=1e-6)
    assert latitude("--min-confidence", 0.99) is None
    assert latitude("--near", "10,10", "--within", 5) is None
    plain_photo(folder / "plate.jpg", 20)
    assert latitude() == pytest.approx(-33.9001, abs=1e-6)
    plain_photo(folder / "b.jpg", 40, START)
    assert latitude() == pytest.approx(-33.9, abs=1e-6)


@needs_exiftool
def test_write_replace_withdraw_and_undo(db, folder):
    plate = folder / "plate.jpg"
    (folder / "plate.jpg.xmp").write_bytes(xmp_packet('xmp:Rating="4"'))
    original = contents(folder)
    assert "1 written, 0 withdrawn" in run(db, "geotag", folder, "--write").stderr
    assert metres_between(sidecar_position(plate), MIDDLE) < 0.1
    assert set(by_name(rows(db, "list"))) == {"a", "z"}

    run(db, "geotag", plain_photo(folder.parent / "other.jpg", 90, START), folder, "--write")
    assert metres_between(sidecar_position(plate), START) < 0.1

    assert "0 written, 1 withdrawn" in run(db, "geotag", folder, "--write", "--withdraw", "--min-confidence", 1).stderr
    assert contents(folder) == original

    run(db, "geotag", folder, "--write")
    assert "1 undone" in run(folder / "no-library", "geotag", folder, "--undo").stderr
    assert contents(folder) == original


def test_an_estimate_makes_way_for_a_position_given_later(db, folder):
    run(db, "geotag", folder, "--write")
    plain_photo(folder / "plate.jpg", 60, END)
    assert "0 written, 1 withdrawn" in run(db, "geotag", folder, "--write").stderr
    assert not list(folder.glob("*.xmp"))


def test_refusals_are_reported_and_the_rest_are_written(db, folder, tmp_path):
    no_hemisphere = {tag: value for tag, value in gps_tags(33.9, 70.6).items() if tag in (2, 4)}
    plain_photo(folder / "damaged.jpg", 30, gps=no_hemisphere)
    plain_photo(folder / "linked.jpg", 40)
    (tmp_path / "elsewhere.xmp").write_bytes(xmp_packet())
    (folder / "linked.jpg.xmp").symlink_to(tmp_path / "elsewhere.xmp")
    before = contents(folder)
    result = run(db, "geotag", folder, "--write", "--exiftool-csv", tmp_path / "out.csv", status=1)
    assert result.stderr.count(f"not written: {folder / 'damaged.jpg'}: it has a position that was left out") == 1
    assert f"not written: {folder / 'linked.jpg'}" in result.stderr
    assert {name for name, data in contents(folder).items() if before.get(name) != data} == {"plate.jpg.xmp"}
    assert "damaged.jpg" not in (tmp_path / "out.csv").read_text()


def test_writes_finish_when_nobody_reads_the_rows(db, folder):
    plain_photo(folder / "second.jpg", 70)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "placeprint", "--db", db, "geotag", folder, "--write", "--format", "jsonl"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 0, result.stderr
    assert "2 written" in result.stderr
    assert len(list(folder.glob("*.xmp"))) == 2


@needs_exiftool
@pytest.mark.parametrize("name", ['=é, "x".jpg', os.fsdecode(b"caf\xe9\n.jpg")])
def test_exiftool_imports_the_csv_and_the_position_is_never_evidence(db, folder, tmp_path, name):
    photo = (folder / "plate.jpg").rename(folder / name)
    [estimate] = rows(db, "geotag", folder, "--exiftool-csv", tmp_path / "out.csv")
    command = ["exiftool", "-overwrite_original", f"-csv={tmp_path / 'out.csv'}", "photos"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tags = "-Composite:GPSLatitude", "-Composite:GPSLongitude", "-GPSHPositioningError"
    read_back = [float(value) for value in exiftool("-n", "-s3", *tags, photo).split()]
    assert read_back == pytest.approx([-33.9003, -70.6, estimate["radius_m"]], abs=1e-6)
    assert read_tags(Found(path=photo)).estimated
    assert rows(db, "geotag", folder) == [estimate]
    assert set(by_name(rows(db, "list"))) == {"a", "z"}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_keeps_text_as_text(db, folder, tmp_path):
    name, place = '"><img src=x onerror=alert(1)>', "<script>alert(1)</script>"
    (folder / "a.jpg").rename(folder / f"{name}a.jpg")
    plain_photo(folder / f"{name}.jpg", 30)
    (folder / "empty.jpg").touch()
    with (tmp_path / "places.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "place"), (f"photos/{name}a.jpg", place), ("photos/z.jpg", place)])
    run(db, "geotag", tmp_path / "places.csv", folder, "--report", tmp_path / "report.html", status=1)
    source = (tmp_path / "report.html").read_text()
    page = Page(source)
    assert [tag["class"] for kind, tag in page.tags if kind == "article"] == ["time", "error", "time"]
    assert not [kind for kind, tag in page.tags if kind in ("script", "link") or "onerror" in tag]
    assert [tag["src"][:11] for _, tag in page.tags if "src" in tag] == ["data:image/"] * 2
    # Two anchors, shown twice each and stored once.
    assert source.count("<figure") == 4
    assert source.count("url(") == source.count("url(data:") == 2
    for text in (name, place, "taken 30 s earlier", "taken 90 s later", "-33.900300, -70.600000"):
        assert text in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_in_a_browser(db, folder, tmp_path):
    report, requests = tmp_path / "report.html", []
    plain_photo(folder / "late.jpg", 5000)
    run(db, "geotag", folder, "--report", report)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("article:visible h2").all_text_contents() == ["late.jpg", "plate.jpg"]
        page.get_by_text("By time 1").click()
        assert page.locator("article:visible h2").all_text_contents() == ["plate.jpg"]
        page.locator("article:visible img").evaluate("picture => picture.decode()")
    assert requests == [report.as_uri()]


@pytest.mark.parametrize("option", ["--report", "--exiftool-csv"])
@pytest.mark.parametrize("name", ["a.jpg", "new.JPG", "plate.jpg.xmp", "disguised.txt", "link.html", "no/x.html", "."])
def test_a_bad_destination_is_refused_before_any_work(folder, tmp_path, option, name):
    shutil.copy(folder / "a.jpg", folder / "disguised.txt")
    (folder / "link.html").symlink_to("a.jpg")
    before = contents(folder)
    assert "cannot write" in run(tmp_path / "db", "geotag", folder, option, folder / name, status=1).stderr
    assert contents(folder) == before
    assert not (tmp_path / "db").exists()


@pytest.mark.parametrize(
    "options",
    [
        ("--report", "--write"),
        ("--exiftool-csv", "-h"),
        ("--withdraw",),
        ("--write", "--undo"),
        ("--undo", "--near", "1,1", "--within", 1),
        ("--report", "x", "--exiftool-csv", "./x"),
    ],
)
def test_wrong_usage(folder, tmp_path, options, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(tmp_path / "db", "geotag", folder, *options, status=2)
    assert not (tmp_path / "db").exists()


def test_the_papers_methods_are_refused(db, folder):
    with Library.open(db) as library, pytest.raises(ValueError, match="default method"):
        geotag(library, folder, Search(method="sen"))


@pytest.mark.skipif(not WALK.is_dir(), reason="../shared/walk is absent")
def test_a_real_walk(database_url):
    with (WALK / "truth.csv").open() as file:
        truth = {
            name: Position(float(row["latitude"]), float(row["longitude"]))
            for name, row in by_name(csv.DictReader(file)).items()
        }
    answers = by_name(rows(database_url, "geotag", WALK / "photos"))
    assert set(answers) == set(truth)
    located = {name: position_of(row) for name, row in answers.items() if row["status"] == "located"}
    assert {(answers[name]["town"], answers[name]["country"]) for name in located} == {("Lund", "Sweden")}
    assert sum(metres_between(position, truth[name]) <= 25 for name, position in located.items()) >= 8
