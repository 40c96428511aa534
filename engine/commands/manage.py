"""The commands that fill, empty and show the library."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import click

from ..core.answers import TOWN_FIELDS
from ..core.errors import PhotoError
from .messages import progress_bar, report_added, say
from .options import Target, paths_argument
from .output import format_option, print_rows


@click.command()
@paths_argument
@click.option("--place-from-folder", is_flag=True, help="Name each photo's place after the folder that it is in.")
@click.option("--dask", "scheduler", metavar="ADDRESS", help="Extract features on the cluster of this Dask scheduler.")
@click.pass_obj
def add(target: Target, paths: tuple[Path, ...], place_from_folder: bool, scheduler: str | None) -> None:
    """Add photos, folders or CSV manifests to the library.

    A photo is evidence if it has a position, a place name, or both. The others are only catalogued.
    Files that have not changed are not read again.

    \b
    Example:
      placeprint add ~/Pictures landmarks.csv
    """
    with ExitStack() as stack:
        executor, threads = None, None
        if scheduler:
            from ..library.cluster import dask_executor

            executor, threads = stack.enter_context(dask_executor(scheduler))
        library, progress = stack.enter_context(target.open()), stack.enter_context(progress_bar())
        summary = library.add(
            paths, place_from_folder=place_from_folder, executor=executor, threads=threads, progress=progress
        )
    report_added(summary)
    if summary.failed:
        raise SystemExit(1)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.pass_obj
def remove(target: Target, paths: tuple[str, ...]) -> None:
    """Remove photos from the library: by file, folder or manifest. The files stay as they are.

    A photo that has an identical copy elsewhere stays, under that file. Photos without a position go too, and so do
    the answers about these files.

    \b
    Example:
      placeprint remove ~/Pictures/home
    """
    known: set[str] = set()
    failed = False
    with target.open_existing() as library:
        for path in paths:
            try:
                if not (found := library.known_paths(path)):
                    raise PhotoError("not in the library")
                known |= found
            except PhotoError as error:
                say(f"failed: {path}: {error}")
                failed = True
        photo_ids = {file.photo_id for file in library.queries.files(map(Path, known)).values()}
        removed = library.remove_files(known)
        kept = library.queries.count(photo_ids)
    say(f"{removed} removed" + (f", {kept} kept for their copies elsewhere" if kept else ""))
    if failed:
        raise SystemExit(1)


@click.command()
@click.pass_obj
def prune(target: Target) -> None:
    """Forget the photos that `geotag` found missing from a folder that was present.

    \b
    Example:
      placeprint prune
    """
    with target.open_existing() as library:
        say(f"{library.prune()} removed")


@click.command("list")
@format_option
@click.pass_obj
def list_photos(target: Target, row_format: str) -> None:
    """List the library's photos.

    \b
    Example:
      placeprint list --format geojson > library.geojson
    """
    with target.open_existing() as library:
        rows = ({"path": photo.path} | vars(photo) for photo in library.photos())
        print_rows(rows, row_format, ("path", "latitude", "longitude", "place", "source", *TOWN_FIELDS))


@click.command()
@format_option
@click.pass_obj
def status(target: Target, row_format: str) -> None:
    """Show the library's size and settings.

    \b
    Example:
      placeprint status --format jsonl
    """
    with target.open_existing() as library:
        row = asdict(library.status())
    print_rows([row], row_format, list(row))
