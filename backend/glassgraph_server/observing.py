"""What the service tells its operator about each request: an id, a line in the log, and Prometheus metrics."""

import os
import re
import time
from random import getrandbits
from typing import final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.guards import route_path
from glassgraph_server.logs import log, request_id

_USABLE_ID = re.compile(rb"[\w.:-]{1,64}")
_BUCKET_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_COUNTED_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


@final
class Metrics:
    """Requests and their times. Series are by a route's pattern, so that users' names make no new ones."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter(
            "glassgraph_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self.seconds = Histogram(
            "glassgraph_request_seconds",
            "Time to answer.",
            ["route"],
            buckets=_BUCKET_SECONDS,
            registry=self.registry,
        )

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        if method not in _COUNTED_METHODS:
            method = "other"
        self.requests.labels(method, route, status).inc()
        self.seconds.labels(route).observe(seconds)

    def text(self) -> bytes:
        """Return the metrics in Prometheus' format. With several workers, they are of all of them."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self.registry)
        all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)


@final
class Observing:
    """Gives each request an id, and logs and counts it when it ends."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, _flushing_the_log(send))
            return
        start = time.perf_counter()
        own_id = _request_id(scope)
        scope.setdefault("state", {})["request_id"] = own_id
        request_id.set(own_id)
        status = 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [(b"x-request-id", own_id.encode()), (b"x-content-type-options", b"nosniff")]
                # A copy, since identical requests share their messages.
                message = {**message, "headers": [*message.get("headers", ()), *added]}
            await send(message)

        # Every route that answers GET answers HEAD. The server leaves the body out, by the method in its own scope.
        asked = {**scope, "method": "GET"} if scope["method"] == "HEAD" else scope
        try:
            await self.app(asked, receive, send_with_id)
        finally:
            self._record(scope["method"], asked, status, time.perf_counter() - start)

    def _record(self, method: str, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other").removeprefix("/api/v1")
        self.metrics.count(method, route, status, seconds)
        path = route_path(scope)
        if status >= 400 or path.startswith("/api/"):
            # The query, with its ids, is not logged.
            fields = {"method": method, "path": path[:300], "status": status, "ms": round(1000 * seconds, 2)}
            log.info("request", extra={"fields": fields})


def _request_id(scope: Scope) -> str:
    """The client's own, if it is safe to log and to send back."""
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
            return str(value, "ascii")
    return f"{getrandbits(64):016x}"


def _flushing_the_log(send: Send) -> Send:
    """After a graceful stop uvicorn ends the process by its signal, so `atexit` would not write the last lines."""

    async def flush_and_send(message: Message) -> None:
        for handler in log.handlers:
            handler.flush()
        await send(message)

    return flush_and_send
