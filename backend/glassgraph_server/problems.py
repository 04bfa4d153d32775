"""Every error as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from glassgraph.errors import CapacityError, GlassgraphError, InputError, NotFoundError, described
from glassgraph.schema import Problem
from glassgraph.schema.messages import Message

MEDIA_TYPE = "application/problem+json"
CLIENT_GONE = 499
"""The status that is logged for a request whose client did not wait, as nginx has it."""

_MOST_DETAIL_CHARACTERS = 2000
_STATUSES = {CapacityError: 503, NotFoundError: 404, InputError: 422}
_EXAMPLES = {
    400: ("A body that cannot be parsed", "There was an error parsing the body"),
    401: ("The token is missing or wrong", "This service needs its token: …"),
    403: ("The service is read-only, or the request is from another site", "This service is read-only, …"),
    404: ("No such model or node", "ba-shapes has no node with the id '7000'. Similar: '700'."),
    408: ("The body stalled", "The request's body stalled for 20 seconds, which is the limit. …"),
    409: ("A model is damaged or lacks its data, or a name is taken", "The cora data is not on this machine, …"),
    413: ("The request is too large", "The request is over 32 MB, which is the limit. …"),
    422: ("A wrong argument", "The budget is the share of edges to keep: give 0 to 1, not 2.0."),
    503: ("Too many requests, too little memory, or no model", "… Try again in a moment."),
}


def _documented(status: int) -> dict[str, Any]:
    description, detail = _EXAMPLES[status]
    example = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    content = {"schema": Problem.model_json_schema(), "example": example.model_dump()}
    return {"description": description, "content": {MEDIA_TYPE: content}}


RESPONSES: dict[int | str, dict[str, Any]] = {status: _documented(status) for status in _EXAMPLES}
"""The errors that any route may give, for the OpenAPI document."""


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, messages: Sequence[Message] = ()
) -> Response:
    """Return an error as a response. `detail` names the cause and the remedy, and `messages` give them as data."""
    # It may quote the request, whose JSON can hold half of a surrogate pair.
    printable = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable, messages=list(messages))
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def invalid_request(complaints: Sequence[Mapping[str, Any]]) -> str:
    """Turn Pydantic's complaints about a request into a problem's detail."""
    causes = described(complaints)[:_MOST_DETAIL_CHARACTERS]
    return f"The request is not valid: {causes} The arguments are listed at /docs."


def handle_errors(app: FastAPI) -> None:
    """Make every exception of the app's routes a problem."""
    # Imported here, so that the pages' own process, which shares the guards, needs no torch.
    import torch

    from glassgraph.runtime.devices import out_of_memory

    @app.exception_handler(GlassgraphError)
    async def known(request: Request, error: GlassgraphError) -> Response:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 409)
        headers = {"Retry-After": "10"} if status == 503 else None
        return problem(status, str(error), headers, [message for message in error.messages if message.candidates])

    @app.exception_handler(torch.OutOfMemoryError)
    @app.exception_handler(MemoryError)
    async def exhausted(request: Request, error: Exception) -> Response:
        return await known(request, out_of_memory(request.app.state.store.device))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem(422, invalid_request(error.errors()))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=CLIENT_GONE)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        cause = error.__cause__
        if isinstance(cause, OSError) and cause.strerror:
            return problem(409, f"The request cannot be stored while it is read: {cause.strerror}.")
        detail = error.detail
        if error.status_code in (404, 405):
            detail = f"There is no route {request.method} {request.url.path[:200]}. The routes are listed at /docs."
        return problem(error.status_code, detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        own_id = getattr(request.state, "request_id", "")
        failure = f"The service failed with a {type(error).__name__}."
        advice = f"Its log has the details, under the request id {own_id}."
        return problem(500, f"{failure} {advice}", {"X-Request-ID": own_id})
