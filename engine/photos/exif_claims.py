"""What EXIF's tags say of a photo, in whatever container they lie."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import BinaryIO

from PIL.ExifTags import GPS, IFD, Base

from .boxes import Box
from .claim import Claim, camera_name, first_timed, stated_error, time_claim
from .containers import joined
from .coordinates import Axis, parse_degrees, parse_number, position_of, sexagesimal, signed
from .exif import Exif, Value
from .fix import Fix
from .times import with_fraction

_TIMES = (
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
)
_ZONES: dict[int, int] = {time: zone for time, _, zone in _TIMES} | {Base.DateTime: Base.OffsetTime}
_CAMERA = (Base.Make, Base.Model, Base.BodySerialNumber)
MAIN_TAGS = frozenset(_CAMERA).union(*_TIMES, *_ZONES.items())
GPS_TAGS = frozenset(GPS)
_APPLE_NOTE, _CONTENT_ID = b"Apple iOS\0\0\1MM", 0x11
_GPS_POINTER = re.compile(rb"\x88\x25\0\x04|\x25\x88\x04\0")


def exif_claim(block: BinaryIO, header: bytes | None = None) -> Claim:
    """`header` stands in for one that the block lacks."""
    try:
        exif = Exif(block, header)
    except ValueError as error:
        block.seek(0)
        return Claim(problem=f"damaged ({error})" if _GPS_POINTER.search(block.read(2**16)) else None)
    main = exif.main(MAIN_TAGS) | exif.below(IFD.Exif, MAIN_TAGS)
    claim = directories_claim(main, exif.below(IFD.GPSInfo, GPS_TAGS))
    return replace(claim, content_id=_content_id(Box(block, b"", exif.span(Base.MakerNote, below=IFD.Exif))))


def canon_claim(canon: Box) -> Claim:
    """In Canon's CR3 and MP4 files, each of EXIF's directories is a TIFF of its own."""

    def directory(kind: bytes, tags: Collection[int]) -> dict[int, Value]:
        try:
            return Exif(joined(canon.file, [canon.first(kind).body])).main(tags)
        except ValueError:
            return {}

    main = directory(b"CMT1", MAIN_TAGS) | directory(b"CMT2", MAIN_TAGS)
    return directories_claim(main, directory(b"CMT4", GPS_TAGS))


def _content_id(note: Box) -> str | None:
    """Apple gives the picture and the video of a Live Photo one identifier."""
    if note.read(len(_APPLE_NOTE)) != _APPLE_NOTE:
        return None
    exif = Exif(joined(note.file, [note.body]), header=b"MM\0*" + len(_APPLE_NOTE).to_bytes(4))
    return text_of(exif.main({_CONTENT_ID}).get(_CONTENT_ID)) or None


def directories_claim(main: Mapping[int, Value], gps: Mapping[int, Value]) -> Claim:
    position = problem = None
    try:
        position = position_of(
            _degrees(gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, "latitude"),
            _degrees(gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, "longitude"),
        )
    except ValueError as error:
        problem = str(error)
    method = text_of(gps.get(GPS.GPSProcessingMethod), to_first_nul=False)
    return Claim(
        position=position,
        error_m=stated_error(_number(gps.get(GPS.GPSHPositioningError)), _number(gps.get(GPS.GPSDOP)), method),
        fix=Fix.of(
            f"{text_of(gps.get(GPS.GPSDateStamp))} {_fix_time(gps)}",
            text_of(gps.get(GPS.GPSMapDatum)),
            text_of(main.get(Base.BodySerialNumber)),
        ),
        problem=problem,
        marks=(method,),
        camera=camera_name(*(text_of(main.get(tag)) for tag in _CAMERA)),
    ).with_time(first_timed(_time(main, time, fraction) for time, fraction, _ in _TIMES))


def _time(main: Mapping[int, Value], tag: int, fraction_tag: int) -> Claim:
    text = text_of(main.get(tag))
    # Some cameras give the zone of only one of their three equal times.
    zones = (text_of(main.get(_ZONES[each])) for each in (tag, *_ZONES) if text_of(main.get(each)) == text)
    zone = next((zone for zone in zones if zone.strip(": ")), "")
    return time_claim(with_fraction(text, text_of(main.get(fraction_tag))), zone)


def _fix_time(gps: Mapping[int, Value]) -> str:
    stamp = gps.get(GPS.GPSTimeStamp)
    return ":".join(f"{part // 1:02.0f}" for part in stamp) if isinstance(stamp, tuple) else text_of(stamp)


def _degrees(gps: Mapping[int, Value], tag: int, hemisphere_tag: int, axis: Axis) -> float | None:
    value, hemisphere = gps.get(tag), text_of(gps.get(hemisphere_tag))
    if not isinstance(value, tuple):
        return parse_degrees(text_of(value), axis, hemisphere)
    # Cameras write 0/0 for "not measured".
    parts = [part if math.isfinite(part) else None for part in value]
    if not any(parts):
        return None if all(part is None for part in parts) else 0.0
    if parts[0] is None:
        raise ValueError(f"the {axis} has no degrees")
    if any(map(math.isinf, value)):
        raise ValueError(f"the {axis} divides by zero")
    degrees = sexagesimal([abs(part or 0.0) for part in parts])
    return signed(-degrees if any(part and part < 0 for part in parts) else degrees, hemisphere, axis)


def _number(value: Value | None) -> float | None:
    return float(value[0]) if isinstance(value, tuple) else parse_number(text_of(value))


def text_of(value: Value | None, *, to_first_nul: bool = True) -> str:
    """EXIF text without NUL, which PostgreSQL refuses."""
    raw = value if isinstance(value, bytes) else b""
    raw = raw.partition(b"\0")[0] if to_first_nul else raw.replace(b"\0", b"")
    return raw.decode(errors="replace").strip()
