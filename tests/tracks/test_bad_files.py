import gzip
import json
import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeprint.core.errors import LimitError, PhotoError
from placeprint.tracks.reading import read_track
from support.track_files import WRITERS, gpx, kmz, points_of, read, records, walk


@pytest.mark.parametrize(
    ("kind", "padding"),
    [*((kind, b"") for kind in WRITERS if kind != "kmz"), ("gpx", bytes(100)), ("records.json", bytes(100))],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_file_that_is_cut_anywhere_gives_the_points_before(tmp_path, kind, padding):
    content, counts = WRITERS[kind](walk(4)), [0]
    for size in range(1, len(content), 3):
        try:
            track = read(tmp_path, content[:size] + padding)
        except PhotoError:
            assert counts[-1] == 0
        else:
            counts.append(len(track.seconds))
            assert (points_of(track), track.warning) == (walk(counts[-1]), "the file is cut short")
    assert counts == sorted(counts) and counts[-1] == 4 and len(set(counts)) > 3


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(changes=st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_a_sound_track_or_a_cause(tmp_path_factory, kind, changes):
    content = bytearray(WRITERS[kind](walk(4)))
    for place, byte in changes:
        content[place % len(content)] = byte
    with suppress(PhotoError):
        track = read(tmp_path_factory.getbasetemp(), bytes(content), name="damaged")
        assert len(track.seconds) and (np.diff(track.seconds) > 0).all()
        assert (abs(track.latitudes) <= 90).all() and (abs(track.longitudes) <= 180).all()


def test_damage_in_the_middle_is_named(tmp_path):
    track = read(tmp_path, gpx(walk(4)).replace('lat="55.7002"', "lat=<"))
    assert points_of(track) == walk(2) and track.warning.startswith("the XML is damaged at line 4")
    lines = [json.dumps(record) for record in records(walk(4))]
    track = read(tmp_path, '{"locations": [\n' + ",\n".join(lines).replace("557002000", "?") + "]}")
    assert points_of(track) == walk(2) and track.warning.startswith("the JSON is damaged at line 4")


def test_packed_data_that_fails_its_checksum_is_not_used(tmp_path):
    packed = gzip.compress(gpx(walk(4)).encode(), compresslevel=0)
    with pytest.raises(PhotoError, match="the packed data is damaged"):
        read(tmp_path, packed.replace(b"55.7003", b"55.7009"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        ("<gpx/>", "no point with a position and a time"),
        ('<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>', "none of the file's points has a time"),
        ("<!doctype html><html>Sign in</html>", "the XML is damaged at line 1"),
        ("<html></html>", "not a track"),
        ("lat,lon\n", "not a track"),
        ({"title": "a.jpg"}, "no point with a position and a time"),
        (kmz({"a.png": "x"}), "holds no KML"),
        (WRITERS["kmz"](walk(2))[:-30], "the archive is damaged or cut short"),
        ('<!DOCTYPE gpx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>', "declares entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_a_track_is_reported_with_its_cause(tmp_path, content, cause):
    with pytest.raises(PhotoError, match=cause):
        read(tmp_path, content)


def test_what_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.gpx")
    for name, cause in {"pipe.gpx": "not an ordinary file", "gone.gpx": "no such file"}.items():
        with pytest.raises(PhotoError, match=cause):
            read_track(tmp_path / name)


BEYOND = {
    "gzip bomb": (lambda: gzip.compress(b"<gpx>" + b" " * 5_000_000), "200 times its size"),
    "zip bomb": (lambda: kmz({"doc.kml": b"<kml>" + b" " * 5_000_000}), "200 times its size"),
    "long tag": (lambda: '<gpx><trkpt lat="' + "1" * 17_000_000, "16 MB"),
    "long text": (lambda: "<gpx><trkpt><time>" + "1" * 17_000_000, "16 MB"),
    "long record": (lambda: '[{"a": "' + "1" * 17_000_000, "16 MB"),
    "deep XML": (lambda: "<gpx>" + "<a>" * 200, "100 levels"),
    "many names": (lambda: "<gpx>" + "".join(f'<a b{n}=""/>' for n in range(11_000)), "10,000 different names"),
    "deep JSON": (lambda: "[" * 1_000_000, "nested too deeply"),
}


@pytest.mark.parametrize("kind", BEYOND)
def test_limits(tmp_path, kind):
    write, limit = BEYOND[kind]
    with pytest.raises(LimitError, match=limit):
        read(tmp_path, write())


def test_the_limit_on_size(tmp_path):
    (path := tmp_path / "sparse.gpx").touch()
    os.truncate(path, 4_000_000_001)
    with pytest.raises(LimitError, match="4,000 MB"):
        read_track(path)


@pytest.mark.parametrize("kind", WRITERS)
def test_the_limit_on_points(tmp_path, kind, monkeypatch):
    monkeypatch.setattr("placeprint.tracks.points.MAX_POINTS", 3)
    assert len(read(tmp_path, WRITERS[kind](walk(3))).seconds) == 3
    with pytest.raises(LimitError, match="3 points"):
        read(tmp_path, WRITERS[kind](walk(4)))
