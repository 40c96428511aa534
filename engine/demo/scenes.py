"""Photos of an imaginary town, for the demo and the tests. A place and a view, both from 0 up, fix every pixel."""

import math
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from ..core.earth import EARTH_RADIUS_M, Position
from .canvas import noise
from .streets import HEIGHT, WIDTH, Camera, Panel, build_street, photograph

# In the open Atlantic, where it can be taken for no real town.
_TOWN_CENTRE = Position(36.5, -33.5)
# Places lie like the seeds of a sunflower, whose nearest two are 1.6 times this apart.
_SPIRAL_M = 215
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))

# The lengths share no factor, so neighbouring places differ in both words and every pair comes up once.
_NAMES = (
    *("Lantern", "Juniper", "Clockmaker", "Saffron", "Heron", "Copper", "Windlass", "Mulberry", "Tinsmith", "Amber"),
    *("Kestrel", "Orchard", "Compass", "Indigo", "Ferry", "Thistle", "Beacon", "Almond", "Weaver", "Marigold"),
    *("Anchor", "Linden", "Comet"),
)
_WAYS = ("Square", "Street", "Quay", "Lane", "Market", "Row", "Court", "Parade", "Corner", "Terrace", "Walk")


def render_scene(place: int, view: int) -> NDArray[np.uint8]:
    """(480, 640, 3) uint8 RGB. Views of a place differ in viewpoint, light and noise."""
    rng = Random(f"exposure {place} {view}")
    picture = photograph(_street(place), _camera(place, view))
    gain, warmth, gamma = rng.uniform(0.95, 1.12), rng.uniform(-0.06, 0.07), rng.uniform(0.85, 1.15)
    tones = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * np.array([1 + warmth, 1, 1 - warmth])
    picture = cv2.LUT(cv2.GaussianBlur(picture, (3, 3), 0.5), np.clip(tones, 0, 255).astype(np.uint8))
    grain = cv2.cvtColor(noise(rng, HEIGHT, WIDTH), cv2.COLOR_GRAY2RGB)
    strength = rng.uniform(0.015, 0.035)
    return np.asarray(cv2.addWeighted(picture, 1, grain, strength, -128 * strength), np.uint8)


def scene_position(place: int, view: int) -> Position:
    """Where the camera stood: within 15 m of the place's other views, and over 300 m from any other place."""
    x, _, z = _camera(place, view).position
    reach, bearing = _SPIRAL_M * math.sqrt(place + 1), place * _GOLDEN_ANGLE
    north, east = reach * math.cos(bearing) + z, reach * math.sin(bearing) + x
    latitude = _TOWN_CENTRE.latitude + math.degrees(north / EARTH_RADIUS_M)
    parallel_radius = EARTH_RADIUS_M * math.cos(math.radians(latitude))
    return Position(latitude, _TOWN_CENTRE.longitude + math.degrees(east / parallel_radius))


def scene_name(place: int) -> str:
    """A name that no other place has."""
    name = f"{_NAMES[place % len(_NAMES)]} {_WAYS[place % len(_WAYS)]}"
    district = place // (len(_NAMES) * len(_WAYS))
    return f"{name} {district + 1}" if district else name


def write_scene(path: Path, place: int, view: int, *, geotagged: bool, taken_at: datetime | None = None) -> Path:
    """Save a view as JPEG, making its folder. EXIF holds the position if geotagged, and a camera and time if given."""
    exif = Image.Exif()
    if geotagged:
        position = scene_position(place, view)
        exif[IFD.GPSInfo] = {
            GPS.GPSVersionID: bytes((2, 3, 0, 0)),
            GPS.GPSLatitudeRef: "N" if position.latitude >= 0 else "S",
            GPS.GPSLatitude: _sexagesimal(position.latitude),
            GPS.GPSLongitudeRef: "E" if position.longitude >= 0 else "W",
            GPS.GPSLongitude: _sexagesimal(position.longitude),
        }
    if taken_at is not None:
        exif[Base.Make], exif[Base.Model] = "placeprint", "Demo camera"
        exif[IFD.Exif] = {Base.DateTimeOriginal: taken_at.strftime("%Y:%m:%d %H:%M:%S")}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(render_scene(place, view)).save(path, "JPEG", quality=90, exif=exif)
    return path


@lru_cache(maxsize=8)
def _street(place: int) -> list[Panel]:
    return build_street(Random(f"place {place}"))


def _camera(place: int, view: int) -> Camera:
    rng = Random(f"camera {place} {view}")
    x = rng.uniform(-2.5, 2.5)
    return Camera(
        position=(x, rng.uniform(2.2, 2.8), rng.uniform(-2, 1.5)),
        yaw=-x / 28 + rng.uniform(-0.07, 0.07),  # Whoever steps aside turns back to the subject.
        pitch=rng.uniform(0.16, 0.22),
        roll=rng.uniform(-0.025, 0.025),
        focal_px=rng.uniform(510, 580),
    )


def _sexagesimal(angle: float) -> tuple[IFDRational, ...]:
    minutes, microseconds = divmod(round(abs(angle) * 3600e6), 60_000_000)
    return IFDRational(minutes // 60), IFDRational(minutes % 60), IFDRational(microseconds, 1_000_000)
