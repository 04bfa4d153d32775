"""What is served, and the results of sweeps."""

from glassgraph.experiments import tables
from glassgraph.schema import ModelInfo, Models, TradeOffs
from glassgraph_server.routes.dependencies import Configured, Name, Store
from glassgraph_server.routes.route import api_router

router = api_router(topic="models")


@router.get("/models")
def list_models(store: Store) -> Models:
    """Every model, also those that are damaged or lack their data."""
    return Models(models=store.summaries())


@router.get("/models/{model}")
def describe_model(store: Store, model: Name) -> ModelInfo:
    """Capabilities, budget range, test scores and provenance."""
    return store.info(model)


@router.post("/models/{model}/data")
def download_data(store: Store, model: Name) -> ModelInfo:
    """Download the public data set that the model was trained on, if it is not on the server yet."""
    return store.fetch_data(model)


@router.delete("/models/{model}", status_code=204)
def delete_model(store: Store, model: Name) -> None:
    """Only a model in the service's own folder."""
    store.delete(model)


@router.get("/trade-offs")
def trade_offs(settings: Configured, data: str | None = None) -> TradeOffs:
    """Each method's scores against the edges that it removes: the shipped results, or those of `--results`."""
    files = tables.shipped_results()
    if settings.results:
        files = [settings.results / "results.csv" if settings.results.is_dir() else settings.results]
    return TradeOffs(points=[point for point in tables.trade_offs(files) if data in (None, point.data)])
