"""What the routes do beyond FastAPI's own, so that no request holds up the others.

Parsing, validating and writing JSON keep the GIL from start to end. On a thread they would still stop the event
loop, so large bodies and answers are handled in pieces, between which other requests get their turn.
"""

import json
from collections.abc import Callable, Coroutine, Iterable
from functools import cache
from itertools import chain
from typing import Any, final

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from glassgraph.errors import InputError, choices
from glassgraph.model import Model
from glassgraph.schema import AttentionPage, Explanations, MaskPage, RationalePage
from glassgraph_server.problems import RESPONSES, invalid_request
from glassgraph_server.questions import Rows

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

PREFIX = "/api/v1"

MOST_VALUES = 2_000_000
"""In one body."""
MOST_KEYS = 20_000
"""In one object of a body. It is the most columns that a table has."""
MOST_LEVELS = 32
"""Of lists and objects within each other."""

_ENTRIES_IN_A_PIECE = 2000
_TOO_DEEP = f"The request is nested over {MOST_LEVELS} levels deep, which is the limit."
_TOO_MANY_KEYS = f"An object in the request has over {MOST_KEYS:,} keys, which is the limit."


class Route(APIRoute):
    """Refuses unknown arguments, reads a JSON body off the event loop, and says what gave a model's answer."""

    def get_route_handler(self) -> Handler:
        answer = self.call_endpoint()
        known = [field.alias for field in get_flat_params(self.dependant) if field.alias not in self.param_convertors]
        known += [parameter["name"] for parameter in (self.openapi_extra or {}).get("parameters", ())]

        async def handler(request: Request) -> Response:
            for name in request.query_params:
                if name not in known:
                    raise InputError(f"This route has no query parameter {name[:100]!r}. {choices(name, known)}")
            if self.body_field:
                request = _RequestWithBody(request, self.body_field.field_info.annotation)
            response = await answer(request)
            if served := getattr(request.state, "served", None):
                _name_provenance(response, served)
            return response

        return handler

    def call_endpoint(self) -> Handler:
        """Return what reads a request's arguments, and calls the route's function with them."""
        return super().get_route_handler()


def api_router(prefix: str = "", topic: str | None = None) -> APIRouter:
    """Return a router whose routes are whole, so that an app can take them as they are."""
    return APIRouter(prefix=PREFIX + prefix, tags=[topic] if topic else [], route_class=Route, responses=RESPONSES)


def _name_provenance(response: Response, served: Model) -> None:
    """Add the fingerprints of the weights and of the data as headers."""
    response.raw_headers += [
        (b"glassgraph-fingerprint", served.info.fingerprint.encode()),
        (b"glassgraph-data-fingerprint", served.graph.fingerprint.encode()),
    ]


def json_response(result: BaseModel) -> Response:
    """Write a result, which FastAPI would first check again. One whose lists may be long goes a piece at a time."""
    if not isinstance(result, Explanations | MaskPage | AttentionPage | RationalePage | Rows):
        return Response(to_json(result), media_type="application/json")
    fields = (to_json(name) + b":" + _json_in_pieces(value) for name, value in result)
    return Response(_joined(b"{", fields, b"}"), media_type="application/json")


def _json_in_pieces(value: Any) -> bytes:
    if not isinstance(value, list) or not value:
        return to_json(value)
    if isinstance(value[0], list | BaseModel):
        return _joined(b"[", (_json_in_pieces(entry) for entry in value), b"]")
    starts = range(0, len(value), _ENTRIES_IN_A_PIECE)
    without_brackets = (to_json(value[start : start + _ENTRIES_IN_A_PIECE])[1:-1] for start in starts)
    return _joined(b"[", without_brackets, b"]")


def _joined(opening: bytes, pieces: Iterable[bytes], closing: bytes) -> bytes:
    return b"".join((opening, b",".join(pieces), closing))


@final
class _RequestWithBody(Request):
    """Its `json` is the validated body, which FastAPI then accepts as it is."""

    def __init__(self, request: Request, body_type: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._body_type = body_type

    async def json(self) -> Any:
        return await run_in_threadpool(_read_body, await self.body(), self._body_type)


def _read_body(body: bytes, body_type: Any) -> Any:
    # Counting marks takes a hundredth of the time that parsing does.
    if body.count(b",") > MOST_VALUES:
        raise HTTPException(413, f"The request has over {MOST_VALUES:,} values, which is the limit. Send it in parts.")
    if body.count(b":") > MOST_KEYS * (1 + body.count(b"{")):
        raise HTTPException(422, _TOO_MANY_KEYS)
    try:
        parsed = json.loads(body, object_hook=_within_key_limit)
    except RecursionError:
        raise HTTPException(422, _TOO_DEEP) from None
    _check_depth(parsed)
    try:
        return _adapter(body_type).validate_python(parsed)
    except ValidationError as error:
        complaints = error.errors(include_url=False, include_context=False, include_input=False)
        raise HTTPException(422, invalid_request(complaints)) from None


def _check_depth(parsed: Any) -> None:
    level: list[Any] = [[parsed]]
    for _ in range(MOST_LEVELS + 1):
        members = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [inner for inner in chain.from_iterable(members) if isinstance(inner, dict | list)]
    if level:
        raise HTTPException(422, _TOO_DEEP)


def _within_key_limit(entries: dict[str, Any]) -> dict[str, Any]:
    if len(entries) > MOST_KEYS:
        raise HTTPException(422, _TOO_MANY_KEYS)
    return entries


@cache
def _adapter(body_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(body_type)
