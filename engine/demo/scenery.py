"""What surrounds the buildings of an imaginary place: sky, ground, trees and a landmark."""

import math
from itertools import pairwise
from random import Random

import cv2
import numpy as np

from .canvas import CHALK, INK, Canvas, Colour, hsv, mix, noise

HORIZON = 80  # Metres from the bottom of a backdrop.
TREES = ("broadleaf", "blossom", "autumn", "pine", "palm", "lamp", "parasol")

_SKIES: tuple[tuple[Colour, Colour], ...] = (  # Overhead, and at the horizon.
    ((44, 110, 205), (190, 222, 245)),
    ((90, 165, 225), (235, 240, 235)),
    ((70, 90, 165), (255, 190, 130)),
    ((140, 120, 190), (255, 205, 195)),
    ((135, 150, 170), (222, 226, 230)),
    ((24, 36, 90), (110, 120, 185)),
    ((50, 160, 185), (250, 235, 185)),
)
_GROUNDS: dict[str, Colour] = {
    "road": (84, 86, 94),
    "paving": (196, 176, 150),
    "chequers": (215, 208, 196),
    "lawn": (98, 156, 72),
    "water": (48, 124, 160),
    "sand": (228, 200, 146),
    "snow": (236, 242, 250),
    "tiles": (186, 108, 80),
}
GROUNDS = tuple(_GROUNDS)


def paint_backdrop(rng: Random, ground: str) -> Canvas:
    """Sky and clouds over mountains, hills or a skyline, with the colour of the ground below the horizon."""
    canvas = Canvas(300, 200, 2.5)
    overhead, haze = rng.choice(_SKIES)
    sky = np.linspace((*mix(overhead, INK, 0.1), 255), (*haze, 255), 40)[:, None]  # (40, 1, 4)
    billows = np.sum(
        [cv2.resize(noise(rng, n, n), (100, 40), interpolation=cv2.INTER_CUBIC) / n for n in (7, 14, 28)], 0
    )
    cloud = np.clip((billows / 64 - rng.uniform(0.45, 0.7)) * 4, 0, 0.85)[..., None]
    sky = sky + cloud * ((*mix(haze, CHALK, 0.7), 255) - sky)
    rows = round((canvas.height - HORIZON) * canvas.scale)
    canvas.pixels[:rows] = cv2.resize(np.rint(sky).astype(np.uint8), (canvas.pixels.shape[1], rows))
    kind, land = rng.choice(("mountains", "hills", "skyline")), hsv(rng.uniform(0.25, 0.7), 0.45, 0.45)
    for reach, distance in ((55, 0.65), (32, 0.4)):
        for _ in range(22 if kind == "skyline" else 7):
            x, height = rng.uniform(0, 300), reach * rng.uniform(0.4, 1)
            colour = mix(land, haze, distance + rng.uniform(-0.08, 0.08))
            if kind == "skyline":
                canvas.box(x, HORIZON, rng.uniform(6, 13), height, colour)
            elif kind == "hills":
                canvas.oval(x, HORIZON, 2 * height, 0.7 * height, colour)
            else:
                for part, paint in ((1, colour), (0.22, mix(colour, CHALK, 0.7))):
                    top, drop = HORIZON + height, part * height
                    canvas.polygon([(x - 1.2 * drop, top - drop), (x, top), (x + 1.2 * drop, top - drop)], paint)
    canvas.box(0, 0, 300, HORIZON, mix(_GROUNDS[ground], INK, 0.1))
    return canvas


def paint_ground(rng: Random, kind: str, accents: tuple[Colour, ...]) -> Canvas:
    """Seen from above, with the camera below the middle of its bottom edge."""
    canvas, colour = Canvas(50, 34, 12), _GROUNDS[kind]
    canvas.box(0, 0, 50, 34, colour)
    size = rng.uniform(1.2, 2.2)
    if kind in ("paving", "chequers", "tiles"):
        dark = mix(rng.choice(accents), INK, 0.55)
        for row in range(int(24 / size)):
            for column in range(int(50 / size)):
                slab = dark if kind == "chequers" and (row + column) % 2 else mix(colour, INK, rng.uniform(0.05, 0.3))
                canvas.box(
                    (column + (kind == "paving") * (row % 2) / 2) * size, row * size, size - 0.15, size - 0.15, slab
                )
    elif kind == "road":
        start = rng.uniform(2, 8)
        for stripe in range(int(30 / size)):
            canvas.box(10 + stripe * size, start, size / 2, 4, CHALK)
        canvas.box(0, start + 7, 50, 0.4, (240, 200, 70))
    else:
        if kind == "lawn":
            bend = rng.uniform(-4, 4)
            canvas.line([(25 + bend * math.sin(y / 5), y) for y in range(35)], 2.6, _GROUNDS["sand"])
        for _ in range(160):
            x, y = rng.uniform(12, 38), rng.uniform(0, 18)
            if kind == "lawn":
                canvas.disc(x, y, 0.09, rng.choice(accents))
            else:
                canvas.oval(x, y, rng.uniform(0.3, 1.1), 0.12, mix(colour, rng.choice((CHALK, INK)), 0.25))
    canvas.weather(rng, 0.14, 0.5)
    return canvas


def paint_tree(rng: Random, kind: str, accent: Colour) -> Canvas:
    """A tree, or the street furniture that stands in for one, rooted at the middle of its bottom edge."""
    canvas = Canvas(6, 8)
    height, bark = rng.uniform(4.2, 5.4), (84, 60, 46)
    leaf = hsv({"blossom": 0.93, "autumn": 0.07}.get(kind, 0.3) + rng.uniform(-0.03, 0.03), 0.6, 0.6)
    lit = mix(leaf, (255, 215, 230) if kind == "blossom" else (255, 240, 120), 0.65)
    if kind == "lamp":
        canvas.line([(3, 0), (3, height), (2.3, height - 0.3), (3.7, height - 0.3), (3, height)], 0.1, INK)
        canvas.box(3.1, height - 2.4, 0.7, 1.4, accent)
        for x in (2.3, 3.7):
            canvas.disc(x, height - 0.5, 0.28, (255, 236, 170))
    elif kind == "parasol":
        canvas.line([(3, 0), (3, 3)], 0.08, INK)
        canvas.box(2.3, 0.8, 1.4, 0.1, bark)
        for n in range(6):
            canvas.polygon([(3, 3.3), (1.2 + 0.6 * n, 2.3), (1.8 + 0.6 * n, 2.3)], CHALK if n % 2 else accent)
    elif kind == "palm":
        canvas.line([(3, 0), (3.25, height / 2), (3, height + 1)], 0.25, bark)
        for _ in range(16):
            out, up = rng.uniform(-2.6, 2.6), rng.uniform(0.5, 3.5)
            frond = [(3 + out * t / 6, height + 1 + up * t / 6 - 2.2 * (t / 6) ** 2) for t in range(7)]
            canvas.line(frond, 0.16, mix(leaf, rng.choice((INK, lit)), rng.random() / 2))
    elif kind == "pine":
        canvas.box(2.85, 0, 0.3, 2, bark)
        for tier in range(7):
            reach, y = 1.9 - 0.24 * tier + rng.uniform(-0.15, 0.15), 1 + tier * height / 6.5
            canvas.polygon([(3 - reach, y), (3, y + 1.7), (3 + reach, y)], mix(leaf, INK, 0.6 - 0.07 * tier))
    else:
        canvas.polygon([(2.75, 0), (2.92, height), (3.08, height), (3.25, 0)], bark)
        for n in range(60):
            turn, out = rng.uniform(0, math.tau), (2.1 - n / 90) * math.sqrt(rng.random())
            colour = mix(mix(leaf, INK, 0.35), lit, n / 70 * rng.uniform(0.6, 1))
            canvas.disc(3 + out * math.cos(turn), height + 0.85 * out * math.sin(turn), 0.7 - n / 130, colour)
    return canvas


def paint_landmark(rng: Random, accents: tuple[Colour, ...]) -> Canvas:
    """Something tall that shows above the roofs, standing at the middle of its bottom edge."""
    canvas = Canvas(24, 36, 11)
    kind = rng.choice(("wheel", "lighthouse", "windmill", "balloon", "mast", "crane", "rocket"))
    first, second = rng.sample(accents, 2)
    turn = rng.uniform(0, math.tau)

    def around(count: int, radius: float, lead: float = 0) -> list[tuple[float, float]]:
        angles = [turn + lead + n * math.tau / count for n in range(count)]
        return [(12 + radius * math.cos(angle), 24 + radius * math.sin(angle)) for angle in angles]

    if kind == "wheel":
        rim = around(rng.randint(12, 20), 10.5)
        canvas.line([*rim, rim[0]], 0.3, CHALK)
        canvas.line([(6, 0), (12, 24), (18, 0)], 0.6, first)
        for x, y in rim:
            canvas.line([(12, 24), (x, y)], 0.1, CHALK)
            canvas.oval(x, y - 0.7, 0.9, 0.7, rng.choice(accents))
    elif kind == "balloon":
        canvas.line([(9, 22), (11.3, 17), (12.7, 17), (15, 22)], 0.1, INK)
        canvas.box(11, 15.6, 2, 1.5, (120, 80, 50))
        for gore, across in enumerate([7, *sorted((rng.uniform(0.5, 6.8) for _ in range(5)), reverse=True)]):
            canvas.oval(12, 27, across, 7.8, (first, CHALK, second)[gore % 3])
    elif kind in ("mast", "crane"):
        # Every lattice is uneven in its own way, or the masts of different places would match each other.
        taper, neck = rng.uniform(0.05, 0.2) if kind == "mast" else 0, rng.uniform(0.6, 1.4)
        for side in (-1, 1):
            heights = [0, *sorted(rng.uniform(1, 29) for _ in range(rng.randint(7, 12))), 30]
            joints = [(side * (neck + taper * (30 - y)), y) for y in heights]
            canvas.line([(12 + x, y) for x, y in joints], 0.3, first)
            canvas.line([(12 + x * (-1) ** n, y) for n, (x, y) in enumerate(joints)], 0.2, first)
        if kind == "mast":
            canvas.line([(12, 30), (12, 35.5)], 0.3, CHALK)
            canvas.oval(12, 29, rng.uniform(2, 4), rng.uniform(1, 2.5), second)
        else:
            canvas.line([(3, 22), (3, 30), (1, 30), (12, 33), (18, 30), (1, 30)], 0.35, first)
            canvas.box(1, 20, 4.5, 2.2, second)
    else:
        seams = [0, *sorted(rng.uniform(4, 26) for _ in range(6)), 27]
        for band, (y, top) in enumerate(pairwise(seams)):
            low, high = 4 - y / 13.5, 4 - top / 13.5
            colour = first if band % 2 and kind != "windmill" else CHALK
            canvas.polygon([(12 - low, y), (12 - high, top), (12 + high, top), (12 + low, y)], colour)
        if kind == "lighthouse":
            canvas.box(10.5, 27, 3, 2.6, (255, 226, 130))
            canvas.box(9.2, 26.7, 5.6, 0.5, INK)
        base = 29.6 if kind == "lighthouse" else 27
        canvas.polygon([(9.8, base), (12, 35 if kind == "rocket" else base + 2.5), (14.2, base)], second)
        if kind == "windmill":
            for tip, corner in zip(around(4, 11), around(4, 11, 0.3), strict=True):
                canvas.polygon([(12, 24), tip, corner], first)
                canvas.line([(12, 24), tip], 0.3, INK)
    canvas.weather(rng, 0.15, 0.6)
    return canvas
