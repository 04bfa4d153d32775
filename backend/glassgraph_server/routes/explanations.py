"""Rationales."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field, StrictInt

from glassgraph.errors import InputError
from glassgraph.schema import BudgetPath, Explanation, Explanations, Result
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
MOST_ENTRIES = 2_000_000
Ids = Annotated[list[str | StrictInt], Field(max_length=MOST_NODES)]


class ExplanationsRequest(ExplainOptions):
    """`nodes`, or in a graph task `graphs`. The rest is as for one explanation."""

    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"nodes": ["404", "405"], "budget": 0.25}]}
    )

    nodes: Ids | None = None
    graphs: Ids | None = None


@router.get("/explanation", response_model=Explanation)
async def explain_node(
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
) -> Response:
    """A node's or a graph's prediction and rationale at a budget."""

    def answer() -> Response:
        options: dict[str, Any] = {
            "limit": limit,
            "label": label,
            "versus": versus,
            "reasons": reasons,
            "sources": sources,
        }
        return _as_json(served.explain(item, budget, include_dropped=include_dropped, **options))

    # Handing over to a thread costs more than a small explanation does. Anything larger must leave the loop.
    return answer() if served.is_quick(item, include_dropped, reasons) else await run_in_threadpool(answer)


def _as_json(result: Result) -> Response:
    """Written at once, since FastAPI would check it again first, on the loop."""
    return Response(result.model_dump_json(), media_type="application/json")


@router.post("/explanations", response_model=Explanations)
def explain_nodes(served: Served, body: ExplanationsRequest) -> Response:
    """Many at once, in the order asked."""
    items = by_unit(served, body.nodes, body.graphs, plural="s")
    explanations, entries = [], 0
    for item in items:
        explanations.append(shown := served.explain(item, **body.options))
        if (entries := entries + len(shown.nodes) + len(shown.edges)) > MOST_ENTRIES:
            raise InputError(
                f"The answer would list over {MOST_ENTRIES:,} nodes and edges. Ask for fewer, or give a `limit`."
            )
    return _as_json(Explanations(explanations=explanations))


@router.get("/budget-path")
def budget_path(served: Served, item: Item) -> BudgetPath:
    """The prediction at every budget, and the smallest budget from which the full prediction holds."""
    return served.budget_path(item)
