"""Times every feature through its interfaces, on rendered photos, in each of the libraries that are named."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import click

from placeprint import Library, Search
from placeprint.demo.scenes import write_scene

from .measuring import post_photo, run_command, seconds, served
from .tables import table_row

_FIRST_PLACE = 300


def timings(db: str, folder: Path, count: int) -> dict[str, float]:
    places = range(_FIRST_PLACE, _FIRST_PLACE + count)
    for place in places:
        write_scene(folder / "photos" / f"{place}.jpg", place, 0, geotagged=True)
    asked = [write_scene(folder / "photos" / "asked" / f"{place}.jpg", place, 1, geotagged=False) for place in places]
    photos, queries = folder / "photos", asked[0].parent
    commands: dict[str, tuple[object, ...]] = {
        f"`geotag`, {count} to learn and {count} to locate": ("geotag", photos),
        "`geotag` again": ("geotag", photos),
        f"`locate`, {count} photos": ("locate", queries),
        f"`locate --progressive`, {count} photos": ("locate", queries, "--progressive"),
        "`explain`": ("explain", asked[0], "--out", folder / "why.png"),
        f"`evaluate --sample {count}`": ("evaluate", "--sample", count),
        "`list`": ("list", "--format", "csv"),
        "`status`": ("status",),
        "`sql`, a count by place": ("sql", "SELECT place, count(*) FROM placeprint.library_photos GROUP BY 1"),
        "`sql`, `similar_photos`": (
            "sql",
            "SELECT * FROM placeprint.similar_photos((SELECT min(photo_id) FROM placeprint.library_photos))",
        ),
    }
    with Library.open(db) as library:
        found = {name: run_command(db, *arguments).seconds for name, arguments in commands.items()}
        for search in (Search(), Search(method="sen"), Search(method="mvss")):
            each = (seconds(partial(library.locate, path, search)) for path in asked)
            found[f"Python, one photo by `{search.method}`"] = statistics.median(each)
        with served(db) as (client, _):
            found["HTTP, one photo"] = statistics.median(seconds(partial(post_photo, client, path)) for path in asked)
            found["HTTP, a page of the list"] = seconds(lambda: client.get("/v1/photos").raise_for_status())
        found[f"`remove`, {count} photos"] = run_command(db, "remove", photos).seconds
    return found


@click.command(help=__doc__)
@click.argument("libraries", nargs=-1, required=True)
@click.option("--photos", type=click.IntRange(1), default=10, show_default=True, help="How many each feature handles.")
def main(libraries: tuple[str, ...], photos: int) -> None:
    columns = []
    for db in libraries:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(timings(db, Path(scratch), photos))
    for name in columns[0]:
        click.echo(table_row([name, *(f"{column[name]:.2f}" for column in columns)]))


if __name__ == "__main__":
    main()
