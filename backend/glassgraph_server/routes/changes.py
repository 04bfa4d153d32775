"""Data that the model was not trained on. Nothing here changes what is stored."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import ConfigDict, Field

from glassgraph.model import MOST_SEARCHED_EDITS
from glassgraph.schema import Counterfactual, Edits, Explanations, Id, NewEdge, NewExplanations, NewNode, WhatIf
from glassgraph_server.routes.arguments import SLOW, Budget, Decisions, ExplainOptions, Item, Served, item_id
from glassgraph_server.routes.batches import Watched
from glassgraph_server.routes.route import ONE_AT_A_TIME, Route, json_response, long_json_response

router = APIRouter(prefix="/models/{model}", tags=["new data and what-if"], route_class=Route, dependencies=SLOW)

MOST_NEW_NODES = 1000
MOST_NEW_EDGES = 100_000
MOST_MOLECULES = 1000

_ACCOUNT: Any = {"kind": "personal", "region": "north", "opened": "2024-11-02", "balance": 310.5, "watchlisted": False}
_PAYMENT: Any = {"source": "new-1", "target": "AC00042", "values": {"amount": 950, "date": "2025-06-01"}}
_REMOVAL: Any = {"node": "404", "remove_edges": [{"source": "404", "target": "400"}]}


class NewNodesRequest(ExplainOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"nodes": [{"id": "new-1", "values": _ACCOUNT}], "edges": [_PAYMENT]}]}
    )

    nodes: list[Annotated[NewNode, ONE_AT_A_TIME]] = Field(min_length=1, max_length=MOST_NEW_NODES, fail_fast=True)
    edges: list[Annotated[NewEdge, ONE_AT_A_TIME]] = Field([], max_length=MOST_NEW_EDGES, fail_fast=True)


class MoleculesRequest(ExplainOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"smiles": ["Cc1ccccc1[N+](=O)[O-]"]}]})

    smiles: Annotated[list[str], Field(max_length=MOST_MOLECULES, fail_fast=True)] | str


class EditedItem(Edits):
    """`node`, or in a graph task `graph` or `smiles`, and the edits to try."""

    model_config = ConfigDict(json_schema_extra={"examples": [_REMOVAL]})

    node: Id | None = None
    graph: Id | None = None
    smiles: str | None = None

    @property
    def edits(self) -> dict[str, Any]:
        """The edits, as keywords for the Model."""
        return {name: getattr(self, name) for name in Edits.model_fields}


class WhatIfRequest(ExplainOptions, EditedItem):
    """`node`, or in a graph task `graph` or `smiles`, and the edits to try. The rest is as for one explanation."""

    model_config = ConfigDict(json_schema_extra={"examples": [_REMOVAL]})

    new_smiles: str | None = None
    """For a model of molecules, instead of other edits: the edited molecule."""


class CounterfactualRequest(EditedItem):
    """`node`, and the edits that the search starts from."""

    budget: float | None = None
    most: int = Field(5, ge=1, le=MOST_SEARCHED_EDITS)
    """The most edits to make beyond those."""


@router.post("/new-nodes", response_model=NewExplanations)
def explain_new_nodes(served: Served, body: NewNodesRequest, batch: Watched, decisions: Decisions) -> Response:
    """Explain nodes that the graph lacks, from their columns and their edges to stored or other new nodes."""
    answer = served.explain_new(body.nodes, body.edges, each=batch.add, progress=batch.progress, **body.options)
    if decisions:
        decisions.record("new-nodes", served, answer.explanations)
    return long_json_response(answer)


@router.post("/molecules", response_model=Explanations)
def explain_molecules(served: Served, body: MoleculesRequest, batch: Watched, decisions: Decisions) -> Response:
    """Explain molecules that are given as SMILES. Each is known by its row, from 1."""
    explanations = served.explain_molecules(body.smiles, each=batch.add, **body.options)
    if decisions:
        decisions.record("molecules", served, explanations)
    return long_json_response(Explanations(explanations=explanations))


@router.post("/what-if", response_model=WhatIf)
def what_if(served: Served, body: WhatIfRequest, decisions: Decisions) -> Response:
    """The explanation before and after removing edges, adding edges or setting values."""
    item = item_id(served, body.node, body.graph, body.smiles)
    answer = served.what_if(item, new_smiles=body.new_smiles, **body.edits, **body.options)
    if decisions:
        edits = body.model_dump(mode="json", include=set(Edits.model_fields))
        if body.new_smiles is not None:
            edits["new_smiles"] = body.new_smiles
        decisions.record("what-if", served, [answer.after], edits=edits)
    return json_response(answer)


@router.get("/counterfactual")
def counterfactual(
    served: Served,
    item: Item,
    budget: Budget = None,
    most: Annotated[int, Query(ge=1, le=MOST_SEARCHED_EDITS, description="The most edits to make.")] = 5,
) -> Counterfactual:
    """What would change this prediction: a few edges to remove, or for an additive model a few values to set."""
    return served.counterfactual(item, budget, most=most)


@router.post("/counterfactual")
def counterfactual_from_edits(served: Served, body: CounterfactualRequest) -> Counterfactual:
    """The same search, on the graph as some edits leave it."""
    item = item_id(served, body.node, body.graph, body.smiles)
    return served.counterfactual(item, body.budget, most=body.most, **body.edits)
