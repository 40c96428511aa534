"""The commands that look after the database."""

import click

from .messages import progress_bar, say
from .options import Target


@click.group()
def db() -> None:
    """Look after the database."""


@db.command()
@click.pass_obj
def url(target: Target) -> None:
    """Print a URL for psql, pandas or QGIS. An embedded server stays up until `db stop`.

    \b
    Example:
      psql "$(placeprint db url)"
    """
    with target.open() as library:
        library.database.keep_running()
        click.echo(library.database.url)


@db.command()
@click.pass_obj
def stop(target: Target) -> None:
    """Stop the embedded server.

    \b
    Example:
      placeprint db stop
    """
    from ..store.connection import stop_embedded

    say("Stopped." if stop_embedded(target.db) else "It was not running.")


@db.command()
@click.pass_obj
def upgrade(target: Target) -> None:
    """Bring the schema up to date. Every other command does so too, when it needs to.

    \b
    Example:
      placeprint db upgrade
    """
    from ..store.schema import stored_revision

    with target.open() as library:
        say(f"The schema is at revision {stored_revision(library.database)}.")


@db.command()
@click.pass_obj
def reindex(target: Target) -> None:
    """Train a new vocabulary and rebuild the index from the stored features.

    \b
    Example:
      placeprint db reindex
    """
    with target.open() as library:
        with progress_bar() as progress:
            library.reindex(progress)
        say(f"{library.status().photos} photos indexed")
