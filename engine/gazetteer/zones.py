"""Time zones. Their outlines are OpenStreetMap's and include territorial waters, so they also tell the country."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from zoneinfo import ZoneInfo

import tzfpy

from ..core.earth import Position


def zone_at(position: Position) -> ZoneInfo:
    """On the open sea, the nautical zone of the longitude."""
    return _zone(zone_name_at(position))


def zone_name_at(position: Position) -> str:
    # Simplified outlines may leave a sliver uncovered. The sign in these names is the reverse of the offset's.
    return tzfpy.get_tz(position.longitude, position.latitude) or f"Etc/GMT{-round(position.longitude / 15):+d}"


@cache
def zone_countries() -> Mapping[str, str]:
    """The code of the country that each zone is named for. The zones of the open sea have none."""
    lines = resources.files("tzdata").joinpath("zoneinfo", "zone.tab").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {row[2]: row[0] for row in rows}


@cache
def _zone(name: str) -> ZoneInfo:
    # ZoneInfo itself holds on to only the last eight.
    return ZoneInfo(name)
