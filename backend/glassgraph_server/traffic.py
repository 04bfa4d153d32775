"""How much is worked on at once: a limit on all requests, a narrow lane for slow ones, and one answer for twins."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple, final

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.guards import changes_storage, route_path
from glassgraph_server.problems import CLIENT_GONE, problem

SLOW_AT_ONCE = 2
READERS_AT_ONCE = 4
QUICK_AT_ONCE = 4
"""Threads take turns at the interpreter, so more of them would answer no sooner, and each holds its own arrays."""

_LOOK_EVERY_SECONDS = 0.1
_STALLED_SECONDS = 0.5

# An archive is too large to hold for others.
_SHAREABLE = re.compile(r"/api/v1/models/[^/]+/(?!archive)[^/]+")
_BUSY = "The service is working on as many requests as it may. Try again in a moment."
_MADE_ROOM = "The request's body stalled while the service was full, so another took its place. Send it again."
_RETRY_SOON = {"Retry-After": "1"}


@final
class Lane:
    """Lets a few of the requests that can take long run at a time, so that quick ones find the processor free.

    Args:
        at_once: How many run.
        most_requests: How many may be running or waiting. One more is refused.
    """

    def __init__(self, at_once: int, most_requests: int) -> None:
        self.most_requests = most_requests
        self.requests = 0
        self._turns = anyio.Semaphore(at_once)

    @asynccontextmanager
    async def turn(self, request: Request) -> AsyncIterator[None]:
        """Wait for a turn, unless the client leaves first. The request's body must have been read."""
        if self.requests >= self.most_requests:
            raise HTTPException(503, _BUSY, _RETRY_SOON)
        self.requests += 1
        turn = asyncio.ensure_future(self._turns.acquire())
        try:
            while not turn.done():
                await asyncio.wait([turn], timeout=_LOOK_EVERY_SECONDS)
                if await request.is_disconnected():
                    raise ClientDisconnect
            yield
        finally:
            self.requests -= 1
            was_waiting = turn.cancel()
            if not was_waiting:
                self._turns.release()


class _InProgress(NamedTuple):
    """A request that is being answered. Its `answer` comes out as None if others cannot use it."""

    scope: Scope
    answer: asyncio.Future[list[Message] | None]


@final
class Traffic:
    """Refuses requests beyond a limit, and gives identical ones that arrive together one answer.

    At the limit, a request whose body has stalled gives its place to the new one.

    Args:
        most_requests: How many may be in progress.
        shares_answers: False where each request must reach its route, as it must to be in the decision log.
    """

    def __init__(self, app: ASGIApp, most_requests: int, shares_answers: bool = True) -> None:
        self.app = app
        self.most_requests = most_requests
        self.shares_answers = shares_answers
        self.requests = 0
        self._in_progress: dict[tuple[str, bytes, int], _InProgress] = {}
        # Since when each request has waited for the next piece of its body, the earliest first.
        self._awaiting_body: dict[anyio.CancelScope, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _is_counted(scope):
            await self.app(scope, receive, send)
            return
        if self.requests >= self.most_requests and not self._make_room():
            await problem(503, _BUSY, _RETRY_SOON)(scope, receive, send)
            return
        self.requests += 1
        try:
            if self.shares_answers and scope["method"] == "GET" and _SHAREABLE.fullmatch(route_path(scope)):
                await self._answer_once(scope, receive, send)
            else:
                await self.app(scope, self._replaceable(receive), send)
        finally:
            self.requests -= 1
            if changes_storage(scope):
                # What was begun before a new snapshot or threshold is no answer for those who ask after it.
                self._in_progress.clear()

    def _make_room(self) -> bool:
        """End the request whose body has stalled the longest, if there is one."""
        longest = next(iter(self._awaiting_body), None)
        if longest is None or time.monotonic() - self._awaiting_body[longest] < _STALLED_SECONDS:
            return False
        del self._awaiting_body[longest]
        longest.cancel()
        return True

    def _replaceable(self, receive: Receive) -> Receive:
        has_more = True

        async def receive_unless_replaced() -> Message:
            nonlocal has_more
            if not has_more:
                return await receive()
            with anyio.CancelScope() as waiting:
                self._awaiting_body[waiting] = time.monotonic()
                try:
                    message = await receive()
                finally:
                    self._awaiting_body.pop(waiting, None)
                has_more = message.get("more_body", False)
                return message
            raise HTTPException(408, _MADE_ROOM, {"Connection": "close"})

        return receive_unless_replaced

    async def _answer_once(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A request that is being answered already waits for that answer. Nothing is kept afterwards."""
        key = (scope["path"], scope["query_string"], id(asyncio.get_running_loop()))
        messages = None
        if twin := self._in_progress.get(key):
            messages = await asyncio.shield(twin.answer)
            # This request never meets the router, and the metrics count it by its route.
            scope["route"] = twin.scope.get("route")
        if messages is None:
            messages = await self._answer_for_all(key, scope, receive)
        for message in messages:
            await send(message)

    async def _answer_for_all(self, key: tuple[str, bytes, int], scope: Scope, receive: Receive) -> list[Message]:
        own = _InProgress(scope, asyncio.get_running_loop().create_future())
        self._in_progress[key] = own
        messages: list[Message] = []
        shared = None

        async def collect(message: Message) -> None:
            messages.append(message)

        try:
            await self.app(scope, receive, collect)
            if messages[0]["status"] != CLIENT_GONE:
                shared = messages
        finally:
            if self._in_progress.get(key) is own:
                del self._in_progress[key]
            own.answer.set_result(shared)
        return messages


def _is_counted(scope: Scope) -> bool:
    """Probes and the pages are not."""
    if scope["type"] != "http":
        return False
    path = route_path(scope)
    return path.startswith("/api/") and not path.startswith("/api/v1/health/")
