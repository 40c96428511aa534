"""Fits the default method's weights, and prints the tables of docs/methods.md."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from placeprint import Answer, Library, Search
from placeprint.earth import metres_between
from placeprint.search.fusion import (
    Cues,
    Weights,
    confidence_cues,
    judge,
    pair_cues,
    radius_cues,
    rank,
)

from .measuring import accuracy, percent, table_row
from .photo_set import DEFAULT_FOLDER, read_queries
from .trials import ABSENT, SMALL_SIZES, TOWN, WHOLE, Trial, query_features, run_trials, town_trials

WEIGHTS_FILE = Path(__file__).parents[1] / "engine" / "search" / "weights.json"
KEYPOINT_CUES = ("consistent", "inliers")
PAIR_CUES = ("embedding", "patches", *KEYPOINT_CUES)
CONTEXT_CUES = ("constant", "beyond_chance", "lead", "other_view", "background", "rival_inliers")

Judged = list[tuple[Trial, Answer]]


def fit(trials: Sequence[Trial], pair: Sequence[str] = PAIR_CUES, context: Sequence[str] = CONTEXT_CUES) -> Weights:
    trials = [trial for trial in trials if trial.evidence]
    score = _fit_score([trial for trial in trials if trial.kind == WHOLE], pair)
    return Weights(
        score=score, confidence=_fit_confidence(trials, score, (*pair, *context, "small_library")), radius={}
    )


def _fit_score(trials: Sequence[Trial], names: Sequence[str]) -> Cues:
    """A softmax over each query's candidates, which puts as much as it can on the right ones. Sets count equally."""
    cues = np.zeros((len(trials), max(len(trial.evidence) for trial in trials), len(names)))
    real, right = np.zeros((2, *cues.shape[:2]), bool)
    for row, trial in enumerate(trials):
        cues[row, : len(trial.evidence)] = _matrix([pair_cues(each) for each in trial.evidence], names)
        real[row, : len(trial.evidence)] = True
        right[row, : len(trial.evidence)] = [each.photo.place in trial.query.accepted for each in trial.evidence]
    sets, usable = [trial.query.set_name for trial in trials], right.any(axis=1)
    shares = np.array([1 / sets.count(name) for name in sets])[usable]

    def loss(weights: NDArray[np.float64]) -> float:
        scores = cues[usable] @ weights
        return float(shares @ (logsumexp(scores, 1, real[usable]) - logsumexp(scores, 1, right[usable])))

    return _named(minimize(lambda w: loss(w) + 1e-5 * w @ w, np.ones(len(names))).x, names)


def _fit_confidence(trials: Sequence[Trial], score: Cues, names: Sequence[str]) -> Cues:
    """Logistic regression on whether the best match is right."""
    rankings = [rank(trial.evidence, score) for trial in trials]
    cues = _matrix([confidence_cues(ranked, t.photos) for t, ranked in zip(trials, rankings, strict=True)], names)
    right = [ranked[0].evidence.photo.place in t.query.accepted for t, ranked in zip(trials, rankings, strict=True)]
    signs, shares = np.where(right, 1, -1), np.array([trial_weight(trial) for trial in trials])

    def regress(columns: NDArray[np.float64], offset: NDArray[np.float64] | float) -> NDArray[np.float64]:
        start = np.zeros(columns.shape[1])
        return np.asarray(minimize(lambda w: shares @ np.logaddexp(0, -signs * (offset + columns @ w)), start).x)

    # The library's size comes second, so that it shifts the odds and leaves the worth of the evidence alone.
    evidence = regress(cues[:, :-1], 0.0)
    return _named(np.append(evidence, regress(cues[:, -1:], cues[:, :-1] @ evidence)), names)


def trial_weight(trial: Trial) -> float:
    """Makes up a user's mix: a large library mostly shows the place asked about, and a small one seldom does."""
    return 1.0 if trial.kind in (WHOLE, TOWN) else 0.3 if trial.present or trial.kind == ABSENT else 1.5


def fit_radius(trials: Sequence[Trial], weights: Weights, names: Sequence[str] = ("constant", "score")) -> Weights:
    """Quantile regression: nine in ten located queries lie within the radius."""
    rows, logs = [], []
    for trial, answer in judged(trials, weights):
        if trial.kind == WHOLE and trial.query.position and answer.position:
            rows.append(radius_cues(rank(trial.evidence, weights.score)))
            logs.append(math.log(1 + metres_between(trial.query.position, answer.position)))
    cues = _matrix(rows, names)

    def loss(w: NDArray[np.float64]) -> float:
        return float(np.maximum(0.9 * (logs - cues @ w), -0.1 * (logs - cues @ w)).sum())

    return replace(weights, radius=_named(minimize(loss, [4.0, 0.0][: len(names)], method="Nelder-Mead").x, names))


def judged(trials: Sequence[Trial], weights: Weights) -> Judged:
    return [(trial, judge(trial.evidence, trial.photos, weights).answer(Search())) for trial in trials]


def summary_row(name: str, results: Judged) -> str:
    whole = [(trial.query, answer) for trial, answer in results if trial.kind == WHOLE]
    absent = [
        percent([a.status == "located" for t, a in results if t.kind == kind and not t.present])
        for kind in (*map(str, SMALL_SIZES), ABSENT, TOWN)
    ]
    return table_row(name, accuracy([query for query, _ in whole], [answer for _, answer in whole]) + absent)


def report(trials: Sequence[Trial], without_model: Sequence[Trial]) -> None:
    weights = fit_radius(trials, fit(trials))
    plain = fit_radius(without_model, fit(without_model, KEYPOINT_CUES, ["constant", "lead"]), ["constant"])
    WEIGHTS_FILE.write_text(
        json.dumps({"with_model": asdict(weights), "without_model": asdict(plain)}, indent=2) + "\n"
    )
    sets = sorted({trial.query.set_name for trial in trials})
    held_out: Judged = []
    for name in sets:
        others = fit([trial for trial in trials if trial.query.set_name != name])
        held_out += judged([trial for trial in trials if trial.query.set_name == name], others)
    results = judged(trials, weights)
    click.echo(
        "top-1 by set, mean top-1, mean right, precision; located when absent: unknown, 10, 100, taken out, town"
    )
    click.echo(summary_row("fitted", results))
    click.echo(summary_row("leave one set out", held_out))
    needs = {"beyond_chance": "inliers", "rival_inliers": "inliers", "other_view": "patches", "background": "patches"}
    for cues in (["embedding"], ["embedding", "patches"], ["embedding", *KEYPOINT_CUES], ["patches", *KEYPOINT_CUES]):
        context = [name for name in CONTEXT_CUES if name not in needs or needs[name] in cues]
        click.echo(summary_row(" + ".join(cues), judged(trials, fit(trials, cues, context))))
    by_look = [replace(t, evidence=[each for each in t.evidence if each.by_look]) for t in trials]
    click.echo(summary_row("no phrase candidates", judged(by_look, fit(by_look))))
    click.echo(summary_row("without the model", judged(without_model, plain)))
    click.echo("confidence; then answers and share right in: the whole library, 100 photos, 10 photos, the fitted mix")
    for low, high in ((0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1)):
        inside = [
            (t, a.matches[0].place in t.query.accepted) for t, a in results if a.matches and low <= a.confidence < high
        ]
        groups = [[right for t, right in inside if t.kind == kind] for kind in (WHOLE, "100", "10")]
        mix = np.average([right for _, right in inside], weights=[trial_weight(t) for t, _ in inside])
        cells = " | ".join(f"{percent(group):.0f}% of {len(group)}" for group in groups)
        click.echo(f"| {low} to {high} | {cells} | {mix:.0%} |")
    covered = [
        metres_between(trial.query.position, answer.position) <= (answer.radius_m or 0)
        for trial, answer in results
        if trial.kind == WHOLE and trial.query.position and answer.position
    ]
    click.echo(f"the truth lies within the radius for {sum(covered)} of {len(covered)}")


def _matrix(rows: Sequence[Cues], names: Sequence[str]) -> NDArray[np.float64]:
    return np.array([[row[name] for name in names] for row in rows])


def _named(values: NDArray[np.float64], names: Sequence[str]) -> Cues:
    return dict(zip(names, values.round(3).tolist(), strict=True))


@click.command(help=__doc__)
@click.option("--db", required=True, help="A library of the benchmark's photos; they are added if need be.")
@click.argument("folder", type=Path, default=DEFAULT_FOLDER)
def main(db: str, folder: Path) -> None:
    queries = read_queries(folder)
    with Library.open(db) as library:
        library.add(folder / "library.csv")
        features = query_features(queries)
        report(
            run_trials(library, queries, features) + town_trials(),
            run_trials(library, queries[::3], features[::3], use_model=False),
        )


if __name__ == "__main__":
    main()
