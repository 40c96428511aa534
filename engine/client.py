"""Asks a placeprint service over HTTP. It needs no database and no model."""

import os
import random
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import httpx

from .core.answers import Answer, Search
from .core.earth import Position
from .core.errors import PhotoError, ServiceError
from .core.hosts import is_loopback
from .core.local_tokens import find_service
from .core.options import options_of
from .core.workers import Progress, no_progress
from .library.batch import locate_each
from .photos.decode import as_png, decode, read_photo

_DEFAULTS = Search()
REQUESTS_AT_ONCE = 4
_SENT_UNCHANGED_BYTES = 1_000_000
# These say that this photo is at fault. Any other refusal would meet the next photo too.
_BAD_PHOTO = (413, 422)


class Client:
    """Threads may share one."""

    def __init__(self, url: str, token: str | None = None, *, patience_seconds: float = 60) -> None:
        """A busy service is asked again for up to `patience_seconds`.

        This user's own `placeprint serve` on this machine needs no `token`, unless it was started with one.
        """
        try:
            address = httpx.URL(url.strip() if "://" in url else f"http://{url.strip()}")
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise ServiceError("The server must be a URL like http://127.0.0.1:8000.")
        self._name = str(address.copy_with(userinfo=b""))
        self._patience_seconds = patience_seconds
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            event_hooks={"request": [_sign_for_own_service] if is_loopback(address.host) else []},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=not is_loopback(address.host),  # A proxy's loopback is not ours.
        )

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def locate(self, photo: str | os.PathLike[str] | bytes, search: Search = _DEFAULTS) -> Answer:
        """Where one photo, a path or a file's bytes, was taken. Raises PhotoError or ServiceError."""
        data, path = (photo, "") if isinstance(photo, bytes) else (read_photo(Path(photo)), os.fspath(photo))
        files = {"photo": ("photo", _shrunk(data) if len(data) > _SENT_UNCHANGED_BYTES else data)}
        response = self.request("POST", "/v1/locate", params=search_parameters(search), files=files)
        return replace(self.answer_in(response), path=path)

    def locate_all(
        self,
        paths: Iterable[Path],
        search: Search = _DEFAULTS,
        progress: Progress = no_progress,
    ) -> Iterator[Answer]:
        """Answers for photos, folders and manifests, in order. A bad file gets the status "error"."""
        return locate_each(paths, lambda path: self.locate(path, search), progress, REQUESTS_AT_ONCE)

    def request(self, method: str, path: str, *, expect: int | None = None, **arguments: Any) -> httpx.Response:
        """A successful response, or one of the status `expect`, to a request that is safe to repeat.

        `arguments` are httpx's.
        """
        deadline = time.monotonic() + self._patience_seconds
        while True:
            response = self._send(method, path, arguments)
            after = response.headers.get("Retry-After", "")
            # Clients that were refused together must not all come back together.
            pause = (int(after) if after.isdecimal() else 1) + random.random() / 2
            if response.status_code != 503 or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        if response.is_success or response.status_code == expect:
            return response
        if response.status_code in _BAD_PHOTO:
            raise PhotoError(_cause(response))
        if response.status_code == 401:
            raise ServiceError(f"{self._name} needs its token. Set PLACEPRINT_TOKEN to it.")
        raise ServiceError(f"{self._name} answered {response.status_code}: {_cause(response)}")

    def answer_in(self, response: httpx.Response) -> Answer:
        try:
            return Answer.from_row(response.json())
        except (ValueError, KeyError, TypeError) as error:
            raise ServiceError(f"{self._name} does not answer as this version of placeprint does.") from error

    def _send(self, method: str, path: str, arguments: dict[str, Any]) -> httpx.Response:
        try:
            try:
                return self._http.request(method, path, **arguments)
            except httpx.ReadError, httpx.RemoteProtocolError:
                # The service may close an idle connection just as we use it again.
                return self._http.request(method, path, **arguments)
        except httpx.RequestError as error:
            raise ServiceError(f"{self._name} cannot be reached ({error}). Is `placeprint serve` running?") from error


def search_parameters(search: Search) -> dict[str, str | float]:
    """A search as the service's query parameters."""
    if search.excluded:
        raise ValueError("a service cannot leave photos out of a search")
    values = {each.name: value for each in options_of(Search) if (value := getattr(search, each.name)) != each.default}
    return {
        name: f"{value.latitude},{value.longitude}" if isinstance(value, Position) else value
        for name, value in values.items()
    }


def _sign_for_own_service(request: httpx.Request) -> None:
    """Looked up for each request, since a service that restarts has a new token."""
    if service := find_service(request.url.host, request.url.port or 80):
        request.url = request.url.copy_with(host=service.address)
        request.headers["Authorization"] = f"Bearer {service.token}"


def _shrunk(data: bytes) -> bytes:
    """Exactly the pixels that the service would decode, so the answer is the same and its limits are never met."""
    return as_png(decode(data))


def _cause(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"])
    except ValueError, KeyError, TypeError:
        return response.reason_phrase
