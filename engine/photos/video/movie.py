"""The tags of an MP4, MOV or 3GP file."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import islice

from ..boxes import XMP_UUID, Box
from ..claim import Claim, merged, time_claim, utc_claim, video_clock
from ..coordinates import parse_number, position_of
from ..exif_claims import text_of
from ..times import zone_offset
from .keys import Keys, keys_claim
from .makers import gopro_name, makers_claims, sony_zone_minutes

_MOST_TEXT = 1024
_MOST_KEYS = 256
_MOST_TRACKS = 16
_MOST_PACKETS = 4
# The header counts seconds from 1904, but some firmware counts them from 1970.
_EPOCH, _UNIX_EPOCH = datetime(1904, 1, 1), datetime(1970, 1, 1)
_FLOAT_32, _FLOAT_64 = 23, 24
_SHOOTING = 0


def movie_metadata(whole: Box) -> tuple[list[Claim], list[bytes]]:
    movie = whole.first(b"moov")
    if not movie.body:
        raise ValueError("it has no movie header")
    user_data = movie.first(b"udta")
    keys = dict(_user_texts(user_data))
    for parent in (user_data, movie):
        keys |= _listed_texts(parent.first(b"meta"))
    claim = merged([*makers_claims(whole, movie), keys_claim(keys), _loci(user_data.first(b"loci").read(_MOST_TEXT))])
    claim = replace(claim, camera=claim.camera or gopro_name(movie))
    if claim.in_utc:
        claim = replace(claim, camera=video_clock(claim.camera))
    elif not claim.taken_at and not claim.day:
        claim = _with_header_time(claim, movie, keys)
    packets = islice((*whole.all(XMP_UUID), *user_data.all(b"XMP_")), _MOST_PACKETS)
    return [claim], [box.read() for box in packets]


def _with_header_time(claim: Claim, movie: Box, keys: Keys) -> Claim:
    """The header should hold the start in UTC. Android puts the end, many cameras their clock, and editors today."""
    created, seconds = _header(movie.first(b"mvhd").read(32))
    if created is None:
        return claim
    tracks = list(islice(movie.all(b"trak", b"mdia"), _MOST_TRACKS))
    handlers = {text_of(track.first(b"hdlr").after(24).read(64)).lstrip("\x10"): track for track in tracks}
    offset = None
    if (minutes := sony_zone_minutes(movie)) is not None:
        offset = timedelta(minutes=minutes)
    elif "com.android.version" in keys or "VideoHandle" in handlers:
        created -= timedelta(seconds=_recorded_seconds(seconds, keys, handlers.get("VideoHandle")))
        offset = zone_offset(keys.get("com.samsung.android.utc_offset", ""))
        # Samsung's model is not the name that its photos give.
        camera = video_clock(claim.camera or f"Android {keys.get('com.android.version', '')[:20]}".strip())
        return replace(claim, camera=camera).with_time(_from_utc(created, offset))
    elif "Core Media Video" in handlers or keys.get("©too", "").startswith("HandBrake"):
        return claim  # It is the time of an export.
    timed = time_claim(created.isoformat()) if offset is None else _from_utc(created, offset)
    return replace(claim, camera=video_clock(claim.camera)).with_time(timed)


def _from_utc(moment: datetime, offset: timedelta | None) -> Claim:
    if offset is None or abs(offset) >= timedelta(days=1):
        return utc_claim(moment)
    return time_claim((moment + offset).replace(tzinfo=timezone(offset)).isoformat())


def _header(data: bytes) -> tuple[datetime | None, float]:
    """When the movie was created, and its length in seconds."""
    with suppress(struct.error, OverflowError):
        count, scale, length = struct.unpack_from(">4xQ8xLQ" if data.startswith(b"\1") else ">4xL4xLL", data)
        since = timedelta(seconds=count)
        created = (_EPOCH if _EPOCH + since >= _UNIX_EPOCH else _UNIX_EPOCH) + since
        seconds = length / scale if scale else 0
        return created if count else None, seconds if seconds < 24 * 3600 else 0
    return None, 0


def _recorded_seconds(played: float, keys: Keys, track: Box | None) -> float:
    """Slow motion and time lapse play for longer or shorter than they took."""
    rate = parse_number(keys.get("com.android.capture.fps", ""))
    frames = int.from_bytes(track.first(b"minf", b"stbl", b"stsz").read(12)[8:]) if track else 0
    recorded = min(frames / rate, 7 * 24 * 3600) if rate and frames else played
    # In dim light, phones record at down to half their rate.
    return round(played if played / 3 < recorded < played * 2 else recorded)


def _user_texts(user_data: Box) -> Iterator[tuple[str, str]]:
    for box in (*user_data.children(), *user_data.first(b"smta").after(4).children()):
        data = box.read(_MOST_TEXT)
        if box.kind in (b"manu", b"modl") and data.startswith(bytes(4)):
            data = data[6:]  # After a version and a language.
        elif box.kind.startswith((b"\xa9", b"@")) and data < b"\4":
            data = data[4:][: int.from_bytes(data[:2]) or None]  # After a length and a language, which DJI may omit.
        yield _name(box.kind), text_of(data)


def _listed_texts(meta: Box) -> dict[str, str]:
    """An item's kind is its name, or its number in the list of keys."""
    # MP4 has a version before the first box, and QuickTime does not.
    meta = meta.after(4) if meta.read(4) == bytes(4) else meta
    keys = islice(meta.first(b"keys").after(8).children(), _MOST_KEYS)
    names = {number.to_bytes(4): key.read(_MOST_TEXT) for number, key in enumerate(keys, start=1)}
    texts: dict[str, str] = {}
    for item in islice(meta.first(b"ilst").children(), _MOST_KEYS):
        data = item.first(b"data").read(_MOST_TEXT)
        form = {(_FLOAT_32, 12): ">f", (_FLOAT_64, 16): ">d"}.get((int.from_bytes(data[:4]), len(data)))
        text = str(struct.unpack(form, data[8:])[0]) if form else text_of(data[8:])
        texts.setdefault(_name(names.get(item.kind, item.kind)), text)
    return texts


def _name(kind: bytes) -> str:
    return kind.decode("latin-1").lower()


def _loci(data: bytes) -> Claim:
    """3GPP's box: a version, a language, the place's name, its role, and degrees in 16.16 fixed point."""
    name = data[6:]
    step = 2 if name.startswith((b"\xfe\xff", b"\xff\xfe")) else 1
    end = next((at + step for at in range(0, len(name), step) if name[at : at + step] == bytes(step)), len(name))
    try:
        role, longitude, latitude = struct.unpack_from(">Bll", name, end)
        return Claim(position=position_of(latitude / 2**16, longitude / 2**16) if role == _SHOOTING else None)
    except struct.error:
        return Claim()
    except ValueError as error:
        return Claim(problem=str(error))
