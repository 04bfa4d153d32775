"""Every error as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from glassgraph.errors import CapacityError, GlassgraphError, InputError, NotFoundError, described
from glassgraph.schema import Problem

MEDIA_TYPE = "application/problem+json"


def _documented(description: str, status: int, detail: str) -> dict[str, Any]:
    example = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
    return {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema(), "example": example}},
    }


RESPONSES: dict[int | str, dict[str, Any]] = {
    400: _documented("A body that cannot be parsed", 400, "There was an error parsing the body"),
    401: _documented("The token is missing or wrong", 401, "This service needs its token: …"),
    403: _documented(
        "The service is read-only, or the request is from another site", 403, "This service is read-only, …"
    ),
    413: _documented("The request is too large", 413, "The request is over 32 MB, which is the limit. …"),
    503: _documented("Too many requests, too little memory, or no model", 503, "… Try again in a moment."),
    404: _documented("No such model or node", 404, "ba-shapes has no node with the id '7000'. Similar: '700'."),
    409: _documented(
        "A model is damaged or lacks its data, or a name is taken", 409, "The cora data is not on this machine, …"
    ),
    422: _documented("A wrong argument", 422, "The budget is the share of edges to keep: give 0 to 1, not 2.0."),
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    printable = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    # Here, so that the pages' own process, which shares the guards, needs no torch.
    import torch

    from glassgraph.devices import out_of_memory

    @app.exception_handler(GlassgraphError)
    async def known(request: Request, error: GlassgraphError) -> Response:
        if isinstance(error, CapacityError):
            return problem(503, str(error), {"Retry-After": "10"})
        status = 404 if isinstance(error, NotFoundError) else 422 if isinstance(error, InputError) else 409
        return problem(status, str(error))

    @app.exception_handler(torch.OutOfMemoryError)
    @app.exception_handler(MemoryError)
    async def exhausted(request: Request, error: Exception) -> Response:
        return await known(request, out_of_memory(request.app.state.store.device))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem(422, f"The request is not valid: {described(error.errors())} The arguments are listed at /docs.")

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if isinstance(cause := error.__cause__, OSError) and cause.strerror:
            return problem(409, f"The request cannot be stored while it is read: {cause.strerror}.")
        unrouted = f"There is no route {request.method} {request.url.path[:200]}. The routes are listed at /docs."
        return problem(error.status_code, unrouted if error.status_code in (404, 405) else error.detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        own = getattr(request.state, "request_id", "")
        detail = (
            f"The service failed with a {type(error).__name__}. Its log has the details, under the request id {own}."
        )
        return problem(500, detail, {"X-Request-ID": own})
