"""The service's own log: a line of JSON on standard error for each event."""

import atexit
import json
import logging
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, final

log = logging.getLogger("glassgraph")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
"""The id of the request that is being answered."""

_MOST_WAITING_LINES = 20_000
_FLUSH_SECONDS = 0.2


def timestamp(seconds: float) -> str:
    """Write a time since the epoch as ISO 8601, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def log_as_json(level: str | None) -> None:
    """Send the service's and uvicorn's records to standard error.

    Args:
        level: Left out, it is `info`, or `warning` in a terminal.
    """
    handler = JsonLines()
    for logger in (log, logging.getLogger("uvicorn")):
        logger.handlers = [handler]
        logger.propagate = False
    if level is None:
        level = "warning" if sys.stderr.isatty() else "info"
    log.setLevel(level.upper())


@final
class JsonLines(logging.Handler):
    """Writes in batches from a thread, so that a reader who falls behind loses lines and holds up no request."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: deque[dict[str, Any]] = deque(maxlen=_MOST_WAITING_LINES)
        self._writing = threading.Lock()
        threading.Thread(target=self._keep_flushing, daemon=True).start()
        atexit.register(self.flush)

    def emit(self, record: logging.LogRecord) -> None:
        line = {
            "time": record.created,
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["error"] = logging.Formatter().formatException(record.exc_info)
        self._waiting.append(line)

    def flush(self) -> None:
        with self._writing, suppress(OSError, ValueError):
            lines = [self._waiting.popleft() for _ in range(len(self._waiting))]
            for line in lines:
                line["time"] = timestamp(line["time"])
            sys.stderr.write("".join(json.dumps(line) + "\n" for line in lines))
            sys.stderr.flush()

    def _keep_flushing(self) -> None:
        while True:
            time.sleep(_FLUSH_SECONDS)
            self.flush()
