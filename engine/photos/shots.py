"""Whether two files' metadata describe one press of the shutter."""

from datetime import datetime, timedelta
from typing import Protocol

from .claim import TAKEOUT_CLOCK, VIDEO_CLOCK

SAME_SHOT = timedelta(seconds=2)
# The video of a Live Photo or a motion photo starts up to this long before its picture.
SAME_CLIP = timedelta(seconds=4)
_LARGEST_ZONE, _ZONE_STEP = timedelta(hours=14), timedelta(minutes=15)


class Shot(Protocol):
    @property
    def taken_at(self) -> datetime | None: ...
    @property
    def utc_offset(self) -> timedelta | None: ...
    @property
    def in_utc(self) -> bool: ...
    @property
    def camera(self) -> str | None: ...
    @property
    def content_id(self) -> str | None: ...


def is_same_shot(one: Shot, other: Shot, within: timedelta = SAME_SHOT) -> bool:
    if one.content_id and other.content_id:
        return one.content_id == other.content_id
    return bool(one.taken_at and other.taken_at) and may_be_same_shot(one, other, within)


def may_be_same_shot(one: Shot, other: Shot, within: timedelta = SAME_SHOT) -> bool:
    return not has_other_time(one, other, within) and not has_other_camera(one, other)


def has_other_time(one: Shot, other: Shot, within: timedelta = SAME_SHOT) -> bool:
    if not (one.taken_at and other.taken_at):
        return False
    apart = one.taken_at - other.taken_at
    if one.in_utc == other.in_utc:
        return abs(apart) > within
    if one.utc_offset is not None and other.utc_offset is not None:
        return abs(apart - one.utc_offset + other.utc_offset) > within
    return not is_a_zone(apart, within)


def is_a_zone(apart: timedelta, within: timedelta) -> bool:
    """Whether two clocks that are this far apart may show the same moment."""
    return abs(apart) <= _LARGEST_ZONE + within and (apart + within) % _ZONE_STEP <= 2 * within


def has_other_camera(one: Shot, other: Shot) -> bool:
    """One of the two may lack the make or the serial number."""
    ours, theirs = (_words(each.camera or "") for each in (one, other))
    return not (ours <= theirs or theirs <= ours)


def _words(camera: str) -> set[str]:
    # A phone that gives no name in its videos is called after its system.
    is_unnamed = camera.startswith("Android") and camera.endswith(VIDEO_CLOCK)
    return set() if is_unnamed else set(camera.removesuffix(VIDEO_CLOCK).removesuffix(TAKEOUT_CLOCK).lower().split())
