"""Where the best matches put the camera, and the cues that tell how far off that may be."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.answers import Whereabouts
from ..core.earth import mean_position
from .places import FAR_M, SAME_PLACE_M, SAME_SHOT, likeness, metres_apart
from .ranking import Ranked
from .weights import Cues

# A match that scores this much less counts 1/e as much in the position.
_BLEND = 1.5
_BLENDED_M = 50.0
_GPS_ERROR_M = 15.0


def views_of(ranked: Sequence[Ranked]) -> list[Ranked]:
    """The best match and the others round it, with each shot once. None if it has no position."""
    views: list[Ranked] = []
    for each in ranked:
        if _metres(ranked[0], each) <= FAR_M and not any(
            _metres(view, each) < 1 and likeness(view.candidate, each.candidate) >= SAME_SHOT for view in views
        ):
            views.append(each)
    return views


def blend_positions(views: Sequence[Ranked]) -> tuple[Whereabouts, float]:
    """The weighted mean of the views next to the best, and the error that their cameras state for it."""
    best = views[0].candidate.photo
    close = [(view.candidate.photo, view.score) for view in views if _metres(views[0], view) <= _BLENDED_M]
    errors = np.array([photo.error_m or 0.0 for photo, _ in close])
    weights = np.exp([(score - views[0].score) / _BLEND for _, score in close]) / np.maximum(errors, SAME_PLACE_M) ** 2
    mean = mean_position([photo.position for photo, _ in close if photo.position], weights.tolist())
    spot = Whereabouts(latitude=round(mean.latitude, 7), longitude=round(mean.longitude, 7), place=best.place)
    return spot, float(np.average(errors, weights=weights))


def least_radius(spot: Whereabouts, views: Sequence[Ranked]) -> float:
    """The metres from the spot that hold nine tenths of the views' weight, or a phone's own error if that is more."""
    weights = np.exp([(view.score - views[0].score) / _BLEND for view in views])
    metres = [metres_apart(spot, view.candidate.photo) for view in views]
    return max(_GPS_ERROR_M, float(np.quantile(metres, 0.9, weights=weights, method="inverted_cdf")))


def radius_cues(views: Sequence[Ranked], confidence_cues: Cues) -> Cues:
    """The more points two photos share, the closer their cameras stood. A sparse library seldom has one that close."""
    metres = [_metres(views[0], view) for view in views[1:]]
    return confidence_cues | {
        "spacing": math.log(_GPS_ERROR_M + min([SAME_PLACE_M, *metres])),
        # A match that stands far above other places' is a close view. Without such photos, nothing shows that it is.
        "proven_lead": confidence_cues["lead"] * confidence_cues["far_photos"],
    }


def _metres(a: Ranked, b: Ranked) -> float:
    return metres_apart(a.candidate.photo, b.candidate.photo)
