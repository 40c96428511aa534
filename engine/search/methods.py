"""Runs a search's method. What each needs and refuses is in core, since the commands and the client ask that too."""

from collections.abc import Callable
from dataclasses import replace

from ..core.answers import DEFAULT, METHODS, MVSS, SEN, Method, Search
from ..store.candidates import Snapshot
from ..vision.appearance import Model
from ..vision.features import Features
from .fusion import judge
from .gathering import gather_evidence
from .papers import mvss, sen
from .verdict import Verdict
from .weights import weights_for


def default(query: Features, snapshot: Snapshot, search: Search, model: Model | None) -> Verdict:
    weights = weights_for(model if query.appearance else None)
    return judge(gather_evidence(query, snapshot, weights), weights, search.threshold)


_RUNS: dict[Method, Callable[[Features, Snapshot, Search, Model | None], Verdict]] = {
    DEFAULT: default,
    SEN: lambda query, snapshot, search, _: sen(query, snapshot, search),
    MVSS: lambda query, snapshot, search, _: mvss(query, snapshot, search),
}


def verdict_on(query: Features, snapshot: Snapshot | None, search: Search, model: Model | None) -> Verdict:
    """`model` is the library's. A vetoed query still gets its matches, so that the user can see what it resembles."""
    method = METHODS[search.method]
    if snapshot is None:
        verdict = Verdict(matches=[], doubt="the library is empty")
    elif snapshot.allowed == []:
        verdict = Verdict(matches=[], doubt=f"no library photo lies within {search.within_km:g} km of that position")
    else:
        verdict = replace(_RUNS[method](query, snapshot, search, model), vocabulary=snapshot.vocabulary)
    if reason := method.veto(query.placeless):
        return replace(verdict, spot=None, confidence=0.0, radius_m=None, doubt=reason)
    return verdict
