"""Times `geotag` on an album, again after one more tagged photo, and checks that it then misses no change.

ALBUM is a folder of photos, some of them tagged. It is copied.
"""

import json
import shutil
from pathlib import Path

import click

from placeprint import Library
from placeprint.geotagging import geotag
from placeprint.photos.discover import Found, discover
from placeprint.photos.tags import read_tags

from .measuring import run_command, scratch_library


def timed_geotag(library: Path, folder: Path) -> tuple[float, list[object]]:
    """The whole command's seconds, and its rows."""
    run = run_command(library, "geotag", folder, "--format", "jsonl")
    return run.seconds, [json.loads(line) for line in run.stdout.splitlines()]


def measure(album: Path, library: Path, arrivals: int) -> None:
    folder = Path(shutil.copytree(album, library.with_name("photos")))
    tagged = [each.path for each in discover([folder]) if isinstance(each, Found) and read_tags(each).position]
    late = [tagged[(2 * number + 1) * len(tagged) // (2 * arrivals)] for number in range(arrivals)]
    aside = [path.rename(library.with_name(f"{number}.aside")) for number, path in enumerate(late)]
    first, rows = timed_geotag(library, folder)
    click.echo(f"first run: {first:.1f} s for {len(tagged) - arrivals} tagged photos and {len(rows)} others")
    for path, kept in zip(late, aside, strict=True):
        kept.rename(path)
        seconds, rows = timed_geotag(library, folder)
        with Library.open(library) as opened:
            afresh = json.loads(json.dumps([answer.as_row() for answer in geotag(opened, folder, afresh=True).answers]))
        if rows != afresh:
            raise click.ClickException(f"After {path.name}, searching every photo again gives other answers.")
        click.echo(f"after {path.name}: {seconds:.1f} s, {seconds / first:.0%} of the first run, with the same answers")
    click.echo(f"with no change: {timed_geotag(library, folder)[0]:.1f} s")


@click.command(help=__doc__)
@click.argument("album", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--arrivals", default=3, show_default=True, help="How many tagged photos arrive, one at a time.")
def main(album: Path, arrivals: int) -> None:
    with scratch_library() as library:
        measure(album, library, arrivals)


if __name__ == "__main__":
    main()
