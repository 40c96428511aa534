"""Good files with random damage: each is read, or refused with a PhotoError, and nothing else."""

import random
from collections import Counter

import pytest

from placeprint.core.earth import Position
from placeprint.core.errors import PhotoError
from placeprint.photos.claim import Claim
from placeprint.photos.decode import decode
from placeprint.photos.discover import Found
from placeprint.photos.manifest import read_manifest
from placeprint.photos.tags import read_tags
from placeprint.photos.takeout import json_claim
from placeprint.sidecars.estimate_xmp import with_estimate, without_estimate
from support.photo_files import FORMATS, encode, exif_block, gps_tags, takeout_json, xmp_packet

ROUNDS = 600
PIECES = [
    b"",
    b"\0",
    b"\xff",
    b"\r",
    b"\n",
    b" ",
    b"/0",
    b"e999",
    b"<a/>",
    b"<!---->",
    b"&#0;",
    *(bytes([c]) for c in b"\"',;-.09<>/:[{\\"),
]
SIDECAR = xmp_packet(
    'xmp:Rating="4" exif:GPSLatitude="0,0N"', "<exif:GPSLongitude>0,0E</exif:GPSLongitude><xmp:A>b</xmp:A>"
)


def survive(good, read, rounds=ROUNDS):
    chance, outcomes = random.Random(0), Counter()
    for _ in range(rounds):
        data = bytearray(good)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 1, 1, 5])] = chance.choice([*PIECES, data[at - 9 : at]])
        try:
            read(bytes(data))
            outcomes["read"] += 1
        except PhotoError:
            outcomes["refused"] += 1
    assert set(outcomes) == {"read", "refused"}


def estimate(data):
    return with_estimate(
        data, Position(1, 2), radius_m=3, confidence=1, evidence="time", own_time=Claim(), created=False
    )


def test_a_damaged_sidecar_is_refused_or_restored_exactly():
    def write_and_undo(data):
        written = estimate(data)
        assert written != data and without_estimate(written) == data

    survive(SIDECAR, write_and_undo)


@pytest.mark.parametrize("change", [without_estimate, estimate])
def test_a_damaged_estimate(change):
    survive(estimate(SIDECAR), change)


def test_damaged_takeout_json(tmp_path):
    def read(data):
        (tmp_path / "a.json").write_bytes(data)
        json_claim(tmp_path / "a.jpg", tmp_path / "a.json")

    survive(takeout_json("a.jpg", (1.5, 2.5), (3.5, 4.5)), read)


def test_damaged_exiftool_json(tmp_path):
    def read(data):
        (tmp_path / "a.json").write_bytes(data)
        json_claim(tmp_path / "a.jpg", tmp_path / "a.json")

    survive(b'[{"SourceFile":"a.jpg","EXIF":{"GPSPosition":{"val":"1 2"},"GPSDateTime":"2020:01:02 03:04:05Z"}}]', read)


def test_a_damaged_manifest(tmp_path):
    def read(data):
        (tmp_path / "m.csv").write_bytes(data)
        read_manifest(tmp_path / "m.csv")

    survive(b'Title\npath,lat,lon,place\na.jpg,1.5,-2,"x, y"\nb.jpg,1 2 3 S,4/1W,\n', read)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_photo(tmp_path, format):
    def read(data):
        read_tags(Found(path=tmp_path / "a.jpg", sidecars=(), takeout=()), data)
        assert decode(data).shape[2] == 3

    survive(encode(format=format, exif=exif_block(gps=gps_tags(1, 2), main={271: "Acme", 274: 6})), read, ROUNDS // 4)
