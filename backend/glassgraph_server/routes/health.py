"""Probes and metrics."""

from collections import Counter

from fastapi import APIRouter, HTTPException, Request, Response

from glassgraph.schema import Health, Readiness
from glassgraph_server import problems
from glassgraph_server.routes.dependencies import Store
from glassgraph_server.routes.route import PREFIX, Route

router = APIRouter(prefix=PREFIX, tags=["health"], route_class=Route)
at_the_root = APIRouter(route_class=Route, include_in_schema=False)
"""The same routes, where probes tend to look."""


@at_the_root.get("/health/live")
@router.get("/health/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@at_the_root.get("/health/ready")
@router.get("/health/ready", responses={503: problems.RESPONSES[503]})
def ready(store: Store) -> Readiness:
    """The checkpoints have been checked. If there are some and none can answer, the service is not ready."""
    counts = Counter(model.status for model in store.summaries())
    if counts and not counts["ready"]:
        raise HTTPException(503, "No model can answer. /api/v1/models says why.", {"Retry-After": "5"})
    return Readiness(
        device=str(store.device),
        models=counts["ready"],
        damaged=counts["damaged"],
        needing_data=counts["needs-data"],
        loaded=len(store.cache) + len(store.in_memory),
    )


@at_the_root.get("/metrics")
@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """In Prometheus' text format."""
    return Response(request.app.state.metrics.text(), media_type="text/plain; version=0.0.4")
