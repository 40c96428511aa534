"""The real service on a loopback port, in a thread of this process or as a command."""

import subprocess
import sys
import threading
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import httpx

from placeprint.core.local_tokens import published
from placeprint.service.app import create_app
from placeprint.service.server import listen, server_for, url_of
from placeprint.service.settings import ServiceSettings

TOKEN = "the-tests-token"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def serving(library, token=None, **settings):
    """Yields the URL. `settings` are of ServiceSettings. Without `token`, it is as if `serve` had made up TOKEN."""
    app = create_app(library, ServiceSettings(token=token or TOKEN, owner_only=not token, **settings))
    with running(app) as url, nullcontext() if token else published(httpx.URL(url).port, TOKEN):
        yield url


@contextmanager
def connected(library, **settings):
    """Yields an httpx client of a new service, which sends TOKEN."""
    with serving(library, **settings) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        http.headers.update(SIGNED)
        yield http


@contextmanager
def serve_command(db, *options):
    """Yields `placeprint serve`: its process, the link that it printed, and that link's url, port and token."""
    command = [sys.executable, "-m", "placeprint", "--db", str(db), "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stderr if line.startswith("Serving on")).split()[2]
            url, _, token = link.partition("/#token=")
            yield SimpleNamespace(process=process, link=link, url=url, port=httpx.URL(url).port, token=token)
        finally:
            process.terminate()


@contextmanager
def running(app, host="127.0.0.1", port=0):
    """Yields the URL of any ASGI application. Requests wait in the socket's queue until it has started."""
    server = server_for(app)
    with listen(host, port) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
