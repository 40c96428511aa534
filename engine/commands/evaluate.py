"""The command that measures how often the answers are right."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..core.answers import DEFAULT, METHODS, MethodName, Search
from .destinations import Destination
from .messages import progress_bar, say
from .options import Target, search_options
from .output import format_option, print_rows

if TYPE_CHECKING:
    from ..evaluation import Report
    from ..library.library import Library

_MEASURES = {
    "queries": "queries",
    "known": "known queries",
    "recognition_rate": "average recognition rate, %",
    "recall_1": "recall at 1, %",
    "recall_5": "recall at 5, %",
    "recall_10": "recall at 10, %",
    "right": "known and located rightly, %",
    "wrong": "located wrongly, %",
    "unknown_located": "not known, yet located, %",
    "coverage": "coverage, %",
    "precision": "precision, %",
    "within_25m": "within 25 m, %",
    "within_100m": "within 100 m, %",
    "within_1km": "within 1 km, %",
    "median_error_m": "median error, m",
    "mean_recall_1": "mean of the sets' recall at 1, %",
    "mean_right": "mean of the sets' located rightly, %",
}
_SET_COLUMNS = ("set", "method", "queries", "recognition_rate", "recall_1", "recall_5", "recall_10", "right", "wrong")
_TRIAL_COLUMNS = ("method", "path", "outcome", "expected", "guess", "confidence", "error_m", "rank", "best_match")


@click.command()
@click.argument("manifest", required=False, type=click.Path(dir_okay=False, path_type=Path, readable=False))
@click.option(
    "--method",
    "methods",
    type=click.Choice(METHODS),
    multiple=True,
    default=[DEFAULT.name],
    help="Repeat it to compare methods side by side.",
)
@search_options("min_confidence", "k", "distance")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Ask only N queries, the same ones each time.")
@click.option(
    "--tolerance",
    "tolerance_m",
    default=25.0,
    show_default=True,
    metavar="METRES",
    help="How near a right answer is, where there are no place names to compare.",
)
@click.option(
    "--misses",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    metavar="N",
    help="How many worst misses to list.",
)
@click.option("--each", is_flag=True, help="Print a row for each query and method, in place of the figures.")
@click.option(
    "--plot",
    type=Destination(".png", ".svg", ".pdf"),
    metavar="FILE",
    help="Draw the results to this PNG, SVG or PDF file.",
)
@format_option
@click.pass_obj
def evaluate(
    target: Target,
    *,
    manifest: Path | None,
    methods: tuple[MethodName, ...],
    search: Search,
    sample: int | None,
    tolerance_m: float,
    misses: int,
    each: bool,
    plot: Path | None,
    row_format: str,
) -> None:
    """Measure how often the answers are right.

    MANIFEST is a CSV file of queries: path, and the truth as place, as accept (places joined by |) or as latitude and
    longitude. A row with no truth should be unknown. A column named set groups the rows.

    Without MANIFEST, each library photo is looked for among the others, bar its near-duplicates and its burst.

    \b
    Example:
      placeprint evaluate --sample 200 --method default --method sen --plot results.png
    """
    if not 0 < tolerance_m < math.inf:
        raise click.BadParameter("it must be more than 0", param_hint="--tolerance")
    if plot:
        _check_plot(plot)
    from .. import evaluation

    searches = [replace(search, method=method) for method in dict.fromkeys(methods)]
    with target.open_existing() as library, progress_bar() as progress:
        reports = evaluation.evaluate(
            library, manifest, searches=searches, sample=sample, tolerance_m=tolerance_m, progress=progress
        )
        _warn(reports[0], library, has_manifest=manifest is not None)
    # Before anything is printed, so that a reader who leaves early cuts nothing short.
    if plot:
        from ..evaluation.plot import write_plot

        write_plot(reports, plot)
    if each:
        rows = ({"method": report.search.method} | trial.as_row() for report in reports for trial in report.trials)
        print_rows(rows, row_format, (*_TRIAL_COLUMNS, "set"))
    elif row_format == "table":
        _print_tables(reports, misses)
    else:
        rows = (row for report in reports for row in report.as_rows(misses))
        print_rows(rows, row_format, ("method", "set", "failed", *_MEASURES))
    if reports[0].overall.failed:
        raise SystemExit(1)


def _check_plot(path: Path) -> None:
    """Checked first, since the evaluation may take long."""
    from ..evaluation.plot import PLOT

    if not os.path.isdir(path.parent):  # noqa: PTH112 (Path.is_dir raises when permission is denied)
        raise click.BadParameter(f"there is no folder {path.parent}", param_hint="--plot")
    PLOT.check(path)


def _warn(report: Report, library: Library, *, has_manifest: bool) -> None:
    """Of the files that failed, and of what makes the figures mean less than they seem to."""
    for trial in report.trials:
        if trial.guess.status == "error":
            say(f"failed: {trial.guess.path}: {trial.guess.reason}")
    if not report.overall.known:
        cause = "no row has a place, accept or coordinates" if has_manifest else "no photo has another of its place"
        say(f"warning: {cause}, so every answer should be unknown")
    if not has_manifest:
        return
    from ..evaluation.truth import RightPhotos

    photos, queries = list(library.photos()), [trial.query for trial in report.trials]
    paths, right_photos = {photo.path for photo in photos}, RightPhotos(photos)
    hopeless = [each for each in queries if each.known and not any(right_photos.of(each))]
    doubts = {
        "queries that are library photos, which find themselves": [each for each in queries if str(each.path) in paths],
        "queries whose truth fits no library photo, which count as misses": hopeless,
    }
    for doubt, found in doubts.items():
        if found:
            say(f"warning: {doubt}: {len(found)}, such as {found[0].path}")


def _print_tables(reports: Sequence[Report], misses: int) -> None:
    rows = {report.search.method: report.as_rows(misses) for report in reports}
    side_by_side = [
        {"measure": label} | {method: _shown(of_method[0][key]) for method, of_method in rows.items()}
        for key, label in _MEASURES.items()
        if any(of_method[0][key] is not None for of_method in rows.values())
    ]
    print_rows(side_by_side, "table", ("measure", *rows))
    by_set = sorted((row for of_method in rows.values() for row in of_method[1:]), key=lambda row: row["set"])
    if by_set:
        click.echo("\nBy set")
        print_rows(({key: _shown(value) for key, value in row.items()} for row in by_set), "table", _SET_COLUMNS)
    worst = [{"method": method} | miss for method, of_method in rows.items() for miss in of_method[0]["misses"]]
    if worst:
        click.echo("\nWorst misses")
        print_rows(worst, "table", _TRIAL_COLUMNS)


def _shown(value: object) -> object:
    """A figure to one decimal, padded so that a column's digits line up."""
    return f"{value:7.1f}" if isinstance(value, float) else f"{value:7}" if isinstance(value, int) else value
