"""Dependencies that several routes take.

They are coroutines, since FastAPI would send a plain function to a thread.
"""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, final

from anyio import from_thread
from fastapi import Depends, Path, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from glassgraph.errors import InputError
from glassgraph.model import Model
from glassgraph.schema import Explanation
from glassgraph_server.jobs import JobQueue
from glassgraph_server.reading import Reader
from glassgraph_server.settings import Settings
from glassgraph_server.store import ModelStore
from glassgraph_server.uploads import UploadStore

MOST_ENTRIES = 2_000_000
"""Nodes and edges in a batch's answer."""

# Each look is a trip to the event loop and back.
_LOOK_EVERY_SECONDS = 0.05


def _part(name: str) -> Any:
    async def of_service(request: Request) -> Any:
        return getattr(request.app.state, name)

    return Depends(of_service)


def _turn_in(lane: str) -> Any:
    async def turn(request: Request) -> AsyncIterator[None]:
        async with getattr(request.app.state, lane).turn(request):
            yield

    return Depends(turn, scope="function")


Configured = Annotated[Settings, _part("settings")]
Store = Annotated[ModelStore, _part("store")]
Uploaded = Annotated[UploadStore, _part("uploads")]
Queue = Annotated[JobQueue, _part("queue")]

SLOW = [_turn_in("slow_lane")]
"""The `dependencies` of a route that can take seconds. It waits for its turn after its body has been read."""
READS_FILES = [_turn_in("reading_lane")]
"""Those of a route that has users' files read. They can take minutes, so they wait apart from the slow ones."""

_EXAMPLES: Any = {name: {"value": name} for name in ("ba-shapes-mapselect-g", "planted-shapes-gnamrff")}
Name = Annotated[str, Path(description="A name from `/models`.", openapi_examples=_EXAMPLES)]


async def served_model(request: Request, model: Name) -> Model:
    """Return the model that a request asks, and note it for the answer's headers."""
    store: ModelStore = request.app.state.store
    served = store.loaded(model) or await run_in_threadpool(store.model, model)
    request.state.served = served
    return served


Served = Annotated[Model, Depends(served_model)]


@final
class Batch:
    """Callbacks for a Model's long computations. They raise to stop it, and are called on the route's thread."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS
        self._entries = 0
        self.explanations: list[Explanation] = []

    def each(self, explanation: Explanation) -> None:
        """Count one more explanation towards the answer."""
        self.explanations.append(explanation)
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


async def _reader(request: Request, settings: Configured) -> Reader:
    return Reader(settings.reading_limits, Batch(request).stop_if_client_has_gone)


Reading = Annotated[Reader, Depends(_reader)]
