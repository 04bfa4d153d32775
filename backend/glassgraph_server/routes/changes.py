"""Data that the model was not trained on. Nothing here changes what is stored."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field

from glassgraph.schema import (
    Counterfactual,
    Edits,
    Explanations,
    Id,
    NewEdge,
    NewExplanations,
    NewNode,
    NodeValues,
    WhatIf,
)
from glassgraph_server.routes.arguments import Budget, ExplainOptions, Item, Served, by_unit, example

router = APIRouter(prefix="/models/{model}", tags=["new data and what-if"])

MOST_NEW_NODES, MOST_NEW_EDGES, MOST_MOLECULES = 1000, 100_000, 1000
_ACCOUNT: Any = {"kind": "personal", "region": "north", "opened": "2024-11-02", "balance": 310.5, "watchlisted": False}
_PAYMENT: Any = {"source": "new-1", "target": "AC00042", "values": {"amount": 950, "date": "2025-06-01"}}


class NewNodesRequest(ExplainOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"nodes": [{"id": "new-1", "values": _ACCOUNT}], "edges": [_PAYMENT]}]}
    )

    nodes: list[NewNode] = Field(min_length=1, max_length=MOST_NEW_NODES)
    edges: list[NewEdge] = Field(default_factory=list, max_length=MOST_NEW_EDGES)


class MoleculesRequest(ExplainOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"smiles": ["Cc1ccccc1[N+](=O)[O-]"]}]})

    smiles: Annotated[list[str], Field(max_length=MOST_MOLECULES)] | str


class WhatIfRequest(ExplainOptions, Edits):
    """`node`, or in a graph task `graph`, and the edits to try."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"node": "404", "remove_edges": [{"source": "404", "target": "400"}]}]}
    )

    node: Id | None = None
    graph: Id | None = None


@router.post("/new-nodes")
def explain_new_nodes(served: Served, body: NewNodesRequest) -> NewExplanations:
    """Explain nodes that the graph lacks, from their columns and their edges to stored or other new nodes."""
    return served.explain_new(body.nodes, body.edges, **body.options)


@router.post("/molecules")
def explain_molecules(served: Served, body: MoleculesRequest) -> Explanations:
    """Explain molecules that are given as SMILES. Each is known by its row, from 1."""
    return Explanations(explanations=served.explain_molecules(body.smiles, **body.options))


@router.post("/what-if")
def what_if(served: Served, body: WhatIfRequest) -> WhatIf:
    """The explanation before and after removing edges, adding edges or setting values."""
    edits = {name: getattr(body, name) for name in Edits.model_fields}
    return served.what_if(by_unit(served, body.node, body.graph), **edits, **body.options)


@router.get("/counterfactual")
def counterfactual(
    served: Served,
    item: Item,
    budget: Budget = None,
    most: Annotated[int, Query(ge=1, le=20, description="The most edits to make.")] = 5,
) -> Counterfactual:
    """What would change this prediction: a few edges to remove, or for an additive model a few values to set."""
    return served.counterfactual(item, budget, most=most)


@router.get("/values")
def node_values(served: Served, node: Annotated[str, Query(openapi_examples=example("404"))]) -> NodeValues:
    """A node's own columns, as they stand in its table."""
    return served.values(node)
