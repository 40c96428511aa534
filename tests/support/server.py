"""The real service on a loopback port, in a thread of this process."""

import threading
from contextlib import contextmanager

import httpx

from placeprint.service.app import create_app
from placeprint.service.server import listen, server_for, url_of
from placeprint.service.settings import Settings


@contextmanager
def serving(library, **settings):
    """Yields the URL. `settings` are the fields of Settings."""
    with running(create_app(library, Settings(**settings))) as url:
        yield url


@contextmanager
def connected(library, **settings):
    """Yields an httpx client of a new service."""
    with serving(library, **settings) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        yield http


@contextmanager
def running(app):
    """Yields the URL of any ASGI application. Requests wait in the socket's queue until it has started."""
    server = server_for(app)
    with listen("127.0.0.1", 0) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
