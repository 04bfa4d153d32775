"""Arguments and dependencies that several routes take.

The dependencies are coroutines, since FastAPI would send a plain function to a thread.
"""

from collections.abc import AsyncIterator
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.models import Example
from pydantic import ConfigDict, Field

from glassgraph.errors import InputError
from glassgraph.model import Model
from glassgraph.schema import NODE_LIMIT, SMILES_ID, Result
from glassgraph_server.decisions import DecisionLog
from glassgraph_server.jobs import JobQueue
from glassgraph_server.store import ModelStore
from glassgraph_server.uploads import UploadStore

T = TypeVar("T")


def example(*values: object) -> dict[str, Example]:
    """Return values as the examples of an argument in the API's documentation."""
    return {str(value): Example(value=value) for value in values}


# The parts of the service


async def _store(request: Request) -> ModelStore:
    store: ModelStore = request.app.state.store
    return store


async def _uploads(request: Request) -> UploadStore:
    uploads: UploadStore = request.app.state.uploads
    return uploads


async def _queue(request: Request) -> JobQueue:
    queue: JobQueue = request.app.state.queue
    return queue


async def _decisions(request: Request) -> DecisionLog | None:
    decisions: DecisionLog | None = request.app.state.decisions
    return decisions


async def _turn_in_slow_lane(request: Request) -> AsyncIterator[None]:
    async with request.app.state.slow_lane.turn(request):
        yield


async def _turn_in_reading_lane(request: Request) -> AsyncIterator[None]:
    async with request.app.state.reading_lane.turn(request):
        yield


Store = Annotated[ModelStore, Depends(_store)]
Uploaded = Annotated[UploadStore, Depends(_uploads)]
Queue = Annotated[JobQueue, Depends(_queue)]
Decisions = Annotated[DecisionLog | None, Depends(_decisions)]

SLOW = [Depends(_turn_in_slow_lane, scope="function")]
"""The `dependencies` of a route that can take seconds. It waits for its turn after its body has been read."""
READS_FILES = [Depends(_turn_in_reading_lane, scope="function")]
"""Those of a route that has users' files read. They can take minutes, so they wait apart from the slow ones."""


# The model and the item that are asked about

_MODELS = example("ba-shapes-mapselect-g", "planted-shapes-gnamrff")
Name = Annotated[str, Path(description="A name from `/models`.", openapi_examples=_MODELS)]


async def _model(request: Request, model: Name) -> Model:
    store: ModelStore = request.app.state.store
    served = store.loaded(model) or await run_in_threadpool(store.model, model)
    request.state.served = served
    return served


Served = Annotated[Model, Depends(_model)]


def by_unit(served: Model, *, node: T | None, graph: T | None, plural: bool = False) -> T:
    """Return the argument that fits the model's task. The other is refused: a node's id is no graph's.

    Args:
        plural: Whether the request calls them `nodes` and `graphs`.
    """
    unit = served.graph.unit
    given = {"node": node, "graph": graph}
    fitting = given.pop(unit)
    if fitting is None or any(other is not None for other in given.values()):
        argument = f"{unit}s" if plural else unit
        raise InputError(f"{served.name} explains {unit}s. Say which with `{argument}`, and with nothing else.")
    return fitting


def item_id(served: Model, node: T | None, graph: T | None, smiles: str | None) -> T | str:
    """Return the id of the one item that a request names."""
    if smiles is None:
        return by_unit(served, node=node, graph=graph)
    if node is not None or graph is not None or served.info.data.items_are_nodes:
        raise InputError("`smiles` stands alone, and is for a model of molecules.")
    return SMILES_ID + smiles


async def _item(
    served: Served,
    node: Annotated[str | None, Query(description="The node's id or name.", openapi_examples=example("404"))] = None,
    graph: Annotated[str | None, Query(description="In a graph task, the graph's id in place of `node`.")] = None,
    smiles: Annotated[str | None, Query(description="For a model of molecules, a new one in place of `graph`.")] = None,
) -> str:
    return item_id(served, node, graph, smiles)


Item = Annotated[str, Depends(_item)]
Node = Annotated[str, Query(description="The node's id or name.", openapi_examples=example("404"))]


# What to say about it

Budget = Annotated[float | None, Query(description="In the unit of the model's `budget`. Left out, its default.")]
Offset = Annotated[int, Query(ge=0, le=2**53, description="Entries to skip.")]
NodeLimit = Annotated[
    int | None,
    Query(ge=1, le=NODE_LIMIT, description="The most nodes to list; `omitted` counts the rest."),
]
IncludeDropped = Annotated[
    bool,
    Query(description="For a budget of edges: also list the other nodes that the model reads, and their edges."),
]
Smallest = Annotated[
    bool,
    Query(description="For a budget of edges: prune the rationale to the fewest edges found that keep the verdict."),
]
Label = Annotated[str | None, Query(description="For an additive model: a class to explain, not the predicted one.")]
Versus = Annotated[str | None, Query(description="For an additive model: explain the class rather than this one.")]
Reasons = Annotated[
    bool | None,
    Query(description="Give `reasons` and `beats_random`. Left out, if the graph has readable columns."),
]
Traced = Annotated[
    bool | None,
    Query(description="For an additive model: list the nodes that supplied the contributions."),
]


class ExplainOptions(Result):
    """As the arguments of one explanation."""

    model_config = ConfigDict(extra="forbid")

    budget: float | None = None
    include_dropped: bool = False
    smallest: bool = False
    limit: int | None = Field(None, ge=1, le=NODE_LIMIT)
    label: str | None = None
    versus: str | None = None
    reasons: bool | None = None
    sources: bool | None = None

    @property
    def options(self) -> dict[str, Any]:
        """These fields, without a subclass's, as keywords for `Model.explain`."""
        return self.model_dump(include=set(ExplainOptions.model_fields))
