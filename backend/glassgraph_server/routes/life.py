"""A model's life after training: newer snapshots of its graph, and its decision threshold."""

from pathlib import Path
from tempfile import gettempdir
from typing import Any

from fastapi import UploadFile
from pydantic import ConfigDict

from glassgraph.runtime.atomic import scratch
from glassgraph.schema import Result, Snapshot, Threshold
from glassgraph_server.questions import QUESTIONS
from glassgraph_server.routes.dependencies import READS_FILES, SLOW, Name, Reading, Store, Uploaded
from glassgraph_server.routes.questions import body_type
from glassgraph_server.routes.route import api_router
from glassgraph_server.uploads import UploadStore

router = api_router("/models/{model}", "after training")


class SnapshotRequest(Result):
    model_config = ConfigDict(extra="forbid")

    upload: str
    """An id from `/uploads`. The upload may be deleted afterwards."""


WantedThreshold: Any = body_type("WantedThreshold", QUESTIONS["threshold"])


@router.get("/snapshot")
def describe_snapshot(store: Store, model: Name) -> Snapshot:
    """Which graph the model answers on."""
    return store.snapshot(model)


@router.put("/snapshot", dependencies=READS_FILES)
def take_upload_as_snapshot(
    store: Store, uploads: Uploaded, reader: Reading, model: Name, body: SnapshotRequest
) -> Snapshot:
    """Answer on an upload from now on, read as the training data was. Requests in flight finish on the old graph."""
    return store.take_snapshot(model, uploads.paths(body.upload), reader)


@router.post("/snapshot", dependencies=READS_FILES)
def take_files_as_snapshot(store: Store, reader: Reading, model: Name, files: list[UploadFile]) -> Snapshot:
    """The same in one step, from files that are not kept."""
    with scratch(Path(gettempdir())) as folder:
        uploads = UploadStore(folder)
        upload = uploads.add([(file.filename or "", file.file) for file in files])
        return store.take_snapshot(model, uploads.paths(upload.id), reader)


@router.delete("/snapshot", status_code=204)
def drop_snapshot(store: Store, model: Name) -> None:
    """Answer on the training graph again."""
    store.drop_snapshot(model)


@router.put("/threshold", dependencies=SLOW)
def save_threshold(store: Store, model: Name, wanted: WantedThreshold) -> Threshold:
    """Decide by another threshold from now on. It is saved in the checkpoint, whose test scores follow."""
    return store.save_threshold(model, **dict(wanted))
