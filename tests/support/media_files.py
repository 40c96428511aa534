"""Small raw files, videos and JPEG XL files for tests, laid out as cameras and phones lay them out."""

import struct
import tempfile
from datetime import datetime
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .photo_files import encode, gps_tags, quadrants

TAKEN_AT = datetime(2024, 5, 4, 12, 30, 10)
CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
SENSOR = (96, 64)


def directory(tags, at, order="<"):
    """A TIFF directory that lies at this offset, followed by its long values and its subdirectories."""
    table, heap = b"", b""
    start = at + 2 + 12 * len(tags) + 4
    for tag, value in sorted(tags.items()):
        if isinstance(value, dict):
            kind, count, data = 4, 1, struct.pack(order + "L", start + len(heap))
            heap += directory(value, start + len(heap), order)
        elif isinstance(value, bytearray):  # Pixels, which a tag points to.
            kind, count, data = 4, 1, struct.pack(order + "L", start + len(heap))
            heap += value + bytes(len(value) % 2)
        else:
            kind, count, data = typed(value, order)
        if len(data) > 4:
            data, heap = struct.pack(order + "L", start + len(heap)), heap + data + bytes(len(data) % 2)
        table += struct.pack(order + "HHL4s", tag, kind, count, data)
    return struct.pack(order + "H", len(tags)) + table + bytes(4) + heap


def typed(value, order):
    """A value's TIFF type, count and bytes."""
    if isinstance(value, str):
        return 2, len(value) + 1, value.encode() + b"\0"
    if isinstance(value, bytes):
        return 7 if len(value) > 4 else 1, len(value), value
    if isinstance(value, tuple):
        return 5, len(value), b"".join(struct.pack(order + "LL", each.numerator, each.denominator) for each in value)
    values = value if isinstance(value, list) else [value]
    kind, letter = (3, "H") if max(values) < 2**16 else (4, "L")
    return kind, len(values), struct.pack(order + letter * len(values), *values)


def tiff(tags, head=b"II*\0"):
    return head + (8).to_bytes(4, "little") + directory(tags, 8)


def camera_tags(position=None, taken_at=TAKEN_AT, orientation=1):
    shot = {36867: f"{taken_at:%Y:%m:%d %H:%M:%S}", 36881: "+09:00", 42033: "77"}
    return {271: "Acme", 272: "One", 274: orientation, 34665: shot} | ({34853: gps_tags(*position)} if position else {})


def camera_jpeg(picture=None, extra=None, **camera):
    return encode(picture, exif=b"Exif\0\0" + tiff(camera_tags(**camera) | (extra or {})), quality=90)


def dng(preview=None, *, extra=None, **camera):
    """Its sensor shows quadrants(), whatever the preview shows. `preview=False` leaves the preview out."""
    colours = np.asarray(quadrants(*SENSOR), np.uint16) * 200
    mosaic = colours[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = colours[::2, ::2, 0], colours[1::2, 1::2, 2]
    width, height = SENSOR
    sensor = {254: 0, 256: width, 257: height, 258: 16, 259: 1, 262: 32803, 277: 1, 278: height}
    sensor |= {273: bytearray(mosaic.tobytes()), 279: mosaic.nbytes, 33421: [2, 2], 33422: b"\0\1\1\2"}
    main = camera_tags(**camera) | {50706: b"\1\4\0\0", 50708: "Acme One"} | (extra or {})
    if preview is False:
        return tiff(main | sensor)
    preview = preview or quadrants(720, 480)
    jpeg = encode(preview, quality=90)
    main |= {254: 1, 256: preview.width, 257: preview.height, 258: [8, 8, 8], 259: 7, 262: 6, 277: 3}
    return tiff(main | {273: bytearray(jpeg), 278: preview.height, 279: len(jpeg), 330: sensor})


def box(kind, *bodies):
    body = b"".join(bodies)
    if len(kind) == 16:
        kind, body = b"uuid", kind + body
    return struct.pack(">I4s", len(body) + 8, kind) + body


def canon_box(**camera):
    main = camera_tags(**camera)
    shot, gps = main.pop(34665), main.pop(34853, {})
    return box(CANON, box(b"CMT1", tiff(main)), box(b"CMT2", tiff(shot)), box(b"CMT4", tiff(gps)))


def cr3(**camera):
    preview = box(b"PRVW", bytes(16), encode(quadrants(720, 480)))
    in_uuid = box(bytes.fromhex("eaf42b5e1c984b88b9fbb7dc406e4d16"), bytes(8), preview)
    return box(b"ftyp", b"crx \0\0\0\1crx isom") + box(b"moov", canon_box(**camera)) + in_uuid


def raf(**camera):
    jpeg = camera_jpeg(quadrants(720, 480), **camera)
    return b"FUJIFILMCCD-RAW 0201".ljust(84, b"\0") + struct.pack(">LL", 148, len(jpeg)).ljust(64, b"\0") + jpeg


def rw2(orientation=1, **camera):
    jpeg = camera_jpeg(quadrants(720, 480), orientation=orientation, **camera)
    return tiff({0x2E: jpeg, 271: "Acme", 274: orientation}, b"IIU\0")


def jpeg_xl(picture=None, boxes=None):
    """Bare, unless there are boxes. Then the codestream comes in two parts, round them."""
    from pillow_jxl import Encoder

    picture = picture or quadrants()
    encoder = Encoder(mode=picture.mode, lossless=True, effort=1, use_container=False, use_original_profile=True)
    stream = bytes(encoder(picture.tobytes(), picture.width, picture.height, jpeg_encode=False))
    if boxes is None:
        return stream
    head = b"\0\0\0\x0cJXL \r\n\x87\n" + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    return head + box(b"jxlp", bytes(4), stream[:3]) + b"".join(boxes) + box(b"jxlp", b"\x80\0\0\1", stream[3:])


def filmed(pictures, suffix=".mp4", codec="mp4v"):
    """One picture a second, for players' sake at two frames each."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip" + suffix)
        writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 2, pictures[0].size)
        for picture in pictures:
            for _ in range(2):
                writer.write(np.ascontiguousarray(np.asarray(picture)[..., ::-1]))
        writer.release()
        return path.read_bytes()


@cache
def _plain_movie():
    return filmed([quadrants()] * 3)


def movie(*boxes, pictures=None, created=None, handler=b"VideoHandler", turned=False):
    """An MP4, of three seconds unless there are `pictures`, with these boxes in its header."""
    data = filmed(pictures) if pictures else _plain_movie()
    at = data.rindex(b"moov") - 4
    header = bytearray(data[at + 8 : data.rindex(b"udta") - 4].replace(b"VideoHandler", handler.ljust(12, b"\0")))
    if created:
        struct.pack_into(">L", header, 12, int((created - datetime(1904, 1, 1)).total_seconds()))
    if turned:
        struct.pack_into(">5l", header, header.index(b"tkhd") + 44, 0, 2**16, 0, -(2**16), 0)
    return data[:at] + box(b"moov", bytes(header), *boxes)


def user_text(kind, text):
    return box(kind.encode("latin-1"), struct.pack(">HH", len(text), 0x15C7), text.encode())


def keys(values):
    def data(value):
        return struct.pack(">LLf", 23, 0, value) if isinstance(value, float) else b"\0\0\0\1\0\0\0\0" + value.encode()

    names = box(b"keys", struct.pack(">LL", 0, len(values)), *(box(b"mdta", name.encode()) for name in values))
    items = (box(number.to_bytes(4), box(b"data", data(each))) for number, each in enumerate(values.values(), 1))
    return box(b"meta", box(b"hdlr", bytes(8), b"mdta", bytes(14)), names, box(b"ilst", *items))


def apple_keys(position=None, taken_at=TAKEN_AT, **more):
    values = {"make": "Acme", "model": "One", "creationdate": f"{taken_at.isoformat()}+0900"}
    values |= {"location.ISO6709": f"{position[0]:+08.4f}{position[1]:+09.4f}+012.300/"} if position else {}
    values |= {name.replace("_", "."): value for name, value in more.items()}
    return keys({f"com.apple.quicktime.{name}": value for name, value in values.items()})


def apple_note(content_id):
    """EXIF tags for camera_jpeg()."""
    note = b"Apple iOS\0\0\1MM" + directory({0x11: content_id}, 14, ">")
    return {34665: camera_tags()[34665] | {37500: note}}


def picture_in(path):
    with Image.open(path) as picture:
        return picture.convert("RGB")


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
