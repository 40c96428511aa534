"""The library's positions, gathered into the cells of a grid, so that a map of any library is small."""

from dataclasses import dataclass

from .transactions import Connection

GRID_SIDE = 64

_CELLS = """
    SELECT avg(latitude), %(west)s + avg(eastward), count(*)
    FROM (
        SELECT latitude, longitude - %(west)s - 360 * floor((longitude - %(west)s) / 360) AS eastward
        FROM placeprint.labels JOIN placeprint.photos ON id = photo_id
        WHERE segment_id IS NOT NULL AND latitude BETWEEN %(south)s AND %(north)s
    ) seen
    WHERE eastward <= %(width)s
    GROUP BY floor(latitude / %(cell_height)s), floor((%(west)s + eastward) / %(cell_width)s)
"""
# A centimetre or so. It keeps the divisions finite for a window of no size.
_SMALLEST_CELL = 1e-7


@dataclass(frozen=True, kw_only=True)
class Cell:
    """The mean position of some photos that lie close together."""

    latitude: float
    longitude: float
    photos: int


def cells_within(connection: Connection, *, south: float, north: float, west: float, east: float) -> list[Cell]:
    """About GRID_SIDE squared cells at most. A window whose east is less than its west lies across 180°."""
    south, north, west, east = (round(degrees, 7) for degrees in (south, north, west, east))
    width = east - west if east >= west else east - west + 360
    window = {
        "south": south,
        "north": north,
        "west": west,
        "width": width,
        "cell_height": max((north - south) / GRID_SIDE, _SMALLEST_CELL),
        "cell_width": max(width / GRID_SIDE, _SMALLEST_CELL),
    }
    return [
        Cell(latitude=round(latitude, 7), longitude=round((longitude + 180) % 360 - 180, 7), photos=photos)
        for latitude, longitude, photos in connection.execute(_CELLS, window)
    ]
