"""The limits on a request's body: its size, and how long the service waits for it."""

import time
from typing import final

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.problems import problem

LEAST_BYTES_PER_SECOND = 8000


@final
class LimitedBody:
    """One request, whose body is cut off at a limit. The client is told why, and the app that the client has gone.

    Args:
        most_bytes: The largest body.
        too_large: What to say of a larger one.
        most_seconds: How far the body may fall behind `LEAST_BYTES_PER_SECOND`. Being ahead earns no more.
    """

    def __init__(
        self, scope: Scope, receive: Receive, send: Send, most_bytes: int, too_large: str, most_seconds: float
    ) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._bytes_left = most_bytes
        self._too_large = too_large
        self._most_seconds = most_seconds
        self._seconds_left = most_seconds
        self._is_whole = False
        self._is_answered = False
        self._is_refused = False

    async def pass_to(self, app: ASGIApp) -> None:
        """Have the app answer the request."""
        await app(self._scope, self._receive_within_limits, self._send_unless_refused)

    async def _receive_within_limits(self) -> Message:
        if self._is_refused:
            return {"type": "http.disconnect"}
        if self._is_whole:
            return await self._receive()
        started = time.monotonic()
        with anyio.move_on_after(self._seconds_left) as waiting:
            message = await self._receive()
        if waiting.cancelled_caught:
            cause = f"The request's body stalled for {self._most_seconds:g} seconds, which is the limit."
            return await self._refuse(408, f"{cause} Send it again, or raise GLASSGRAPH_MAX_BODY_SECONDS.")
        size = len(message.get("body", b""))
        gained = size / LEAST_BYTES_PER_SECOND - (time.monotonic() - started)
        self._seconds_left = min(self._seconds_left + gained, self._most_seconds)
        self._bytes_left -= size
        self._is_whole = not message.get("more_body")
        return message if self._bytes_left >= 0 else await self._refuse(413, self._too_large)

    async def _refuse(self, status: int, detail: str) -> Message:
        self._is_refused = True
        if not self._is_answered:
            # A client that is still sending would lose the answer if the connection were closed.
            headers = {"Connection": "close"} if status == 408 else None
            await problem(status, detail, headers)(self._scope, self._receive, self._send)
        return {"type": "http.disconnect"}

    async def _send_unless_refused(self, message: Message) -> None:
        if not self._is_refused:
            self._is_answered = True
            await self._send(message)
