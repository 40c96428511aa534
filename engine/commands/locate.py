"""The command that tells where photos were taken."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ..answers import Answer, Search
from .messages import progress_bar, say
from .options import ANSWER_COLUMNS, Target, paths_argument, search_options
from .output import format_option, print_rows


@click.command()
@paths_argument
@search_options()
@format_option
@click.pass_obj
def locate(target: Target, paths: tuple[Path, ...], search: Search, row_format: str) -> None:
    """Tell where photos were taken, by their pictures alone.

    \b
    Example:
      placeprint locate holiday.jpg --near 55.7,13.2 --within 20
    """
    with target.open() as library, progress_bar(beside_rows=True) as progress:
        print_answers(library.locate_all(paths, search, progress), row_format)


def print_answers(answers: Iterable[Answer], row_format: str, columns: tuple[str, ...] = ANSWER_COLUMNS) -> None:
    """Print the rows, then their count by status. Exits with 1 if any is an error."""
    counts: Counter[str] = Counter()

    def row_of(answer: Answer) -> dict[str, Any]:
        counts[answer.status] += 1
        return answer.as_row()

    print_rows(map(row_of, answers), row_format, columns)
    say(f"{counts['located']} located, {counts['unknown']} unknown, {counts['error']} failed")
    if counts["error"]:
        raise SystemExit(1)
