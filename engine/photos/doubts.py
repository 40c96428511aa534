"""Leaves out the positions that a photo's own files give reason to doubt, in every source that repeats them."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.earth import Position, metres_between
from .claim import Claim, is_same_position
from .fix import Fix
from .marks import marks_in

# Beside the equator or the prime meridian, a small correction can look like a mirror image.
_LEAST_MIRRORED_M = 1000.0


def without_leftovers(claim: Claim, exif: Claim) -> Claim:
    """Programs that move a position leave the tags around it, which then describe the old one."""
    if any(map(marks_in, claim.marks)):
        return replace(claim, error_m=None)
    if not exif.position or is_same_position(claim.position, exif.position):
        return claim
    fix = Fix(datum=claim.fix.datum) if claim.fix.day in (None, exif.fix.day) else claim.fix
    return replace(
        claim,
        error_m=None if claim.error_m and round(claim.error_m) == round(exif.error_m or 0) else claim.error_m,
        fix=replace(fix, datum="") if fix.datum == exif.fix.datum else fix,
    )


def doubt(claim: Claim, claims: Sequence[Claim], exif: Claim, timed: Claim) -> str | None:
    """Why the position of one of a photo's `claims` is not to be trusted. `timed` has the photo's time."""
    for copy in (each for each in claims if is_same_position(each.position, claim.position)):
        if reason := copy.fix.foreign_datum() or staleness(copy, timed):
            return reason
    if any(_is_mirrored(each, exif) for each in claims) and _is_like(claim.position, exif.position):
        return "the EXIF and another source give the same degrees in different hemispheres"
    return None


def staleness(claim: Claim, timed: Claim) -> str | None:
    if claim.position is None or timed.taken_at is None:
        return None
    longitude, states_error = claim.position.longitude, claim.error_m is not None
    return claim.fix.staleness(timed.taken_at, timed.utc_offset, longitude=longitude, states_error=states_error)


def _is_mirrored(claim: Claim, exif: Claim) -> bool:
    """One program lost a sign, or another mended it. Nothing tells which."""
    if claim.position is None or exif.position is None:
        return False
    return _is_like(claim.position, exif.position) and metres_between(claim.position, exif.position) > _LEAST_MIRRORED_M


def _is_like(one: Position | None, other: Position | None) -> bool:
    """The same but for the signs."""
    return is_same_position(*(each and Position(abs(each.latitude), abs(each.longitude)) for each in (one, other)))
