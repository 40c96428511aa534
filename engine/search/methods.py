"""The methods by name."""

from collections.abc import Callable

from ..answers import Answer, Method, Search
from ..store.candidates import Snapshot
from ..vision.features import Features
from .evidence import gather_evidence
from .fusion import fitted_weights, judge
from .papers import mvss, sen
from .verdict import Verdict


def default(query: Features, snapshot: Snapshot, search: Search) -> Verdict:
    weights = fitted_weights(with_model=query.appearance is not None)
    return judge(gather_evidence(query, snapshot), snapshot.photos, weights)


METHODS: dict[Method, Callable[[Features, Snapshot, Search], Verdict]] = {"default": default, "sen": sen, "mvss": mvss}


def answer_query(query: Features, snapshot: Snapshot, search: Search) -> Answer:
    if snapshot.allowed == []:
        return Answer(status="unknown", reason=f"no library photo lies within {search.within_km:g} km of that position")
    return METHODS[search.method](query, snapshot, search).answer(search)
