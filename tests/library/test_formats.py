"""Raw files, videos and JPEG XL through the commands and the service."""

import csv
import subprocess

import pytest

from placeprint.core.earth import Position
from placeprint.photos.discover import Found
from placeprint.photos.tags import read_tags
from support.cli import rows, run
from support.media_files import apple_keys, box, dng, filmed, jpeg_xl, movie, picture_in, put, user_text
from support.photo_files import exiftool, needs_exiftool, quadrants
from support.server import connected

SANTIAGO = (-33.5, -70.25)


@pytest.fixture
def queries(town, tmp_path):
    picture = picture_in(town / "queries" / "0.jpg")
    files = {"a.dng": dng(picture), "b.mp4": movie(pictures=[picture]), "c.jxl": jpeg_xl(picture)}
    return [put(tmp_path / "photos" / name, data) for name, data in files.items()]


def test_each_is_located_and_explained(town, town_url, queries, tmp_path):
    jpeg, *answers = rows(town_url, "locate", town / "queries" / "0.jpg", queries[0].parent)
    assert [(each["status"], each["place"]) for each in answers] == [("located", jpeg["place"])] * 3
    assert rows(town_url, "explain", queries[1], "--out", tmp_path / "why.png")[0]["place"] == jpeg["place"]


def test_the_service_takes_each_within_its_limit(library, queries):
    files = [{"photo": (path.name, path.read_bytes())} for path in queries]
    with connected(library) as http:
        assert [http.post("/v1/locate", files=each).json()["status"] for each in files] == ["located"] * 3
    with connected(library, max_pixels=10_000) as http:
        assert all("limit" in http.post("/v1/locate", files=each).json()["error"] for each in files)


def test_tagged_ones_are_added_once_and_an_upload_is_the_same_photo(plain, town, tmp_path, described):
    picture = picture_in(town / "queries" / "0.jpg")
    put(tmp_path / "a.dng", dng(picture, position=SANTIAGO))
    video = put(tmp_path / "b.mov", movie(apple_keys(SANTIAGO), pictures=[picture]))
    put(tmp_path / "untagged.mov", movie())
    assert plain.add(tmp_path).added == 2 and len(described) == 2
    moved = video.rename(tmp_path / "c.mov")
    summary = plain.add(tmp_path)
    assert (summary.updated, summary.unchanged, len(described)) == (1, 1, 2)
    photo = plain.add_bytes(moved.read_bytes(), "upload.mov")
    assert (photo.path, photo.position) == (str(moved), Position(*SANTIAGO))


@needs_exiftool
def test_exiftool_puts_estimates_into_raw_files_and_videos_with_their_hemispheres(database_url, town, tmp_path):
    folder, table = tmp_path / "photos", tmp_path / "out.csv"
    for place in range(4):
        for view in sorted((town / "known").iterdir())[place].iterdir():
            position = (-33.5 - place / 10, -70.25)
            put(tmp_path / "known" / f"{place}-{view.stem}.dng", dng(picture_in(view), position=position))
    picture = picture_in(view).crop((8, 8, 600, 440))
    redacted = box(b"udta", user_text("©xyz", "+00.0000+000.0000/"))
    photos = [put(folder / "a.dng", dng(picture)), put(folder / "b.mp4", movie(redacted, pictures=[picture]))]
    put(folder / "c.avi", filmed([picture], ".avi", "MJPG"))
    put(folder / "d.avi", filmed([quadrants()], ".avi", "MJPG"))
    run(database_url, "add", tmp_path / "known")
    for _ in range(2):
        assert "cannot write" in run(database_url, "geotag", folder, "--exiftool-csv", table, status=1).stderr
    assert [row["SourceFile"] for row in csv.DictReader(table.read_text().splitlines())] == [*map(str, photos)]
    subprocess.run(["exiftool", "-overwrite_original", f"-csv={table}", *photos], check=True, capture_output=True)
    for photo in photos:
        found = exiftool("-n", "-a", "-s3", "-Composite:GPSLatitude", "-XMP:GPSLatitude", photo).split()
        assert found and [*map(float, found)] == pytest.approx([-33.8] * len(found))
        assert read_tags(Found(path=photo)).estimated
