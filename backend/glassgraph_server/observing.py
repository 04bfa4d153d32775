"""What the service tells its operator: a line of JSON for each request, and Prometheus metrics."""

import atexit
import json
import logging
import os
import re
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from random import getrandbits
from typing import final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.guards import route_path

log = logging.getLogger("glassgraph")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_USABLE_ID = re.compile(rb"[\w.:-]{1,64}")
_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_METHODS = ("GET", "HEAD", "POST", "DELETE")
_FLUSH_SECONDS = 0.2


@final
class JsonLines(logging.Handler):
    """Written in batches by a thread, so that a reader who falls behind loses lines and holds up no request."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: deque[dict[str, object]] = deque(maxlen=20_000)
        self._writing = threading.Lock()
        threading.Thread(target=self._write_on, daemon=True).start()
        atexit.register(self.flush)

    def emit(self, record: logging.LogRecord) -> None:
        line = {"time": record.created, "level": record.levelname.lower(), "message": record.getMessage()}
        fault = {"error": logging.Formatter().formatException(record.exc_info)} if record.exc_info else {}
        self.waiting.append(line | {"request_id": request_id.get()} | getattr(record, "fields", {}) | fault)

    def flush(self) -> None:
        with self._writing, suppress(OSError, ValueError):
            lines = [self.waiting.popleft() for _ in range(len(self.waiting))]
            for line in lines:
                line["time"] = datetime.fromtimestamp(float(str(line["time"])), UTC).isoformat(timespec="milliseconds")
            sys.stderr.write("".join(json.dumps(line) + "\n" for line in lines))
            sys.stderr.flush()

    def _write_on(self) -> None:
        while True:
            time.sleep(_FLUSH_SECONDS)
            self.flush()


def log_as_json(level: str | None) -> None:
    """Left out, the level is `info`, or `warning` in a terminal."""
    handler = JsonLines()
    for logger in (log, logging.getLogger("uvicorn")):
        logger.handlers, logger.propagate = [handler], False
    log.setLevel((level or ("warning" if sys.stderr.isatty() else "info")).upper())


@final
class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter(
            "glassgraph_requests", "Requests answered.", ["method", "route", "status"], registry=self.registry
        )
        self.seconds = Histogram(
            "glassgraph_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=self.registry
        )

    def text(self) -> bytes:
        """With several workers, of all of them."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self.registry)
        together = CollectorRegistry()
        multiprocess.MultiProcessCollector(together)  # type: ignore[no-untyped-call]
        return generate_latest(together)


def _flushing(send: Send) -> Send:
    """After a graceful stop uvicorn ends the process by its signal, so `atexit` would not write the last lines."""

    async def sending(message: Message) -> None:
        for handler in log.handlers:
            handler.flush()
        await send(message)

    return sending


@final
class Observing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, _flushing(send))
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        own, start, status = (
            given.decode() if _USABLE_ID.fullmatch(given) else f"{getrandbits(64):016x}",
            time.perf_counter(),
            500,
        )
        scope.setdefault("state", {})["request_id"] = own
        request_id.set(own)

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, more = (
                    message["status"],
                    [(b"x-request-id", own.encode()), (b"x-content-type-options", b"nosniff")],
                )
                message = {**message, "headers": [*message.get("headers", ()), *more]}
            await send(message)

        try:
            return await self.app(scope, receive, marked)
        finally:
            # By the route's pattern, so that users' names make no new series. The query, with its ids, is not logged.
            seconds, path = time.perf_counter() - start, route_path(scope)
            route, method = getattr(scope.get("route"), "path", "other"), scope["method"]
            self.metrics.requests.labels(method if method in _METHODS else "other", route, status).inc()
            self.metrics.seconds.labels(route).observe(seconds)
            if status >= 400 or path.startswith("/api/"):
                fields = {"method": method, "path": path[:300], "status": status, "ms": round(1000 * seconds, 2)}
                log.info("request", extra={"fields": fields})
