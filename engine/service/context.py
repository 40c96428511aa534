"""What routes ask for: the running service, and the search that a request's parameters describe."""

from typing import Annotated

from fastapi import Depends, Query, Request
from starlette.exceptions import HTTPException

from ..core.answers import Distance, Method, Search
from ..core.earth import Position
from ..core.workers import core_count
from ..library.library import Library
from .lanes import Lane
from .metrics import Metrics
from .settings import Settings

_DEFAULTS = Search()


class Service:
    """Each kind of work has its own lane, so that a change waiting for a long add holds up no search."""

    def __init__(self, library: Library, settings: Settings) -> None:
        self.library = library
        self.settings = settings
        threads, wait = settings.searches or core_count(), settings.wait_seconds
        waiting = threads * settings.waiting_per_search
        self.searches = Lane("searches", threads=threads, waiting=waiting, wait_seconds=wait)
        self.changes = Lane("changes", threads=1, waiting=8, wait_seconds=wait)
        self.reads = Lane("reads", threads=3, waiting=128, wait_seconds=wait)
        self.checks = Lane("checks", threads=1, waiting=32, wait_seconds=wait)
        self._lanes = self.searches, self.changes, self.reads, self.checks
        self.metrics = Metrics(self._lanes)

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _search(
    method: Method = _DEFAULTS.method,
    min_confidence: Annotated[float | None, Query(ge=0, le=1, description="Answer unknown below this.")] = None,
    near: Annotated[str | None, Query(description="LAT,LON. Search only round this position.")] = None,
    within_km: Annotated[float | None, Query(gt=0, allow_inf_nan=False, description="How far from `near`.")] = None,
    k: Annotated[int, Query(ge=1, le=1000, description="sen: matches that vote.")] = _DEFAULTS.k,
    distance: Annotated[Distance, Query(description="mvss: how histograms are compared.")] = _DEFAULTS.distance,
    matches: Annotated[int, Query(ge=1, le=100, description="The most matches to list.")] = _DEFAULTS.matches,
) -> Search:
    if (near is None) != (within_km is None):
        raise HTTPException(422, "near and within_km go together")
    try:
        return Search(
            method=method,
            min_confidence=min_confidence,
            near=None if near is None else Position.parse(near),
            within_km=within_km,
            k=k,
            distance=distance,
            matches=matches,
        )
    except ValueError as error:
        raise HTTPException(422, str(error)) from error


TheService = Annotated[Service, Depends(_service)]
TheSearch = Annotated[Search, Depends(_search)]
