"""Draws why a photo got its answer: what stands out in it, and which of its points agree with each match."""

import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .answers import Answer, Located, Match, Search
from .library import Library
from .photos.decode import decode
from .search.verification import verified_pairs
from .store.indexing import index_entry
from .vision.features import Features
from .vision.keypoints import Keypoints
from .vision.regions import Regions

Picture = NDArray[np.uint8]  # (h, w, 3) RGB

MOST_DRAWN = 5
_DEFAULTS = Search()
_BOX = (480, 360)  # Each photo is fitted into this.
_GAP = 12
_MARGIN = 24
# More lines would hide the photos. The points are all drawn.
_MOST_LINES = 40
_PAPER, _INK, _FADED, _GREEN, _AMBER = (255, 255, 255), (28, 36, 34), (90, 102, 98), (40, 255, 150), (255, 205, 60)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    match: Match
    correspondences: int
    drawing: Picture  # the query and the match side by side


@dataclass(frozen=True, kw_only=True)
class Explanation:
    answer: Answer
    query: Picture
    saliency: Picture  # the query under its saliency map, with its regions
    regions: int  # 0 in an empty library, since regions are made of words
    comparisons: tuple[Comparison, ...]  # of the best matches, up to MOST_DRAWN

    def sheet(self) -> Image.Image:
        """All of it on one captioned page."""
        blocks = [
            *_text(_headline(self.answer), 26, _INK),
            *_text(_details(self.answer), 16, _FADED),
            *_text("The photo, and its saliency map with the weight of each region", 16, _INK, 20),
            _side_by_side(self.query, self.saliency)[0],
        ]
        for rank, each in enumerate(self.comparisons, start=1):
            figures = f"score {each.match.score:.3g}, {each.correspondences} verified correspondences"
            blocks += _text(f"Match {rank}: {_where(each.match)} ({figures})", 16, _INK, 20)
            blocks += [*_text(each.match.path, 13, _FADED), each.drawing]
        size = 2 * (_BOX[0] + _MARGIN) + _GAP, sum(map(len, blocks)) + 2 * _MARGIN
        page, top = Image.new("RGB", size, _PAPER), _MARGIN
        for block in blocks:
            page.paste(Image.fromarray(block), (_MARGIN, top))
            top += len(block)
        return page


def explain(library: Library, data: bytes, search: Search = _DEFAULTS, *, name: str = "") -> Explanation:
    """The answer that `Library.locate` gives for a file's bytes, with its evidence. It opens no library file."""
    picture = decode(data)
    answer, features = library.search_picture(picture, search)
    answer = replace(answer, path=name)
    library.record(answer, search)
    with library.snapshot(search) as snapshot:
        entry = snapshot and index_entry(0, features.keypoints, features.saliency, snapshot.vocabulary)
    query, comparisons = _fitted(picture), []
    for match in answer.matches[:MOST_DRAWN]:
        theirs, thumbnail = library.features(match.id), library.thumbnail(match.id)
        # It may have been removed since the search.
        if theirs and thumbnail:
            comparisons.append(_compare(query, features.keypoints, match, _fitted(decode(thumbnail)), theirs.keypoints))
    return Explanation(
        answer=answer,
        query=query,
        saliency=_draw_saliency(query, features, entry.regions if entry else None),
        regions=len(entry.regions.centres) if entry else 0,
        comparisons=tuple(comparisons),
    )


def _compare(query: Picture, ours: Keypoints, match: Match, photo: Picture, theirs: Keypoints) -> Comparison:
    pairs = verified_pairs(ours, theirs)
    drawing, offset = _side_by_side(query, photo)
    starts = _pixels(ours.points[pairs[:, 0]], ours.size, query).tolist()
    ends = (_pixels(theirs.points[pairs[:, 1]], theirs.size, photo) + np.array([offset, 0])).tolist()
    for start, end in list(zip(starts, ends, strict=True))[:: 1 + len(pairs) // _MOST_LINES]:
        cv2.line(drawing, start, end, _GREEN, 1, cv2.LINE_AA)
    for point in starts + ends:
        cv2.circle(drawing, point, 3, _INK, -1, cv2.LINE_AA)
        cv2.circle(drawing, point, 2, _GREEN, -1, cv2.LINE_AA)
    return Comparison(match=match, correspondences=len(pairs), drawing=drawing)


def _draw_saliency(query: Picture, features: Features, regions: Regions | None) -> Picture:
    height, width = query.shape[:2]
    heat = cv2.resize(features.saliency, (width, height), interpolation=cv2.INTER_CUBIC)
    colours = cv2.cvtColor(cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    grey = cv2.cvtColor(cv2.cvtColor(query, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    drawing = np.asarray(cv2.addWeighted(colours, 0.62, grey, 0.38, 0), np.uint8)
    if regions is None or not len(regions.centres):
        return drawing
    centres = _pixels(regions.centres, features.keypoints.size, query)
    # A point belongs to the nearest centre, so the borders are where that changes.
    rows, columns = np.ogrid[:height, :width]
    nearest = np.argmin([(columns - x) ** 2 + (rows - y) ** 2 for x, y in centres], axis=0).astype(np.uint8)
    drawing[cv2.morphologyEx(nearest, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0] = _PAPER
    picture = Image.fromarray(drawing)
    pen = ImageDraw.Draw(picture)
    for centre, weight in zip(centres.tolist(), regions.weights, strict=True):
        pen.text(centre, f"{weight:.2f}", _AMBER, ImageFont.load_default(18), "mm", stroke_width=2, stroke_fill=_INK)
    return np.asarray(picture)


def _pixels(points: NDArray[np.float32], frame: tuple[int, int], picture: Picture) -> NDArray[np.int32]:
    """Where (n, 2) x, y points of a keypoints' frame lie in a picture of another size."""
    return np.asarray((points + 0.5) * picture.shape[1::-1] / frame, np.int32)


def _fitted(picture: Picture) -> Picture:
    height, width = picture.shape[:2]
    scale = min(_BOX[0] / width, _BOX[1] / height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))


def _side_by_side(left: Picture, right: Picture) -> tuple[Picture, int]:
    """The two in one, and the column at which the right one starts."""
    offset = left.shape[1] + _GAP
    both = np.full((max(len(left), len(right)), offset + right.shape[1], 3), _PAPER, np.uint8)
    both[: len(left), : left.shape[1]], both[: len(right), offset:] = left, right
    return both, offset


def _text(text: str, size: int, colour: tuple[int, int, int], space_above: int = 0) -> list[Picture]:
    """A strip for each line."""
    # Pillow's own font lacks accented letters. Only a sheet needs this one, so the service never imports it.
    import matplotlib

    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
    width, strips = 2 * _BOX[0] + _GAP, [np.full((space_above, 1, 3), _PAPER, np.uint8)] if space_above else []
    for line in textwrap.wrap(text, int(1.65 * width / size), max_lines=3):
        strip = Image.new("RGB", (width, round(1.6 * size)), _PAPER)
        ImageDraw.Draw(strip).text((0, 0), line, colour, font)
        strips.append(np.asarray(strip))
    return strips


def _where(spot: Located) -> str:
    position = f"{spot.latitude:.5f}, {spot.longitude:.5f}" if spot.position else None
    return " at ".join(filter(None, [spot.place, position]))


def _headline(answer: Answer) -> str:
    return _where(answer) if answer.status == "located" else "Unknown"


def _details(answer: Answer) -> str:
    radius = f"within {answer.radius_m:.0f} m" if answer.radius_m else None
    return ", ".join(filter(None, [f"Confidence {answer.confidence:.3f}", radius, answer.reason]))
