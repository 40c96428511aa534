"""The commands that look after the database."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..core.errors import DatabaseError
from .messages import progress_bar, say
from .options import Target
from .output import format_option, print_rows

if TYPE_CHECKING:
    from ..store.connection import Database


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
    with target.open_existing() as library:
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
    """Bring the schema up to date. Other commands do so too when they need to, except `db backup`.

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
    with target.open_existing() as library:
        with progress_bar() as progress:
            library.reindex(progress)
        say(f"{library.status().photos} photos indexed")


@db.command()
@format_option
@click.pass_obj
def check(target: Target, row_format: str) -> None:
    """Verify the index against the stored features. The exit status is 1 if something is wrong.

    \b
    Example:
      placeprint db check || placeprint db reindex
    """
    from ..store.admin.health import check_library

    with target.open_existing() as library, progress_bar() as progress:
        health = check_library(library.database, progress)
    row = {"healthy": health.healthy} | asdict(health)
    print_rows([row], row_format, [column for column in row if column != "problems"])
    for problem in health.problems:
        say(f"problem: {problem}")
    if not health.healthy:
        raise SystemExit(1)


@db.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--replace", is_flag=True, help="Overwrite FILE if it is an earlier backup.")
@click.pass_obj
def backup(target: Target, file: Path, replace: bool) -> None:
    """Write the library to one file, without upgrading it. Other commands may run meanwhile.

    \b
    Example:
      placeprint db backup library.zip
    """
    from ..store.admin.backup import back_up
    from ..store.connection import Database

    with Database.open(target.db, create=False) as database, progress_bar() as progress:
        if replace and file.is_file():
            _refuse_emptying(database, file)
        photos = back_up(database, file, replace=replace, progress=progress)
    say(f"{photos} photos written to {file}")


def _refuse_emptying(database: "Database", file: Path) -> None:
    """An `add` or a `serve` with the same mistyped --db leaves an empty library behind."""
    from ..store.admin.backup_file import open_backup
    from ..store.transactions import reading

    with reading(database) as connection:
        if connection.execute("SELECT FROM placeprint.photos LIMIT 1").rowcount:
            return
    saved = 0
    # Whether any other file may be replaced is for the backup itself to say.
    with suppress(DatabaseError), open_backup(file) as earlier:
        saved = earlier.manifest.photos
    if saved:
        raise DatabaseError(
            f"This library is empty, so {file} keeps its {saved} photos. Check --db, or choose another name."
        )


@db.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--replace", is_flag=True, help="Overwrite the library if it is not empty.")
@click.pass_obj
def restore(target: Target, file: Path, replace: bool) -> None:
    """Load a backup, all or nothing. Your own tables and views stay.

    \b
    Example:
      placeprint --db postgresql:///photos db restore library.zip
    """
    from ..store.admin import backup
    from ..store.admin.backup_file import open_backup

    with open_backup(file) as opened, target.open() as library, progress_bar() as progress:
        backup.restore(library.database, opened, replace=replace, progress=progress)
        library.upgrade_index(progress)
    say(f"{opened.manifest.photos} photos restored")


@db.command()
@click.pass_obj
def distribute(target: Target) -> None:
    """Spread the library over the workers of a Citus cluster.

    \b
    Example:
      placeprint --db postgresql://coordinator/photos db distribute
    """
    from ..store.admin import citus

    with target.open_existing() as library:
        say("Distributed." if citus.distribute(library.database) else "It was distributed already.")
