"""Probes."""

from fastapi import APIRouter

from glassgraph.schema import Health, Readiness
from glassgraph_server.routes.arguments import Store

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/ready")
def ready(store: Store) -> Readiness:
    """The checkpoints have been read. Names the device in use."""
    return Readiness(device=str(store.device), models=sum(model.status == "ready" for model in store.summaries()))
