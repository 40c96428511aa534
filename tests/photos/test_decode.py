import os
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps, PngImagePlugin

from placeprint.core.errors import LimitError, PhotoError
from placeprint.photos import decode as decoding
from placeprint.photos.budget import Budget
from placeprint.photos.decode import decode, read_photo
from placeprint.photos.files import MAX_PHOTO_BYTES
from support.photo_files import CORNERS, FORMATS, encode, exif_block, heic, noise, png_chunk, quadrants
from support.waiting import wait_until


def corners(pixels):
    height, width = pixels.shape[:2]
    return np.array([pixels[height * y // 4, width * x // 4] for y in (1, 3) for x in (1, 3)], float)


def assert_shows(pixels, picture):
    assert (pixels.shape, pixels.dtype) == ((picture.height, picture.width, 3), np.uint8)
    assert pixels.flags.c_contiguous and pixels.flags.writeable
    np.testing.assert_allclose(corners(pixels), corners(np.asarray(picture)), atol=40)


def grey_jpeg(width, height):
    """A flat JPEG of any size, made without its pixels: one-bit codes say "no change" and "end of block"."""
    table = bytes([1]) + bytes(15) + b"\0"
    return (
        b"\xff\xd8\xff\xdb\0\x43\0"
        + bytes([1] * 64)
        + struct.pack(">2sHBHHB3s", b"\xff\xc0", 11, 8, height, width, 1, b"\x01\x11\0")
        + b"\xff\xc4\0\x14\x00%b\xff\xc4\0\x14\x10%b\xff\xda\0\x08\x01\x01\0\0\x3f\0" % (table, table)
        + bytes(width * height // 256 + 1)
        + b"\xff\xd9"
    )


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_read_by_content(format):
    assert_shows(decode(encode(format=format)), quadrants())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", FORMATS)
def test_a_photo_is_turned_upright_once(format, orientation):
    stored = quadrants()
    stored.getexif()[274] = orientation
    exif = exif_block(main={274: orientation})
    data = heic(orientation=orientation) if format == "HEIC" else encode(format=format, exif=exif)
    assert_shows(decode(data), ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_a_large_turned_photo_is_shrunk_and_upright(format):
    data = encode(quadrants(2800, 700), format, exif=exif_block(main={274: 6}))
    assert_shows(decode(data), quadrants(640, 160).transpose(Image.ROTATE_270))


@pytest.mark.parametrize("exif", [exif_block(main={274: 0}), exif_block(main={274: 9}), b"Exif\0\0nonsense"])
def test_a_senseless_orientation_is_ignored(exif):
    assert_shows(decode(encode(exif=exif)), quadrants())


@pytest.mark.parametrize(("size", "shape"), [((1, 1), (1, 1)), ((641, 300), (300, 640)), ((9000, 2), (1, 640))])
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_sizes(format, size, shape):
    assert decode(encode(Image.new("RGB", size), format)).shape == (*shape, 3)


def test_a_photo_at_the_working_size_is_not_resampled(tmp_path):
    noise(640, 480).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as picture:
        assert np.array_equal(decode(read_photo(tmp_path / "a.jpg")), np.asarray(picture))


def test_shrinking_averages_fine_detail():
    stripes = Image.fromarray(np.tile(np.array([0, 255], np.uint8), (300, 1500)))
    assert abs(decode(encode(stripes, "PNG")).astype(int) - 128).max() < 30


@pytest.mark.parametrize(
    ("format", "dtype", "white"),
    [("PNG", "<u2", 65535), ("TIFF", "<u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "i4", 10**6), ("TIFF", "f4", 1)],
)
def test_deep_grey_is_scaled_not_clipped(format, dtype, white):
    ramp = Image.fromarray((np.array([[0, 0.25, 0.5, 1]]) * white).astype(dtype))
    np.testing.assert_allclose(decode(encode(ramp, format))[0, :, 1], [0, 64, 128, 255], atol=1)


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "P"), ("WEBP", "RGBA")])
def test_colour_modes(format, mode):
    assert_shows(decode(encode(quadrants().convert(mode), format)), quadrants())


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})])
def test_transparent_pixels_are_white(mode, options):
    assert (decode(encode(Image.new(mode, (8, 8)), "PNG", **options)) == 255).all()


@pytest.mark.parametrize("format", ["MPO", "WEBP", "PNG", "TIFF", "AVIF"])
def test_the_first_frame_is_read(format):
    assert_shows(decode(encode(format=format, save_all=True, append_images=[noise()])), quadrants())


def test_a_motion_photo_is_read_without_its_video():
    assert np.array_equal(decode(encode() + b"\0\0\0\x18ftypmp42" + bytes(5000)), decode(encode()))


@pytest.mark.parametrize("width", range(96, 700, 37))
def test_a_jpeg_with_all_its_pixels_needs_no_end_marker(width):
    data = encode(noise(width, 48))
    assert np.array_equal(decode(data[:-2]), decode(data))


@pytest.mark.parametrize("share", [0.3, 0.6, 0.95])
@pytest.mark.parametrize(("format", "options"), [(each, {}) for each in FORMATS] + [("JPEG", {"progressive": True})])
def test_a_truncated_file_is_refused(format, options, share):
    data = encode(noise(), format, **options)
    with pytest.raises(PhotoError, match="truncated or damaged"):
        decode(data[: int(len(data) * share * (0.9 if format == "HEIC" else 1))])


def test_an_empty_file_is_refused():
    with pytest.raises(PhotoError, match="empty"):
        decode(b"")


@pytest.mark.parametrize("format", ["GIF", "BMP", "EPS", "PPM"])
def test_other_formats_are_never_opened(format):
    with pytest.raises(PhotoError, match="not a JPEG"):
        decode(encode(format=format))


def test_200_megapixels_are_read_without_changing_pillows_limit():
    pixels = decode(grey_jpeg(16320, 12240))
    assert pixels.shape == (480, 640, 3) and (pixels == 128).all()
    assert Image.MAX_IMAGE_PIXELS == 1024**3 // 12


def test_too_many_pixels_are_refused_from_the_header():
    with pytest.raises(LimitError, match=r"20000 x 16000 .* 300 megapixels"):
        decode(grey_jpeg(20000, 16000)[:200])


def test_threads_decode_alike():
    files = [encode(format=format) for format in FORMATS] * 5
    with ThreadPoolExecutor(4) as pool:
        for pixels in pool.map(decode, files):
            np.testing.assert_allclose(corners(pixels), CORNERS, atol=40)


def test_unreadable_paths_name_their_cause(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(MAX_PHOTO_BYTES + 1)
    for name, cause in {"pipe.jpg": "ordinary", ".": "ordinary", "none.jpg": "no such file"}.items():
        with pytest.raises(PhotoError, match=cause):
            read_photo(tmp_path / name)
    with pytest.raises(LimitError, match="1,000 MB"):
        read_photo(tmp_path / "huge.jpg")


def test_a_tiff_beyond_its_limit_is_refused_from_the_header():
    data = encode(Image.new("L", (77, 77)), "TIFF")
    for tag in (256, 257, 278):
        data = data.replace(struct.pack("<HHII", tag, 4, 1, 77), struct.pack("<HHII", tag, 4, 1, 15000))
    with pytest.raises(LimitError, match="210 megapixels"):
        decode(data)


@pytest.mark.parametrize("format", FORMATS)
def test_pillows_own_limit_refuses_nothing_and_is_put_back(monkeypatch, format):
    data = encode(format=format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with ThreadPoolExecutor(3) as pool:
        assert {pixels.shape for pixels in pool.map(decode, [data] * 9)} == {(64, 96, 3)}
    with pytest.raises(PhotoError):
        decode(data[:40])
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("size", [(1, 60_000_000), (100_001, 1)])
def test_a_very_long_side_is_refused_from_the_header(size):
    png = encode(format="PNG")
    with pytest.raises(LimitError, match="100,000 on a side"):
        decode(png[:8] + png_chunk(b"IHDR", struct.pack(">II", *size) + png[24:29]) + png[33:])


@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"iCCP", b"printer\0\0" + zlib.compress(bytes(2_000_000))),
        png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(2_000_000))),
        png_chunk(b"zTXt", b"Raw profile type exif\0\0nonsense"),
        png_chunk(b"pHYs", b"short"),
        png_chunk(b"tEXt", b"Title\0wrong checksum")[:-4] + bytes(4),
    ],
    ids=["profile", "text", "exif", "resolution", "checksum"],
)
@pytest.mark.parametrize("at", [33, -12])
def test_odd_metadata_does_not_refuse_a_sound_png(chunk, at):
    png = encode(format="PNG")
    assert np.array_equal(decode(png[:at] + chunk + png[at:]), decode(png))


@pytest.mark.parametrize(
    "segment", [b"\xff\xe2\0\x0eICC_PROFILE\0", b"\xff\xed\0\x16Photoshop 3.0\08BIM\4\4", b"\xff\xffpad"]
)
def test_odd_metadata_does_not_refuse_a_sound_jpeg(segment):
    jpeg = encode()
    assert np.array_equal(decode(jpeg[:2] + segment.replace(b"\xffpad", b"\0pad") + jpeg[2:]), decode(jpeg))


def test_the_orientation_may_stand_in_xmp():
    turned = decode(encode(xmp=b'<x tiff:Orientation="6"/>'))
    assert np.array_equal(turned, decode(encode(exif=exif_block(main={274: 6})))) and turned.shape == (96, 64, 3)


@pytest.mark.parametrize(("format", "mode"), [("PNG", "RGBA"), ("PNG", "P"), ("PNG", "L"), ("TIFF", "F")])
def test_converting_in_strips_changes_no_pixel(monkeypatch, format, mode):
    ramp = np.asarray(noise(3900, 100)) * np.linspace(0.2, 1, 100)[:, None, None]
    data = encode(Image.fromarray(ramp.astype(np.uint8)).convert(mode), format)
    whole = decode(data)
    monkeypatch.setattr(decoding, "_STRIP_PIXELS", 30_000)
    assert np.array_equal(decode(data), whole)


def test_threads_decode_no_more_at_once_than_fits(monkeypatch):
    budget, inside, go_on = Budget(2 * 96 * 64 * 4), [], threading.Event()
    data = encode(format="PNG")

    def load(picture):
        if picture.tile:
            inside.append(1)
            go_on.wait()
        return ImageFile.ImageFile.load(picture)

    monkeypatch.setattr(decoding, "_budget", budget)
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", load)
    with ThreadPoolExecutor(5) as pool:
        decoded = pool.map(decode, [data] * 5)
        try:
            wait_until(lambda: len(inside) + len(budget._waiting) == 5)
            assert len(inside) == 2
        finally:
            go_on.set()
        assert len(list(decoded)) == 5
    with pytest.raises(PhotoError):
        decode(data[:-60])
    assert budget._used == 0


def test_a_need_beyond_the_budget_runs_alone_and_in_its_turn():
    budget, order = Budget(10), []

    def use(amount):
        with budget.reserve(amount):
            order.append(amount)

    with ThreadPoolExecutor(2) as pool, budget.reserve(1):
        for waiting, amount in enumerate([50, 2], start=1):
            pool.submit(use, amount)
            wait_until(lambda count=waiting: len(budget._waiting) == count)
        assert order == []
    assert order == [50, 2]


@pytest.mark.parametrize("options", [{"compression": "tiff_lzw"}, {"compression": "jpeg"}, {"big_tiff": True}])
def test_kinds_of_tiff(options):
    assert_shows(decode(encode(format="TIFF", dpi=(300, 300), software="Acme", **options)), quadrants())
