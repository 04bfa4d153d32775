"""Refusals that come before a request's body is read. They stand before the API and before the pages."""

import base64
import ipaddress
import re
import secrets
from functools import lru_cache
from typing import final
from urllib.parse import urlsplit

from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from glassgraph_server.bodies import LimitedBody
from glassgraph_server.problems import problem
from glassgraph_server.questions import QUESTIONS
from glassgraph_server.settings import MEGABYTE, Settings, is_loopback

Headers = dict[str, str]

READING_METHODS = ("GET", "HEAD", "OPTIONS")
READ_ONLY_HEADER = "glassgraph-read-only"
"""By this the pages pass on their own restriction, since they may reach an API that has none."""

_HEALTH = re.compile(r"(/api/v1)?/health/(live|ready)")
# Requests that carry files, as method and path. `/upload` and `/relay` are where the pages take them.
_CARRIES_FILES = re.compile(
    r"(POST|PUT) /(upload|relay)(/.*)?"
    r"|POST /api/v1/uploads(/[^/]+/files)?"
    r"|POST /api/v1/models/[^/]+/snapshot"
    r"|PUT /api/v1/models/[^/]+/archive"
)
# Requests that have a body, and yet store nothing.
_ASKED_BY_POST = "|".join(question.route for question in QUESTIONS.values() if question.body)
_ONLY_ASKS = re.compile(rf"/api/v1/(models/[^/]+/({_ASKED_BY_POST})|uploads/[^/]+/preview)")
_READ_ONLY = (
    "This service is read-only, as it is unless told otherwise when it listens beyond loopback without a token. "
    "Start it with GLASSGRAPH_TOKEN, or with --writable."
)
_NEEDS_TOKEN = "This service needs its token: as `Authorization: Bearer TOKEN`, or as the password in a browser."
_NO_TOKEN_FOR_OTHERS = (
    "This request comes through a proxy or from another machine, and so needs a token, but the service has none. "
    "Start it with GLASSGRAPH_TOKEN."
)
# The headers that proxies, tunnels and content networks add.
_FORWARDING = re.compile(r"via|cdn-loop|(.*-)?(forwarded|(real|client|connecting|originating)-ip)(-.*)?|x-original-.*")


def route_path(scope: Scope) -> str:
    """Return the request's path without the prefix that a proxy serves it under."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def changes_storage(scope: Scope) -> bool:
    """Whether the request may store or delete something. A route that is not known to only ask counts."""
    if scope["method"] in READING_METHODS:
        return False
    path = route_path(scope)
    return path.startswith("/api/") and not _ONLY_ASKS.fullmatch(path)


@final
class Guards:
    """Checks the host name, the origin, the token, the right to write and the body's limits, in that order.

    Args:
        app: What answers the requests that pass.
        settings: Left out, they are read from the environment.
    """

    def __init__(self, app: ASGIApp, settings: Settings | None = None) -> None:
        self.app = app
        self.settings = settings or Settings()
        self.host_names = self.settings.host_names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        self._place_under_prefix(scope)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if refusal := self._refusal(scope, headers):
            await refusal(scope, receive, send)
        elif scope["method"] in ("GET", "HEAD"):
            await self.app(scope, receive, send)
        else:
            await self._with_limited_body(scope, headers, receive, send)

    def _place_under_prefix(self, scope: Scope) -> None:
        """A proxy may strip the prefix or pass it on. Afterwards the path always has it."""
        prefix = self.settings.root_path
        if not prefix:
            return
        scope["root_path"] = prefix
        if not f"{scope['path']}/".startswith(f"{prefix}/"):
            scope["path"] = prefix + scope["path"]

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        path = route_path(scope)
        if _HEALTH.fullmatch(path):
            return None
        host = headers.get("host", "")
        if not self._is_own_name(_host_name(f"//{host}"), scope):
            # Or another site could point its own name at this address, and be of the same origin.
            advice = "Add it to GLASSGRAPH_ALLOWED_HOSTS."
            return problem(403, f"The host name {host[:100]!r} is not this service's. {advice}")
        if self._is_from_another_site(scope, headers):
            return problem(403, "Another site's page may not read or change anything here.")
        if not self.settings.token and self._is_from_afar(scope, headers):
            return problem(401, _NO_TOKEN_FOR_OTHERS, {"WWW-Authenticate": "Bearer"})
        if not self._has_token(headers):
            return problem(401, _NEEDS_TOKEN, {"WWW-Authenticate": _challenge(path, headers)})
        if changes_storage(scope) and (self.settings.is_read_only or READ_ONLY_HEADER in headers):
            return problem(403, _READ_ONLY)
        if not path:
            query = scope["query_string"].decode("latin-1")
            return RedirectResponse(f"{scope['path']}/?{query}".rstrip("?"))
        return None

    def _is_own_name(self, name: str, scope: Scope) -> bool:
        if name in self.host_names or "*" in self.host_names:
            return True
        if scope.get("server") and name == scope["server"][0]:
            return True
        return _is_address(name)

    def _is_from_afar(self, scope: Scope, headers: Headers) -> bool:
        """Whether more than the settings' address lets a stranger in: a proxy, or a server that listens elsewhere."""
        if any(_FORWARDING.fullmatch(name) for name in headers):
            return True
        client, _ = scope.get("client") or ("", 0)
        return _is_address(client) and not is_loopback(client) and not self.settings.no_token

    def _is_from_another_site(self, scope: Scope, headers: Headers) -> bool:
        """Whether a browser sends this for another site's page. Following a link to here is fine."""
        site = headers.get("sec-fetch-site")
        if site in ("cross-site", "same-site"):
            places = ("document", "iframe") if self.settings.allow_frames else ("document",)
            follows_link = scope["method"] in READING_METHODS and headers.get("sec-fetch-dest") in places
            return not follows_link
        origin = headers.get("origin")
        if origin is None or site == "same-origin":
            return False
        if origin.partition("://")[2] == headers.get("host"):
            return False
        # Behind a proxy that rewrites Host, the page's origin is one of the names that were allowed.
        return _host_name(origin) not in self.settings.allowed_names

    def _has_token(self, headers: Headers) -> bool:
        if not self.settings.token:
            return True
        offered = _offered_token(headers.get("authorization", ""))
        return secrets.compare_digest(offered, self.settings.token.get_secret_value().encode())

    async def _with_limited_body(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        """Refuse by the declared length if there is one, and otherwise as soon as too much has arrived."""
        if _CARRIES_FILES.fullmatch(f"{scope['method']} {route_path(scope)}"):
            most_bytes = self.settings.max_upload_bytes
            advice = "Compress the files with zip or gzip, use the command line, or raise GLASSGRAPH_MAX_UPLOAD_MB."
        else:
            most_bytes = min(self.settings.max_body_mb * MEGABYTE, self.settings.max_upload_bytes)
            advice = "Send it in parts, or raise GLASSGRAPH_MAX_BODY_MB."
        too_large = f"The request is over {most_bytes // MEGABYTE:,} MB, which is the limit. {advice}"

        declared = headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > most_bytes:
            await problem(413, too_large)(scope, receive, send)
            return
        await LimitedBody(scope, receive, send, most_bytes, too_large, self.settings.max_body_seconds).pass_to(self.app)


@lru_cache(1024)
def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or "?"
    except ValueError:
        return "?"


def _challenge(path: str, headers: Headers) -> str:
    """Outside the API it makes a browser ask for a password."""
    # A script's request would hang behind the browser's question for a password, and its page could not say why.
    if path.startswith("/api/") or headers.get("sec-fetch-dest") == "empty":
        return "Bearer"
    return 'Basic realm="glassgraph: any name, and the token as password"'


def _offered_token(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")
    if scheme.lower() != "basic":
        return b""
    try:
        _, _, password = base64.b64decode(credentials).partition(b":")
    except ValueError:
        return b""
    return password
