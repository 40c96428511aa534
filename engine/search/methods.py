"""The methods by name."""

from collections.abc import Callable
from dataclasses import replace

from ..core.answers import Method, Search
from ..store.candidates import Snapshot
from ..vision.features import Features
from .fusion import judge
from .gathering import gather_evidence
from .papers import mvss, sen
from .verdict import Verdict
from .weights import fitted_weights


def default(query: Features, snapshot: Snapshot, search: Search) -> Verdict:
    weights = fitted_weights(with_model=query.appearance is not None)
    return judge(gather_evidence(query, snapshot, weights), weights, search.threshold)


METHODS: dict[Method, Callable[[Features, Snapshot, Search], Verdict]] = {"default": default, "sen": sen, "mvss": mvss}


def verdict_on(query: Features, snapshot: Snapshot | None, search: Search) -> Verdict:
    verdict = _searched(query, snapshot, search)
    if query.placeless and search.method == "default":
        return replace(verdict, spot=None, confidence=0.0, radius_m=None, doubt=query.placeless)
    return verdict


def _searched(query: Features, snapshot: Snapshot | None, search: Search) -> Verdict:
    if snapshot is None:
        return Verdict(matches=[], doubt="the library is empty")
    if snapshot.allowed == []:
        return Verdict(matches=[], doubt=f"no library photo lies within {search.within_km:g} km of that position")
    return replace(METHODS[search.method](query, snapshot, search), vocabulary=snapshot.vocabulary)
