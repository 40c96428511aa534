"""Draws reports side by side."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .metrics import DEEPEST_RANK, recall_at, share_within
from .report import Report

_METRES = np.geomspace(1, 10_000, 200)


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
    axes[0].set(title="Precision (dot: the threshold in use)", xlim=(0, 100))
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
