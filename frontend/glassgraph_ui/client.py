"""The pages' only source of data: the public REST API."""

from typing import Any, TypeVar, final
from urllib.parse import quote

import flask
import httpx
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from glassgraph.schema import Models, Problem, Result
from glassgraph_ui.panels.guesses import in_page_words

Json = dict[str, Any]
ResultType = TypeVar("ResultType", bound=Result)

_TIMEOUT = httpx.Timeout(600, connect=3)


@final
class ApiError(Exception):
    """A request that got no usable answer. The message is written for the page.

    Attributes:
        unreachable: Whether the service is down or too busy, so that the same request may succeed later.
    """

    def __init__(self, message: str, unreachable: bool = False) -> None:
        super().__init__(message)
        self.unreachable = unreachable


def route(model: str | None, resource: str = "", **arguments: Any) -> str:
    """Return the path and query, after `/api/v1/`, of a model's resource, or without a model of the service's.

    Arguments that are None are left out, and a list repeats its name.

    Example:
        >>> route("my model", "explanation", node="7", budget=None)
        'models/my%20model/explanation?node=7'
    """
    path = resource if model is None else f"models/{quote(model, safe='')}/{resource}".rstrip("/")
    query = httpx.QueryParams({name: value for name, value in arguments.items() if value is not None})
    return f"{path}?{query}" if query else path


@final
class Api:
    """A client of the REST API that returns its result types. Every method raises `ApiError` on a failure.

    Args:
        url: Where the service is, with or without `/api/v1`.
        token: The service's token, if it has one.
        read_only: Whether to tell the service to refuse every change.
    """

    def __init__(self, url: str, token: str | None = None, read_only: bool = False) -> None:
        self.url = url.rstrip("/").removesuffix("/api/v1")
        # As bytes, since httpx would refuse a token that is not ASCII.
        headers: dict[bytes, bytes] = {}
        if token:
            headers[b"Authorization"] = f"Bearer {token}".encode()
        if read_only:
            headers[b"Glassgraph-Read-Only"] = b"1"
        # A proxy from the environment would not find a service on loopback or in a compose network.
        self._http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, trust_env=False, timeout=_TIMEOUT)

    def models(self) -> Models:
        """List the service's models."""
        return self.get(Models, None, "models")

    def get(self, result: type[ResultType], model: str | None, resource: str = "", **arguments: Any) -> ResultType:
        """Fetch what `route` names, such as `get(Explanation, name, "explanation", node="7")`."""
        return self.call(result, "GET", route(model, resource, **arguments))

    def call(self, result: type[ResultType], method: str, path: str, body: Result | Json | None = None) -> ResultType:
        """Send a request, with any JSON body. `path` follows `/api/v1/`."""
        response = self.request(method, path, json=to_jsonable_python(body))
        try:
            return result.model_validate_json(response.content)
        except ValidationError:
            raise ApiError(f"{self.url} does not answer as this version of glassgraph's API does.") from None

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send any request, with httpx's `options`, and return its response if that is a success."""
        try:
            response = self._http.request(method, path, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise _outage(f"The API at {self.url} does not answer ({error}).") from None
        if response.is_success:
            return response
        try:
            problem = Problem.model_validate_json(response.content)
        except ValidationError:
            raise _outage(f"The API at {self.url} answered {response.status_code}.") from None
        if response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
            raise _outage(problem.detail)
        raise ApiError(" ".join(map(in_page_words, problem.messages)) or problem.detail)


def met_outage() -> bool:
    """Tell whether the API was unreachable at some point of the browser's current request."""
    return bool(flask.g.get("met_outage"))


def _outage(message: str) -> ApiError:
    # Noted on the request, so that the browser hears of it whoever catches the error.
    if flask.has_request_context():
        flask.g.met_outage = True
    return ApiError(message, unreachable=True)
