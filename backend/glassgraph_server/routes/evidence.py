"""The results of sweeps."""

from fastapi import APIRouter, Request

from glassgraph.experiments import tables
from glassgraph.schema import TradeOffs

router = APIRouter(tags=["scores"])


@router.get("/trade-offs")
def trade_offs(request: Request, data: str | None = None) -> TradeOffs:
    """Each method's scores against the edges that it removes: the shipped results, or those of `--results`."""
    own = request.app.state.settings.results
    points = tables.trade_offs([own / "results.csv" if own.is_dir() else own] if own else tables.shipped_results())
    return TradeOffs(points=[point for point in points if data in (None, point.data)])
