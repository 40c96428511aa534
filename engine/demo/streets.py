"""An imaginary place as painted panels in space, and a pinhole camera that looks at them.

Space is in metres: x to the right of the usual viewpoint, y up, z ahead.
"""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from .canvas import INK, Canvas, mix
from .facades import Style, choose_style, eaves_height, paint_facade
from .scenery import GROUNDS, HORIZON, TREES, paint_backdrop, paint_ground, paint_landmark, paint_tree

WIDTH, HEIGHT = 640, 480

_NEAREST_M = 1.0
_BUILDING_DEPTH = 8.0

Vector = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class Panel:
    canvas: Canvas
    origin: Vector  # Where the canvas's bottom left corner is.
    right: Vector = (1, 0, 0)
    up: Vector = (0, 1, 0)
    light: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Camera:
    position: Vector
    yaw: float  # Radians, as are pitch and roll.
    pitch: float
    roll: float
    focal_px: float

    def projection(self) -> NDArray[np.float64]:
        """(3, 3): from an offset in space to homogeneous pixels."""
        turns = ((0, 0, self.roll), (self.pitch, 0, 0), (0, -self.yaw, 0))
        lens = np.array([[self.focal_px, 0, WIDTH / 2], [0, -self.focal_px, HEIGHT / 2], [0, 0, 1]])
        return np.asarray(np.linalg.multi_dot([lens, *(cv2.Rodrigues(np.array(turn, float))[0] for turn in turns)]))


def build_street(rng: Random) -> list[Panel]:
    """The panels of one place, in the order to paint them."""
    style, ground = choose_style(rng), rng.choice(GROUNDS)
    near = 17 + 2.5 * style.storeys + rng.uniform(0, 4)
    x, slant = rng.uniform(-6, 6), rng.uniform(0.45, 0.8)
    # Each row of buildings: the x and z of its inner end, its angle to the x axis, and the side it runs to.
    rows = rng.choice(
        (
            [(x, near + 1, slant - 0.3, side) for side in (-1, 1)],
            [(x, near + 1, 0.3 - slant, side) for side in (-1, 1)],
            [(x, near - 3, side * slant, side) for side in (-1, 1)],  # A street corner.
            [(x, near + 9, -side * slant, side) for side in (-1, 1)],  # A courtyard.
            [(x / 2 + 4 * side, near + 14, -side * (slant + 0.3), side) for side in (-1, 1)],  # An avenue.
            [(x + 4 * side, near, 0.0, side) for side in (-1, 1)],  # A square with a way out.
        )
    )
    walls, fronts = zip(*(pair for row in rows for pair in _buildings(rng, style, *row)), strict=True)
    kind, accent = rng.choice(TREES), rng.choice(style.accents)
    trees = [
        Panel(canvas=paint_tree(rng, kind, accent), origin=(front.origin[0] * 0.85 - 3, 0, front.origin[2] * 0.8))
        for front in rng.sample(fronts, min(len(fronts), rng.randint(2, 4)))
        if front.origin[2] > 17
    ]
    return [
        Panel(canvas=paint_backdrop(rng, ground), origin=(-150, -HORIZON, 120)),
        Panel(canvas=paint_ground(rng, ground, style.accents), origin=(-25, 0, 3), up=(0, 0, 1)),
        Panel(canvas=paint_landmark(rng, style.accents), origin=(1.7 * x - 12, 0, near + 28)),
        *(
            panel
            for layer in (walls, fronts, trees)
            for panel in sorted(layer, key=lambda panel: -math.hypot(*panel.origin))
        ),
    ]


def photograph(panels: list[Panel], camera: Camera) -> MatLike:
    """(HEIGHT, WIDTH, 3) uint8 RGB."""
    picture = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    projection = camera.projection()
    for panel in panels:
        canvas = panel.canvas
        plane = projection @ np.column_stack([panel.right, panel.up, np.subtract(panel.origin, camera.position)])
        corners = np.array([(0, 0, 1), (canvas.width, 0, 1), (canvas.width, canvas.height, 1), (0, canvas.height, 1)])
        left, top, right, bottom = _bounds(corners @ plane.T)
        if left >= right or top >= bottom:
            continue
        to_metres = np.array([[1 / canvas.scale, 0, 0], [0, -1 / canvas.scale, canvas.height], [0, 0, 1]])
        to_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]])
        paint = cv2.warpPerspective(canvas.pixels, to_window @ plane @ to_metres, (right - left, bottom - top))
        window = picture[top:bottom, left:right]
        clear = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(paint, 3)), cv2.COLOR_GRAY2RGBA)
        cv2.addWeighted(cv2.multiply(window, clear, scale=1 / 255), 1, paint, panel.light, 0, window)
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB)


def _buildings(rng: Random, style: Style, x: float, z: float, angle: float, side: int) -> list[tuple[Panel, Panel]]:
    """A row that runs out of the picture: each building's inner side wall, and its front."""
    cos, sin = math.cos(angle), math.sin(angle)
    buildings: list[tuple[Panel, Panel]] = []
    mural_at = rng.randrange(2)
    while abs(x) < 0.75 * z and 9 < z < 48:
        width, mural = style.building_width * rng.uniform(0.8, 1.25), len(buildings) == mural_at
        storeys, colour = max(1 + mural, style.storeys + rng.randint(-1, 1)), rng.choice(style.wall_colours)
        wall = Canvas(_BUILDING_DEPTH, eaves_height(style, storeys), 10)
        wall.box(0, 0, wall.width, wall.height, mix(colour, INK, 0.35))
        wall.weather(rng, 0.12, 0.5)
        far_x, far_z = x + side * width * cos, z + side * width * sin
        front = Panel(
            canvas=paint_facade(rng, style, width, storeys, colour, mural=mural),
            origin=(x, 0, z) if side > 0 else (far_x, 0, far_z),
            right=(cos, 0, sin),
            light=1 - 0.25 * max(sin, 0),
        )
        buildings.append((Panel(canvas=wall, origin=(x, 0, z), right=(-sin, 0, cos)), front))
        x, z = far_x, far_z
    return buildings


def _bounds(corners: NDArray[np.float64]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom in the picture of (4, 3) homogeneous corners, less any part behind the camera."""
    ahead = [corner for corner in corners if corner[2] >= _NEAREST_M]
    for a, b in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        if (a[2] < _NEAREST_M) != (b[2] < _NEAREST_M):
            ahead.append(a + (b - a) * (_NEAREST_M - a[2]) / (b[2] - a[2]))
    if not ahead:
        return 0, 0, 0, 0
    xs, ys = [x / depth for x, _, depth in ahead], [y / depth for _, y, depth in ahead]
    return max(0, int(min(xs))), max(0, int(min(ys))), min(WIDTH, int(max(xs)) + 2), min(HEIGHT, int(max(ys)) + 2)
