"""The results of sweeps."""

from pathlib import Path

from fastapi import APIRouter, Request

from glassgraph.experiments import tables
from glassgraph.schema import TradeOffs
from glassgraph_server.routes.route import Route

router = APIRouter(tags=["scores"], route_class=Route)


@router.get("/trade-offs")
def trade_offs(request: Request, data: str | None = None) -> TradeOffs:
    """Each method's scores against the edges that it removes: the shipped results, or those of `--results`."""
    points = tables.trade_offs(_result_files(request.app.state.settings.results))
    if data is not None:
        points = [point for point in points if point.data == data]
    return TradeOffs(points=points)


def _result_files(given: Path | None) -> list[Path]:
    if given is None:
        return tables.shipped_results()
    if given.is_dir():
        return [given / "results.csv"]
    return [given]
