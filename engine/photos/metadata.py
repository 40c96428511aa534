"""The EXIF and XMP inside a photo, read without decoding its pixels."""

import io
import math
import re
from collections.abc import Mapping
from typing import BinaryIO

from PIL.ExifTags import GPS, IFD, Base

from ..core.errors import PhotoError
from .claim import Claim, camera_name, first_timed, merged, stated_error, time_claim
from .coordinates import Axis, parse_degrees, parse_number, position_of, sexagesimal, signed
from .exif import Exif, Value
from .fix import Fix
from .formats import open_with_parts
from .times import with_fraction
from .xmp import parse_packet, xmp_claim

_TIMES = (
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
)
_ZONES: dict[int, int] = {time: zone for time, _, zone in _TIMES} | {Base.DateTime: Base.OffsetTime}
_CAMERA = (Base.Make, Base.Model, Base.BodySerialNumber)
_MAIN_TAGS = frozenset(_CAMERA).union(*_TIMES, *_ZONES.items())
_GPS_TAGS = frozenset(GPS)
_GPS_POINTER = re.compile(rb"\x88\x25\0\x04|\x25\x88\x04\0")


def embedded_claims(file: BinaryIO) -> tuple[Claim, Claim]:
    """What the EXIF says and what the XMP says. Raises PhotoError only when the file is no picture."""
    with open_with_parts(file) as opened:
        blocks = [file] if opened.format == "TIFF" else [io.BytesIO(block) for block in opened.parts.exif]
        return merged([*map(_exif_claim, blocks)]), merged([*map(_xmp_claim, opened.parts.xmp)])


def _xmp_claim(packet: bytes) -> Claim:
    try:
        return xmp_claim(parse_packet(packet))
    except PhotoError as error:
        return Claim(problem=str(error) if b"gpsl" in packet.lower() else None)


def _exif_claim(block: BinaryIO) -> Claim:
    try:
        exif = Exif(block)
    except ValueError as error:
        block.seek(0)
        return Claim(problem=f"damaged ({error})" if _GPS_POINTER.search(block.read(2**16)) else None)
    main = exif.main(_MAIN_TAGS) | exif.below(IFD.Exif, _MAIN_TAGS)
    gps = exif.below(IFD.GPSInfo, _GPS_TAGS)
    position = problem = None
    try:
        position = position_of(
            _degrees(gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, "latitude"),
            _degrees(gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, "longitude"),
        )
    except ValueError as error:
        problem = str(error)
    method = _text(gps.get(GPS.GPSProcessingMethod), to_first_nul=False)
    return Claim(
        position=position,
        error_m=stated_error(_number(gps.get(GPS.GPSHPositioningError)), _number(gps.get(GPS.GPSDOP)), method),
        fix=Fix.of(f"{_text(gps.get(GPS.GPSDateStamp))} {_fix_time(gps)}", _text(gps.get(GPS.GPSMapDatum))),
        problem=problem,
        marks=(method,),
        camera=camera_name(*(_text(main.get(tag)) for tag in _CAMERA)),
    ).with_time(first_timed(_time(main, time, fraction) for time, fraction, _ in _TIMES))


def _time(main: Mapping[int, Value], tag: int, fraction_tag: int) -> Claim:
    text = _text(main.get(tag))
    # Some cameras give the zone of only one of their three equal times.
    zones = (_text(main.get(_ZONES[each])) for each in (tag, *_ZONES) if _text(main.get(each)) == text)
    zone = next((zone for zone in zones if zone.strip(": ")), "")
    return time_claim(with_fraction(text, _text(main.get(fraction_tag))), zone)


def _fix_time(gps: Mapping[int, Value]) -> str:
    stamp = gps.get(GPS.GPSTimeStamp)
    return ":".join(f"{part // 1:02.0f}" for part in stamp) if isinstance(stamp, tuple) else _text(stamp)


def _degrees(gps: Mapping[int, Value], tag: int, hemisphere_tag: int, axis: Axis) -> float | None:
    value, hemisphere = gps.get(tag), _text(gps.get(hemisphere_tag))
    if not isinstance(value, tuple):
        return parse_degrees(_text(value), axis, hemisphere)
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
    return float(value[0]) if isinstance(value, tuple) else parse_number(_text(value))


def _text(value: Value | None, *, to_first_nul: bool = True) -> str:
    """EXIF text without NUL, which PostgreSQL refuses."""
    raw = value if isinstance(value, bytes) else b""
    raw = raw.partition(b"\0")[0] if to_first_nul else raw.replace(b"\0", b"")
    return raw.decode(errors="replace").strip()
