"""Draws reports side by side."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.errors import PhotoError
from ..photos.formats import open_picture
from ..photos.outputs import Output
from .metrics import DEEPEST_RANK, recall_at, share_within
from .report import Report

_METRES = np.geomspace(1, 10_000, 200)
_TITLE = "Precision (dot: the threshold in use)"
_MAKER = "placeprint evaluate"
_LARGEST_PLOT = 10_000_000
# Version 0.1.0 left Matplotlib's name in a plot, so its plots are known by their title or their size in pixels.
_UNSIGNED_SIZES = ((1092, 520), (1638, 520))
_PDF_STREAM = re.compile(rb"\nstream\n(.*?)\nendstream", re.DOTALL)


def _is_plot(file: BinaryIO) -> bool:
    data = file.read(_LARGEST_PLOT)
    if data.startswith(b"<?xml"):
        return b"<dc:title>%b</dc:title>" % _MAKER.encode() in data or f"<!-- {_TITLE} -->".encode() in data
    if data.startswith(b"%PDF"):
        return b"/Creator (%b)" % _MAKER.encode() in data or (b"/Creator (Matplotlib" in data and _has_title(data))
    file.seek(0)
    try:
        with open_picture(file) as picture:
            maker = str(picture.info.get("Software"))
            return maker == _MAKER or (maker.startswith("Matplotlib") and picture.size in _UNSIGNED_SIZES)
    except PhotoError:
        return False


def _has_title(pdf: bytes) -> bool:
    """The page is the first stream, where numbers for kerning stand between the letters."""
    stream = _PDF_STREAM.search(pdf)
    try:
        page = zlib.decompressobj().decompress(stream[1], _LARGEST_PLOT) if stream else b""
    except zlib.error:
        return False
    return re.sub(rb"[^A-Za-z]", b"", _TITLE.encode()) in re.sub(rb"[^A-Za-z]", b"", page)


PLOT = Output(recognise=_is_plot, is_picture=True)


def write_plot(reports: Sequence[Report], path: Path) -> None:
    """As PNG, SVG or PDF, by the name's ending."""
    kind = path.suffix.lower().removeprefix(".")
    with PLOT.open(path, photos=(trial.query.path for trial in reports[0].trials)) as file:
        draw(reports).savefig(file, format=kind, metadata={"Software" if kind == "png" else "Creator": _MAKER})


def draw(reports: Sequence[Report]) -> Figure:
    """Precision against coverage, recall by rank and, if known queries have positions, the share within a distance."""
    has_distances = any(report.overall.within_1km is not None for report in reports)
    figure = Figure(figsize=(4.2 * (2 + has_distances), 4), dpi=130, layout="constrained")
    axes: list[Axes] = list(figure.subplots(1, 2 + has_distances))
    ranks = range(1, DEEPEST_RANK + 1)
    for number, report in enumerate(reports):
        colour, trials, overall = f"C{number}", report.trials, report.overall
        coverage, precision = [each.coverage for each in report.curve], [each.precision for each in report.curve]
        axes[0].plot(coverage, precision, color=colour, label=report.search.method)
        if overall.coverage and overall.precision is not None:
            axes[0].plot(overall.coverage, overall.precision, "o", color=colour, clip_on=False)
        axes[1].plot(ranks, np.array([recall_at(trials, rank) for rank in ranks], float), ".-", color=colour)
        if has_distances:
            shares = np.array([share_within(trials, metres) for metres in _METRES], float)
            axes[2].semilogx(_METRES, shares, color=colour, drawstyle="steps-post")
    axes[0].set(title=_TITLE, xlim=(0, 100))
    axes[0].set(xlabel="coverage: % of all queries located", ylabel="% of located queries right")
    axes[0].legend(loc="lower left")
    axes[1].set(
        title="Recall", xticks=list(ranks), xlabel="matches looked at", ylabel="% of known queries with a right one"
    )
    if has_distances:
        axes[2].set(title="Error", xlabel="distance", ylabel="% of known queries located within it")
        axes[2].set_xticks([1, 25, 100, 1000, 10_000], ["1 m", "25 m", "100 m", "1 km", "10 km"])
    for each in axes:
        each.set_ylim(0, 102)
        each.grid(alpha=0.3)
        each.spines[["top", "right"]].set_visible(False)
    return figure
