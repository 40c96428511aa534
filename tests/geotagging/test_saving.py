"""What --write, --undo and the output options may and may not do to a user's files."""

import csv
import os
import shutil
import signal
import subprocess

import pytest
from PIL import Image

from placeprint import Library
from placeprint.core.earth import Position, metres_between
from placeprint.demo.scenes import write_scene
from placeprint.geotagging import geotag, write_exiftool_csv, write_sidecars
from placeprint.photos.discover import Found
from placeprint.photos.tags import read_tags
from placeprint.photos.xmp import parse_packet, xmp_claim
from placeprint.sidecars.saving import write_estimate
from support.albums import manifest
from support.anchors import after
from support.cli import rows, run
from support.outing import END, MIDDLE, START, plain_photo
from support.photo_files import exif_block, gps_tags, rationals, xmp_at, xmp_packet

needs_darktable = pytest.mark.skipif(
    not (shutil.which("darktable") and shutil.which("xvfb-run")), reason="darktable or Xvfb is not installed"
)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(photo, position=MIDDLE, radius_m=10):
    return write_estimate(photo, position, radius_m=radius_m, confidence=0.99, evidence="picture")


def saved(photo):
    return xmp_claim(parse_packet(photo.with_name(f"{photo.name}.xmp").read_bytes())).position


@pytest.mark.parametrize("options", [("--min-confidence", 1), ("--near", "10,10", "--within", 5)])
def test_stricter_options_withdraw_nothing(db, folder, options):
    run(db, "geotag", folder, "--write")
    before = contents(folder)
    said = run(db, "geotag", folder, "--write", *options).stderr
    assert contents(folder) == before
    assert "1 kept as saved" in said


def test_an_empty_library_withdraws_only_on_request(db, folder):
    plate = folder / "plate.jpg"
    sidecar = save(plate)
    run(db, "geotag", plate, "--write")
    assert sidecar.exists()
    assert f"withdrawn: {plate}: was -33.900300,-70.600000" in run(db, "geotag", plate, "--write", "--withdraw").stderr
    assert not sidecar.exists()


@pytest.mark.parametrize(
    ("position", "options"),
    [(START, ()), (Position(48, 2), ("--near", "-33.9,-70.6", "--within", 5))],
    ids=["a vaguer answer that agrees", "an answer from a search that left the saved one out"],
)
def test_a_weaker_answer_moves_nothing(db, folder, position, options):
    save(folder / "plate.jpg", position)
    before = contents(folder)
    assert rows(db, "geotag", folder, "--write", *options)[0]["status"] == "located"
    assert contents(folder) == before


def test_a_position_that_moves_is_named(db, folder):
    assert "moved:" not in run(db, "geotag", folder, "--write").stderr + run(db, "geotag", folder, "--write").stderr
    plain_photo(folder / "z.jpg", 120, MIDDLE)
    said = run(db, "geotag", folder, "--write").stderr
    assert f"moved: {folder / 'plate.jpg'}: from -33.900300,-70.600000 to -33.900150,-70.600000" in said


def test_a_picture_that_contradicts_the_time_withdraws(town_url, folder):
    clash = write_scene(folder / "clash.jpg", 2, 2, geotagged=False, taken_at=after(30))
    sidecar = save(clash)
    said = run(town_url, "geotag", folder, "--write").stderr
    assert f"withdrawn: {clash}: was -33.900300,-70.600000; time and picture disagree" in said
    assert not sidecar.exists()


def test_anchors_that_contradict_each_other_withdraw_what_they_gave(db, folder):
    run(db, "geotag", folder, "--write")
    plain_photo(folder / "other camera.jpg", 130, Position(48, 2))
    assert f"withdrawn: {folder / 'plate.jpg'}" in run(db, "geotag", folder, "--write").stderr
    assert not list(folder.glob("*.xmp"))


def test_a_namesakes_estimate_is_not_withdrawn(db, folder):
    plate = folder / "plate.jpg"
    plate.with_suffix(".xmp").write_bytes(xmp_packet())
    sidecar = save(plate)
    namesake, before = plain_photo(folder / "plate.png", 9000, END), sidecar.read_bytes()
    run(db, "geotag", namesake, "--write")
    assert "shared with a namesake" in run(db, "geotag", namesake, "--undo").stderr
    assert sidecar.read_bytes() == before
    run(db, "geotag", sidecar, "--undo")
    assert sidecar.read_bytes() == xmp_packet()


def test_undo_finds_the_sidecars_of_renamed_and_moved_photos(folder, tmp_path):
    moved = plain_photo(folder / "day" / "moved.jpg", 70)
    (folder / "plate.xmp").write_bytes(xmp_packet('xmp:Rating="4"'))
    orphans = save(folder / "plate.jpg"), save(moved)
    (folder / "plate.jpg").rename(folder / "renamed.jpg")
    moved.rename(tmp_path / "moved.jpg")
    (folder / "day" / "loop").symlink_to(folder)
    (folder / "day" / ".0123.placeprint-tmp").write_text("left by a kill")
    said = run("unused", "geotag", folder, "--undo").stderr
    assert (folder / "plate.xmp").read_bytes() == xmp_packet('xmp:Rating="4"')
    assert os.listdir(folder / "day") == ["loop"]  # noqa: PTH208
    assert "2 undone, 0 failed" in said and all(f"withdrawn: {each}:" in said for each in orphans)


def test_undo_says_what_it_leaves(folder):
    corrected = save(folder / "plate.jpg")
    corrected.write_bytes(corrected.read_bytes().replace(b"33,54.0", b"33,55.0"))
    marked = gps_tags(1, 2) | {27: b"ASCII\0\0\0placeprint estimate 1.0000000 2.0000000"}
    Image.new("RGB", (8, 8)).save(folder / "inside.jpg", exif=exif_block(gps=marked))
    save(plain_photo(folder / ".hidden" / "photo.jpg", 70))
    (folder / "a.jpg.xmp").write_bytes(xmp_at("1,0N", "2,0E"))
    before = contents(folder)
    said = run("unused", "geotag", folder, "--undo").stderr
    assert contents(folder) == before
    assert f"left: {corrected}: its position was moved" in said
    assert f"left: {folder / 'inside.jpg'}: an estimate was copied into the photo" in said
    assert f"not searched: 1, such as {folder / '.hidden'}" in said
    assert "0 undone, 0 failed, 2 left" in said


def test_nothing_is_written_in_a_library_package_and_undo_clears_what_once_was(db, folder, tmp_path):
    inside = plain_photo(folder / "Photos Library.photoslibrary" / "originals" / "A.jpg", 70)
    earlier = save(plain_photo(tmp_path / "B.jpg", 80)).rename(inside.with_name("B.jpg.xmp"))
    (tmp_path / "B.jpg").rename(inside.with_name("B.jpg"))
    package, before = inside.parents[1], contents(inside.parent)
    options = "--write", "--withdraw", "--exiftool-csv", tmp_path / "out.csv"
    assert "another program's library" in run(db, "geotag", folder, inside, *options, status=1).stderr
    assert "photoslibrary" not in (tmp_path / "out.csv").read_text()
    run(db, "geotag", folder, "--report", package / "report.html", status=1)
    assert contents(package) == before
    run(db, "geotag", folder, "--undo")
    assert not earlier.exists()


@pytest.mark.parametrize(
    "gps",
    [{18: "TOKYO"}, {7: rationals(1, 2, 3), 29: f"{after(-3 * 86400):%Y:%m:%d}"}],
    ids=["another datum", "a stale fix"],
)
def test_no_estimate_is_saved_over_a_position_that_was_left_out(db, folder, tmp_path, gps):
    photo = plain_photo(folder / "plate.jpg", 60, Position(35.68, 139.77), gps=gps)
    said = run(db, "geotag", folder, "--write", "--exiftool-csv", tmp_path / "out.csv", status=1).stderr
    assert f"not written: {photo}" in said
    assert not list(folder.glob("*.xmp")) and "plate" not in (tmp_path / "out.csv").read_text()


def test_the_csv_leaves_out_a_photo_that_got_a_position_during_the_run(db, folder, tmp_path):
    with Library.open(db) as library:
        done = geotag(library, folder)
    plain_photo(folder / "plate.jpg", 60, END)
    [refused] = write_exiftool_csv(done, tmp_path / "out.csv")
    assert "has a position" in refused.reason and "plate" not in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("option", ["--report", "--exiftool-csv"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("hike.gpx", "<gpx/>"), ("library.csv", "path,place\n"), ("index.html", "<!doctype html>\n<title>Mine</title>")],
)
def test_an_output_replaces_no_other_file(db, folder, tmp_path, option, name, text):
    (tmp_path / name).write_text(text)
    assert "would be lost" in run(db, "geotag", folder, option, tmp_path / name, status=1).stderr
    assert (tmp_path / name).read_text() == text


def test_a_csv_that_a_person_corrected_is_not_replaced(db, folder, tmp_path):
    table = tmp_path / "out.csv"
    run(db, "geotag", folder, "--exiftool-csv", table)
    table.write_text(table.read_text().replace(",33.9003", ",33.9103"))
    run(db, "geotag", folder, "--exiftool-csv", table, status=1)
    assert next(csv.DictReader(table.read_text().splitlines()))["GPSLatitude"].startswith("33.9103")


@pytest.mark.parametrize("option", ["--report", "--exiftool-csv"])
@pytest.mark.parametrize("private", ["plate.jpg", "a.jpg"], ids=["the photo", "its evidence"])
def test_an_output_replaces_its_own_and_is_as_private_as_the_photos(db, folder, tmp_path, option, private):
    (out := tmp_path / "out").touch()
    run(db, "geotag", folder, option, out)
    assert out.stat().st_mode == (folder / private).stat().st_mode
    (folder / private).chmod(0o600)
    run(db, "geotag", folder, option, out)
    assert "plate.jpg" in out.read_text() and out.stat().st_mode & 0o777 == 0o600


def test_a_photo_copied_in_during_a_run_keeps_its_estimate(db, folder):
    with Library.open(db) as library:
        finished = geotag(library, folder)
    save(late := plain_photo(folder / "late.jpg", 5000))
    assert write_sidecars(finished).withdrawn == []
    assert metres_between(saved(late), MIDDLE) < 0.1


@pytest.mark.parametrize("inside", [False, True], ids=["in a sidecar", "in the photo"])
@pytest.mark.parametrize(("north", "is_evidence"), [(0.000002, False), (0.0001, True)], ids=["rounded", "moved"])
def test_an_estimate_that_comes_back_without_its_mark_is_no_evidence(db, folder, inside, north, is_evidence):
    plate, position = folder / "plate.jpg", Position(MIDDLE.latitude + north, MIDDLE.longitude)
    run(db, "geotag", folder, "--write")
    run(db, "geotag", folder, "--undo")
    if inside:
        plain_photo(plate, 60, position)
    else:
        (folder / "plate.jpg.xmp").write_bytes(xmp_at(position.latitude, position.longitude))
    before = contents(folder)
    said = run(db, "geotag", folder, "--write").stderr
    assert (str(plate) in [row["path"] for row in rows(db, "list")]) == is_evidence
    assert ("an earlier estimate" in said) != is_evidence
    assert contents(folder) == before

    run(db, "add", manifest(folder / "mine.csv", (plate, position.latitude, position.longitude, "")))
    assert str(plate) in [row["path"] for row in rows(db, "list")]


def darktable(home, script, *settings):
    """Run Lua in darktable, with a library under `home`."""
    # Lua starts while the window is still opening. The first sleep ends only once the main loop runs.
    lua = f"dt = require 'darktable'; dt.control.sleep(500); {script}; dt.control.sleep(500); os.exit(0)"
    options = "--configdir", home / "config", "--cachedir", home / "cache", "--disable-opencl", "--luacmd", lua
    command = ["xvfb-run", "-a", "timeout", "--signal=KILL", "60", "darktable", *settings, *options]
    # Now and then darktable hangs while it starts, before it runs the script. Only such a run is repeated.
    for _ in range(4):
        ended = subprocess.run(command, env=os.environ | {"HOME": str(home)}, check=False, capture_output=True)
        if ended.returncode != 128 + signal.SIGKILL:
            break
    ended.check_returncode()


@needs_darktable
def test_an_estimate_that_darktable_puts_back_is_never_evidence(db, folder, tmp_path):
    plate, mine = folder / "plate.jpg", plain_photo(folder / "mine.jpg", 200)
    save(mine)
    run(db, "geotag", folder, "--write")
    imports = f"dt.database.import('{plate}'); dt.database.import('{mine}').latitude = 10"
    darktable(tmp_path, imports)
    assert read_tags(Found(path=plate)).estimated

    said = run(db, "geotag", folder, "--undo").stderr
    assert saved(plate) is None
    darktable(tmp_path, "for _, image in ipairs(dt.database) do image.rating = 4 end")
    assert metres_between(saved(plate), MIDDLE) < 0.1
    assert read_tags(Found(path=plate)).position is None
    assert f"left: {plate}.xmp: the tag placeprint:Estimates stays" in said
    assert read_tags(Found(path=mine)).position == Position(10, MIDDLE.longitude)

    mine.unlink()
    assert "1 written" in run(db, "geotag", folder, "--write").stderr
    assert str(plate) not in [row["path"] for row in rows(db, "list")]
    run(db, "geotag", folder, "--undo")
    assert saved(plate) is None and b'xmp:Rating="4"' in (folder / "plate.jpg.xmp").read_bytes()


@needs_darktable
def test_an_estimate_that_darktable_has_only_read_is_never_evidence(db, folder, tmp_path):
    plate, after_edit = folder / "plate.jpg", ("--conf", "write_sidecar_files=after edit")
    before = contents(folder)
    run(db, "geotag", folder, "--write")
    darktable(tmp_path, f"dt.database.import('{plate}')", *after_edit)
    run(db, "geotag", folder, "--undo")
    assert contents(folder) == before
    darktable(tmp_path, "dt.tags.attach(dt.tags.create('lunch'), dt.database[1])", *after_edit)
    assert metres_between(saved(plate), MIDDLE) < 0.1
    run(db, "add", folder)
    assert str(plate) not in [row["path"] for row in rows(db, "list")]
