"""How much is worked on at once: a limit on all requests, a narrow lane for slow ones, and one answer for twins."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import final

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.guards import route_path
from glassgraph_server.problems import problem

# These can take seconds. Kept to a few threads, they leave the rest for the explanations that a slider waits for.
_SLOW = re.compile(
    r"/api/v1/(models/[^/]+/(fidelity|budget-path|curve|evaluation|classes|counterfactual|what-if|new-nodes|overview"
    r"|filter|rationales|attention|archive)|uploads/[^/]+/preview)"
)
_SHARED = re.compile(r"/api/v1/models/[^/]+/(?!archive)[^/]+")
_SLOW_AT_ONCE = 4
_BUSY = "The service is working on as many requests as it may. Try again in a moment."


@final
class Traffic:
    def __init__(self, app: ASGIApp, most_requests: int) -> None:
        self.app, self.most, self.active, self.slow = app, most_requests, 0, 0
        self.lane = anyio.Semaphore(_SLOW_AT_ONCE)
        self.answering: dict[tuple[str, bytes, int], tuple[Scope, asyncio.Future[list[Message] | None]]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = route_path(scope) if scope["type"] == "http" else ""
        if not path.startswith("/api/") or path.startswith("/api/v1/health/"):
            return await self.app(scope, receive, send)
        slow = bool(_SLOW.fullmatch(path))
        if self.active >= self.most or (slow and self.slow >= max(self.most // 2, 1)):
            return await problem(503, _BUSY, {"Retry-After": "1"})(scope, receive, send)

        async def answer(to: Send) -> None:
            if not slow:
                return await self.app(scope, receive, to)
            async with self.lane:
                return await self.app(scope, receive, to)

        self.active, self.slow = self.active + 1, self.slow + slow
        try:
            shared = scope["method"] == "GET" and _SHARED.fullmatch(path)
            return await (self._once(scope, answer, send) if shared else answer(send))
        finally:
            self.active, self.slow = self.active - 1, self.slow - slow

    async def _once(self, scope: Scope, answer: Callable[[Send], Awaitable[None]], send: Send) -> None:
        """A request that is being answered already waits for that answer. Nothing is kept afterwards."""
        loop = asyncio.get_running_loop()
        key = scope["path"], scope["query_string"], id(loop)
        messages = None
        if key in self.answering:
            first, outcome = self.answering[key]
            messages = await asyncio.shield(outcome)
            # A twin never meets the router, and is counted in the metrics by its route.
            scope["route"] = first.get("route")
        if messages is None:
            outcome = loop.create_future()
            self.answering[key] = scope, outcome
            collected: list[Message] = []

            async def collect(message: Message) -> None:
                collected.append(message)

            try:
                await answer(collect)
                messages = collected
            finally:
                self.answering.pop(key, None)
                outcome.set_result(messages)
        for message in messages:
            await send(message)
