"""add, list, remove and status, as a user types them."""

import random
from pathlib import Path

import psycopg
import pytest
from PIL import Image

from placeprint import Library
from placeprint.vision.model import USUAL_MODEL
from support.albums import album, labels, manifest, put, scene
from support.cli import rows, run
from support.hub import weights_file
from support.photo_files import encode, exif_block, gps_tags, noise

PLAIN = ("--model", "none")


def names(url):
    return sorted(Path(row["path"]).name for row in rows(url, "list"))


def test_add_list_status_remove(empty_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    album(tmp_path / "trip", range(2))
    album(tmp_path / "trip 2", range(2, 5))
    put(tmp_path / "trip" / "untagged.jpg", scene(5))
    added = run(empty_url, *PLAIN, "add", "trip", "trip 2")
    assert (added.stdout, added.stderr) == ("", "5 added, 0 unchanged, 1 without position, 0 passed over, 0 failed\n")
    first = rows(empty_url, "list")[0]
    expected = {"path": str(tmp_path / "trip" / "0.jpg"), "latitude": 1, "longitude": 20, "place": None}
    assert expected.items() <= first.items()
    [status] = rows(empty_url, "status")
    assert (status["photos"], status["with_position"], status["model"]) == (5, 5, None)
    assert status["bytes"] > 5 * 32_000

    assert run(empty_url, "remove", "trip/").stderr == "3 removed\n"
    (tmp_path / "trip 2" / "2.jpg").unlink()
    listing = manifest(tmp_path / "m.csv", ("trip 2/3.jpg", 1, 1, ""))
    removed = run(empty_url, "remove", "trip 2/2.jpg", "tri%", "", listing, status=1)
    assert removed.stderr.count("not in the library") == 2
    assert names(empty_url) == ["4.jpg"]
    assert (tmp_path / "trip" / "0.jpg").exists()


def test_bad_files_fail_one_by_one(empty_url, tmp_path):
    album(tmp_path, range(2))
    whole = scene(2, at=(3, 20))
    bad = {"empty.jpg": b"", "text.jpg": b"no picture", "cut.jpg": whole[: len(whole) // 2], "0-stub.jpg": whole[:300]}
    for name, data in bad.items():
        put(tmp_path / name, data)
    listing = manifest(tmp_path / "m.csv", ("gone.jpg", 1, 1, ""), ("0.jpg", 91, 0, ""), ("nul\0.jpg", 1, 1, ""))
    result = run(empty_url, *PLAIN, "add", tmp_path, tmp_path / "missing.jpg", listing, status=1)
    for name in (*bad, "missing.jpg", "gone.jpg", "m.csv"):
        assert f"failed: {tmp_path / name}: " in result.stderr
    assert result.stderr.endswith("8 failed\n")
    assert names(empty_url) == ["0.jpg", "1.jpg"]


def test_odd_files_do_not_stop_a_batch(empty_url, tmp_path):
    gps = gps_tags(5, 5)
    for size in ((1, 1), (2, 3000), (3000, 2), (40, 900)):
        put(tmp_path / f"{size}.png", encode(noise(*size), "PNG", exif=exif_block(gps=gps)))
    put(tmp_path / "camera.jpg", encode(Image.new("L", (99, 99)), exif=exif_block(gps=gps, main={271: "a\0b\xff"})))
    deep = tmp_path.joinpath(*(random.Random(level).randbytes(100).hex() for level in range(16)))
    album(deep, [1])
    album(tmp_path, [0])
    with Library.open(empty_url) as library:
        summary = library.add(tmp_path)
        assert summary.added + len(summary.failed) == 7
        assert {"0.jpg", "camera.jpg"} <= labels(library).keys()


def test_place_names_stay_text(empty_url, tmp_path):
    places = ["'); DROP TABLE placeprint.photos; --", '%s %(x)s {0} \\N "q"', "=1+1", "\x1b[2J[bold]<b>", "東京 🗼\nB"]
    listed = [(photo.name, "", "", place) for photo, place in zip(album(tmp_path, range(5)), places, strict=True)]
    run(empty_url, *PLAIN, "add", manifest(tmp_path / "m.csv", *listed))
    assert [row["place"] for row in rows(empty_url, "list")] == places
    assert rows(empty_url, "locate", tmp_path / "0.jpg")[0]["matches"][0]["place"] == places[0]
    assert "\x1b" not in run(empty_url, "list", "--format", "table").stdout
    assert ",=1+1" not in run(empty_url, "list", "--format", "csv").stdout


def test_a_place_that_postgresql_cannot_hold_fails_alone(empty_url, tmp_path):
    album(tmp_path, range(2))
    listing = manifest(tmp_path / "m.csv", ("0.jpg", 1, 1, "a\0b"))
    run(empty_url, *PLAIN, "add", listing, tmp_path / "1.jpg", status=1)
    assert names(empty_url) == ["1.jpg"]


def test_place_from_folder(empty_url, tmp_path):
    put(tmp_path / "Old Mill" / "a.jpg", scene(0))
    run(empty_url, *PLAIN, "add", "--place-from-folder", tmp_path)
    assert [(row["place"], row["latitude"]) for row in rows(empty_url, "list")] == [("Old Mill", None)]


def test_a_library_with_the_model_refuses_photos_without(town_url, tmp_path):
    album(tmp_path, [7])
    for command in ("add", "locate"):
        assert "cannot be mixed" in run(town_url, *PLAIN, command, tmp_path, status=1).stderr
    assert len(rows(town_url, "list")) == 12


def test_a_library_without_the_model_stays_so(empty_url, tmp_path):
    photos = album(tmp_path, range(3))
    run(empty_url, *PLAIN, "add", photos[0])
    run(empty_url, "add", photos[1])
    assert "cannot be mixed" in run(empty_url, "--model", tmp_path, "add", photos[2], status=1).stderr
    with Library.open(empty_url) as library:
        assert [library.features(photo.id).appearance for photo in library.photos()] == [None, None]


@pytest.mark.parametrize(("column", "message"), [("features", "another kind"), ("model", "cannot be mixed")])
def test_settings_of_another_release_are_refused(town_url, tmp_path, column, message):
    album(tmp_path, [7])
    with psycopg.connect(town_url) as connection:
        connection.execute(f"UPDATE placeprint.settings SET {column} = 'other'")
    for command in ("add", "locate"):
        assert message in run(town_url, command, tmp_path, status=1).stderr
    assert len(rows(town_url, "list")) == 12


def test_the_model_from_a_folder(empty_url, tmp_path):
    [photo], folder = album(tmp_path, [0]), tmp_path / "model"
    assert "No such file" in run(empty_url, "--model", folder, "add", photo, status=1).stderr
    weights = put(folder / "model.safetensors", b"another model")
    assert f"is not {USUAL_MODEL.name}" in run(empty_url, "--model", folder, "add", photo, status=1).stderr
    assert rows(empty_url, "list") == []
    weights.unlink()
    weights.symlink_to(weights_file())
    run(empty_url, "--model", folder, "add", photo)
    assert rows(empty_url, "status")[0]["model"] == USUAL_MODEL.name
