"""What is served."""

from fastapi import APIRouter, Response

from glassgraph.schema import ModelInfo, Models
from glassgraph_server.routes.arguments import SLOW, Name, Store
from glassgraph_server.routes.downloads import file_name_header
from glassgraph_server.routes.route import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)


@router.get("")
def list_models(store: Store) -> Models:
    """Every model, also those that are damaged or lack their data."""
    return Models(models=store.summaries())


@router.get("/{model}")
def describe_model(store: Store, model: Name) -> ModelInfo:
    """Capabilities, budget range, test scores and provenance."""
    return store.info(model)


@router.post("/{model}/data")
def download_data(store: Store, model: Name) -> ModelInfo:
    """Download the public data set that the model was trained on, if it is not on the server yet."""
    return store.fetch_data(model)


@router.get(
    "/{model}/archive",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
    dependencies=SLOW,
)
def download_model(store: Store, model: Name) -> Response:
    """The checkpoint and any newer snapshot, as a zip file. A model trained on your own data holds that data."""
    archive = store.archive(model)
    return Response(archive, headers=file_name_header(model, "zip", "attachment"), media_type="application/zip")


@router.delete("/{model}", status_code=204)
def delete_model(store: Store, model: Name) -> None:
    """Only a model in the service's own folder."""
    store.delete(model)
