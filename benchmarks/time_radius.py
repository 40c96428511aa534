"""Checks the radius of time estimates on a walk whose photos all have a time and a position."""

from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from statistics import median

import click

from placeprint.core.earth import metres_between
from placeprint.geotagging.tracks import Interpolation, Tracks
from placeprint.photos.discover import Found, discover
from placeprint.photos.tags import read_tags
from placeprint.store.catalogue import Photo


def read_walk(folder: Path) -> list[Photo]:
    all_tags = [read_tags(found) for found in discover([folder]) if isinstance(found, Found)]
    photos = [
        Photo(id=number, path="", source=None, taken_at=tags.taken_at, camera=tags.camera, **vars(tags.position))
        for number, tags in enumerate(all_tags)
        if tags.position and tags.taken_at
    ]
    return sorted(photos, key=lambda photo: str(photo.taken_at))


def report(title: str, cases: Iterable[tuple[Photo, list[Photo]]]) -> None:
    errors, radii, asked = [], [], 0
    for photo, anchors in cases:
        asked += 1
        between = Tracks(anchors).at(photo.camera, photo.taken_at)
        if isinstance(between, Interpolation) and photo.position:
            errors.append(metres_between(between.position, photo.position))
            radii.append(between.radius_m)
    click.echo(f"{title}: {len(errors)} of {asked} estimated")
    if errors:
        inside = sum(error <= radius for error, radius in zip(errors, radii, strict=True))
        click.echo(f"  {inside} inside the radius; median error {median(errors):.0f} m, radius {median(radii):.0f} m")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    walk = read_walk(folder)
    report("Leave one out", ((photo, [other for other in walk if other != photo]) for photo in walk[1:-1]))
    report("Any two anchors", ((photo, [before, after]) for before, photo, after in combinations(walk, 3)))


if __name__ == "__main__":
    main()
