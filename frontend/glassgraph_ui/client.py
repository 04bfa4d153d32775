"""The pages' only source of data: the public REST API."""

from typing import Any, TypeVar, final
from urllib.parse import quote, urlencode

import httpx
from pydantic import ValidationError

from glassgraph.schema import ModelInfo, Models, Problem, Result

R = TypeVar("R", bound=Result)


class ApiError(Exception):
    """Its message is written for the page."""

    def __init__(self, message: str, unreachable: bool = False) -> None:
        super().__init__(message)
        self.unreachable = unreachable


def route(model: str, resource: str = "", **arguments: Any) -> str:
    """The path and query of a model's resource. Arguments that are None are left out."""
    given = {name: str(value).lower() if isinstance(value, bool) else value for name, value in arguments.items()}
    query = urlencode({name: value for name, value in given.items() if value is not None}, doseq=True)
    return f"/api/v1/models/{quote(model, safe='')}/{resource}".rstrip("/") + (f"?{query}" if query else "")


def item(info: ModelInfo, name: str) -> dict[str, Any]:
    """The argument that names what to explain: a node, or a graph."""
    return {info.data.unit: name}


@final
class Api:
    def __init__(self, url: str, token: str | None = None, read_only: bool = False) -> None:
        headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
        headers |= {"Glassgraph-Read-Only": b"1"} if read_only else {}
        self.url = url.rstrip("/").removesuffix("/api/v1")
        # A proxy from the environment would not find a service on loopback or in a compose network.
        self._http = httpx.Client(
            base_url=self.url,
            headers={name.encode(): value for name, value in headers.items()},
            trust_env=False,
            timeout=httpx.Timeout(600, connect=3),
        )

    def models(self) -> Models:
        return self._result(Models, "GET", "/api/v1/models")

    def get(self, result: type[R], model: str, resource: str = "", **arguments: Any) -> R:
        return self._result(result, "GET", route(model, resource, **arguments))

    def post(self, result: type[R], model: str, resource: str, body: dict[str, Any]) -> R:
        return self._result(result, "POST", route(model, resource), json=body)

    def download_data(self, model: str) -> ModelInfo:
        return self._result(ModelInfo, "POST", route(model, "data"))

    def call(self, result: type[R], method: str, path: str, body: Result | None = None) -> R:
        """A route that is not a model's."""
        return self._result(result, method, f"/api/v1/{path}", json=body and body.model_dump(mode="json"))

    def command(self, method: str, template: str, target: str) -> None:
        self.request(method, "/api/v1/" + template.format(quote(target, safe="")))

    def request(self, method: str, path: str, **sent: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **sent)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ApiError(f"The API at {self.url} does not answer ({error}).", unreachable=True) from None
        if response.is_success:
            return response
        try:
            raise ApiError(
                Problem.model_validate_json(response.content).detail, unreachable=response.status_code == 503
            )
        except ValidationError:
            raise ApiError(f"The API at {self.url} answered {response.status_code}.", unreachable=True) from None

    def _result(self, result: type[R], method: str, path: str, **sent: Any) -> R:
        try:
            return result.model_validate_json(self.request(method, path, **sent).content)
        except ValidationError:
            raise ApiError(f"{self.url} does not answer as this version of glassgraph's API does.") from None
