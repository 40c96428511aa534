"""A stand-in for the model hub on loopback, which serves the real weights as well or as badly as it is told."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache

from placeprint.vision.dinov2 import WEIGHTS


def weights_file():
    cached = try_to_load_from_cache(WEIGHTS.repository, "model.safetensors", revision=WEIGHTS.revision)
    if not isinstance(cached, str):
        pytest.skip("the model's weights are not in the hub's cache")
    return Path(cached)


class Handler(BaseHTTPRequestHandler):
    def parse_request(self):
        parsed = super().parse_request()
        self.server.requests.append((self.path, self.headers))
        return parsed

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", WEIGHTS.revision)
        self.send_header("ETag", '"weights"')
        self.send_header("Content-Length", str(len(self.server.weights)))
        self.end_headers()

    def do_GET(self):
        hub = self.server
        if hub.fault == "down" or not self.path.endswith("model.safetensors"):
            self.send_error(404)
            return
        self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(hub.weights[: 2**20])
            if hub.fault == "stalls":
                hub.stalled.set()
                hub.closing.wait()
            elif hub.fault == "cuts":
                hub.fault = "down"
            else:
                self.wfile.write(bytes(len(hub.weights) - 2**20) if hub.fault == "garbles" else hub.weights[2**20 :])

    def log_message(self, *arguments):
        """Keeps quiet."""


@contextmanager
def mock_hub():
    """Set its `fault` to stalls, cuts, garbles or None. Its `requests` are pairs of a path and headers."""
    weights = weights_file().read_bytes()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.weights, hub.fault, hub.stalled, hub.closing = weights, None, threading.Event(), threading.Event()
        hub.requests = []
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        thread = threading.Thread(target=hub.serve_forever)
        thread.start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
            thread.join()
