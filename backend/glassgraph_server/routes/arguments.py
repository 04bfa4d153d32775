"""Arguments that several routes take."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.models import Example
from pydantic import ConfigDict, Field

from glassgraph.errors import InputError
from glassgraph.model import Model
from glassgraph.schema import NODE_LIMIT, SMILES_ID, Result
from glassgraph_server.jobs import JobQueue
from glassgraph_server.store import ModelStore
from glassgraph_server.uploads import UploadStore

T = TypeVar("T")


def example(*values: object) -> dict[str, Example]:
    return {str(value): Example(value=value) for value in values}


async def _store(request: Request) -> ModelStore:
    store: ModelStore = request.app.state.store
    return store


async def _uploads(request: Request) -> UploadStore:
    uploads: UploadStore = request.app.state.uploads
    return uploads


async def _queue(request: Request) -> JobQueue:
    queue: JobQueue = request.app.state.queue
    return queue


Store = Annotated[ModelStore, Depends(_store)]
Uploaded = Annotated[UploadStore, Depends(_uploads)]
Queue = Annotated[JobQueue, Depends(_queue)]
_MODELS = example("ba-shapes-mapselect-g", "planted-shapes-gnamrff")
Name = Annotated[str, Path(description="A name from `/models`.", openapi_examples=_MODELS)]


async def _model(request: Request, model: Name) -> Model:
    store: ModelStore = request.app.state.store
    return store.loaded(model) or await run_in_threadpool(store.model, model)


Served = Annotated[Model, Depends(_model)]


def by_unit(served: Model, for_nodes: T | None, for_graphs: T | None, plural: str = "") -> T:
    """The argument that fits the model's task. The other is refused: a node's id is never taken for a graph's."""
    unit = served.graph.unit
    wanted, other = (for_nodes, for_graphs) if unit == "node" else (for_graphs, for_nodes)
    if wanted is None or other is not None:
        raise InputError(f"{served.name} explains {unit}s. Say which with `{unit}{plural}`, and with nothing else.")
    return wanted


async def _item(
    served: Served,
    node: Annotated[str | None, Query(description="The node's own id.", openapi_examples=example("404"))] = None,
    graph: Annotated[str | None, Query(description="In a graph task, the graph's id in place of `node`.")] = None,
    smiles: Annotated[str | None, Query(description="For a model of molecules, a new one in place of `graph`.")] = None,
) -> str:
    if smiles is not None and (node is not None or graph is not None or served.graph.unit == "node"):
        raise InputError("`smiles` stands alone, and is for a model of molecules.")
    return by_unit(served, node, graph if smiles is None else SMILES_ID + smiles)


Item = Annotated[str, Depends(_item)]
Budget = Annotated[float | None, Query(description="In the unit of the model's `budget`. Left out, its default.")]
Offset = Annotated[int, Query(ge=0, le=2**53, description="Entries to skip.")]
NodeLimit = Annotated[
    int | None, Query(ge=1, le=NODE_LIMIT, description="The most nodes to list; `omitted` counts the rest.")
]
Label = Annotated[str | None, Query(description="For an additive model: a class to explain, not the predicted one.")]
Versus = Annotated[str | None, Query(description="For an additive model: explain the class rather than this one.")]
Reasons = Annotated[
    bool | None, Query(description="Give `reasons` and `beats_random`. Left out, if the graph has readable columns.")
]
Traced = Annotated[
    bool | None, Query(description="For an additive model: list the nodes that supplied the contributions.")
]


class ExplainOptions(Result):
    """As the arguments of one explanation."""

    model_config = ConfigDict(extra="forbid")

    budget: float | None = None
    include_dropped: bool = False
    limit: int | None = Field(None, ge=1, le=NODE_LIMIT)
    label: str | None = None
    versus: str | None = None
    reasons: bool | None = None
    sources: bool | None = None

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(ExplainOptions.model_fields))
