"""What is served."""

from fastapi import APIRouter

from glassgraph.schema import ModelInfo, Models
from glassgraph_server.routes.arguments import Name, Store

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_models(store: Store) -> Models:
    """Every checkpoint, also those that are damaged or lack their data."""
    return Models(models=store.summaries())


@router.get("/{model}")
def describe_model(store: Store, model: Name) -> ModelInfo:
    """Capabilities, budget range, test scores and provenance."""
    return store.info(model)


@router.post("/{model}/data")
def download_data(store: Store, model: Name) -> ModelInfo:
    """Download the public data set that the model was trained on, if it is not on the server yet."""
    return store.fetch_data(model)
