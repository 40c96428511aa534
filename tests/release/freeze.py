"""Made the files in this folder; see README.md. Run by the Python of the release that is to be frozen."""

import json
import lzma
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, Base

from placeprint import Library
from placeprint.demo.scenes import render_scene, scene_name, scene_position, write_scene
from placeprint.postgres.programs import program

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from support.photo_files import exif_block, gps_tags, rationals, xmp_at, xmp_packet  # noqa: E402

NOON = datetime(2021, 6, 5, 12, 0, 7)
ASKED = (0, 1, 2, 3, 4, 5, 19)


def write_album(album):
    write_scene(album / "exif-0.jpg", 0, 0, geotagged=True, taken_at=NOON)
    write_scene(album / "exif-1.jpg", 0, 1, geotagged=True, taken_at=NOON + timedelta(minutes=4))
    write_scene(album / "by-time.jpg", 11, 2, geotagged=False, taken_at=NOON + timedelta(minutes=2))
    write_scene(album / "by-picture.jpg", 1, 2, geotagged=False)
    write_scene(album / "rated.jpg", 2, 2, geotagged=False)
    (album / "rated.jpg.xmp").write_bytes(xmp_packet('xmp:Rating="4"'))
    write_scene(album / "unknown.jpg", 19, 2, geotagged=False)
    write_scene(album / "sidecar.jpg", 1, 0, geotagged=False)
    at = scene_position(1, 0)
    (album / "sidecar.jpg.xmp").write_bytes(xmp_at(f"36,{60 * at.latitude % 60}N", f"33,{-60 * at.longitude % 60}W"))
    (album / "copies").mkdir()
    shutil.copy(album / "exif-0.jpg", album / "copies")


def write_listed(folder):
    write_scene(folder / "manifest.jpg", 2, 0, geotagged=False)
    write_scene(folder / "name-only.jpg", 3, 0, geotagged=False)
    at = scene_position(2, 0)
    rows = f"manifest.jpg,{at.latitude},{at.longitude},{scene_name(2)}\nname-only.jpg,,,Café 東京\n"
    (folder / "list.csv").write_text("path,latitude,longitude,place\n" + rows)


def write_doubtful(folder):
    """Fixes that the release trusted although their own files doubt them."""
    folder.mkdir()
    stale = {GPS.GPSDateStamp: "2021:05:01", GPS.GPSTimeStamp: rationals(9, 0, 0)}
    extras = {"stale": (6, stale), "coarse": (7, {GPS.GPSHPositioningError: 3000.0}), "contradicted": (8, {})}
    for name, (place, extra) in extras.items():
        shot = {Base.DateTimeOriginal: "2021:06:05 15:00:07", Base.OffsetTimeOriginal: "+00:00"}
        exif = exif_block(gps=gps_tags(-33.45, -70.65) | extra, shot=shot)
        Image.fromarray(render_scene(place, 0)).save(folder / f"{name}.jpg", quality=50, exif=exif)
    against = 'exif:GPSLatitude="33,27N" exif:GPSLatitudeRef="S" exif:GPSLongitude="70,39E" exif:GPSLongitudeRef="W"'
    (folder / "contradicted.jpg.xmp").write_bytes(xmp_packet(against))


def freeze(photos, db):
    def run(*arguments):
        command = [sys.executable, "-m", "placeprint", "--db", db, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def rows(*arguments):
        return list(map(json.loads, run(*arguments, "--format", "jsonl").replace(str(photos), "/photos").splitlines()))

    write_album(photos / "album")
    write_listed(photos / "listed")
    write_doubtful(photos / "doubtful")
    write_scene(photos / "named" / scene_name(4) / "folder.jpg", 4, 0, geotagged=True)
    upload = write_scene(photos / "upload.jpg", 5, 0, geotagged=False)
    for place in ASKED:
        write_scene(photos / "queries" / f"{place}.jpg", place, 2, geotagged=False)
    run("add", photos / "listed/list.csv", photos / "doubtful")
    run("add", "--place-from-folder", photos / "named")
    with Library.open(db) as library:
        library.add_bytes(upload.read_bytes(), "sent.jpg", position=scene_position(5, 0), place=scene_name(5))
    answers = {"geotag": rows("geotag", photos / "album", "--write"), "locate": rows("locate", photos / "queries")}
    for table in ("photos", "files", "estimates"):
        run("sql", "--write", f"UPDATE {table} SET path = replace(path, '{photos}', '/photos')")
    answers["list"] = rows("list")
    answers["history"] = rows("sql", "SELECT * FROM estimate_history ORDER BY estimate_id")
    answers["files"] = rows("sql", "SELECT photo_id, path FROM files ORDER BY 1, 2")
    lines = ",\n".join(f'"{name}": [\n' + ",\n".join(map(json.dumps, each)) + "\n]" for name, each in answers.items())
    (HERE / "answers.json").write_text("{\n" + lines + "\n}\n")
    run("db", "backup", HERE / "backup.zip")
    dump = [program("pg_dump"), "--schema=placeprint", "--no-owner", "--inserts", run("db", "url").strip()]
    (HERE / "library.sql.xz").write_bytes(lzma.compress(subprocess.check_output(dump)))
    run("db", "stop")
    shutil.copytree(photos / "album", HERE / "sidecars", ignore=shutil.ignore_patterns("*.jpg", "copies", "sidecar.*"))
    shutil.copytree(photos / "doubtful", HERE / "doubtful")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "photos").mkdir()
        freeze(Path(scratch).resolve() / "photos", Path(scratch) / "library")
