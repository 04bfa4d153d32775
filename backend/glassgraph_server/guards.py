"""Refusals that come before a request's body is read."""

from typing import final

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.problems import problem


@final
class Guards:
    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self.app, self.most_bytes = app, most_bytes
        self.too_large = (
            f"The request is over {most_bytes // 2**20:,} MB, which is the limit. Compress the files with zip or gzip, "
            "train with the command line, or raise GLASSGRAPH_MAX_UPLOAD_MB."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        # A form on any site can post files to a local port.
        if headers.get("sec-fetch-site") == "cross-site":
            return await problem(403, "Another site's page may not change anything here.")(scope, receive, send)
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > self.most_bytes:
            return await problem(413, self.too_large)(scope, receive, send)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.most_bytes:
                raise HTTPException(413, self.too_large)
            return message

        return await self.app(scope, counted, send)
