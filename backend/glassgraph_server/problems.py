"""Every error as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from glassgraph.errors import GlassgraphError, InputError, NotFoundError, described
from glassgraph.schema import Problem

MEDIA_TYPE = "application/problem+json"


def _documented(description: str, status: int, detail: str) -> dict[str, Any]:
    example = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
    return {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema(), "example": example}},
    }


RESPONSES: dict[int | str, dict[str, Any]] = {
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
    @app.exception_handler(GlassgraphError)
    async def known(request: Request, error: GlassgraphError) -> Response:
        status = 404 if isinstance(error, NotFoundError) else 422 if isinstance(error, InputError) else 409
        return problem(status, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem(422, f"The request is not valid: {described(error.errors())} The arguments are listed at /docs.")

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        unrouted = f"There is no route {request.method} {request.url.path[:200]}. The routes are listed at /docs."
        return problem(error.status_code, unrouted if error.status_code in (404, 405) else error.detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        return problem(500, f"The service failed with a {type(error).__name__}. Its log has the details.")
