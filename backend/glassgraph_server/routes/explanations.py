"""Rationales."""

from typing import Annotated

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field, StrictInt

from glassgraph.schema import BudgetPath, Explanation, Explanations
from glassgraph_server.routes.arguments import (
    SLOW,
    Budget,
    Decisions,
    ExplainOptions,
    IncludeDropped,
    Item,
    Label,
    NodeLimit,
    Reasons,
    Served,
    Smallest,
    Traced,
    Versus,
    by_unit,
)
from glassgraph_server.routes.batches import Watched
from glassgraph_server.routes.route import Route, json_response, long_json_response

router = APIRouter(prefix="/models/{model}", tags=["explanations"], route_class=Route)

MOST_NODES = 5000
Ids = Annotated[list[str | StrictInt], Field(max_length=MOST_NODES, fail_fast=True)]


class ExplanationsRequest(ExplainOptions):
    """`nodes`, or in a graph task `graphs`. The rest is as for one explanation."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"nodes": ["404", "405"], "budget": 0.25}]})

    nodes: Ids | None = None
    graphs: Ids | None = None


@router.get("/explanation", response_model=Explanation)
async def explain_node(
    served: Served,
    item: Item,
    decisions: Decisions,
    budget: Budget = None,
    include_dropped: IncludeDropped = False,
    smallest: Smallest = False,
    limit: NodeLimit = None,
    label: Label = None,
    versus: Versus = None,
    reasons: Reasons = None,
    sources: Traced = None,
) -> Response:
    """A node's or a graph's prediction and rationale at a budget."""

    def answer() -> Response:
        explanation = served.explain(
            item,
            budget,
            include_dropped=include_dropped,
            smallest=smallest,
            limit=limit,
            label=label,
            versus=versus,
            reasons=reasons,
            sources=sources,
        )
        if decisions:
            decisions.record("explanation", served, [explanation])
        return json_response(explanation)

    # A thread costs more than a small explanation does. One that is recorded may wait for the disk.
    is_plain = not (decisions or include_dropped or smallest or reasons or sources)
    return answer() if is_plain and served.is_quick(item) else await run_in_threadpool(answer)


@router.post("/explanations", response_model=Explanations, dependencies=SLOW)
def explain_nodes(served: Served, body: ExplanationsRequest, batch: Watched, decisions: Decisions) -> Response:
    """Many at once, in the order asked."""
    options = body.options
    explanations = []
    for item in by_unit(served, node=body.nodes, graph=body.graphs, plural=True):
        explanation = served.explain(item, **options)
        batch.add(explanation)
        explanations.append(explanation)
    if decisions:
        decisions.record("explanations", served, explanations)
    return long_json_response(Explanations(explanations=explanations))


@router.get("/budget-path", dependencies=SLOW)
def budget_path(served: Served, item: Item) -> BudgetPath:
    """The prediction at every budget, and the smallest budget from which the full prediction holds."""
    return served.budget_path(item)
