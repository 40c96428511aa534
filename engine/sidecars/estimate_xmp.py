"""Puts an estimate into a sidecar's bytes, and takes it out again."""

import hashlib
import re
from dataclasses import dataclass
from datetime import timezone

from ..core.earth import Position
from ..core.errors import LimitError, PhotoError
from ..photos.claim import Claim
from ..photos.coordinates import parse_number, xmp_degrees
from ..photos.files import MAX_SIDECAR_BYTES, MB
from ..photos.marks import ESTIMATE_MARK, estimate_mark, marks_in
from ..photos.xmp import EXIF, EXIF_EX, PLACEPRINT, Packet, Property, is_wide, parse_packet, xmp_claim
from .xmp_edits import EMPTY_PACKET, Edit, apply, removals, scaffolding, with_description

_POSITION_PROPERTIES = frozenset(
    {EXIF + name for name in ("GPSLatitude", "GPSLongitude", "GPSLatitudeRef", "GPSLongitudeRef")}
    | {EXIF + "GPSHPositioningError", EXIF_EX + "GPSHPositioningError", EXIF + "GPSProcessingMethod"}
)

_MARKS = PLACEPRINT + "Estimates"
_MARKS_KEPT = 20
_TIME = EXIF + "DateTimeOriginal"

# placeprint:Undo is "created" or "edited", the digest of the file without the estimate, and the edits that lead from
# that file to the one that was there before, each as start:end:hex.
_UNDO_EDIT = re.compile(r"([0-9]{1,9}):([0-9]{1,9}):((?:[0-9a-f]{2})*+)")


@dataclass(frozen=True, kw_only=True)
class SavedEstimate:
    position: Position
    radius_m: float | None  # None where another program has dropped the tag
    confidence: float | None
    evidence: str


def estimate_in(data: bytes) -> SavedEstimate | None:
    packet = parse_packet(data)
    claim = xmp_claim(packet)
    if claim.position is None or not claim.is_estimate():
        return None
    return SavedEstimate(
        position=claim.position,
        radius_m=claim.error_m,
        confidence=parse_number(packet.first(PLACEPRINT + "Confidence")),
        evidence=packet.first(PLACEPRINT + "Evidence"),
    )


def with_estimate(
    data: bytes | None,
    position: Position,
    *,
    radius_m: float,
    confidence: float,
    evidence: str,
    own_time: Claim,
    created: bool,
) -> bytes:
    """`data` with the estimate in place of any earlier one. `created` says that undo should delete the file."""
    data = EMPTY_PACKET if data is None else data
    packet = parse_packet(data)
    if _has_foreign_position(packet):
        raise PhotoError("it has a position that placeprint did not write")
    _check_editable(data)
    # A photo manager may have copied an earlier estimate into the photo, where only its mark gives it away.
    marks = [estimate_mark(position), *_marks(packet)]
    earlier = without_estimate(data)
    created = created or earlier is None
    data = _stripped(data, packet) if earlier is None else earlier
    packet = parse_packet(data)
    time = _missing_time(packet, own_time)
    # A blank time and a blank or 0, 0 position make way, since a property may appear only once.
    making_way = removals(data, packet, lambda each: _belongs_to_estimate(each) or bool(time and each.name == _TIME))
    base, back = apply(data, making_way + scaffolding(data, packet))
    undo = ["created" if created else "edited", _digest(base), *(f"{e.start}:{e.end}:{e.text.hex()}" for e in back)]
    properties = {
        "exif:GPSLatitude": xmp_degrees(position.latitude, "latitude"),
        "exif:GPSLongitude": xmp_degrees(position.longitude, "longitude"),
        "exif:GPSHPositioningError": f"{round(radius_m * 10)}/10",
        "exif:GPSProcessingMethod": estimate_mark(position),
        **({"exif:DateTimeOriginal": time, "placeprint:AddedTime": time} if time else {}),
        "placeprint:Estimates": _listed(marks),
        "placeprint:Confidence": f"{confidence:.3f}",
        "placeprint:Evidence": evidence,
        "placeprint:Undo": " ".join(undo),
    }
    written = with_description(base, parse_packet(base), {"exif": EXIF, "placeprint": PLACEPRINT}, properties)
    if len(written) > MAX_SIDECAR_BYTES:
        raise LimitError(f"the estimate would take it beyond the limit of {MAX_SIDECAR_BYTES // MB} MB")
    return written


def without_estimate(data: bytes, *, keep_marks: bool = False) -> bytes | None:
    """`data` as it was before the estimate, with what others have added since. None if the file should go.

    A program that has added to the file has read the estimate. darktable keeps it in its database, and writes it back
    at the next edit, so the marks stay behind to give it away.
    """
    packet = parse_packet(data)
    claim = xmp_claim(packet)
    if not any(ESTIMATE_MARK in mark for mark in claim.marks) or _has_foreign_position(packet):
        return data
    if claim.position is None and not packet.first(PLACEPRINT + "Undo"):
        return data  # Only the marks are left.
    _check_editable(data)
    base = _stripped(data, packet)
    origin, digest, *back = [*packet.first(PLACEPRINT + "Undo").split(), "", ""]
    untouched = digest == _digest(base)
    if not keep_marks and origin == "created" and (untouched or _is_hollow(base)):
        return None
    if keep_marks or not untouched:
        marks = {"placeprint:Estimates": _listed(_marks(packet))}
        return with_description(base, parse_packet(base), {"placeprint": PLACEPRINT}, marks) if _marks(packet) else base
    edits = (Edit(int(m[1]), int(m[2]), bytes.fromhex(m[3])) for m in map(_UNDO_EDIT.fullmatch, back) if m)
    return apply(base, _in_order(list(edits)))[0]


def _marks(packet: Packet) -> list[str]:
    return marks_in(" ".join(packet.values(EXIF + "GPSProcessingMethod", _MARKS)))


def _listed(marks: list[str]) -> str:
    return "; ".join(list(dict.fromkeys(marks))[:_MARKS_KEPT])


def _missing_time(packet: Packet, own_time: Claim) -> str | None:
    """Immich takes the zone from a sidecar's position, and shifts a zoneless time unless the sidecar has that too."""
    # A time under another tag may be the user's correction, which the camera's must not override.
    timed = claim if (claim := xmp_claim(packet)).taken_at else own_time
    if packet.first(_TIME) or timed.taken_at is None:
        return None
    zone = None if timed.utc_offset is None else timezone(timed.utc_offset)
    return timed.taken_at.replace(tzinfo=zone).isoformat()


def _check_editable(data: bytes) -> None:
    if is_wide(data):
        raise PhotoError("it is saved as UTF-16; save it as UTF-8")


def _in_order(edits: list[Edit]) -> list[Edit]:
    bounds = [bound for edit in edits for bound in edit[:2]]
    if bounds != sorted(bounds):
        raise PhotoError("its placeprint:Undo tag is damaged")
    return edits


def _stripped(data: bytes, packet: Packet) -> bytes:
    # A time that has been changed since is no longer placeprint's.
    added = [(_TIME, time) for time in packet.values(PLACEPRINT + "AddedTime")]
    edits = removals(data, packet, lambda each: _belongs_to_estimate(each) or (each.name, each.value) in added)
    return apply(data, edits)[0]


def _belongs_to_estimate(tag: Property) -> bool:
    return tag.name in _POSITION_PROPERTIES or tag.name.startswith(PLACEPRINT)


def _has_foreign_position(packet: Packet) -> bool:
    """A position that cannot be read is still someone's."""
    claim = xmp_claim(packet)
    return bool(claim.problem or (claim.position and not claim.is_estimate()))


def _is_hollow(data: bytes) -> bool:
    return b"<!--" not in data and not any(each.properties for each in parse_packet(data).descriptions)


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
