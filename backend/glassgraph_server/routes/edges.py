"""The whole graph."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from glassgraph.schema import AttentionPage, MaskPage, Overview, OverviewMask, RationalePage
from glassgraph_server.routes.arguments import SLOW, Budget, Offset, Served
from glassgraph_server.routes.route import Route, long_json_response

router = APIRouter(prefix="/models/{model}", tags=["whole graph"], route_class=Route)

_DEFAULT_LIMIT = 20_000
Limit = Annotated[int, Query(ge=1, le=1_000_000, description="Edges in the page.")]
RetainedOnly = Annotated[bool, Query(description="Leave out the edges whose mask is 0.")]


@router.get("/mask", response_model=MaskPage, dependencies=SLOW)
def mask(
    served: Served,
    budget: Budget = None,
    retained_only: RetainedOnly = False,
    offset: Offset = 0,
    limit: Limit = _DEFAULT_LIMIT,
) -> Response:
    """Every directed edge's mask, in columns."""
    return long_json_response(served.mask(budget, retained_only=retained_only, offset=offset, limit=limit))


@router.get("/attention", response_model=AttentionPage, dependencies=SLOW)
def attention(
    served: Served,
    budget: Budget = None,
    retained_only: RetainedOnly = False,
    offset: Offset = 0,
    limit: Limit = _DEFAULT_LIMIT,
) -> Response:
    """Every directed edge's attention per layer, and the edge-level explanation, in columns."""
    return long_json_response(served.attention(budget, retained_only=retained_only, offset=offset, limit=limit))


@router.get("/rationales", response_model=RationalePage, dependencies=SLOW)
def rationales(served: Served, budget: Budget = None, offset: Offset = 0, limit: Limit = _DEFAULT_LIMIT) -> Response:
    """Every node's node-level explanation from one pass, in columns."""
    return long_json_response(served.rationale_page(budget, offset=offset, limit=limit))


@router.get("/overview", dependencies=SLOW)
def overview(served: Served) -> Overview:
    """The graph laid out for drawing, or its best-connected part. The first call takes some seconds."""
    return served.overview()


@router.get("/overview-mask")
def overview_mask(served: Served, budget: Budget = None) -> OverviewMask:
    """Which of the overview's edges a budget retains."""
    return served.overview_mask(budget)
