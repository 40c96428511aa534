"""A flat surface to paint on, measured in metres, and the colours to paint it with."""

import colorsys
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np
from cv2.typing import MatLike

Colour = tuple[float, float, float]  # red, green, blue in 0..255
Point = tuple[float, float]

INK: Colour = (36, 34, 44)
CHALK: Colour = (246, 242, 230)

# OpenCV takes fractional pixels as integers with this many binary places.
_SHIFT = 3


def hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return 255 * red, 255 * green, 255 * blue


def mix(a: Colour, b: Colour, share_of_b: float) -> Colour:
    red, green, blue = (x + (y - x) * share_of_b for x, y in zip(a, b, strict=True))
    return red, green, blue


def noise(rng: Random, rows: int, columns: int) -> MatLike:
    """(rows, columns) uint8, uniform."""
    return np.frombuffer(rng.randbytes(rows * columns), np.uint8).reshape(rows, columns)


class Canvas:
    """Starts transparent. x runs right and y runs up from the bottom left corner."""

    def __init__(self, width: float, height: float, pixels_per_metre: float = 20) -> None:
        self.width, self.height, self.scale = width, height, pixels_per_metre
        # (rows, columns, 4) uint8 RGBA, premultiplied by alpha
        self.pixels = np.zeros((round(height * self.scale), round(width * self.scale), 4), np.uint8)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        corners = self._at(x, y + height), self._at(x + width, y)
        cv2.rectangle(self.pixels, *corners, (*colour, 255), cv2.FILLED, cv2.LINE_8, _SHIFT)

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        outline = np.array([self._at(*point) for point in points], np.int32)
        cv2.fillPoly(self.pixels, [outline], (*colour, 255), cv2.LINE_AA, _SHIFT)

    def oval(self, x: float, y: float, across: float, up: float, colour: Colour, degrees: float = 0) -> None:
        radii = [round(radius * self.scale * 2**_SHIFT) for radius in (across, up)]
        cv2.ellipse(self.pixels, self._at(x, y), radii, -degrees, 0, 360, (*colour, 255), -1, cv2.LINE_AA, _SHIFT)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.oval(x, y, radius, radius, colour)

    def line(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        path = np.array([self._at(*point) for point in points], np.int32)
        cv2.polylines(self.pixels, [path], False, (*colour, 255), max(1, int(width * self.scale)), cv2.LINE_AA, _SHIFT)

    def paste(self, picture: Canvas, x: float, y: float) -> None:
        """Cover this canvas with an opaque one of the same scale, which must fit."""
        left, top = (at >> _SHIFT for at in self._at(x, y + picture.height))
        rows, columns = picture.pixels.shape[:2]
        self.pixels[top : top + rows, left : left + columns] = picture.pixels

    def weather(self, rng: Random, strength: float, grain: float) -> None:
        """Darken the paint in blotches about `grain` metres wide, so that no two windows look quite alike."""
        blotches = noise(rng, int(self.height / grain) + 2, int(self.width / grain) + 2)
        light = cv2.convertScaleAbs(blotches, alpha=strength, beta=255 * (1 - strength))
        light = cv2.resize(cv2.cvtColor(light, cv2.COLOR_GRAY2RGBA), self.pixels.shape[1::-1])
        cv2.multiply(self.pixels, light, self.pixels, scale=1 / 255)

    def _at(self, x: float, y: float) -> tuple[int, int]:
        steps = self.scale * 2**_SHIFT
        return round(x * steps), round((self.height - y) * steps)
