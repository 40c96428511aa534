"""Fits the default method's weights on albums, streets and landmarks, and prints the tables of docs/methods.md."""

import json
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import click
import numpy as np
from numpy.typing import NDArray

from placeprint.core.safe_writer import anything, check_destination, new_file
from placeprint.evaluation.truth import Query
from placeprint.search import ranking
from placeprint.search.weights import Weights, fitted_weights
from placeprint.vision.priors import Priors

from .fitting.pictures import write_pictures
from .fitting.priors import examples_of, fit_priors
from .fitting.splits import (
    Kind,
    Shot,
    Split,
    album_splits,
    filled,
    folder_split,
    rendered_split,
    shots_in,
    track_splits,
)
from .fitting.tables import COLUMNS, Judged, all_stays, calibration_rows, judged, summary_row
from .fitting.trials import Setting, Trial, narrowed, run_trials
from .fitting.weights import WITH_MODEL, WITHOUT_MODEL, fit, measure
from .photo_set import DEFAULT_FOLDER

_SHIPPED = Path(__file__).parents[1] / "engine" / "search"
_TRIALS = "trials.pickle"
_FILES = ("weights.json", "priors.json")


@dataclass(frozen=True, kw_only=True)
class Study:
    priors: Priors  # fitted on all photos
    trials: list[Trial]  # an album's are run with priors that were fitted without it
    without_model: list[Trial]
    embeddings: dict[Path, NDArray[np.float32]]  # of the albums' photos


def run_study(splits: Sequence[Split], boxes: Path, work: Path) -> Study:
    with ExitStack() as stack:
        libraries = [stack.enter_context(filled(work / f"library-{at}", s.library)) for at, s in enumerate(splits)]
        shots: dict[Path, Shot] = {}
        for split, library in zip(splits, libraries, strict=True):
            shots |= shots_in(library, split.library)
        # One more library only keeps the other queries' features for the next run.
        rest = {each.path for split in splits for each in split.queries} - shots.keys()
        asked = [Query(path=path, accepted=frozenset({"query"})) for path in sorted(rest)]
        shots |= shots_in(stack.enter_context(filled(work / "queries", asked)), asked)
        examples = examples_of(splits, shots, boxes)
        priors = fit_priors(examples)
        albums = {split.name for split in splits if split.kind == Kind.ALBUM}
        held_out = {name: fit_priors([each for each in examples if each.split != name]) for name in albums}
        trials, without_model = [], []
        for split, library in zip(splits, libraries, strict=True):
            click.echo(f"Asking {split.name}", err=True)
            weights = replace(fitted_weights(with_model=True), priors=held_out.get(split.name, priors))
            trials += run_trials(split, library, shots, weights)
            without_model += run_trials(split, library, shots, fitted_weights(with_model=False), with_model=False)
    in_albums = {each.path for s in splits if s.kind == Kind.ALBUM for each in (*s.library, *s.queries)}
    embeddings = {path: look.embedding for path in sorted(in_albums) if (look := shots[path].features.appearance)}
    return Study(priors=priors, trials=trials, without_model=without_model, embeddings=embeddings)


def held_out(trials: Sequence[Trial], group: Callable[[Trial], str | None]) -> tuple[Weights, Judged]:
    """The weights from all trials, and each trial as judged by those fitted without its group, if it has one."""
    measured, start = measure(trials), fitted_weights(with_model=True)
    fits = {
        name: fit([each for each in measured if name is None or group(each[0]) != name], WITH_MODEL, start)
        for name in {None, *map(group, trials)}
    }
    return fits[None], [result for trial in trials for result in judged([trial], fits[group(trial)])]


def album_of(trial: Trial) -> str | None:
    return trial.split.name if trial.split.kind == Kind.ALBUM else None


def ablations(trials: Sequence[Trial]) -> Iterator[str]:
    """Each row is fitted anew, and each album is judged without itself."""
    unmoving = [replace(trial, evidence=all_stays(trial.evidence)) for trial in trials]
    yield summary_row("nothing counts as movable", held_out(unmoving, album_of)[1])
    with mock.patch.object(ranking, "seen_elsewhere", lambda layout, _: 0 * layout.usual + 0.3):
        yield summary_row("nothing counts as common", held_out(trials, album_of)[1])
        yield summary_row("neither", held_out(unmoving, album_of)[1])


def write_weights(folder: Path, priors: Priors, **parts: Weights) -> None:
    cues = {name: {key: part for key, part in vars(each).items() if key != "priors"} for name, each in parts.items()}
    probes = {name: probe.as_json() for name, probe in vars(priors).items()}
    texts = json.dumps(cues, indent=2, allow_nan=False), json.dumps(probes, separators=(",", ":"), allow_nan=False)
    # They belong together, so neither is replaced until both are written.
    with ExitStack() as stack:
        for name, text in zip(_FILES, texts, strict=True):
            file = stack.enter_context(new_file(folder / name, replaces=anything, sources=[Path(__file__)]))
            file.write(f"{text}\n".encode())
            file.flush()


@click.command(help=__doc__)
@click.option("--albums", type=Path, required=True, help="The album benchmark's folder.")
@click.option("--streets", type=Path, required=True, help="The street benchmark's folder.")
@click.option("--landmarks", type=Path, default=DEFAULT_FOLDER, help="The landmark benchmark's folder.")
@click.option("--boxes", type=Path, required=True, help="What benchmarks.label_movable printed.")
@click.option("--rendered", default=60, show_default=True, help="How many places the rendered library has.")
@click.option("--work", type=Path, required=True, help="A folder for its libraries. A later run reuses them.")
@click.option("--out", type=Path, default=_SHIPPED, help="Where the weights go. Default: into the package.")
@click.option("--same-trials", is_flag=True, help="Fit on the last run's trials, as when only the cues have changed.")
def main(
    albums: Path, streets: Path, landmarks: Path, boxes: Path, rendered: int, work: Path, out: Path, same_trials: bool
) -> None:
    for name in _FILES:
        check_destination(out / name, replaces=anything)
    splits = [
        *album_splits(albums),
        folder_split(streets, Kind.STREETS),
        folder_split(landmarks, Kind.LANDMARKS),
        rendered_split(work / "rendered", rendered),
        *track_splits(albums),
    ]
    if not same_trials:
        study = run_study(splits, boxes, work)
        (work / _TRIALS).write_bytes(pickle.dumps(vars(study)))
    else:
        study = Study(**pickle.loads((work / _TRIALS).read_bytes()))
    trials, without_model = (each + narrowed(each) for each in (study.trials, study.without_model))
    weights, results = held_out(trials, album_of)
    # Strangers are asked both ways round, and the benchmark's own way comes first.
    guesses = {t.query.path: result.guess for t, result in reversed(results) if t.setting == Setting.WHOLE}
    write_pictures(work, study.embeddings, guesses)
    plain = fit(measure(without_model), WITHOUT_MODEL, weights)
    click.echo("| | " + " | ".join(COLUMNS) + " |")
    click.echo(summary_row("each album held out", results))
    by_set = held_out(trials, lambda trial: album_of(trial) or trial.query.set_name or None)[1]
    click.echo(summary_row("each album and set held out", by_set))
    for row in ablations(trials):
        click.echo(row)
    click.echo(summary_row("without the model", judged(without_model, plain)))
    click.echo("\n| confidence | albums | streets | landmarks |")
    click.echo("\n".join(calibration_rows(results)))
    write_weights(out, study.priors, with_model=weights, without_model=plain)


if __name__ == "__main__":
    main()
