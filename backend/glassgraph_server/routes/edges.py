"""The whole graph."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from glassgraph.budgets import checked_budget
from glassgraph.schema import AttentionPage, MaskPage, Overview, OverviewMask, RationalePage
from glassgraph_server.routes.arguments import Budget, Offset, Served

router = APIRouter(prefix="/models/{model}", tags=["whole graph"])

_PAGE = 20_000
Limit = Annotated[int, Query(ge=1, le=1_000_000, description="Edges in the page.")]
RetainedOnly = Annotated[bool, Query(description="Leave out the edges whose mask is 0.")]


@router.get("/mask")
def mask(
    served: Served, budget: Budget = None, retained_only: RetainedOnly = False, offset: Offset = 0, limit: Limit = _PAGE
) -> MaskPage:
    """Every directed edge's mask, in columns."""
    return served.mask(budget, retained_only=retained_only, offset=offset, limit=limit)


@router.get("/attention")
def attention(
    served: Served, budget: Budget = None, retained_only: RetainedOnly = False, offset: Offset = 0, limit: Limit = _PAGE
) -> AttentionPage:
    """Every directed edge's attention per layer, and the edge-level explanation, in columns."""
    return served.attention(budget, retained_only=retained_only, offset=offset, limit=limit)


@router.get("/rationales")
def rationales(served: Served, budget: Budget = None, offset: Offset = 0, limit: Limit = _PAGE) -> RationalePage:
    """Every node's node-level explanation from one pass, in columns."""
    table = served.rationales(budget)
    columns: Any = table[offset : offset + limit].to_dict("list")
    budget = checked_budget(served.info.budget, budget)
    return RationalePage(model=served.name, budget=budget, total=len(table), offset=offset, **columns)


@router.get("/overview")
def overview(served: Served) -> Overview:
    """The graph laid out for drawing, or its best-connected part. The first call takes some seconds."""
    return served.overview()


@router.get("/overview-mask")
def overview_mask(served: Served, budget: Budget = None) -> OverviewMask:
    """Which of the overview's edges a budget retains."""
    return served.overview_mask(budget)
