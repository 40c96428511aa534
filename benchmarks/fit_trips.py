"""Fits the trip model on the albums, and prints how each does with weights that were fitted without it."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import click

from placeprint import Answer, Position, Search
from placeprint.core.safe_writer import anything, check_destination, new_file
from placeprint.geotagging.trip.model import weigh_trip
from placeprint.geotagging.trip.shots import Hints
from placeprint.geotagging.trip.weights import fitted_trip_weights

from .fitting.cases import COLUMNS, figures, read_cases
from .fitting.pictures import read_pictures
from .fitting.trips import fit_trips
from .tables import table_row

_SHIPPED = Path(__file__).parents[1] / "engine" / "geotagging" / "trip"


@click.command(help=__doc__)
@click.option("--albums", type=Path, required=True, help="The album benchmark's folder.")
@click.option("--work", type=Path, required=True, help="The folder that fit_fusion worked in.")
@click.option("--out", type=Path, default=_SHIPPED, help="Where the weights go. Default: into the package.")
def main(albums: Path, work: Path, out: Path) -> None:
    check_destination(out / "weights.json", replaces=anything)
    cases = read_cases(albums, read_pictures(work))
    whole = [case for case in cases if case.name == "lost-fix"]
    start = fitted_trip_weights()
    without = {each.album: fit_trips([other for other in whole if other is not each], start) for each in whole}
    results: dict[str, list[tuple[Position, Answer]]] = defaultdict(list)
    for case in cases:
        trip = weigh_trip(case.hiding(), case.tracks, Hints(), Search(), without[case.album])
        results[case.name] += [(case.truth[shot.path], answer) for shot, answer in trip.answers.items()]
        for clock in trip.clocks:
            click.echo(f"{case.name}, {case.album}: {clock}", err=True)
    click.echo("| each album held out | " + " | ".join(COLUMNS) + " |")
    for name, answers in results.items():
        click.echo(table_row([name, *figures(answers)]))
    text = json.dumps(asdict(fit_trips(whole, start)), indent=2, allow_nan=False)
    with new_file(out / "weights.json", replaces=anything, sources=[Path(__file__)]) as file:
        file.write(f"{text}\n".encode())


if __name__ == "__main__":
    main()
