"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from ..library.library import Library
from . import monitoring, photos, progressive, searching
from .context import Service
from .guards import Guards
from .metrics import Measured
from .problems import PROBLEMS, answer_failures_in_json
from .settings import ServiceSettings
from .uploads import BodyLimits

_PAGE = Path(__file__).with_name("page")


def create_app(library: Library, settings: ServiceSettings) -> FastAPI:
    """The ASGI application, with its model warm. The caller closes the library once the application has stopped."""
    noise = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8)
    library.locate_features(library.extract(noise))
    service = Service(library, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPI(
        title="placeprint",
        summary="Tells where a photo was taken.",
        version=version("placeprint"),
        # Both pages would load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=PROBLEMS,
        # This only declares the token in the OpenAPI document. Guards checks it, before any body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        lifespan=lifespan,
    )
    app.state.service = service
    app.include_router(searching.router)
    app.include_router(progressive.router)
    app.include_router(photos.router)
    app.include_router(monitoring.router)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=_PAGE))
    answer_failures_in_json(app)
    photo_lanes = {"/v1/locate": service.searches, "/v1/explain": service.searches, "/v1/photos": service.changes}
    # The last one added is the first that a request meets.
    app.add_middleware(BodyLimits, settings, photo_lanes)
    app.add_middleware(Guards, settings)
    app.add_middleware(Measured, service.metrics)
    return app
