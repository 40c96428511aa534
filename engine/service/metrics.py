"""Prometheus metrics. Their labels never hold what a client typed."""

import time
from collections.abc import Iterable
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .lanes import Lane


class Metrics:
    def __init__(self, lanes: Iterable[Lane]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("placeprint_requests", "Requests.", ["method", "route", "status"], registry=registry)
        self.seconds = Histogram("placeprint_request_seconds", "Upload included.", ["route"], registry=registry)
        self.answers = Counter("placeprint_answers", "Answers, located or unknown.", ["status"], registry=registry)
        in_flight = Gauge("placeprint_work_in_flight", "Running or waiting.", ["lane"], registry=registry)
        for lane in lanes:
            in_flight.labels(lane.name).set_function(lambda lane=lane: lane.in_flight)  # type: ignore[misc]


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def send_measured(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                self._metrics.requests.labels(method, route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, send_measured)
