"""The command that geotags a folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..answers import Search
from .locate import print_answers
from .messages import progress_bar, report_added, say
from .options import Target, search_options
from .output import format_option

if TYPE_CHECKING:
    from ..photos.discover import Failed

_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("folders", metavar="FOLDER...", nargs=-1, required=True, type=_PATH)
@click.option("--write", is_flag=True, help="Save the estimates as XMP sidecars. Photos are never changed.")
@click.option("--undo", is_flag=True, help="Take back what --write wrote, and do nothing else.")
@click.option("--report", type=_PATH, metavar="FILE.html", help="Write a page of the estimates and their evidence.")
@click.option("--exiftool-csv", type=_PATH, metavar="FILE", help="Write the estimates for `exiftool -csv=FILE`.")
@search_options("min_confidence", "near", "within_km")
@format_option
@click.pass_obj
def geotag(
    target: Target,
    folders: tuple[Path, ...],
    write: bool,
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
    if undo:
        if write or report or exiftool_csv or search != Search():
            raise click.UsageError("--undo takes back every estimate in the folders, and goes with no other option")
        _undo(folders)
        return
    _check_destinations([path for path in (report, exiftool_csv) if path], folders)
    from .. import geotagging

    # Every file is written before anything is printed, so that a reader who leaves early cuts nothing short.
    with target.open() as library, progress_bar() as progress:
        run = geotagging.geotag(library, folders, search, progress=progress)
        if report:
            geotagging.write_report(library, run, report, progress)
        refused = geotagging.write_exiftool_csv(run, exiftool_csv) if exiftool_csv else []
        sidecars = geotagging.write_sidecars(run, progress) if write else None
    report_added(run.added)
    refused = list(dict.fromkeys(refused + (sidecars.failed if sidecars else [])))
    try:
        print_answers(run.answers, row_format)
    finally:
        _report_failures("not written", refused)
        if sidecars:
            say(f"{len(sidecars.written)} written, {len(sidecars.withdrawn)} withdrawn, {len(sidecars.failed)} refused")
        elif not exiftool_csv and any(answer.position for answer in run.answers):
            say("Nothing was saved beside the photos. Add --write to save the estimates as XMP sidecars.")
        if refused:
            raise SystemExit(1)


def _undo(folders: Sequence[Path]) -> None:
    from ..geotagging import undo_sidecars

    summary = undo_sidecars(folders)
    _report_failures("failed", summary.failed)
    say(f"{len(summary.withdrawn)} undone, {len(summary.failed)} failed")
    if summary.failed:
        raise SystemExit(1)


def _check_destinations(destinations: Sequence[Path], inputs: Sequence[Path]) -> None:
    from ..geotagging.destinations import check_destination

    taken = {Path(os.path.realpath(path)) for path in inputs}
    for path in destinations:
        if (real := check_destination(path)) in taken:
            raise click.UsageError(f"{path} is named twice; each output needs a file of its own")
        taken.add(real)


def _report_failures(outcome: str, failures: Sequence["Failed"]) -> None:
    for failure in failures:
        say(f"{outcome}: {failure.path}: {failure.reason}")
