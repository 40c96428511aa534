"""Fits the weights that tell which way up a picture is, on library photos that no query shows."""

import json
import re
from functools import cache
from pathlib import Path
from typing import BinaryIO

import click
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from placeprint.core.safe_writer import check_destination, new_file
from placeprint.core.workers import in_parallel
from placeprint.photos.decode import decode, read_photo
from placeprint.vision.dinov2 import load_dinov2, turn_cues

from .photo_set import DEFAULT_FOLDER, distractors

WEIGHTS_FILE = Path(__file__).parents[1] / "engine" / "vision" / "upright.json"
_PENALTY = 2e-4

_model = cache(load_dinov2)


def cues_of(sample: tuple[Path, int]) -> NDArray[np.float32]:
    """(4, 768) for the photo turned clockwise, rolled so that the turn that undoes it comes first."""
    path, turns = sample
    picture = np.ascontiguousarray(np.rot90(decode(read_photo(path)), -turns))
    return np.roll(turn_cues(_model().tokens(picture)), -turns, axis=0)


def fit(cues: NDArray[np.float32]) -> NDArray[np.float64]:
    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = log_softmax(cues @ weights, axis=1)
        gradient = (np.einsum("nk,nkd->d", np.exp(logs), cues) - cues[:, 0].sum(axis=0)) / len(cues)
        return _PENALTY * weights @ weights / 2 - logs[:, 0].mean(), gradient + _PENALTY * weights

    return np.asarray(minimize(loss, np.zeros(cues.shape[2]), jac=True, method="L-BFGS-B").x)


def _holds_weights(file: BinaryIO) -> bool:
    return re.fullmatch(rb"\[[-\d., ]+\]\s*", file.read()) is not None


@click.command(help=__doc__)
@click.argument("folder", type=Path, default=DEFAULT_FOLDER)
@click.option("--out", type=Path, default=WEIGHTS_FILE, help="The file for the weights. Default: the package's.")
def main(folder: Path, out: Path) -> None:
    check_destination(out, replaces=_holds_weights)
    paths = [photo.path for photo in distractors(folder)]
    if len(paths) < 2:
        raise click.ClickException(f"{folder / 'library.csv'} needs at least two photos of places named other-N")
    upright = [(path, 0) for path in paths[::2]]
    turned = [(path, (1, 3, 1, 3, 2)[number % 5]) for number, path in enumerate(paths[1::2] + paths[::5])]
    cues = np.array(list(in_parallel(cues_of, upright + turned)))
    held_out = np.array([paths.index(path) % 7 == 0 for path, _ in upright + turned])
    right = (cues[held_out] @ fit(cues[~held_out])).argmax(axis=1) == 0
    click.echo(f"right on {right.mean():.1%} of {len(right)} held-out pictures")
    text = json.dumps(fit(cues).round(2).tolist(), allow_nan=False)
    with new_file(out, replaces=_holds_weights, sources=[Path(__file__)]) as file:
        file.write(f"{text}\n".encode())


if __name__ == "__main__":
    main()
