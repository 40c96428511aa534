"""A photo's position, time and camera, from all the sources that may hold them."""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from ..core.earth import Position
from ..core.errors import PhotoError
from . import names
from .claim import TAKEOUT_CLOCK, Claim, first_timed, is_same_position, merged
from .discover import Found
from .doubts import doubt, staleness, without_leftovers
from .files import MAX_SIDECAR_BYTES, read_file
from .formats import open_photo
from .marks import estimate_mark
from .metadata import embedded_claims
from .namesakes import shared_claim
from .takeout import json_claims
from .xmp import parse_packet, xmp_claim

__all__ = ["SOURCES", "Tags", "estimate_mark", "read_tags"]

SOURCES = ("manifest", "sidecar", "takeout", "exif", "xmp")  # of a position; the first that has one wins

_ZONE_STEP, _FIX_LAG = timedelta(minutes=15), timedelta(minutes=2)
_ESTIMATED_EARLIER = "the position is an earlier estimate for this photo; to vouch for it, give it in a manifest"


@dataclass(frozen=True, kw_only=True)
class Tags:
    position: Position | None = None
    source: str | None = None  # of the position: manifest, sidecar, takeout, exif (or a video's own tags) or xmp
    error_m: float | None = None  # the position's stated error
    place: str | None = None
    taken_at: datetime | None = None  # naive: the camera's clock
    utc_offset: timedelta | None = None  # how far that clock was ahead of UTC, if the photo says
    in_utc: bool = False  # the time is known in UTC only: `utc_offset` is 0, whatever zone the camera's clock showed
    fix_time: datetime | None = None  # naive, in UTC: the GPS date and time, unless the fix is stale
    camera: str | None = None  # ends in "(video)" or "(Takeout)" if the time may not be by its photos' clock
    content_id: str | None = None  # that Apple gives to both files of a Live Photo
    estimated: bool = False  # the only position is placeprint's own estimate, so `position` is None
    problem: str | None = None  # why a position was left out; a later source may still have given one

    @property
    def clock_ahead(self) -> timedelta | None:
        """How far its clock was ahead of UTC: as it says, or else to the quarter hour by its GPS time."""
        if self.utc_offset is not None or not (self.taken_at and self.fix_time):
            return self.utc_offset
        ahead = _ZONE_STEP * round((self.taken_at - self.fix_time) / _ZONE_STEP)
        agrees = abs(self.taken_at - self.fix_time - ahead) <= _FIX_LAG and abs(ahead) <= timedelta(hours=14)
        return ahead if agrees else None


@dataclass(frozen=True)
class _Source:
    kind: str
    name: str  # as a message calls it
    claim: Claim


def read_tags(found: Found, data: bytes | None = None, *, estimates: Collection[Position] = ()) -> Tags:
    """`data` is the photo's bytes, if they are at hand. Raises PhotoError when the file is unreadable or no picture.

    `estimates` are those made for it earlier, which a photo manager may have written back without their marks.
    """
    if data is None:
        with open_photo(found.path) as file:
            exif, xmp = embedded_claims(file)
    else:
        exif, xmp = embedded_claims(io.BytesIO(data))
    beside = list(_beside(found, merged([exif, xmp])))
    sources = [
        _Source("manifest", "manifest", Claim(position=found.position)),
        *(replace(source, claim=without_leftovers(source.claim, exif)) for source in beside),
        _Source("exif", "EXIF", exif),
        _Source("xmp", "embedded XMP", without_leftovers(xmp, exif)),
    ]
    # People correct times in sidecars for some photos and not others. Only the camera's own times compare.
    camera_first = [exif, xmp, *(source.claim for source in beside if source.kind != "takeout")]
    timed = first_timed(camera_first)
    marks = tuple(mark for source in sources for mark in source.claim.marks)
    measured = [source.claim for source in sources if source.claim.position and not source.claim.is_estimate(marks)]
    lost_marks = tuple(map(estimate_mark, estimates))
    chosen, problems = None, []
    for source in sources:
        if source.claim.problem:
            problems.append(f"{source.name}: {source.claim.problem}")
        if not any(source.claim is claim for claim in measured):
            continue
        # A manifest is how a person vouches for a position.
        if source.kind == "manifest":
            reason = None
        elif source.claim.is_estimate(lost_marks):
            reason = _ESTIMATED_EARLIER
        else:
            reason = doubt(source.claim, measured, exif, timed)
        if reason is None:
            chosen = source
            break
        problems.append(f"{source.name}: {reason}")
    # Programs copy a fix to a sidecar or a manifest without its error, which makes it no better.
    copies = [claim for claim in measured if chosen and is_same_position(claim.position, chosen.claim.position)]
    fixes = [claim for claim in camera_first if claim.fix.moment(None)]
    fix_time = fixes[0].fix.moment(timed.taken_at) if fixes and not staleness(fixes[0], timed) else None
    camera = next((claim.camera for claim in camera_first if claim.camera), None)
    if not (timed.taken_at or timed.day):
        timed = first_timed(source.claim for source in beside)
        camera = camera + TAKEOUT_CLOCK if camera and timed.taken_at else camera
    return Tags(
        position=chosen.claim.position if chosen else None,
        source=chosen.kind if chosen else None,
        error_m=next((claim.error_m for claim in copies if claim.error_m), None),
        place=found.place,
        taken_at=timed.taken_at,
        utc_offset=timed.utc_offset,
        in_utc=timed.in_utc,
        fix_time=fix_time,
        camera=camera,
        content_id=exif.content_id,
        estimated=not measured and any(source.claim.position for source in sources),
        problem="; ".join(problems) or None,
    )


def _beside(found: Found, own: Claim) -> Iterator[_Source]:
    photo, exists = found.path, names.beside(found.path)
    for path in names.xmp_sidecars(photo, exists) if found.sidecars is None else found.sidecars:
        yield _Source("sidecar", path.name, _sidecar_claim(photo, own, path))
    files = names.takeout_files(photo, exists) if found.takeout is None else found.takeout
    for kind, path, claim in json_claims(photo, files, own.taken_at):
        yield _Source(kind, path.name, claim)


def _sidecar_claim(photo: Path, own: Claim, path: Path) -> Claim:
    try:
        packet = parse_packet(read_file(path, MAX_SIDECAR_BYTES))
    except PhotoError as error:
        return Claim(problem=str(error))
    return xmp_claim(packet) if path.stem == photo.name else shared_claim(photo, own, packet)
