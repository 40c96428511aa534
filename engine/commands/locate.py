"""The command that tells where photos were taken."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ..core.answers import AREA_COLUMNS, METHODS, TOWN_FIELDS, Answer, Order, Search
from ..gazetteer import CREDIT
from .messages import progress_bar, say
from .options import ANSWER_COLUMNS, Target, paths_argument, search_options
from .output import format_option, print_rows
from .serve import token_option

if TYPE_CHECKING:
    from ..client import Client
    from ..library.library import Library


@click.command(epilog=CREDIT)
@paths_argument
@search_options()
@click.option("--server", metavar="URL", help="Ask this `placeprint serve` instead of a database.")
@token_option("The server's token, if it was started with one.")
@click.option("--progressive", is_flag=True, help="Send features a level at a time, until the answer is confident.")
@click.option(
    "--order",
    type=click.Choice(get_args(Order)),
    help="With --progressive: which keypoints go first. Default: response, or saliency for mvss.",
)
@format_option
@click.pass_obj
def locate(
    target: Target,
    paths: tuple[Path, ...],
    search: Search,
    server: str | None,
    token: str | None,
    progressive: bool,
    order: Order | None,
    row_format: str,
) -> None:
    """Tell where photos were taken, by their pictures alone.

    \b
    Example:
      placeprint locate holiday.jpg --near 55.7,13.2 --within 20
      placeprint locate holiday.jpg --progressive --server http://127.0.0.1:8000
    """
    if order and not progressive:
        raise click.UsageError("--order needs --progressive")
    if progressive:
        try:
            METHODS[search.method].require_progression()
        except ValueError as error:
            raise click.UsageError(str(error)) from error
    source: Library | Client
    if server is None:
        source = target.open_existing()
    else:
        from .. import client

        source = client.Client(server, token)
    with source, progress_bar(beside_rows=True) as progress:
        if progressive:
            from ..progressive.client import Progressive

            answers = Progressive(source, model=target.model).locate_all(paths, search, progress, order=order)
            print_answers(answers, row_format, (*ANSWER_COLUMNS[:-1], "bytes_sent", ANSWER_COLUMNS[-1]))
        else:
            print_answers(source.locate_all(paths, search, progress), row_format)


def print_answers(answers: Iterable[Answer], row_format: str, columns: tuple[str, ...] = ANSWER_COLUMNS) -> None:
    """Print the rows, then their count by status. Exits with 1 if any is an error."""
    counts: Counter[str] = Counter()

    def row_of(answer: Answer) -> dict[str, Any]:
        counts[answer.status] += 1
        if row_format == "table":
            return answer.as_row() | {"town": str(answer.area) if answer.area else answer.town}
        return answer.as_row() | (answer.area_columns() if row_format == "csv" else {})

    # People read a table, where the long reason comes last. Programs read CSV, perhaps by a column's number.
    if row_format == "table":
        columns = (*columns[:-1], "town", "state", "country", columns[-1])
    else:
        columns = (*columns, *TOWN_FIELDS, *AREA_COLUMNS)
    print_rows(map(row_of, answers), row_format, columns)
    say(f"{counts['located']} located, {counts['unknown']} unknown, {counts['error']} failed")
    if counts["error"]:
        raise SystemExit(1)
