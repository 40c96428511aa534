"""Things that travel, pasted into rendered scenes: a printed sign and a van. A number fixes each one's look."""

from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from placeprint.demo.canvas import CHALK, INK, Canvas, hsv

Picture = NDArray[np.uint8]  # (h, w, 3) RGB, or (h, w, 4) for a prop

_WORDS = (
    "FRESH",
    "BREAD",
    "SALE",
    "CIRCUS",
    "TONIGHT",
    "TOURS",
    "MOVERS",
    "COFFEE",
    "24 HOURS",
    "VOTE",
    "JAZZ",
    "No 7",
)


def sign(number: int) -> Picture:
    random, canvas = Random(f"sign {number}"), Canvas(4, 3, 80)
    canvas.box(0, 0, 4, 3, hsv(random.random(), 0.7, 0.6))
    canvas.box(0.15, 0.15, 3.7, 2.7, CHALK)
    _decorate(canvas, random, 0.3, 0.3, 3.4, 2.4)
    return canvas.pixels


def van(number: int) -> Picture:
    random, canvas = Random(f"van {number}"), Canvas(5.4, 2.7, 80)
    paint = hsv(random.random(), 0.55, 0.85)
    canvas.polygon([(0, 0.45), (0, 2.6), (3.9, 2.6), (4.6, 1.55), (5.35, 1.3), (5.4, 0.45)], paint)
    canvas.polygon([(3.2, 1.55), (3.2, 2.4), (3.8, 2.4), (4.35, 1.55)], (60, 80, 100))
    canvas.box(0, 0.4, 5.4, 0.2, INK)
    canvas.box(5.15, 1.0, 0.22, 0.2, CHALK)
    _decorate(canvas, random, 0.2, 0.95, 2.8, 1.5)
    for x in (1.1, 4.3):
        canvas.disc(x, 0.45, 0.45, INK)
        canvas.disc(x, 0.45, 0.22, (180, 180, 186))
    return canvas.pixels


def with_prop(scene: Picture, prop: Picture, pose: int) -> Picture:
    """The prop stands in front, half to two thirds as wide as the picture, and a little aslant."""
    random, (height, width), (rows, columns) = Random(f"pose {pose}"), scene.shape[:2], prop.shape[:2]
    wide = random.uniform(0.45, 0.65) * width
    high = wide * rows / columns
    left, top = random.uniform(0.05, 0.95) * (width - wide), random.uniform(0.75, 0.98) * (height - high)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    aslant = square + [[random.uniform(-0.04, 0.04) for _ in "xy"] for _ in square]
    source, target = np.array([square * (columns, rows), aslant * (wide, high) + (left, top)], np.float32)
    warp = cv2.getPerspectiveTransform(source, target)
    layer = cv2.GaussianBlur(cv2.warpPerspective(prop, warp, (width, height)), (3, 3), 0.6).astype(np.float32)
    return np.asarray(scene * (1 - layer[..., 3:] / 255) + layer[..., :3] * random.uniform(0.85, 1), np.uint8)


def _decorate(canvas: Canvas, random: Random, x: float, y: float, width: float, height: float) -> None:
    for _ in range(14):
        spot = x + random.uniform(0.06, 0.94) * width, y + random.uniform(0.1, 0.9) * height
        canvas.oval(*spot, random.uniform(0.04, 0.2), random.uniform(0.04, 0.15), hsv(random.random(), 0.8, 0.8))
    for line, word in enumerate(random.sample(_WORDS, 3)):
        origin = round((x + 0.1) * canvas.scale), round((canvas.height - y - height * (line + 0.15) / 3) * canvas.scale)
        cv2.putText(canvas.pixels, word, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.7 * height, (*INK, 255), 3, cv2.LINE_AA)
