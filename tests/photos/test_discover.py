import errno
import os
import shutil
from pathlib import Path

import pytest

from placeprint.core.earth import Position
from placeprint.photos.discover import Failed, Found, discover
from placeprint.photos.names import library_package


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def outcomes(root, *paths):
    return [(str(each.path.relative_to(root)), getattr(each, "reason", "found")) for each in discover(paths or [root])]


def stamp(path):
    (found,) = discover([path])
    return found.stamp


def test_a_folder_gives_its_photos_in_order_and_counts_the_rest(tmp_path):
    touch(tmp_path, "b/2.HEIC", "b/1.webp", "a/ü 東京.JPG", "z.jpg", "z.jpg.xmp", "z.jpg.json", "._z.jpg", "v.MOV")
    touch(tmp_path, "r.CR2", "v.LRV", "list.csv", "@eaDir/z.jpg/thumb.jpg", ".thumbnails/t.png")
    assert outcomes(tmp_path) == [
        ("._z.jpg", "hidden file"),
        (".thumbnails", "hidden or system folder"),
        ("@eaDir", "hidden or system folder"),
        ("list.csv", "not a photo"),
        ("r.CR2", "found"),
        ("v.LRV", "small copy of a video"),
        ("v.MOV", "found"),
        ("z.jpg", "found"),
        ("a/ü 東京.JPG", "found"),
        ("b/1.webp", "found"),
        ("b/2.HEIC", "found"),
    ]


def test_links_are_followed_once_and_loops_are_counted(tmp_path):
    touch(tmp_path, "root/real/a.jpg", "outside/b.jpg", "unrelated.jpg")
    root = tmp_path / "root"
    links = {
        "alias": "real",
        "real/up": "..",
        "above": "..",
        "out": "../outside",
        "out2": "out",
        "self.jpg": "self.jpg",
    }
    for name, target in {**links, "gone.jpg": "nowhere"}.items():
        (root / name).symlink_to(target)
    assert dict(outcomes(root)) == {
        "above": "symlink loop",
        "alias": "folder already visited",
        "gone.jpg": "no such file or directory",
        "out/b.jpg": "found",
        "out2": "folder already visited",
        "real/a.jpg": "found",
        "real/up": "folder already visited",
        "self.jpg": "symlink loop",
    }


def test_named_files(tmp_path):
    touch(tmp_path, "download", "a.jpg", "a.xmp", "v.mp4")
    os.mkfifo(tmp_path / "pipe.jpg")
    names = ["download", "a.jpg", "a.xmp", "v.mp4", "pipe.jpg", "none.mp4", "none.csv"]
    assert outcomes(tmp_path, *(tmp_path / name for name in names)) == [
        ("download", "found"),
        ("a.jpg", "found"),
        ("v.mp4", "found"),
        ("pipe.jpg", "not an ordinary file"),
        ("none.mp4", "no such file or directory"),
        ("none.csv", "no such file or directory"),
    ]


def test_a_photo_has_one_path_and_stamp_however_it_is_reached(tmp_path, monkeypatch):
    touch(tmp_path, "d/a.jpg", "d/a.XMP", "d/a.jpg.json")
    (tmp_path / "m.csv").write_text("path\n./d/../d/a.jpg\n")
    monkeypatch.chdir(tmp_path)
    in_folder, named, listed = discover([Path("d"), Path("d/../d/a.jpg"), Path("m.csv")])
    assert in_folder == named == listed
    assert named.path == tmp_path / "d/a.jpg"


def test_names_that_are_not_utf8(tmp_path):
    name = os.fsdecode(b"caf\xe9/\xff.jpg")
    touch(tmp_path, name, name + ".xmp")
    (found,) = discover([tmp_path], place_from_folder=True)
    assert (found.path, found.place, len(found.sidecars)) == (tmp_path / name, "caf\ufffd", 1)


def test_an_unreadable_folder_stops_nothing(tmp_path, monkeypatch):
    touch(tmp_path, "a/1.jpg", "b/2.jpg")
    scandir = os.scandir

    # Modes do not bind root, as whom containers run the tests.
    def refuse_a(folder):
        if folder == tmp_path / "a":
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse_a)
    assert outcomes(tmp_path) == [("a", "permission denied"), ("b/2.jpg", "found")]


def test_a_folder_is_listed_once_and_no_file_is_opened(tmp_path, monkeypatch):
    touch(tmp_path, *(f"{number}.jpg{suffix}" for number in range(20) for suffix in ("", ".xmp", ".json")))
    listed, scandir = [], os.scandir
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
        patch.setattr(Path, "open", None)
        assert len(list(discover([tmp_path]))) == 20
    assert listed == [tmp_path]


@pytest.mark.parametrize("name", ["a.jpg", "a.jpg.xmp", "a.xmp", "a.jpg.supplemental-metadata.json"])
def test_the_stamp_follows_the_photo_and_its_companions(tmp_path, name):
    touch(tmp_path, "a.jpg", "b.jpg")
    first = stamp(tmp_path / "a.jpg")
    touch(tmp_path, "b.jpg.xmp")
    assert stamp(tmp_path / "a.jpg") == first
    (tmp_path / name).write_bytes(b"one")
    second = stamp(tmp_path / "a.jpg")
    (tmp_path / name).write_bytes(b"three")
    assert len({first, second, stamp(tmp_path / "a.jpg")}) == 3


def test_the_stamp_sees_an_edit_that_keeps_size_and_time(tmp_path):
    touch(tmp_path, "a.jpg")
    photo, edited = tmp_path / "a.jpg", tmp_path / "edited"
    before, changed_at = stamp(photo), photo.stat().st_ctime_ns
    while photo.stat().st_ctime_ns == changed_at:
        edited.write_bytes(b"y")
        shutil.copystat(photo, edited)
        edited.replace(photo)
    assert stamp(photo) != before


def test_the_stamp_follows_the_manifest(tmp_path):
    touch(tmp_path, "a.jpg")
    (tmp_path / "m.csv").write_text("path,lat,lon,place\na.jpg,1,2,A\na.jpg,1,3,A\na.jpg,1,2,B\na.jpg,1,2,A\n")
    stamps = [found.stamp for found in discover([tmp_path / "m.csv"])]
    assert len(set(stamps)) == 3 and stamps[0] == stamps[3]


def test_a_bad_manifest_line_stops_nothing(tmp_path):
    touch(tmp_path, "Tower/a.jpg", "v.mp4")
    manifest = tmp_path / "m.CSV"
    manifest.write_text(
        "path,lat,lon,place\nx.jpg,91,2,\ngone.jpg,,,\nv.mp4,,,\nTower/a.jpg,1,2,\nTower/a.jpg,,,Gate\n"
    )
    bad, gone, video, first, second = discover([manifest], place_from_folder=True)
    assert bad == Failed(path=manifest, reason="line 2: latitude 91.0 is not between -90 and 90")
    assert gone == Failed(path=tmp_path / "gone.jpg", reason="no such file or directory (line 3 of m.CSV)")
    assert isinstance(video, Found) and isinstance(first, Found)
    assert (first.position, first.place, second.position, second.place) == (Position(1, 2), "Tower", None, "Gate")


@pytest.mark.parametrize(
    "name", ["Photos Library.photoslibrary", "Old.APLIBRARY", "A Previews.lrdata", "iPhoto Library"]
)
def test_a_library_package_is_known_however_it_is_reached(tmp_path, monkeypatch, name):
    touch(tmp_path, f"{name}/originals/a.jpg", "b.jpg")
    package = tmp_path / name
    (tmp_path / "link").symlink_to(package / "originals")
    monkeypatch.chdir(package / "originals")
    for path in (package, package / "originals/a.jpg", tmp_path / "link", tmp_path / "link/new.html", Path("a.jpg")):
        assert library_package(path) == package
    assert library_package(tmp_path) is library_package(Path("../../b.jpg")) is None
