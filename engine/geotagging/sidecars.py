"""Brings the sidecars in line with a run's estimates, or takes all estimates out of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import PhotoError
from ..library import Paths, path_list
from ..photos.discover import Failed, Found, discover
from ..photos.sidecar import undo_estimate, write_estimate
from ..workers import Progress, no_progress
from .estimating import Geotagging


@dataclass(kw_only=True)
class SidecarSummary:
    written: list[Path] = field(default_factory=list)  # the photos whose sidecar now holds the estimate
    withdrawn: list[Path] = field(default_factory=list)  # the photos whose sidecar held one, and no longer does
    failed: list[Failed] = field(default_factory=list)


def write_sidecars(run: Geotagging, progress: Progress = no_progress) -> SidecarSummary:
    """Save each estimate that has coordinates. An earlier one is replaced, or withdrawn if there are none now."""
    summary = SidecarSummary()
    # Other programs prefer a sidecar, so an old estimate would hide the position that a photo has since been given.
    estimated = {answer.path for answer in run.answers}
    with_sidecars = (each.path for each in discover(run.paths) if isinstance(each, Found) and each.sidecars)
    _withdraw((photo for photo in with_sidecars if str(photo) not in estimated), summary)
    for done, estimate in enumerate(run.estimates, start=1):
        answer, photo = estimate.answer, Path(estimate.answer.path)
        if answer.position is None:
            if answer.status != "error":
                _withdraw([photo], summary)
        elif refusal := estimate.refusal():
            summary.failed.append(refusal)
        else:
            try:
                write_estimate(
                    photo,
                    answer.position,
                    radius_m=answer.radius_m or 0.0,
                    confidence=answer.confidence,
                    evidence=answer.evidence or "",
                )
                summary.written.append(photo)
            except PhotoError as error:
                summary.failed.append(Failed(path=photo, reason=str(error)))
        progress("Writing sidecars", done, len(run.estimates))
    return summary


def undo_sidecars(paths: Paths) -> SidecarSummary:
    """Take back what `write_sidecars` wrote for these photos and folders. It needs no library."""
    outcomes = list(discover(path_list(paths)))
    summary = SidecarSummary(failed=[each for each in outcomes if isinstance(each, Failed)])
    _withdraw((each.path for each in outcomes if isinstance(each, Found)), summary)
    return summary


def _withdraw(photos: Iterable[Path], summary: SidecarSummary) -> None:
    for photo in photos:
        try:
            if undo_estimate(photo):
                summary.withdrawn.append(photo)
        except PhotoError as error:
            summary.failed.append(Failed(path=photo, reason=str(error)))
