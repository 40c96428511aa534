import io
import os
import random
from contextlib import suppress
from datetime import timedelta

import brotli
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from placeprint.core.earth import Position
from placeprint.core.errors import LimitError, PhotoError
from placeprint.photos.decode import decode, read_photo
from placeprint.photos.discover import Found
from placeprint.photos.formats import format_of, open_picture
from placeprint.photos.tags import Tags, read_tags
from support.media_files import (
    TAKEN_AT,
    apple_keys,
    box,
    camera_tags,
    cr3,
    dng,
    filmed,
    jpeg_xl,
    movie,
    put,
    raf,
    rw2,
    tiff,
)
from support.photo_files import encode, exiftool, needs_exiftool, quadrants, xmp_at
from support.reading import tags_of

SANTIAGO = (-33.5, -70.25)
TAGGED = Tags(
    position=Position(*SANTIAGO), source="exif", taken_at=TAKEN_AT, utc_offset=timedelta(hours=9), camera="Acme One 77"
)
EXIF = bytes(4) + tiff(camera_tags(SANTIAGO))
FILES = {
    "dng": lambda: dng(position=SANTIAGO),
    "cr3": lambda: cr3(position=SANTIAGO),
    "raf": lambda: raf(position=SANTIAGO),
    "rw2": lambda: rw2(position=SANTIAGO),
    "orf": lambda: tiff(camera_tags(SANTIAGO), b"IIRO"),
    "jxl": lambda: jpeg_xl(boxes=[box(b"Exif", EXIF)]),
    "brotli.jxl": lambda: jpeg_xl(boxes=[box(b"brob", b"Exif", brotli.compress(EXIF))]),
}


def corners(pixels):
    """Which of red, green and blue are lit in each quarter."""
    height, width, _ = pixels.shape
    return (pixels[height // 4 :: height // 2, width // 4 :: width // 2][:2, :2] > 127).tolist()


def shown(orientation):
    picture = Image.open(io.BytesIO(encode(exif=b"Exif\0\0" + tiff({274: orientation}))))
    return np.asarray(ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("suffix", FILES)
def test_the_files_own_metadata_is_read_whatever_its_name(tmp_path, suffix):
    assert tags_of(put(tmp_path / "photo.jpg", FILES[suffix]())) == TAGGED


@needs_exiftool
def test_exiftool_finds_the_same_position_in_these_files(tmp_path):
    paths = [put(tmp_path / f"photo.{suffix}", make()) for suffix, make in FILES.items() if "brotli" not in suffix]
    assert exiftool("-q", "-m", "-n", "-p", "$GPSPosition", *paths).splitlines() == ["-33.5 -70.25"] * len(paths)


def test_xmp_inside_is_read(tmp_path):
    packet = xmp_at("33,30S", "70,15W")
    compressed = box(b"brob", b"xml ", brotli.compress(packet))
    for data in (dng(extra={700: packet}), jpeg_xl(boxes=[box(b"xml ", packet)]), jpeg_xl(boxes=[compressed])):
        tags = tags_of(put(tmp_path / "photo.dng", data))
        assert (tags.position, tags.source) == (Position(*SANTIAGO), "xmp")


@pytest.mark.parametrize("make", [dng, cr3, raf, rw2, lambda **camera: dng(False, **camera)])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_raw_file_is_turned_upright_once(tmp_path, make, orientation):
    data, expected = make(orientation=orientation), shown(orientation)
    pixels = decode(read_photo(put(tmp_path / "photo.raw", data)))
    assert corners(pixels) == corners(expected) and (pixels.shape[0] > pixels.shape[1]) == (orientation > 4)
    assert np.array_equal(pixels, decode(data))


def test_the_preview_is_used_unless_it_is_a_thumbnail():
    assert decode(dng(Image.new("RGB", (720, 480), "black"))).max() == 0
    assert corners(decode(dng(Image.new("RGB", (160, 120), "black")))) == corners(shown(1))


def test_a_raw_file_of_any_size_and_name_is_read_by_its_preview(tmp_path):
    large = put(tmp_path / "large.dng", dng())
    os.truncate(large, 1_500_000_000)
    for path in (large, put(tmp_path / os.fsdecode(b"caf\xe9.dng"), dng())):
        assert decode(read_photo(path)).shape == (427, 640, 3)


def test_a_raw_file_without_its_pixels_fails():
    with pytest.raises(PhotoError, match="truncated"):
        decode(dng(False, extra={50717: 51000})[:-6000])
    with pytest.raises(PhotoError):
        decode(cr3()[:-2000])


def test_a_cameras_tiff_is_no_raw_file():
    assert format_of(io.BytesIO(encode(format="TIFF", exif=b"Exif\0\0" + tiff({271: "Acme"})))) == "TIFF"


@pytest.mark.parametrize("boxes", [None, []])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA"])
def test_jpeg_xl_gives_the_pixels_of_the_same_png(boxes, mode):
    picture = quadrants().convert(mode)
    assert np.array_equal(decode(jpeg_xl(picture, boxes)), decode(encode(picture, "PNG")))


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_that_was_packed_into_jpeg_xl_is_upright_and_keeps_its_tags(tmp_path, orientation):
    from pillow_jxl import Encoder

    jpeg = encode(exif=b"Exif\0\0" + tiff(camera_tags(SANTIAGO, orientation=orientation)))
    data = bytes(Encoder(mode="RGB", quality=90, use_container=True)(jpeg, 96, 64, jpeg_encode=True))
    assert decode(data).shape == shown(orientation).shape and corners(decode(data)) == corners(shown(orientation))
    assert tags_of(put(tmp_path / "photo.jxl", data)) == TAGGED


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.tuples(st.integers(1, 700), st.integers(1, 700)) | st.sampled_from([(64, 64), (160, 90), (9000, 8)]))
def test_the_size_of_a_jpeg_xl_is_known_before_decoding(size):
    with open_picture(io.BytesIO(jpeg_xl(Image.new("L", size)))) as picture:
        assert picture.size == size


def test_a_huge_jpeg_xl_is_refused_by_its_header():
    square_of_20000 = 2 << 1 | 19_999 << 3 | 1 << 21
    with pytest.raises(LimitError, match="20000 x 20000 pixels is beyond the limit"):
        decode(b"\xff\x0a" + square_of_20000.to_bytes(10, "little"))


def test_compressed_metadata_is_held_to_the_limit(tmp_path):
    endless = box(b"brob", b"xml ", brotli.compress(b"exif:GPSLatitude" * 4_000_000, quality=1))
    assert "larger than the limit" in tags_of(put(tmp_path / "photo.jxl", jpeg_xl(boxes=[endless]))).problem


@pytest.mark.parametrize(
    "make",
    [*FILES.values(), lambda: movie(apple_keys(SANTIAGO)), lambda: filmed([quadrants()], ".avi", "MJPG")],
    ids=[*FILES, "mp4", "avi"],
)
def test_damage_gives_a_picture_or_a_clear_error(tmp_path, make):
    sound, chance, outcomes = make(), random.Random(0), 0
    for _ in range(25):
        data = bytearray(sound[: chance.choice([None, None, chance.randrange(16, len(sound))])])
        for _ in range(3):
            data[chance.randrange(-min(len(data), 300), min(len(data), 300))] = chance.randrange(256)
        with suppress(PhotoError):
            read_tags(Found(path=tmp_path / "photo"), bytes(data))
            outcomes += 1
            assert max(decode(bytes(data)).shape) <= 640
    assert outcomes
