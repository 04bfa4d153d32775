"""A route for each of the `QUESTIONS`."""

import inspect
from functools import cache
from typing import Any, final

from anyio import to_thread
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from glassgraph.model import Model
from glassgraph_server.arguments import Argument
from glassgraph_server.questions import QUESTIONS, TOPICS, Keywords, Question
from glassgraph_server.routes.dependencies import Batch, Name, served_model
from glassgraph_server.routes.route import Handler, Route, api_router, json_response

router = api_router("/models/{model}")

_COSTLY_OPTIONS = ("include_dropped", "smallest", "reasons", "sources")


def body_type(name: str, question: Question) -> type[BaseModel]:
    """Return the type of a body that holds a question's arguments."""
    examples: Any = {"examples": [question.example]} if question.example else None
    config = ConfigDict(extra="forbid", allow_inf_nan=False, json_schema_extra=examples)
    return create_model(name, __config__=config, **{argument.name: argument.field for argument in question.arguments})


def in_query(question: Question) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that calls `read_query`."""
    schemas = _query_type(question).model_json_schema()
    parameters = [
        {
            "name": argument.name,
            "in": "query",
            "required": argument.name in schemas.get("required", ()),
            "description": argument.help,
            "schema": schemas["properties"][argument.name],
            **({"examples": {argument.example: {"value": argument.example}}} if argument.example else {}),
        }
        for argument in _query_arguments(question)
    ]
    return {"parameters": parameters}


def read_query(question: Question, request: Request) -> Keywords:
    """Return a question's arguments. Checked in one call, they take a fraction of the time that FastAPI would."""
    query = request.query_params
    lists = {one.name: query.getlist(one.name) for one in question.arguments if one.repeats and one.name in query}
    try:
        return vars(_query_type(question).model_validate({**query, **lists}))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _query_arguments(question: Question) -> list[Argument]:
    return [argument for argument in question.arguments if not argument.is_record]


@cache
def _query_type(question: Question) -> type[BaseModel]:
    return create_model(question.name, **{argument.name: argument.field for argument in _query_arguments(question)})


async def _respond(question: Question, request: Request, name: str, given: Keywords) -> Response:
    served = await served_model(request, name)
    keywords = question.keywords(served, given)
    if question.is_slow or keywords.get("pattern"):
        async with request.app.state.slow_lane.turn(request):
            return await run_in_threadpool(_answer, question, request, served, keywords)
    # A thread costs more than a small explanation does. One that is recorded may wait for the disk.
    is_plain = question is QUESTIONS["explain"] and not any(keywords[option] for option in _COSTLY_OPTIONS)
    if is_plain and not request.app.state.decisions and served.is_quick(keywords["node"]):
        return _answer(question, request, served, keywords)
    threads = request.app.state.quick_threads
    return await to_thread.run_sync(_answer, question, request, served, keywords, limiter=threads)


def _answer(question: Question, request: Request, served: Model, keywords: Keywords) -> Response:
    batch = Batch(request)
    answer = question.ask(served, keywords | {name: getattr(batch, name) for name in question.callbacks})
    if decisions := request.app.state.decisions:
        decisions.record(question.route, served, keywords, answer, batch.explanations)
    return json_response(answer)


@final
class _ReadsItsOwnQuery(Route):
    """Its function needs only the request and the path, for which FastAPI's search for arguments is not worth it."""

    def call_endpoint(self) -> Handler:
        return lambda request: self.endpoint(request, **request.path_params)


def _add_routes(topic: str, question: Question) -> None:
    async def from_query(request: Request, model: Name) -> Response:
        return await _respond(question, request, model, read_query(question, request))

    async def from_body(request: Request, model: Name, body: BaseModel) -> Response:
        return await _respond(question, request, model, dict(body))

    described: dict[str, Any] = {
        "name": question.name,
        "description": question.summary,
        "tags": [topic],
        "response_model": inspect.signature(question.adapter or getattr(Model, question.name)).return_annotation,
    }
    if question.body:
        from_body.__annotations__["body"] = body_type(question.body, question)
        router.post(f"/{question.route}", **described)(from_body)
    if question.has_get or not question.body:
        described |= {"openapi_extra": in_query(question), "route_class_override": _ReadsItsOwnQuery}
        router.add_api_route(f"/{question.route}", from_query, **described)


for _topic, _questions in TOPICS.items():
    for _question in _questions:
        _add_routes(_topic, _question)
