"""What routes ask for: the running service, and the search that a request's parameters describe."""

from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from starlette.exceptions import HTTPException

from ..core.answers import Search
from ..core.earth import Position
from ..core.options import Declared, options_of
from ..core.workers import core_count
from ..library.library import Library
from .lanes import Lane
from .metrics import Metrics
from .settings import ServiceSettings
from .upkeep import Upkeep


class Service:
    """Each kind of work has its own lane, so that a change waiting for a long add holds up no search."""

    def __init__(self, library: Library, settings: ServiceSettings) -> None:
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
        self.upkeep = Upkeep(library.maintain)
        self.upkeep.request()  # A service that was killed may have left some due.

    def close(self) -> None:
        self.upkeep.close()
        for lane in self._lanes:
            lane.close()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _parameter(declared: Declared) -> Parameter:
    option = declared.option
    least, most = option.limits or (None, None)
    query = Query(
        ge=least,
        le=most,
        description=f"{option.unit}. {option.help}" if option.unit else option.help,
        **({"allow_inf_nan": False} if declared.kind is float else {}),  # type: ignore[arg-type]
    )
    kind = str if declared.kind is Position else declared.kind
    annotation = Annotated[kind | None if declared.default is None else kind, query]  # type: ignore[valid-type]
    return Parameter(declared.name, Parameter.KEYWORD_ONLY, default=declared.default, annotation=annotation)


async def _search(**given: Any) -> Search:
    if (given["near"] is None) != (given["within_km"] is None):
        raise HTTPException(422, "near and within_km go together")
    try:
        if given["near"] is not None:
            given["near"] = Position.parse(given["near"])
        return Search(**given)
    except ValueError as error:
        raise HTTPException(422, str(error)) from error


# FastAPI reads a dependency's query parameters from its signature.
_search.__signature__ = Signature(list(map(_parameter, options_of(Search))))  # type: ignore[attr-defined]

TheService = Annotated[Service, Depends(_service)]
TheSearch = Annotated[Search, Depends(_search)]
