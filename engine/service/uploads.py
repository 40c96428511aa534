"""Limits on what is sent: bytes and pace while a body streams in, and pixels before a photo is decoded."""

import asyncio
import io
from collections.abc import Mapping

from fastapi import UploadFile
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import LimitError
from ..photos.decode import decoded_sizes
from ..photos.formats import open_picture
from .lanes import Lane
from .settings import MB, ServiceSettings


class BodyLimits:
    """An upload holds no place among the work, only the bytes that it has sent. So slow ones keep nobody out."""

    def __init__(self, app: ASGIApp, settings: ServiceSettings, lanes: Mapping[str, Lane]) -> None:
        """A body for one of the paths in `lanes` is refused unread while that lane is full."""
        self._app = app
        self._lanes = lanes
        self._settings = settings
        self._held = 0  # bytes, of all requests in flight

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        settings, clock = self._settings, asyncio.get_running_loop().time
        declared = int(Headers(scope=scope).get("content-length", 0))
        received, complete, deadline = 0, False, clock() + settings.stall_seconds

        async def receive_within_limits() -> Message:
            nonlocal received, complete, deadline
            if complete:
                return await receive()
            if not received:
                self._check_size(declared)
                if lane := self._lanes.get(scope["path"]):
                    lane.check_room()
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stalled or is too slow", {"Connection": "close"}) from None
            size, complete = len(message.get("body", b"")), not message.get("more_body")
            received += size
            self._held += size
            # Bytes buy time, but it cannot be saved up.
            deadline = min(deadline + size / settings.slowest_bytes_per_second, clock() + settings.stall_seconds)
            self._check_size(received)
            if self._held > settings.bodies_held * settings.max_bytes:
                raise HTTPException(503, "the service is busy with other uploads")
            return message

        try:
            return await self._app(scope, receive_within_limits, send)
        finally:
            self._held -= received

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_bytes:
            raise HTTPException(413, f"the upload is beyond the limit of {self._settings.max_bytes / MB:g} MB")


def photo_bytes(photo: UploadFile, settings: ServiceSettings) -> bytes:
    """The upload, once its header shows that decoding it is affordable. Call it from a lane: it reads a file."""
    data = photo.file.read()
    with open_picture(io.BytesIO(data)) as picture:
        for width, height in decoded_sizes(picture):
            if width * height > settings.max_pixels:
                raise LimitError(
                    f"{width} x {height} pixels is beyond this service's limit of "
                    f"{settings.max_pixels / 1e6:g} megapixels"
                )
    return data


def photo_name(photo: UploadFile) -> str:
    """A label and nothing more. It is never opened."""
    name = (photo.filename or "").replace("\\", "/").rpartition("/")[2]
    return name.encode(errors="replace").decode()[-200:] or "photo"
