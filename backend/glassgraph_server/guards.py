"""Refusals that come before a request's body is read. They stand before the API and before the pages."""

import base64
import binascii
import ipaddress
import re
import secrets
from contextlib import suppress
from typing import final
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassgraph_server.problems import problem
from glassgraph_server.settings import Settings

_HEALTH = re.compile(r"(/api/v1)?/health/(live|ready)")
_UPLOAD = re.compile(r"/api/v1/uploads|/upload")
# Requests that have a body, and yet store nothing.
_ASKING = re.compile(r"/api/v1/(models/[^/]+/(explanations|new-nodes|molecules|what-if)|uploads/[^/]+/preview)")
_READ_ONLY = (
    "This service is read-only, as it is unless told otherwise when it listens beyond loopback without a token. "
    "Start it with GLASSGRAPH_TOKEN, or with --writable."
)


def route_path(scope: Scope) -> str:
    """Without the prefix that a proxy serves it under."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


@final
class Guards:
    def __init__(self, app: ASGIApp, most_bytes: int | None = None, settings: Settings | None = None) -> None:
        self.app, self.settings = app, settings or Settings()
        self.most_bytes, self.hosts = most_bytes or self.settings.max_upload_bytes, self.settings.host_names
        self.token = self.settings.token.get_secret_value().encode() if self.settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if prefix := self.settings.root_path:
            # A proxy may strip the prefix or pass it on.
            inside = f"{scope['path']}/".startswith(f"{prefix}/")
            scope.update(root_path=prefix, path=scope["path"] if inside else prefix + scope["path"])
        path, headers = (
            route_path(scope),
            {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]},
        )
        if refusal := None if _HEALTH.fullmatch(path) else self._refusal(scope, path, headers):
            return await refusal(scope, receive, send)
        if scope["method"] in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        upload, received = _UPLOAD.fullmatch(path), 0
        most = self.most_bytes if upload else min(self.settings.max_body_mb * 2**20, self.most_bytes)
        too_large = f"The request is over {most // 2**20:,} MB, which is the limit. " + (
            "Compress the files with zip or gzip, train with the command line, or raise GLASSGRAPH_MAX_UPLOAD_MB."
            if upload
            else "Send it in parts, or raise GLASSGRAPH_MAX_BODY_MB."
        )
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > most:
            return await problem(413, too_large)(scope, receive, send)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise HTTPException(413, too_large)
            return message

        return await self.app(scope, counted, send)

    def _refusal(self, scope: Scope, path: str, headers: dict[str, str]) -> Response | None:
        host, reads = headers.get("host", ""), scope["method"] in ("GET", "HEAD", "OPTIONS")
        if not self._is_own(_name_of(f"//{host}"), scope):
            # Or another site could point its own name at this address, and be of the same origin.
            return problem(
                403, f"The host name {host[:100]!r} is not this service's. Add it to GLASSGRAPH_ALLOWED_HOSTS."
            )
        if self._is_foreign(headers, reads):
            return problem(403, "Another site's page may not read or change anything here.")
        if self.token and not secrets.compare_digest(_offered(headers.get("authorization", "")), self.token):
            scheme = (
                "Bearer"
                if path.startswith("/api/")
                else 'Basic realm="glassgraph: any name, and the token as password"'
            )
            advice = "This service needs its token: as `Authorization: Bearer TOKEN`, or as the password in a browser."
            return problem(401, advice, {"WWW-Authenticate": scheme})
        stores = not reads and path.startswith("/api/") and not _ASKING.fullmatch(path)
        # The pages pass on their own restriction, since they may reach an API that has none.
        if stores and (self.settings.is_read_only or "glassgraph-read-only" in headers):
            return problem(403, _READ_ONLY)
        return (
            None
            if path
            else RedirectResponse(f"{scope['path']}/?{scope['query_string'].decode('latin-1')}".rstrip("?"))
        )

    def _is_own(self, name: str, scope: Scope) -> bool:
        if name in self.hosts or "*" in self.hosts or name == (scope.get("server") or ("",))[0]:
            return True
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return False

    def _is_foreign(self, headers: dict[str, str], reads: bool) -> bool:
        """Whether a browser sends this for another site's page. Following a link to here is fine."""
        if (site := headers.get("sec-fetch-site")) in ("cross-site", "same-site"):
            return not (reads and headers.get("sec-fetch-dest") == "document")
        origin = headers.get("origin")
        if origin is None or site == "same-origin" or origin.partition("://")[2] == headers.get("host"):
            return False
        # Behind a proxy that rewrites Host, the page's origin is one of the names that were allowed.
        return _name_of(origin) not in self.settings.allowed_names


def _name_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or "?"
    except ValueError:
        return "?"


def _offered(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(binascii.Error, ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
