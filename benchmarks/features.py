"""Times every feature through its interfaces, on rendered photos, in each of the libraries that are named."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import click

from placeprint import Library, Search
from placeprint.demo.scenes import write_scene

from .measuring import post_photo, run_command, seconds, served

_PLACES = range(300, 310)


def timings(db: Path, folder: Path) -> dict[str, float]:
    for place in _PLACES:
        write_scene(folder / "photos" / f"{place}.jpg", place, 0, geotagged=True)
    asked = [write_scene(folder / "photos" / "asked" / f"{place}.jpg", place, 1, geotagged=False) for place in _PLACES]
    photos, queries = folder / "photos", asked[0].parent
    commands: dict[str, tuple[object, ...]] = {
        "`geotag`, 10 to learn and 10 to locate": ("geotag", photos),
        "`geotag` again": ("geotag", photos),
        "`locate`, 10 photos": ("locate", queries),
        "`locate --progressive`, 10 photos": ("locate", queries, "--progressive"),
        "`explain`": ("explain", asked[0], "--out", folder / "why.png"),
        "`evaluate --sample 10`": ("evaluate", "--sample", 10),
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
        found["`remove`, 10 photos"] = run_command(db, "remove", photos).seconds
    return found


@click.command(help=__doc__)
@click.argument("libraries", type=Path, nargs=-1, required=True)
def main(libraries: tuple[Path, ...]) -> None:
    columns = []
    for db in libraries:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(timings(db, Path(scratch)))
    for name in columns[0]:
        click.echo(f"| {name} | " + " | ".join(f"{column[name]:.2f}" for column in columns) + " |")


if __name__ == "__main__":
    main()
