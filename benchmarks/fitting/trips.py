"""Fits the trip model's weights on albums in which the positions are hidden in several ways."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from placeprint import Search
from placeprint.core.answers import MIN_CONFIDENCE, WIDEST_RADIUS_M
from placeprint.core.earth import metres_between
from placeprint.geotagging.trip.cameras import Camera, cameras_of
from placeprint.geotagging.trip.model import likenesses, weigh_trip
from placeprint.geotagging.trip.motion import Bracket
from placeprint.geotagging.trip.shots import Hints, Shot, metres, points_of, position_of
from placeprint.geotagging.trip.sightings import Sightings
from placeprint.geotagging.trip.timelines import NO_GAP_S, Source, Timeline
from placeprint.geotagging.trip.weighing import agreement_cues
from placeprint.geotagging.trip.weights import Cues, TripWeights, weighted

from .cases import Case
from .regression import Loss, Vector, logistic_loss, quantile_loss, regress

NEAR = ("gap", "far_gap", "progress", "pace")
RADIUS = ("gap", "progress", "pace")
AREA = ("gap", "length", "progress", "pace")
# A wrong position is worse than none, so it counts this many times in the fit. The confidence understates by as much.
WRONG_COUNTS = 1.7
IN_RADIUS, IN_AREA = 0.9, 0.92

_RANDOM_HIDINGS = 6
# Time is seldom needed for a photo that its picture places.
_SEEN_COUNTS = 0.15
_AREA_GAP_S = 12 * 3600


def fit_trips(albums: Sequence[Case], start: TripWeights) -> TripWeights:
    weights = replace(_fit_motion(albums, start), likeness=_fit_likeness(albums))
    agreements, links = [], []
    for album in albums:
        for shots in _both_ways(album):
            trip = weigh_trip(shots, [], Hints(), Search(), replace(weights, link={"constant": -np.inf}))
            for shot, time in trip.times.items():
                if shot.picture and time.point is not None and (cues := agreement_cues(shot.picture, time)):
                    agreements.append((cues, metres_between(position_of(time.point), album.truth[shot.path])))
            for shot, donor, cues in likenesses(shots, trip.answers):
                if position := trip.answers[donor].position:
                    links.append((cues, metres_between(position, album.truth[shot.path])))
    return replace(weights, agreement=_fit_chance(agreements), link=_fit_chance(links))


def _both_ways(album: Case) -> list[list[Shot]]:
    return [album.hiding(), album.hiding({shot.path for shot in album.shots if shot.tagged})]


def _at_random(album: Case) -> Iterator[list[Shot]]:
    """Runs of photos lose their position, as they do when a phone loses its fix."""
    timed = sorted((shot for shot in album.shots if shot.taken_at), key=lambda shot: str(shot.taken_at))
    for seed in range(_RANDOM_HIDINGS):
        random = Random(seed)
        runs = (turn % 2 for turn in range(len(timed)) for _ in range(random.randint(1, 4 + seed % 2 * 2)))
        yield album.hiding({shot.path for shot, hidden in zip(timed, runs, strict=False) if hidden})


def _with_own_timeline(shots: Sequence[Shot]) -> Iterator[tuple[Camera, Timeline]]:
    for camera in cameras_of(shots, Hints()):
        if camera.tagged.any() and not camera.tagged.all():
            tagged = np.flatnonzero(camera.tagged)
            yield camera, Timeline.of(camera, tagged, camera.seconds[tagged])


def _fit_motion(albums: Sequence[Case], start: TripWeights) -> TripWeights:
    parts: list[Cues] = []
    for album in albums:
        for shots in (*_both_ways(album), *_at_random(album)):
            for camera, timeline in _with_own_timeline(shots):
                asked = np.flatnonzero(~camera.tagged)
                ones = np.ones(len(asked))
                source = Source(timeline=timeline, moments=camera.seconds[asked], doubts=0 * ones, together=ones)
                before, after = source.sides(0, 0)
                bracket = Bracket(before=before, after=after)
                truth = [album.truth[camera.shots[at].path] for at in asked]
                points = points_of(*np.array([(each.latitude, each.longitude) for each in truth]).T)
                # Each photo is hidden in about half of the hidings, and should count about once in all.
                counts = np.where(camera.chances[asked] >= MIN_CONFIDENCE, _SEEN_COUNTS, 1) * 2 / (2 + _RANDOM_HIDINGS)
                errors = metres(bracket.blend(before.points, after.points), points)
                rows = bracket.cues() | {"error": errors, "count": counts, "seconds": bracket.near.gaps}
                parts.append({name: values[bracket.near.gaps < NO_GAP_S] for name, values in rows.items()})
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    right, counts, logs = rows["error"] <= WIDEST_RADIUS_M, rows["count"], np.log(5 + rows["error"])
    near = _regress(rows, NEAR, logistic_loss(right, counts * np.where(right, 1, WRONG_COUNTS)))
    located = expit(weighted(rows, near)) >= MIN_CONFIDENCE
    vague = ~located & (rows["seconds"] <= _AREA_GAP_S)
    return replace(
        start,
        near=near,
        radius=_regress(rows, RADIUS, quantile_loss(logs, counts * located, IN_RADIUS)),
        area=_regress(rows, AREA, quantile_loss(logs, counts * vague, IN_AREA)),
    )


def _fit_likeness(albums: Sequence[Case]) -> dict[str, float]:
    """The values under which a camera's hidden photos are likeliest to have been taken with its tagged ones."""
    pairs = [pair for album in albums for shots in _both_ways(album) for pair in _with_own_timeline(shots)]

    def named(values: Vector) -> dict[str, float]:
        share, half_life, sharpness = expit(values[0]), *np.exp(values[1:])
        return {"share": round(float(share), 3), "half_life": round(half_life), "sharpness": round(float(sharpness), 2)}

    def loss(values: Vector) -> float:
        sightings = (Sightings(camera, np.flatnonzero(~camera.tagged), line, named(values)) for camera, line in pairs)
        return float(((values - usual) ** 2).sum()) - sum(
            each.by_scene(each.by_pictures(0)).sum() for each in sightings
        )

    usual = np.array([1, np.log(900), np.log(10)])
    simplex = usual + np.vstack([np.zeros(3), np.eye(3) / 2])
    return named(minimize(loss, usual, method="Nelder-Mead", options={"initial_simplex": simplex, "maxfev": 40}).x)


def _fit_chance(rows: Sequence[tuple[Cues, float]]) -> dict[str, float]:
    """With nothing to fit on, a chance of nearly none, so that the evidence is not used."""
    if not rows:
        return {"constant": -10.0}
    cues = {name: np.concatenate([each[name] for each, _ in rows]) for name in rows[0][0]}
    right = np.array([error <= WIDEST_RADIUS_M for _, error in rows])
    return _regress(cues, list(cues), logistic_loss(right, np.where(right, 1, WRONG_COUNTS)), rising=True)


def _regress(cues: Cues, names: Sequence[str], loss: Loss, *, rising: bool = False) -> dict[str, float]:
    columns = [cues[name] for name in names]
    return regress(np.column_stack([np.ones(len(columns[0])), *columns]), ("constant", *names), loss, rising=rising)
