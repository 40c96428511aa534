"""Runs the application on uvicorn."""

import socket

import uvicorn
from fastapi import FastAPI

from ..core.errors import ServiceError


def listen(host: str, port: int) -> socket.socket:
    """Port 0 means any free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0].lower()
        raise ServiceError(f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host.") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ws="none",
        log_config=None,
        access_log=False,  # Query strings hold positions.
        proxy_headers=False,  # X-Forwarded-For would let a client name somebody else's connection as its own.
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
