"""The command that serves the library over HTTP."""

import re
import signal
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace

import click

from ..core.errors import ServiceError
from ..core.hosts import is_loopback
from ..service.settings import DEFAULT_PORT, MB, ServiceSettings
from .messages import say
from .options import Command, Target

_DEFAULTS = ServiceSettings()


def _checked_token(context: click.Context, parameter: click.Parameter, token: str | None) -> str | None:
    token = (token or "").strip()
    if not re.fullmatch(r"[ -~]*", token):
        raise click.BadParameter("a token travels in a header, so it may hold only printable ASCII")
    return token or None


def _checked_tiles(context: click.Context, parameter: click.Parameter, tiles: str) -> str:
    if not re.fullmatch(r"https?://[a-zA-Z\d.:-]+/\S*", tiles) or not all(f"{{{name}}}" in tiles for name in "zxy"):
        raise click.BadParameter("write it like https://HOST/{z}/{x}/{y}.png")
    return tiles


def token_option(help_text: str) -> Command:
    return click.option("--token", envvar="PLACEPRINT_TOKEN", show_envvar=True, callback=_checked_token, help=help_text)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 takes any free one."
)
@token_option(
    "A long, random secret that lets in whoever sends it. "
    "Prefer the variable: `ps` shows options. Default: serve only you."
)
@click.option(
    "--max-megabytes",
    type=click.IntRange(1, 1000),
    default=_DEFAULTS.max_bytes // MB,
    show_default=True,
    help="The largest upload.",
)
@click.option(
    "--max-megapixels",
    type=click.IntRange(1, 300),
    default=_DEFAULTS.max_pixels // 10**6,
    show_default=True,
    help="The largest picture.",
)
@click.option(
    "--tiles",
    metavar="URL",
    default=_DEFAULTS.tiles,
    callback=_checked_tiles,
    help="Where the page gets street tiles, once its user asks. Default: OpenStreetMap.",
)
@click.option("--history", is_flag=True, help="Keep each answer, with the upload's name, in the library's history.")
@click.pass_obj
def serve(
    target: Target,
    host: str,
    port: int,
    token: str | None,
    max_megabytes: int,
    max_megapixels: int,
    tiles: str,
    history: bool,
) -> None:
    """Serve the library: a web page and an HTTP API.

    Open the link that it prints. Other users of this machine are shut out.

    \b
    Example:
      placeprint serve --port 8000
    """
    if not token and not is_loopback(host):
        raise click.UsageError(
            f"On {host!r} others could reach your photos and their positions. Set PLACEPRINT_TOKEN, or give --token."
        )
    import logging

    from ..service.app import create_app
    from ..service.server import listen, server_for, url_of

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    settings = ServiceSettings(
        max_bytes=max_megabytes * MB, max_pixels=max_megapixels * 10**6, tiles=tiles, history=history
    )
    if token:
        settings = replace(settings, token=token, owner_only=False)
    with listen(host, port) as listener, target.open() as library, ExitStack() as stack, suppress(KeyboardInterrupt):
        server = server_for(create_app(library, settings))
        # uvicorn raises the signal again once it has stopped. As an exception, it lets the library close.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        link = url_of(listener)
        if settings.owner_only:
            link += _hand_out(settings.token, listener.getsockname()[1], stack)
        say(f"Serving on {link} (Ctrl+C stops)")
        server.run([listener])


def _hand_out(token: str, port: int, stack: ExitStack) -> str:
    """Give the token to this user's clients until `stack` closes, and return the ending that gives it to the page."""
    from ..core.local_tokens import published
    from ..core.safe_writer import WriteError
    from ..service.peers import can_tell_users_apart

    # Where the token alone lets anybody in, it stays out of logs.
    printable = can_tell_users_apart() or sys.stderr.isatty()
    try:
        file = stack.enter_context(published(port, token))
    except (OSError, WriteError) as error:
        problem = f"The token cannot be saved ({error})."
        if not printable:
            raise ServiceError(f"{problem} Set PLACEPRINT_TOKEN to one of your own.") from error
        say(f"{problem} For `locate --server`, set PLACEPRINT_TOKEN to the one in the link.")
    # A browser sends a URL's fragment neither to the server nor in Referer.
    if printable:
        return f"/#token={token}"
    say(f"The page asks for the token in {file}")
    return ""
