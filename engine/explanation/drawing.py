"""Draws regions, and what two photos share."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..index.regions import Regions
from ..search.explaining import MOVES, RegionNote, RegionPair
from ..search.verification import Pairs
from ..vision.features import Features
from ..vision.keypoints import Keypoints

Picture = NDArray[np.uint8]  # (h, w, 3) RGB
Side = tuple[Picture, Keypoints, Regions]

WIDTH = 972  # of two fitted pictures side by side
PAPER, INK, FADED = (255, 255, 255), (28, 36, 34), (90, 102, 98)

_BOX = (480, 360)  # Each photo is fitted into this.
_GAP = WIDTH - 2 * _BOX[0]
# More lines would hide the photos. The points are all drawn.
_MOST_LINES = 40
_GREEN, _AMBER = (40, 255, 150), (255, 205, 60)


def draw_match(ours: Side, theirs: Side, points: Pairs, pairs: Sequence[RegionPair]) -> Picture:
    """Both photos, with lines between their shared points, and a numbered line for each pair of regions."""
    drawing, offset = side_by_side(_outlined(*ours), _outlined(*theirs))

    def ends(spots: Sequence[NDArray[np.float32]]) -> list[tuple[list[int], list[int]]]:
        starts, stops = (_pixels(at, side[1].size, side[0]) for at, side in zip(spots, (ours, theirs), strict=True))
        return list(zip(starts.tolist(), (stops + np.array([offset, 0])).tolist(), strict=True))

    shared = ends([ours[1].points[points[:, 0]], theirs[1].points[points[:, 1]]])
    for start, end in shared[:: 1 + len(shared) // _MOST_LINES]:
        cv2.line(drawing, start, end, _GREEN, 1, cv2.LINE_AA)
    for point in (point for both in shared for point in both):
        cv2.circle(drawing, point, 3, INK, -1, cv2.LINE_AA)
        cv2.circle(drawing, point, 2, _GREEN, -1, cv2.LINE_AA)
    numbers = np.array([(pair.region, pair.their_region) for pair in pairs], int).reshape(-1, 2)
    centres = ends([ours[2].centres[numbers[:, 0]], theirs[2].centres[numbers[:, 1]]])
    for (start, end), pair in zip(centres, pairs, strict=True):
        cv2.line(drawing, start, end, _AMBER, 1 + round(8 * pair.share), cv2.LINE_AA)
    spots = [spot for both in centres for spot in both]
    return _labelled(drawing, spots, list(map(str, numbers.ravel())))


def draw_regions(query: Picture, features: Features, regions: Regions, notes: Sequence[RegionNote]) -> Picture:
    """The saliency map over the picture, with each region's number and weight. Discounted regions are hatched."""
    height, width = query.shape[:2]
    heat = cv2.resize(features.saliency, (width, height), interpolation=cv2.INTER_CUBIC)
    colours = cv2.cvtColor(cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    grey = cv2.cvtColor(cv2.cvtColor(query, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    drawing = np.asarray(cv2.addWeighted(colours, 0.45, grey, 0.55, 0), np.uint8)
    discounted = np.isin(_region_map(query, features.keypoints, regions), [n.region for n in notes if n.discounted])
    drawing[discounted & (np.indices((height, width)).sum(axis=0) % 8 < 2)] = INK
    words = ["" if not n.discounted else "\nmoves" if n.discounted == MOVES else "\ncommon" for n in notes]
    return _labelled(
        _outlined(drawing, features.keypoints, regions),
        _pixels(regions.centres, features.keypoints.size, query).tolist(),
        [f"{note.region}: {note.weight:.2f}{word}" for note, word in zip(notes, words, strict=True)],
    )


def _region_map(picture: Picture, keypoints: Keypoints, regions: Regions) -> NDArray[np.uint8]:
    """(h, w) the region under each pixel."""
    height, width = picture.shape[:2]
    pixels = np.indices((height, width), np.float32)[::-1].reshape(2, -1).T
    return regions.under(pixels * np.float32(keypoints.size[0] / width)).reshape(height, width).astype(np.uint8)


def _outlined(picture: Picture, keypoints: Keypoints, regions: Regions) -> Picture:
    borders = cv2.morphologyEx(_region_map(picture, keypoints, regions), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return np.where(borders[:, :, None] > 0, np.array(PAPER, np.uint8), picture)


def _labelled(drawing: Picture, spots: Sequence[Sequence[float]], labels: Sequence[str]) -> Picture:
    picture, font = Image.fromarray(drawing), ImageFont.load_default(16)
    pen = ImageDraw.Draw(picture)
    for (x, y), label in zip(spots, labels, strict=True):
        pen.text((x, y), label, _AMBER, font, "mm", align="center", stroke_width=2, stroke_fill=INK)
    return np.asarray(picture)


def _pixels(points: NDArray[np.float32], frame: tuple[int, int], picture: Picture) -> NDArray[np.int32]:
    """Where (n, 2) x, y points of a keypoints' frame lie in a picture of another size."""
    return np.asarray((points + 0.5) * picture.shape[1::-1] / frame, np.int32)


def fitted(picture: Picture) -> Picture:
    height, width = picture.shape[:2]
    scale = min(_BOX[0] / width, _BOX[1] / height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))


def side_by_side(left: Picture, right: Picture) -> tuple[Picture, int]:
    """The two in one, and the column at which the right one starts."""
    offset = left.shape[1] + _GAP
    both = np.full((max(len(left), len(right)), offset + right.shape[1], 3), PAPER, np.uint8)
    both[: len(left), : left.shape[1]], both[: len(right), offset:] = left, right
    return both, offset


def text_strips(text: str, size: int, colour: tuple[int, int, int], space_above: int = 0) -> list[Picture]:
    """A strip for each line."""
    # Pillow's own font lacks accented letters. Only a sheet needs this one, so the service never imports it.
    import matplotlib

    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
    width, strips = WIDTH, [np.full((space_above, 1, 3), PAPER, np.uint8)] if space_above else []
    for line in textwrap.wrap(text, int(1.65 * width / size), max_lines=3):
        strip = Image.new("RGB", (width, round(1.6 * size)), PAPER)
        ImageDraw.Draw(strip).text((0, 0), line, colour, font)
        strips.append(np.asarray(strip))
    return strips
