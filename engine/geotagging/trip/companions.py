"""Decides, scene by scene, whether a camera was with a timeline and how their clocks differed.

A hidden Markov model runs over the scenes. Its state is an offset and a relation, or else "no offset is known".
The offset holds for a stretch of the trip, until the clock is set, reset or left behind by a change of zone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .cameras import DAY_S, nearest_of
from .offsets import HOUR_S, Offset
from .shots import Floats, Indices

# The relations: side by side; companions who have parted for a while; strangers who keep the same hours.
_TOGETHER, _PARTED, _STRANGERS = range(3)
_REJOINING = 0.2
# The chance that the offset changes between two scenes, beside that of the time between them.
_CHANGE, _CHANGE_DAYS = 0.002, 60
_DRIFT_S = 300
_MATCHING_RATIO = np.log(3)


@dataclass(frozen=True, kw_only=True)
class Relation:
    """What is believed of the camera and the timeline beforehand."""

    companions: float  # the chance that they travel together
    parting: float  # the chance that companions part between two scenes


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """For the s scenes that were compared."""

    scenes: Indices  # (s,) the camera's numbers for them
    offsets: Sequence[Offset]
    likeliest: Indices  # (s,) which offset
    together: Floats  # (s,) the chance that the camera was with the timeline, at about that offset
    matching: NDArray[np.bool_]  # (s,) the scene's own pictures bear it out


def align(offsets: Sequence[Offset], relation: Relation, extra: Floats | float = 0.0) -> Alignment:
    """The offsets' sightings must be of the same photos. `extra` is (s,) further log-evidence for being together."""
    first = offsets[0].sightings
    pictures = np.column_stack([o.sightings.by_scene(o.sightings.by_pictures(o.ahead)) for o in offsets])
    rhythm = np.column_stack([o.sightings.by_scene(o.sightings.by_rhythm(o.ahead)) for o in offsets])
    emissions = np.exp(np.stack([(pictures.T + extra).T + rhythm, rhythm, rhythm], axis=2))  # (s, k, 3)
    starts = first.seconds[np.searchsorted(first.scenes, np.arange(len(first.scene_numbers)))]
    shares = _posterior(emissions, offsets, relation, np.diff(starts))[:, :, _TOGETHER]
    likeliest, scenes = shares.argmax(axis=1), np.arange(len(shares))
    # Offsets from local time and from UTC may name one moment, and so may two that differ by their doubt.
    in_utc = np.column_stack([_ahead_of_utc(each, starts) for each in offsets])
    doubts = np.array([each.doubt for each in offsets])
    alike = abs(in_utc - in_utc[scenes, likeliest, None]) <= 2 * (doubts + doubts[likeliest, None])
    return Alignment(
        scenes=first.scene_numbers,
        offsets=offsets,
        likeliest=likeliest,
        together=(shares * alike).sum(axis=1),
        matching=pictures[scenes, likeliest] > _MATCHING_RATIO,
    )


def _ahead_of_utc(offset: Offset, moments: Floats) -> Floats:
    timeline = offset.sightings.timeline
    return np.asarray(offset.ahead + timeline.zone_offsets[nearest_of(timeline.seconds, moments - offset.ahead)])


def _posterior(emissions: Floats, offsets: Sequence[Offset], relation: Relation, gaps: Floats) -> Floats:
    """(s, k, 3) by the forward-backward algorithm. The state after the k offsets is "none of them"."""
    masses = np.array([each.mass for each in offsets], float)
    masses /= max(1.0, masses.sum())
    masses = np.append(masses, 1 - masses.sum())
    emissions = np.concatenate([emissions, np.ones((len(emissions), 1, 3))], axis=1)
    parted = relation.parting / (relation.parting + _REJOINING)
    relations = np.array([relation.companions * (1 - parted), relation.companions * parted, 1 - relation.companions])
    moves = np.array([[1 - relation.parting, relation.parting, 0], [_REJOINING, 1 - _REJOINING, 0], [0, 0, 1]])
    jumps = _jumps(np.array([each.ahead for each in offsets]), masses)
    renewals = -np.expm1(-gaps / (_CHANGE_DAYS * DAY_S))
    change = _CHANGE if len(offsets) > 1 else 0.0
    steady = (1 - change) * np.eye(len(masses)) + change * jumps
    fresh = np.outer(masses, relations)

    forward = np.empty_like(emissions)
    state = fresh
    for at, emission in enumerate(emissions):
        if at:
            state = (1 - renewals[at - 1]) * (steady.T @ state @ moves) + renewals[at - 1] * fresh
        state = state * emission
        forward[at] = state = state / state.sum()
    later = np.ones_like(fresh)
    for at in range(len(emissions) - 1, 0, -1):
        later = later * emissions[at]
        later = (1 - renewals[at - 1]) * (steady @ later @ moves.T) + renewals[at - 1] * (fresh * later).sum()
        later /= later.max()
        forward[at - 1] *= later
    return np.asarray(forward / forward.sum(axis=(1, 2), keepdims=True))[:, :-1]


def _jumps(aheads: Floats, masses: Floats) -> Floats:
    """(k + 1, k + 1): a clock that changes mostly drifts a little, or moves by whole hours."""
    steps = aheads[:, None] - aheads
    related = (abs(steps - np.round(steps / HOUR_S) * HOUR_S) <= _DRIFT_S) & (abs(steps) <= DAY_S) & (steps != 0)
    jumps = np.pad(related / 4, (0, 1)) + masses
    return np.asarray(jumps / jumps.sum(axis=1, keepdims=True))
