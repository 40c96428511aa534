"""Puts an estimate into a sidecar's bytes, and takes it out again."""

import hashlib
import re

from ..earth import Position
from ..errors import LimitError, PhotoError
from .coordinates import xmp_degrees
from .files import MAX_SIDECAR_BYTES, MB
from .marks import ESTIMATE_MARK, estimate_mark, marks_in
from .xmp import EXIF, EXIF_EX, PLACEPRINT, Packet, is_wide, parse_packet, xmp_claim
from .xmp_edits import EMPTY_PACKET, Edit, apply, removals, scaffolding, with_description

_POSITION_PROPERTIES = frozenset(
    {EXIF + name for name in ("GPSLatitude", "GPSLongitude", "GPSLatitudeRef", "GPSLongitudeRef")}
    | {EXIF + "GPSHPositioningError", EXIF_EX + "GPSHPositioningError", EXIF + "GPSProcessingMethod"}
)

_MARKS_KEPT = 20

# placeprint:Undo is "created" or "edited", the digest of the file without the estimate, and the edits that lead from
# that file to the one that was there before, each as start:end:hex.
_UNDO_EDIT = re.compile(r"([0-9]{1,9}):([0-9]{1,9}):((?:[0-9a-f]{2})*+)")


def with_estimate(
    data: bytes | None, position: Position, *, radius_m: float, confidence: float, evidence: str, created: bool
) -> bytes:
    """`data` with the estimate in place of any earlier one. `created` says that undo should delete the file."""
    data = EMPTY_PACKET if data is None else data
    packet = parse_packet(data)
    if _has_foreign_position(packet):
        raise PhotoError("it has a position that placeprint did not write")
    _check_editable(data)
    # A photo manager may have copied an earlier estimate into the photo, where only its mark gives it away.
    marks = dict.fromkeys([estimate_mark(position), *marks_in(packet.first(PLACEPRINT + "Estimates"))])
    earlier = without_estimate(data)
    created = created or earlier is None
    data = _stripped(data, packet) if earlier is None else earlier
    packet = parse_packet(data)
    # Blank and 0, 0 positions make way, since a property may appear only once.
    base, back = apply(data, removals(data, packet, _belongs_to_estimate) + scaffolding(data, packet))
    undo = ["created" if created else "edited", _digest(base), *(f"{e.start}:{e.end}:{e.text.hex()}" for e in back)]
    properties = {
        "exif:GPSLatitude": xmp_degrees(position.latitude, "latitude"),
        "exif:GPSLongitude": xmp_degrees(position.longitude, "longitude"),
        "exif:GPSHPositioningError": f"{round(radius_m * 10)}/10",
        "exif:GPSProcessingMethod": estimate_mark(position),
        "placeprint:Estimates": "; ".join(list(marks)[:_MARKS_KEPT]),
        "placeprint:Confidence": f"{confidence:.3f}",
        "placeprint:Evidence": evidence,
        "placeprint:Undo": " ".join(undo),
    }
    written = with_description(base, parse_packet(base), {"exif": EXIF, "placeprint": PLACEPRINT}, properties)
    if len(written) > MAX_SIDECAR_BYTES:
        raise LimitError(f"the estimate would take it beyond the limit of {MAX_SIDECAR_BYTES // MB} MB")
    return written


def without_estimate(data: bytes) -> bytes | None:
    """`data` as it was before the estimate, with what others have added since. None if the file should go."""
    packet = parse_packet(data)
    marked = any(ESTIMATE_MARK in mark for mark in xmp_claim(packet).marks)
    if not marked or _has_foreign_position(packet):
        return data
    _check_editable(data)
    base = _stripped(data, packet)
    origin, digest, *back = [*packet.first(PLACEPRINT + "Undo").split(), "", ""]
    untouched = digest == _digest(base)
    if origin == "created" and (untouched or _is_hollow(base)):
        return None
    if not untouched:
        return base
    edits = (Edit(int(m[1]), int(m[2]), bytes.fromhex(m[3])) for m in map(_UNDO_EDIT.fullmatch, back) if m)
    return apply(base, _in_order(list(edits)))[0]


def _check_editable(data: bytes) -> None:
    if is_wide(data):
        raise PhotoError("it is saved as UTF-16; save it as UTF-8")


def _in_order(edits: list[Edit]) -> list[Edit]:
    bounds = [bound for edit in edits for bound in edit[:2]]
    if bounds != sorted(bounds):
        raise PhotoError("its placeprint:Undo tag is damaged")
    return edits


def _stripped(data: bytes, packet: Packet) -> bytes:
    return apply(data, removals(data, packet, _belongs_to_estimate))[0]


def _belongs_to_estimate(name: str) -> bool:
    return name in _POSITION_PROPERTIES or name.startswith(PLACEPRINT)


def _has_foreign_position(packet: Packet) -> bool:
    """A position that cannot be read is still someone's."""
    claim = xmp_claim(packet)
    return bool(claim.problem or (claim.position and not claim.is_estimate()))


def _is_hollow(data: bytes) -> bool:
    return b"<!--" not in data and not any(each.properties for each in parse_packet(data).descriptions)


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
