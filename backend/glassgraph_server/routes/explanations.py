"""Rationales."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field, StrictInt

from glassgraph.schema import BudgetPath, Explanation, Explanations
from glassgraph_server.routes.arguments import (
    Budget,
    ExplainOptions,
    Item,
    Label,
    NodeLimit,
    Reasons,
    Served,
    Traced,
    Versus,
    by_unit,
)

router = APIRouter(prefix="/models/{model}", tags=["explanations"])

MOST_NODES = 5000
Ids = Annotated[list[str | StrictInt], Field(max_length=MOST_NODES)]


class ExplanationsRequest(ExplainOptions):
    """`nodes`, or in a graph task `graphs`. The rest is as for one explanation."""

    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"nodes": ["404", "405"], "budget": 0.25}]}
    )

    nodes: Ids | None = None
    graphs: Ids | None = None


@router.get("/explanation")
def explain_node(
    served: Served,
    item: Item,
    budget: Budget = None,
    include_dropped: Annotated[
        bool, Query(description="For a budget of edges: also list the other nodes within two steps, and their edges.")
    ] = False,
    limit: NodeLimit = None,
    label: Label = None,
    versus: Versus = None,
    reasons: Reasons = None,
    sources: Traced = None,
) -> Explanation:
    """A node's or a graph's prediction and rationale at a budget."""
    return served.explain(
        item,
        budget,
        include_dropped=include_dropped,
        limit=limit,
        label=label,
        versus=versus,
        reasons=reasons,
        sources=sources,
    )


@router.post("/explanations")
def explain_nodes(served: Served, body: ExplanationsRequest) -> Explanations:
    """Many at once, in the order asked."""
    items = by_unit(served, body.nodes, body.graphs, plural="s")
    return Explanations(explanations=served.explain_many(items, **body.options))


@router.get("/budget-path")
def budget_path(served: Served, item: Item) -> BudgetPath:
    """The prediction at every budget, and the smallest budget from which the full prediction holds."""
    return served.budget_path(item)
