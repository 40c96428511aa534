"""Brings the sidecars in line with a run's estimates, and loses no saved estimate without cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..core.answers import Search
from ..core.earth import Position, metres_between
from ..core.errors import PhotoError
from ..core.workers import Progress, no_progress
from ..photos.discover import Failed
from ..sidecars.saving import check_outside_packages, saved_estimate, undo_estimate, write_estimate
from .estimating import Estimate, Geotagging
from .weighing import overrules

# Writing a position as text, here or in darktable, shifts it by less.
_UNMOVED_M = 0.01


@dataclass(frozen=True, kw_only=True)
class Change:
    """A saved position that has moved or gone."""

    path: Path
    before: Position
    after: Position | None = None
    reason: str


@dataclass(kw_only=True)
class SidecarSummary:
    written: list[Path] = field(default_factory=list)  # the photos whose sidecar now holds the estimate
    withdrawn: list[Path] = field(default_factory=list)  # the photos, or orphaned sidecars, that lost an estimate
    kept: list[Path] = field(default_factory=list)  # the photos whose saved estimate outlasted a weaker answer
    changes: list[Change] = field(default_factory=list)
    failed: list[Failed] = field(default_factory=list)
    left: list[Failed] = field(default_factory=list)  # by undo: the files that still hold something of an estimate
    not_searched: list[Path] = field(default_factory=list)  # by undo: hidden and system folders

    @contextmanager
    def trying(self, path: Path) -> Iterator[None]:
        """One file's failure is noted, and the rest go on."""
        try:
            yield
        except PhotoError as error:
            self.failed.append(Failed(path=path, reason=str(error)))


def write_sidecars(run: Geotagging, progress: Progress = no_progress, *, withdraw: bool = False) -> SidecarSummary:
    """Save each estimate that has coordinates.

    A saved estimate goes only on contrary evidence, unless `withdraw` asks to keep only what this run gives.
    """
    summary = SidecarSummary()
    # Other programs prefer a sidecar, so an old estimate would hide the position that a photo has since been given.
    for photo in run.positioned:
        if saved := saved_estimate(photo):
            _withdraw(photo, saved.position, "the photo has a position of its own", summary)
    for done, estimate in enumerate(run.estimates, start=1):
        if estimate.answer.status != "error":
            _save(estimate, run.search, withdraw, summary)
        progress("Writing sidecars", done, len(run.estimates))
    return summary


def _save(estimate: Estimate, search: Search, withdraw: bool, summary: SidecarSummary) -> None:
    answer, photo = estimate.answer, Path(estimate.answer.path)
    saved = saved_estimate(photo)
    if (
        saved
        and not withdraw
        and not overrules(answer, saved, search, anchors_contradicted=estimate.anchors_contradicted)
    ):
        summary.kept.append(photo)
    elif answer.position is None:
        if saved:
            _withdraw(photo, saved.position, answer.reason or "this run gives it no coordinates", summary)
    elif refusal := estimate.refusal():
        summary.failed.append(refusal)
    else:
        with summary.trying(photo):
            write_estimate(
                photo,
                answer.position,
                radius_m=answer.radius_m or 0.0,
                confidence=answer.confidence,
                evidence=answer.evidence or "",
            )
            summary.written.append(photo)
            if saved and (metres := metres_between(saved.position, answer.position)) > _UNMOVED_M:
                reason = f"{metres:,.2f} m, by {answer.evidence}"
                summary.changes.append(Change(path=photo, before=saved.position, after=answer.position, reason=reason))


def _withdraw(photo: Path, before: Position, reason: str, summary: SidecarSummary) -> None:
    with summary.trying(photo):
        check_outside_packages(photo)
        if undo_estimate(photo):
            summary.withdrawn.append(photo)
            summary.changes.append(Change(path=photo, before=before, reason=reason))
