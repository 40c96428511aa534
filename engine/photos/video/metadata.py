"""A video's time, position and camera, from what its container really holds."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from PIL.ExifTags import GPS, Base

from ..boxes import Box
from ..claim import Claim, time_claim, video_clock
from ..exif import Value, values_of
from ..exif_claims import directories_claim, text_of
from .containers import HEAD_BYTES, TS_PACKET, container_of, ts_prefix
from .keys import keys_claim
from .movie import movie_metadata

_START_BYTES = 2**18
_MOST_CHUNKS = 64
# A SimpleTag's name, perhaps its language, and its text, with sizes of one byte.
_MATROSKA_TAG = re.compile(rb"\x45\xa3[\x81-\xfe]([\w.-]{1,126})(?:\x44\x7a\x83...)?\x44\x87([\x81-\xfe])", re.DOTALL)
_AVCHD = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_AVCHD_MAKES = {b"\x01\x03": b"Panasonic", b"\x01\x08": b"SONY", b"\x10\x11": b"Canon", b"\x11\x04": b"JVC"}


def video_metadata(file: BinaryIO) -> tuple[list[Claim], list[bytes]]:
    """What its tags say, and its XMP packets. The dates of Matroska, ASF and FLV are a converter's, and not used."""
    whole = Box.whole(file)
    match container_of(whole.read(HEAD_BYTES)):
        case "mov":
            return movie_metadata(whole)
        case "avi":
            return _avi(whole)
        case "mpegts":
            return [_avchd(whole.read(_START_BYTES))], []
        case "matroska":
            return [_matroska(whole.read(_START_BYTES))], []
    return [], []


def _avi(whole: Box) -> tuple[list[Claim], list[bytes]]:
    chunks = {chunk.kind: chunk for chunk in _chunks(whole.after(12), depth=1)}
    time, maker = (text_of(chunks[kind].read(100)) if kind in chunks else "" for kind in (b"IDIT", b"ISFT"))
    timed = time_claim(time)
    # Only cameras write that time, and they give their name as the software.
    claim = replace(timed, camera=video_clock(maker) if timed.taken_at else None)
    return [claim], [chunks[b"_PMX"].read()] if b"_PMX" in chunks else []


def _chunks(rest: Box, depth: int) -> Iterator[Box]:
    for _ in range(_MOST_CHUNKS):
        if len(head := rest.read(12)) < 8:
            return
        size = int.from_bytes(head[4:8], "little")
        chunk = Box(rest.file, head[:4], rest.body[8 : 8 + size])
        if head[:4] == b"LIST" and head[8:] in (b"hdrl", b"INFO") and depth:
            yield from _chunks(chunk.after(4), depth - 1)
        yield chunk
        rest = rest.after(8 + size + size % 2)


def _matroska(start: bytes) -> Claim:
    tags = _MATROSKA_TAG.finditer(start)
    return keys_claim({tag[1].decode().lower(): text_of(start[tag.end() :][: tag[2][0] - 0x80]) for tag in tags})


def _avchd(start: bytes) -> Claim:
    """Camcorders put a list of tags, each with four bytes of value, before the first frame."""
    listed = next((stream.partition(_AVCHD)[2] for stream in _streams(start) if _AVCHD in stream), b"\0")
    listed = listed.replace(b"\0\0\3", b"\0\0")
    count = min(int.from_bytes(listed[:1]), max(0, len(listed) - 1) // 5)
    tags: dict[int, bytes] = dict(struct.iter_unpack("B4s", listed[1 : 1 + 5 * count]))

    def joined(first: int, count: int = 1) -> bytes:
        numbers = range(first, first + count)
        return b"".join(tags[number] for number in numbers) if tags.keys() >= set(numbers) else b""

    def rationals(first: int) -> Value:
        widened = b"".join(bytes(2) + half for half in re.findall(b"..", joined(first, 3), re.DOTALL))
        return values_of(widened, 5, ">")

    make = _AVCHD_MAKES.get(joined(0xE0)[:2], b"")
    main: dict[int, Value] = {Base.Make: make, Base.Model: joined(0xE4, 3) if make == b"SONY" else b""}
    gps: dict[int, Value] = {
        GPS.GPSLatitudeRef: joined(0xB1),
        GPS.GPSLatitude: rationals(0xB2),
        GPS.GPSLongitudeRef: joined(0xB5),
        GPS.GPSLongitude: rationals(0xB6),
        GPS.GPSTimeStamp: rationals(0xBB),
        GPS.GPSMapDatum: joined(0xC7, 2),
        GPS.GPSDateStamp: joined(0xCA, 3),
    }
    claim = directories_claim(main, gps).with_time(_avchd_time(joined(0x18, 2)))
    return claim if main[Base.Model] else replace(claim, camera=video_clock(claim.camera))


def _avchd_time(stamp: bytes) -> Claim:
    """A byte for the zone, and the time in binary-coded decimal."""
    zone = stamp[0] if stamp else 0xFF
    # With the flag for summer time set, nothing says whether the offset includes it.
    offset = "" if zone & 0x40 else f"{'-' if zone & 0x20 else '+'}{zone >> 1 & 15}:{30 * (zone & 1):02}"
    return time_claim(stamp[1:].hex(), offset)


def _streams(start: bytes) -> list[bytes]:
    """What the packets carry, stream by stream."""
    prefix = ts_prefix(start) or 0
    streams: defaultdict[int, list[bytes]] = defaultdict(list)
    for at in range(prefix, len(start) - TS_PACKET + 1, TS_PACKET + prefix):
        packet = start[at : at + TS_PACKET]
        skipped = 1 + packet[4] if packet[3] & 0x20 else 0
        streams[int.from_bytes(packet[1:3]) & 0x1FFF].append(packet[4 + skipped :])
    return [b"".join(payloads) for payloads in streams.values()]
