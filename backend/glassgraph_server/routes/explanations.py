"""Rationales."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field, StrictInt

from glassgraph.model import NODE_LIMIT
from glassgraph.schema import BudgetPath, Explanation, Explanations, Result
from glassgraph_server.routes.arguments import Budget, Node, Served

router = APIRouter(prefix="/models/{model}", tags=["explanations"])

MOST_NODES = 5000
_DROPPED = "Also list the other nodes within two steps, and every edge among the listed nodes."
_LIMIT = "The most nodes to list in an explanation; `omitted` counts the rest."


class ExplanationsRequest(Result):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"nodes": ["404", "405"], "budget": 0.25}]}
    )

    nodes: list[str | StrictInt] = Field(max_length=MOST_NODES)
    budget: float | None = None
    include_dropped: bool = Field(False, description=_DROPPED)
    limit: int = Field(NODE_LIMIT, ge=1, le=NODE_LIMIT, description=_LIMIT)


@router.get("/explanation")
def explain_node(
    served: Served,
    node: Node,
    budget: Budget = None,
    include_dropped: Annotated[bool, Query(description=_DROPPED)] = False,
    limit: Annotated[int, Query(ge=1, le=NODE_LIMIT, description=_LIMIT)] = NODE_LIMIT,
) -> Explanation:
    """A node's prediction and rationale at a budget."""
    return served.explain(node, budget, include_dropped=include_dropped, limit=limit)


@router.post("/explanations")
def explain_nodes(served: Served, body: ExplanationsRequest) -> Explanations:
    """Many nodes at once, in the order asked."""
    explained = served.explain_many(body.nodes, body.budget, include_dropped=body.include_dropped, limit=body.limit)
    return Explanations(explanations=explained)


@router.get("/budget-path")
def budget_path(served: Served, node: Node) -> BudgetPath:
    """A node's prediction at every budget, and the smallest budget from which the full prediction holds."""
    return served.budget_path(node)
