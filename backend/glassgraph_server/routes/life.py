"""A model's life after training: newer snapshots of its graph, their drift, and its decision threshold."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, UploadFile
from pydantic import ConfigDict

from glassgraph.schema import Result, Snapshot
from glassgraph_server.routes.arguments import SLOW, Name, Store, Uploaded
from glassgraph_server.routes.route import Route
from glassgraph_server.uploads import UploadStore

router = APIRouter(prefix="/models/{model}", tags=["after training"], route_class=Route)


class SnapshotRequest(Result):
    model_config = ConfigDict(extra="forbid")

    upload: str
    """An id from `/uploads`. The upload may be deleted afterwards."""


@router.get("/snapshot")
def describe_snapshot(store: Store, model: Name) -> Snapshot:
    """Which graph the model answers on."""
    return store.snapshot(model)


@router.put("/snapshot", dependencies=SLOW)
def take_upload_as_snapshot(store: Store, uploads: Uploaded, model: Name, body: SnapshotRequest) -> Snapshot:
    """Answer on an upload from now on, read as the training data was. Requests in flight finish on the old graph."""
    return store.take_snapshot(model, uploads.paths(body.upload))


@router.post("/snapshot", dependencies=SLOW)
def take_files_as_snapshot(store: Store, model: Name, files: list[UploadFile]) -> Snapshot:
    """The same in one step, from files that are not kept."""
    with TemporaryDirectory() as folder:
        uploads = UploadStore(Path(folder))
        upload = uploads.add([(file.filename or "", file.file) for file in files])
        return store.take_snapshot(model, uploads.paths(upload.id))


@router.delete("/snapshot", status_code=204)
def drop_snapshot(store: Store, model: Name) -> None:
    """Answer on the training graph again."""
    store.drop_snapshot(model)
