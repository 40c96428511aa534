"""The EXIF and XMP inside a photo, read without decoding its pixels."""

import math
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from numbers import Rational
from typing import Any, BinaryIO

from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from ..errors import PhotoError
from .claim import Claim, camera_name, clock_time, stated_error, zone_offset
from .coordinates import Axis, parse_degrees, parse_number, position_of, sexagesimal, signed
from .formats import open_picture
from .xmp import parse_packet, xmp_claim

_TIMES = (
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
)


def embedded_claims(file: BinaryIO) -> tuple[Claim, Claim]:
    """What the EXIF says and what the XMP says. Raises PhotoError only when the file is no picture."""
    with open_picture(file) as picture:
        if picture.format == "PNG":
            picture.info.update(_png_metadata(file))
        return _exif_claim(picture), _xmp_claim(picture.info.get("xmp"))


def _png_metadata(file: BinaryIO) -> dict[Any, Any]:
    """Metadata may follow the pixels, which Pillow would decode to get there."""
    file.seek(8)
    stream = PngImagePlugin.PngStream(file)
    # A truncated file keeps what came before the cut.
    with suppress(OSError, SyntaxError, struct.error):
        while (chunk := stream.read())[0] != b"IEND":
            kind, start, length = chunk
            if kind in (b"eXIf", b"iTXt", b"tEXt", b"zTXt"):
                stream.call(kind, start, length)
            file.seek(start + length + 4)
    return stream.im_info


def _xmp_claim(packet: object) -> Claim:
    if isinstance(packet, str):
        packet = packet.encode()
    if not isinstance(packet, bytes):
        return Claim()
    try:
        return xmp_claim(parse_packet(packet))
    except PhotoError as error:
        return Claim(problem=str(error) if b"GPSL" in packet else None)


def _exif_claim(picture: Image.Image) -> Claim:
    try:
        # The PNG reader's own getexif decodes the picture.
        exif = Image.Image.getexif(picture)
        main: dict[int, object] = {tag: exif.get(tag) for tag in (Base.Make, Base.Model, Base.DateTimeOriginal)}
        gps = exif.get_ifd(IFD.GPSInfo)
    except Exception as error:
        # Pillow has no one exception for damaged EXIF.
        return Claim(problem=f"damaged ({error})")
    with suppress(Exception):
        main |= exif.get_ifd(IFD.Exif)
    position = problem = None
    try:
        position = position_of(
            _degrees(gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, "latitude"),
            _degrees(gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, "longitude"),
        )
    except ValueError as error:
        problem = str(error)
    taken_at, utc_offset = _time(main)
    return Claim(
        position=position,
        error_m=stated_error(_number(gps.get(GPS.GPSHPositioningError))),
        problem=problem,
        marks=(_text(gps.get(GPS.GPSProcessingMethod), to_first_nul=False),),
        taken_at=taken_at,
        utc_offset=utc_offset,
        camera=camera_name(*(_text(main.get(tag)) for tag in (Base.Make, Base.Model, Base.BodySerialNumber))),
    )


def _time(main: Mapping[int, object]) -> tuple[datetime | None, timedelta | None]:
    for time, fraction, zone in _TIMES:
        if taken_at := clock_time(f"{_text(main.get(time))}.{_text(main.get(fraction))}"):
            return taken_at, zone_offset(_text(main.get(zone)))
    return None, None


def _degrees(gps: Mapping[int, object], tag: int, hemisphere_tag: int, axis: Axis) -> float | None:
    value, hemisphere = gps.get(tag), _text(gps.get(hemisphere_tag))
    if value is None or isinstance(value, str | bytes):
        return parse_degrees(_text(value), axis, hemisphere)
    given = value[:3] if isinstance(value, tuple) else (value,)
    parts = [_number(part) for part in given]
    if not any(parts):
        return None if all(part is None for part in parts) else 0.0
    if parts[0] is None:
        raise ValueError(f"the {axis} has no degrees")
    if any(isinstance(part, Rational) and part.numerator and not part.denominator for part in given):
        raise ValueError(f"the {axis} divides by zero")
    degrees = sexagesimal([abs(part or 0.0) for part in parts])
    return signed(-degrees if any(part and part < 0 for part in parts) else degrees, hemisphere, axis)


def _number(value: object) -> float | None:
    """None for 0/0, which cameras write for "not measured"."""
    if isinstance(value, str | bytes):
        return parse_number(_text(value))
    if isinstance(value, Rational):
        return float(value) if value.denominator else None
    return value if isinstance(value, float) and math.isfinite(value) else None


def _text(value: object, *, to_first_nul: bool = True) -> str:
    """EXIF text without NUL, which PostgreSQL refuses. Pillow hands it over as Latin-1."""
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value if isinstance(value, bytes) else b""
    raw = raw.partition(b"\0")[0] if to_first_nul else raw.replace(b"\0", b"")
    return raw.decode(errors="replace").strip()
