"""What cameras put into a movie in their makers' own boxes. It holds the clock and the name that their photos have."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from PIL.ExifTags import GPS, Base

from ..boxes import CANON_UUID, Box
from ..claim import Claim, camera_name, time_claim
from ..exif import Value, values_of
from ..exif_claims import canon_claim, directories_claim, exif_claim, text_of

_MOST_BYTES = 2**18
# Canon, Panasonic and Leica keep a JPEG's EXIF. Panasonic's newer cameras put it after a large preview.
_WITH_EXIF = {b"CNTH": (0,), b"PANA": (0, 0x200000), b"LEIC": (0,)}
_SONY_UUID = bytes.fromhex("55534d5421d24fcebb88695cfac9c740")
_SONY_ZONE = re.compile(rb"\0\x0c\0\0\0\x0b..\0\0(..)", re.DOTALL)
_NIKON_TAGS = {0x01: Base.Make, 0x02: Base.Model, 0x12: Base.DateTimeOriginal, 0x19: Base.OffsetTimeOriginal}
_NIKON_EXIF, _NIKON_GPS = 0x110, 0x120
_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8}
_SONY_GPS = {
    "Latitude": GPS.GPSLatitude,
    "LatitudeRef": GPS.GPSLatitudeRef,
    "Longitude": GPS.GPSLongitude,
    "LongitudeRef": GPS.GPSLongitudeRef,
    "TimeStamp": GPS.GPSTimeStamp,
    "DateStamp": GPS.GPSDateStamp,
    "MapDatum": GPS.GPSMapDatum,
}


def makers_claims(whole: Box, movie: Box) -> Iterator[Claim]:
    if (canon := movie.first(CANON_UUID)).body:
        yield canon_claim(canon)
    for box in (*movie.first(b"udta").children(), *canon.children()):
        for start in _WITH_EXIF.get(box.kind, ()):
            if block := box.after(start).read(_MOST_BYTES).partition(b"Exif\0\0")[2]:
                yield exif_claim(io.BytesIO(block))
        if box.kind == b"MVTG":
            # Fujifilm leaves out the header.
            yield exif_claim(io.BytesIO(box.after(16).read(_MOST_BYTES)), header=b"II*\0\0\0\0\0")
        elif box.kind == b"NCDT":
            yield _nikon(box.first(b"NCTG").read(_MOST_BYTES))
    yield _sony(whole.first(b"meta").after(4).first(b"xml ").read(_MOST_BYTES))


def sony_zone_minutes(movie: Box) -> int | None:
    """Sony's movie header is in UTC, and this is how far the camera's clock was ahead of it."""
    zone = _SONY_ZONE.search(movie.first(_SONY_UUID, b"MTDT").read(_MOST_BYTES))
    return int.from_bytes(zone[1], signed=True) if zone else None


def gopro_name(movie: Box) -> str | None:
    settings = movie.first(b"udta", b"GPMF").read(_MOST_BYTES)

    def text(key: bytes) -> str:
        entry = settings.partition(key + b"c")[2].ljust(3, b"\0")
        return text_of(entry[3 : 3 + entry[0] * int.from_bytes(entry[1:3])])

    is_gopro = settings or (movie.first(b"udta", b"FIRM").body and movie.first(b"udta", b"CAME").body)
    return camera_name("GoPro", text(b"MINF"), text(b"CASN")) if is_gopro else None


def _nikon(data: bytes) -> Claim:
    main: dict[int, Value] = {}
    gps: dict[int, Value] = {}
    at = 0
    with suppress(struct.error, KeyError):
        while at < len(data):
            group, tag, kind, count = struct.unpack_from(">HHHH", data, at)
            size = count * _TYPE_SIZES[kind]
            value = values_of(data[at + 8 : at + 8 + size], kind, ">")
            if value and group == _NIKON_GPS:
                gps[tag] = value
            elif value and (group == _NIKON_EXIF or (not group and tag in _NIKON_TAGS)):
                main[tag if group else _NIKON_TAGS[tag]] = value
            at += 8 + size
    return directories_claim(main, gps)


def _sony(xml: bytes) -> Claim:
    """Its NonRealTimeMeta is flat, and all its values are attributes."""

    def attribute(element: str, name: str) -> bytes:
        found = re.search(rf'<{element}\s(?:[^<>]{{0,300}}\s)?{name}="([^"]*)"'.encode(), xml)
        return found[1] if found else b""

    gps: dict[int, Value] = {tag: attribute(f'Item name="{name}"', "value") for name, tag in _SONY_GPS.items()}
    # Its photos spell the make in capitals.
    main: dict[int, Value] = {
        Base.Make: attribute("Device", "manufacturer").upper(),
        Base.Model: attribute("Device", "modelName"),
    }
    return directories_claim(main, gps).with_time(time_claim(text_of(attribute("CreationDate", "value"))))
