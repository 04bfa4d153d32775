"""Work that stops early: when its client has gone, or when its answer grows too large."""

import time
from typing import Annotated, final

from anyio import from_thread
from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from glassgraph.errors import InputError
from glassgraph.schema import Explanation
from glassgraph_server.reading import Reader

MOST_ENTRIES = 2_000_000
"""Nodes and edges in a batch's answer."""

# Each look is a trip to the event loop and back.
_LOOK_EVERY_SECONDS = 0.05


@final
class Batch:
    """Callbacks for a Model's long computations. They raise to stop it, and are called on the route's thread."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS
        self._entries = 0

    def add(self, explanation: Explanation) -> None:
        """Count one more explanation towards the answer."""
        self._entries += len(explanation.nodes) + len(explanation.edges)
        if self._entries > MOST_ENTRIES:
            raise InputError(
                f"The answer would list over {MOST_ENTRIES:,} nodes and edges. Ask for fewer, or give a `limit`."
            )
        self.stop_if_client_has_gone()

    def progress(self, stage: str, done: int, total: int) -> None:
        """Take a report of progress."""
        self.stop_if_client_has_gone()

    def stop_if_client_has_gone(self) -> None:
        """Raise ClientDisconnect if nobody waits for the answer."""
        if time.monotonic() < self._next_look:
            return
        if from_thread.run(self._request.is_disconnected):
            raise ClientDisconnect
        self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS


async def _batch(request: Request) -> Batch:
    return Batch(request)


Watched = Annotated[Batch, Depends(_batch)]


async def _reader(request: Request, batch: Watched) -> Reader:
    return Reader(request.app.state.settings.reading_limits, batch.stop_if_client_has_gone)


Reading = Annotated[Reader, Depends(_reader)]
