"""The command that runs the user's own SQL."""

import sys
from contextlib import ExitStack

import click

from .messages import progress_bar, say
from .options import Target
from .output import format_option, print_rows


@click.command()
@click.argument("query")
@click.option("--write", is_flag=True, help="Allow changes, and several statements as one transaction.")
@format_option
@click.pass_obj
def sql(target: Target, query: str, write: bool, row_format: str) -> None:
    """Run a query on the library, read-only unless told otherwise. With - for QUERY, read it from standard input.

    The views are all_photos, library_photos, library_places, library_regions, library_phrases, phrase_postings,
    library_words, library_vocabulary and estimate_history.

    \b
    Example:
      placeprint sql "SELECT * FROM library_places ORDER BY photos DESC LIMIT 5"
    """
    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    if not query.strip():
        raise click.UsageError("The query is empty.")
    with ExitStack() as stack:
        # The bar is for an upgrade, and must be gone before the rows are printed.
        with progress_bar() as progress:
            result = stack.enter_context(target.admin(progress).sql(query, write=write))
        if result.columns:
            print_rows(result.rows, row_format, result.columns)
        else:
            say(result.status)
