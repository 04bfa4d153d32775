"""Arguments that several routes take."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request
from fastapi.openapi.models import Example

from glassgraph.model import Model
from glassgraph_server.store import ModelStore


def example(value: object) -> dict[str, Example]:
    return {"example": Example(summary=str(value), value=value)}


async def _store(request: Request) -> ModelStore:
    store: ModelStore = request.app.state.store
    return store


Store = Annotated[ModelStore, Depends(_store)]
Name = Annotated[str, Path(description="A name from `/models`.", openapi_examples=example("ba-shapes-mapselect-g"))]


def _model(store: Store, model: Name) -> Model:
    return store.model(model)


Served = Annotated[Model, Depends(_model)]
Node = Annotated[str, Query(description="The node's own id.", openapi_examples=example("404"))]
Budget = Annotated[
    float | None,
    Query(description="In the unit of the model's `budget`. Left out, its default.", openapi_examples=example(0.25)),
]
