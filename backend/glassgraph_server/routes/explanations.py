"""Rationales."""

import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute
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

_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,20})?")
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


class _WithShortcut(APIRoute):
    """The commonest request, a node and a budget, is answered without FastAPI's argument checks or a thread.

    Each costs about as much as a small explanation does. All else, and every error, goes the ordinary way.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        ordinary = super().get_route_handler()

        async def handler(request: Request) -> Response:
            query = dict(parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True))
            node, budget = query.pop("node", ""), query.pop("budget", None)
            plain = not query and (budget is None or _PLAIN_NUMBER.fullmatch(budget))
            served = plain and request.app.state.store.loaded(request.path_params["model"])
            if served and served.is_quick(node):
                with suppress(InputError):
                    return _as_json(served.explain(node, None if budget is None else float(budget)))
            return await ordinary(request)

        return handler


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
) -> Response:
    """A node's or a graph's prediction and rationale at a budget."""
    options: dict[str, Any] = {"limit": limit, "label": label, "versus": versus, "reasons": reasons, "sources": sources}
    return _as_json(served.explain(item, budget, include_dropped=include_dropped, **options))


router.add_api_route("/explanation", explain_node, response_model=Explanation, route_class_override=_WithShortcut)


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
