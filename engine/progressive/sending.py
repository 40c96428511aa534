"""The client's half: decides what each level carries."""

from collections.abc import Generator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..core.answers import METHODS, MethodName, Order
from ..vision.features import FEATURE_SETTINGS
from ..vision.saliency import pixels_under, saliency_levels
from . import frames
from .frames import PATCH_BYTES, Frame, Section
from .receiving import Wanted
from .source import Source

MVSS_LEVELS = 5  # the paper's M

# After each level but the last, the server holds so many bytes of each patch, and so many sketched keypoints.
Amount = tuple[int, int]
_FIRST: Amount = (4, 0)
_SECOND: dict[Wanted | None, Amount] = {"patches": (14, 0), "keypoints": (4, 115), None: (4, 115)}
_LATER: tuple[Amount, ...] = ((16, 250), (PATCH_BYTES, 400))
_WITHOUT_MODEL: tuple[Amount, ...] = ((0, 150), (0, 400))
_GRID = 4

# Yields each level's sections and whether it is the last, and is sent what the server wants next.
Levels = Generator[tuple[dict[Section, bytes], bool], Wanted | None]


class Sender:
    """Makes one session's frames."""

    def __init__(self, source: Source, name: MethodName, model: str | None, order: Order) -> None:
        self._source, self._order = source, order
        method = METHODS[name]
        self._levels = self._coarse_to_fine() if method.needs_saliency else self._keypoints_alone()
        self._level = 0
        settings = frames.settings_digest(FEATURE_SETTINGS, model)
        self._opening = {Section.OPENING: frames.pack_opening(settings, source.detected.size)}
        if reason := method.veto(source.placeless):
            self._opening[Section.PLACELESS] = reason.encode()

    def next_frame(self, wanted: Wanted | None = None) -> Frame:
        """Call it only until a frame is the last."""
        sections, last = self._levels.send(wanted if self._level else None)
        frame = Frame(level=self._level, last=last, sections=sections if self._level else self._opening | sections)
        self._level += 1
        return frame

    def _keypoints_alone(self) -> Levels:
        """Section II-A of Du et al.: a level is a fifth of the picture; in other orders, a fifth of the keypoints."""
        detected = self._source.detected
        if self._order == "saliency":
            level_of = saliency_levels(self._source.spectral_saliency, detected.points, detected.size, MVSS_LEVELS)
            parts = [np.flatnonzero(level_of == level) for level in range(MVSS_LEVELS)]
        else:
            parts = np.array_split(self._queue, MVSS_LEVELS)
        parts = [part for part in parts if len(part)] or parts[:1]
        for part in parts:
            yield {Section.KEYPOINTS: frames.pack_keypoints(self._source.describe(part))}, part is parts[-1]

    def _coarse_to_fine(self) -> Levels:
        source, appearance = self._source, self._source.appearance
        whole = {}
        if appearance:
            sketch = {Section.EMBEDDING_SKETCH: frames.pack_embedding_sketch(appearance.embedding)}
            wanted = yield sketch | self._between((0, 0), _FIRST), False
            held, amounts = _FIRST, (_SECOND[wanted], *_LATER)
            whole[Section.EMBEDDING] = frames.pack_embedding(appearance.embedding)
        else:
            held, amounts = (0, 0), _WITHOUT_MODEL
        for amount in amounts:
            yield self._between(held, amount), False
            held = amount
        # In their stored order, which makes the answer that of the whole photo to the last digit.
        whole[Section.KEYPOINTS] = frames.pack_keypoints(source.describe(np.arange(len(source.detected))))
        yield whole | {Section.SALIENCY: frames.pack_grid(source.itti_saliency)}, True

    def _between(self, held: Amount, goal: Amount) -> dict[Section, bytes]:
        sections, appearance = {}, self._source.appearance
        if appearance and goal[0] > held[0]:
            sections[Section.PATCHES] = frames.pack_grid(appearance.patches[:, :, held[0] : goal[0]])
        if goal[1] > held[1]:
            keypoints = self._source.describe(self._queue[held[1] : goal[1]])
            sections[Section.KEYPOINT_SKETCHES] = frames.pack_keypoint_sketches(keypoints)
        return sections

    @cached_property
    def _queue(self) -> NDArray[np.intp]:
        return sending_order(self._source, self._order)


def sending_order(source: Source, order: Order) -> NDArray[np.intp]:
    """The (n,) indices of the detected keypoints, the first to be sent first. Ties go to the stronger response."""
    detected = source.detected
    match order:
        case "response":
            return np.arange(len(detected))
        case "random":
            return np.random.default_rng(0).permutation(len(detected))
        case "scale":
            return np.argsort(-detected.diameters, kind="stable")
        case "saliency":
            columns, rows = pixels_under(detected.points, detected.size, source.spectral_saliency.shape).T
            return np.argsort(-source.spectral_saliency[rows, columns], kind="stable")
        case "grid":  # Block by block, the fullest first.
            columns, rows = pixels_under(detected.points, detected.size, (_GRID, _GRID)).T
            blocks = rows * _GRID + columns
            return np.asarray(np.lexsort((blocks, -np.bincount(blocks)[blocks])), np.intp)
