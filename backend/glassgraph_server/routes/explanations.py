"""Rationales."""

import re
from typing import Annotated, final
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field, StrictInt

from glassgraph.errors import InputError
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
from glassgraph_server.routes.route import Handler, Route, json_response, long_json_response, name_provenance

router = APIRouter(prefix="/models/{model}", tags=["explanations"], route_class=Route)

MOST_NODES = 5000
Ids = Annotated[list[str | StrictInt], Field(max_length=MOST_NODES, fail_fast=True)]

_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,20})?")


class ExplanationsRequest(ExplainOptions):
    """`nodes`, or in a graph task `graphs`. The rest is as for one explanation."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"nodes": ["404", "405"], "budget": 0.25}]})

    nodes: Ids | None = None
    graphs: Ids | None = None


@final
class _RouteWithShortcut(Route):
    """The commonest request, a node and a budget, is answered without FastAPI's argument checks or a thread.

    Each costs about as much as a small explanation does. All else, and every error, goes the ordinary way.
    """

    def get_route_handler(self) -> Handler:
        ordinary = super().get_route_handler()

        async def handler(request: Request) -> Response:
            return _quick_answer(request) or await ordinary(request)

        return handler


def _quick_answer(request: Request) -> Response | None:
    service = request.app.state
    if service.decisions:
        # Recording an answer may wait for the disk.
        return None
    query = dict(parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True))
    node = query.pop("node", "")
    budget = query.pop("budget", None)
    if query or (budget is not None and not _PLAIN_NUMBER.fullmatch(budget)):
        return None
    served = service.store.loaded(request.path_params["model"])
    if served is None or not served.is_quick(node):
        return None
    try:
        explanation = served.explain(node, None if budget is None else float(budget))
    except InputError:
        return None
    response = json_response(explanation)
    name_provenance(response, served)
    return response


def explain_node(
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


router.add_api_route("/explanation", explain_node, response_model=Explanation, route_class_override=_RouteWithShortcut)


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
