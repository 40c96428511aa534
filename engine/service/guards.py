"""Who may ask: the token, the user, and the checks that keep other web sites out of the user's browser's reach."""

import hmac
import logging
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.hosts import is_loopback
from .peers import is_another_user
from .problems import problem
from .settings import ServiceSettings

_log = logging.getLogger("placeprint.service")

# These hold nothing of the library. All else needs the token, so a new route is guarded unasked.
_OPEN_PATHS = ("/", "/healthz", "/openapi.json")
_OPEN_FOLDER = "/page/"


class Guards:
    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app = app
        self._token = settings.token
        self._owner_only = settings.owner_only
        tiles = urlsplit(settings.tiles)
        self._headers = {
            "Content-Security-Policy": (
                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                f"img-src 'self' blob: data: {tiles.scheme}://{tiles.netloc}; "
                "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
            ),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, receive, send_guarded)
        except Exception:
            if started:
                raise
            _log.exception("%s %r failed", scope["method"], scope["path"])
            await problem(500, "an internal error; the service's log has its cause")(scope, receive, send_guarded)
        return None

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        # A site can point its own name at 127.0.0.1, and so be of the same origin.
        if self._owner_only and not is_loopback(_host_name(headers.get("host", ""))):
            return problem(403, "without PLACEPRINT_TOKEN, the service answers only to localhost, 127.0.0.1 or [::1]")
        if _from_another_site(headers) and not (path == "/" and headers.get("sec-fetch-dest") == "document"):
            return problem(403, "other web sites may not use this service")
        if path not in _OPEN_PATHS and not path.startswith(_OPEN_FOLDER):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                return problem(401, "this service needs its token, in the header Authorization: Bearer TOKEN")
            if not hmac.compare_digest(given.strip().encode(), self._token.encode()):
                return problem(401, "the token is wrong")
            # The printed link holds the token, and may reach a log, or the command line of a browser.
            if self._owner_only and is_another_user(scope["client"], scope["server"]):
                return problem(403, "this service is for the user who started it. To share it, set PLACEPRINT_TOKEN")
        return None


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _from_another_site(headers: Headers) -> bool:
    """Another port of this machine counts as another site. Programs send neither header."""
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    return "origin" in headers and headers["origin"].partition("://")[2].lower() != headers.get("host", "").lower()
