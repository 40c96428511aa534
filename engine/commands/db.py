"""The commands that look after the database."""

from dataclasses import asdict
from pathlib import Path

import click

from .messages import progress_bar, say
from .options import Target
from .output import format_option, print_rows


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
    with progress_bar() as progress:
        address = target.admin(progress).url()
    click.echo(address)


@db.command()
@click.pass_obj
def stop(target: Target) -> None:
    """Stop the embedded server.

    \b
    Example:
      placeprint db stop
    """
    say("Stopped." if target.admin().stop() else "It was not running.")


@db.command()
@click.pass_obj
def upgrade(target: Target) -> None:
    """Bring the schema up to date. Other commands do so too when they need to, except `db backup`.

    \b
    Example:
      placeprint db upgrade
    """
    with progress_bar() as progress:
        revision = target.admin(progress).upgrade()
    say(f"The schema is at revision {revision}.")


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
@click.pass_obj
def reextract(target: Target) -> None:
    """Upgrade the features that an older extractor made, for the photos whose files are present.

    The others keep their features, and still match. The exit status is 1 if a file cannot be read.

    \b
    Example:
      placeprint db reextract
    """
    with target.open_existing() as library, progress_bar() as progress:
        summary = library.reextract(progress)
    for failure in summary.failed:
        say(f"failed: {failure.path}: {failure.reason}")
    say(f"{summary.upgraded} upgraded, {summary.without_file} kept as they are for lack of a file")
    if summary.failed:
        raise SystemExit(1)


@db.command()
@format_option
@click.pass_obj
def check(target: Target, row_format: str) -> None:
    """Verify the index against the stored features. The exit status is 1 if something is wrong.

    \b
    Example:
      placeprint db check || placeprint db reindex
    """
    with progress_bar() as progress:
        health = target.admin(progress).check()
    row = {"healthy": health.healthy} | asdict(health)
    print_rows([row], row_format, [column for column in row if column != "problems"])
    for problem in health.problems:
        say(f"problem: {problem}")
    if not health.healthy:
        raise SystemExit(1)


@db.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--replace", is_flag=True, help="Overwrite FILE if it is an earlier backup of this library.")
@click.pass_obj
def backup(target: Target, file: Path, replace: bool) -> None:
    """Write the library to one file, without upgrading it. Other commands may run meanwhile.

    \b
    Example:
      placeprint db backup library.zip
    """
    with progress_bar() as progress:
        photos = target.admin(progress).backup(file, replace=replace)
    say(f"{photos} photos written to {file}")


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
    with progress_bar() as progress:
        photos = target.admin(progress).restore(file, replace=replace)
    say(f"{photos} photos restored")


@db.command()
@click.pass_obj
def distribute(target: Target) -> None:
    """Spread the library over the workers of a Citus cluster.

    \b
    Example:
      placeprint --db postgresql://coordinator/photos db distribute
    """
    with progress_bar() as progress:
        changed = target.admin(progress).distribute()
    say("Distributed." if changed else "It was distributed already.")
