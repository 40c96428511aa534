"""What goes to stderr: progress, warnings and summaries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from ..core.workers import Progress, no_progress
from .output import printable

if TYPE_CHECKING:
    from ..library.adding import AddSummary


def say(text: str) -> None:
    click.echo(printable(text), err=True)


@contextmanager
def progress_bar(*, beside_rows: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, and nothing elsewhere. Rows that stream to the same terminal would tear it."""
    if not sys.stderr.isatty() or (beside_rows and sys.stdout.isatty()):
        yield no_progress
        return
    from rich import console, progress

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def show(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                while tasks:
                    bar.remove_task(tasks.popitem()[1])
                tasks[step] = bar.add_task(step, total=total)
            bar.update(tasks[step], completed=done)

        yield show


def report_added(summary: AddSummary) -> None:
    for warning in summary.warnings:
        say(f"warning: {warning.path}: {warning.reason}")
    for failure in summary.failed:
        say(f"failed: {failure.path}: {failure.reason}")
    for path in summary.missing:
        say(f"missing: {path}")
    if summary.missing:
        say("Missing files give no positions to other photos. To forget them, run: placeprint prune")
    causes = ", ".join(f"{reason}: {count}" for reason, count in summary.passed_over.most_common())
    parts = [
        f"{summary.added} added",
        f"{summary.unchanged} unchanged",
        *([f"{summary.updated} moved or relabelled"] if summary.updated else []),
        *([f"{summary.copies} identical to another"] if summary.copies else []),
        *([f"{len(summary.missing)} missing"] if summary.missing else []),
        f"{len(summary.without_position)} without position",
        f"{summary.passed_over.total()} passed over" + (f" ({causes})" if causes else ""),
        f"{len(summary.failed)} failed",
    ]
    say(", ".join(parts))
