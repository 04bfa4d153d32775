"""Bringing in a model from another service."""

import re
from pathlib import Path

import anyio
from fastapi import Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool

from glassgraph.errors import InputError
from glassgraph.schema import ModelInfo
from glassgraph.schema.jobs import MODEL_NAME_PATTERN, MODEL_NAME_RULE
from glassgraph.storage.folders import require_free_name
from glassgraph_server.archives import import_archive, staging_folder
from glassgraph_server.jobs import JobQueue
from glassgraph_server.routes.dependencies import Queue, Reading, Store
from glassgraph_server.routes.route import api_router
from glassgraph_server.settings import Settings
from glassgraph_server.store import ModelStore
from glassgraph_server.workspace import require_home

router = api_router("/models", "models")

UNPACKED_PER_PACKED = 4
"""The limit on an archive when unpacked, as a multiple of the limit on an upload."""

_ZIP_BODY = {"required": True, "content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}


@router.put("/{model}/archive", status_code=201, openapi_extra={"requestBody": _ZIP_BODY})
async def import_model(store: Store, queue: Queue, request: Request, reader: Reading, model: str) -> ModelInfo:
    """Serve the model in a zip file, as `GET` on this route gave it, under a name that is free.

    It is checked like any checkpoint. One that is refused leaves nothing behind.
    """
    settings: Settings = request.app.state.settings
    destination = await run_in_threadpool(_free_destination, store, queue, model)
    async with contextmanager_in_threadpool(staging_folder(destination.parent)) as folder:
        archive = folder / "archive.zip"
        async with await anyio.open_file(archive, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        most_bytes = UNPACKED_PER_PACKED * settings.max_upload_bytes
        async with request.app.state.reading_lane.turn(request):
            await run_in_threadpool(import_archive, archive, destination, most_bytes, reader)
    return await run_in_threadpool(store.info, model)


def _free_destination(store: ModelStore, queue: JobQueue, name: str) -> Path:
    if not re.fullmatch(MODEL_NAME_PATTERN, name):
        raise InputError(f"A model cannot be named {name[:100]!r}. {MODEL_NAME_RULE}")
    destination = require_home(store.home) / name
    in_training = [job.request.name for job in queue.active()]
    require_free_name(destination, [*store.found(), *store.in_memory, *in_training])
    return destination
