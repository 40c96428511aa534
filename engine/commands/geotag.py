"""The command that geotags a folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..core.answers import Search
from .destinations import Destination
from .locate import print_answers
from .messages import progress_bar, report_added, say
from .options import Target, search_options
from .output import format_option

if TYPE_CHECKING:
    from ..core.earth import Position
    from ..geotagging import SidecarSummary
    from ..photos.discover import Failed


@click.command()
@click.argument(
    "folders", metavar="FOLDER...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@click.option("--write", is_flag=True, help="Save the estimates as XMP sidecars. Photos are never changed.")
@click.option(
    "--withdraw", is_flag=True, help="With --write: also take back saved estimates that this run does not give."
)
@click.option("--undo", is_flag=True, help="Take back what --write wrote, and do nothing else.")
@click.option(
    "--report", type=Destination(), metavar="FILE.html", help="Write a page of the estimates and their evidence."
)
@click.option(
    "--exiftool-csv", type=Destination(), metavar="FILE", help="Write the estimates for `exiftool -csv=FILE`."
)
@search_options("min_confidence", "near", "within_km")
@format_option
@click.pass_obj
def geotag(
    target: Target,
    folders: tuple[Path, ...],
    write: bool,
    withdraw: bool,
    undo: bool,
    report: Path | None,
    exiftool_csv: Path | None,
    search: Search,
    row_format: str,
) -> None:
    """Learn from the photos that have a position, and locate the others by picture and by time.

    Without --write, no file in the folders changes.

    \b
    Example:
      placeprint geotag ~/Pictures --report estimates.html
      placeprint geotag ~/Pictures --write
    """
    if withdraw and not write:
        raise click.UsageError("--withdraw goes with --write. To take back every estimate, use --undo")
    if undo:
        if write or report or exiftool_csv or search != Search():
            raise click.UsageError("--undo takes back every estimate in the folders, and goes with no other option")
        _undo(folders)
        return
    _check_destinations(report, exiftool_csv, folders)
    from .. import geotagging

    # Every file is written before anything is printed, so that a reader who leaves early cuts nothing short.
    with target.open() as library, progress_bar() as progress:
        run = geotagging.geotag(library, folders, search, progress=progress)
        if report:
            geotagging.write_report(library, run, report, progress)
        refused = geotagging.write_exiftool_csv(run, exiftool_csv) if exiftool_csv else []
        sidecars = geotagging.write_sidecars(run, progress, withdraw=withdraw) if write else None
    report_added(run.added)
    refused = list(dict.fromkeys(refused + (sidecars.failed if sidecars else [])))
    try:
        print_answers(run.answers, row_format)
    finally:
        _report_failures("not written", refused)
        if sidecars:
            _report_changes(sidecars)
            say(f"{len(sidecars.written)} written, {len(sidecars.withdrawn)} withdrawn, {len(sidecars.failed)} refused")
        elif not exiftool_csv and any(answer.position for answer in run.answers):
            say("Nothing was saved beside the photos. Add --write to save the estimates as XMP sidecars.")
        if refused:
            raise SystemExit(1)


def _undo(folders: Sequence[Path]) -> None:
    from ..geotagging import undo_sidecars

    summary = undo_sidecars(folders)
    _report_changes(summary)
    _report_failures("failed", summary.failed)
    if summary.not_searched:
        say(f"hidden or system folders not searched: {len(summary.not_searched)}, such as {summary.not_searched[0]}")
    left = f", {len(summary.left)} left" if summary.left else ""
    say(f"{len(summary.withdrawn)} undone, {len(summary.failed)} failed{left}")
    if summary.failed:
        raise SystemExit(1)


def _report_changes(summary: SidecarSummary) -> None:
    for change in summary.changes:
        if change.after:
            say(f"moved: {change.path}: from {_shown(change.before)} to {_shown(change.after)}, {change.reason}")
        else:
            say(f"withdrawn: {change.path}: was {_shown(change.before)}; {change.reason}")
    _report_failures("left", summary.left)
    if summary.kept:
        say(
            f"{len(summary.kept)} kept as saved, such as {summary.kept[0]}: this run finds less for them, and nothing "
            "against them. Add --withdraw to keep only what this run gives."
        )


def _shown(position: Position) -> str:
    return f"{position.latitude:.6f},{position.longitude:.6f}"


def _check_destinations(report: Path | None, exiftool_csv: Path | None, inputs: Sequence[Path]) -> None:
    from ..geotagging.exiftool import EXIFTOOL_CSV
    from ..geotagging.report import REPORT

    taken = {Path(os.path.realpath(path)) for path in inputs}
    for output, path in ((REPORT, report), (EXIFTOOL_CSV, exiftool_csv)):
        if path is None:
            continue
        if (real := output.check(path)) in taken:
            raise click.UsageError(f"{path} is named twice; each output needs a file of its own")
        taken.add(real)


def _report_failures(outcome: str, failures: Sequence[Failed]) -> None:
    for failure in failures:
        say(f"{outcome}: {failure.path}: {failure.reason}")
