"""Users' own files."""

import io

from fastapi import APIRouter, Request, UploadFile

from glassgraph.data.inspection import preview
from glassgraph.data.sets.example import example_tables
from glassgraph.errors import ConflictError
from glassgraph.schema import Preview, ReadOptions, Upload, Uploads
from glassgraph_server.routes.arguments import Queue, Uploaded

router = APIRouter(prefix="/uploads", tags=["your data"])


@router.post("", status_code=201)
def upload_files(uploads: Uploaded, files: list[UploadFile]) -> Upload:
    """A node table and an edge table, one graph file, or an archive of either."""
    return uploads.add([(file.filename or "", file.file) for file in files])


@router.post("/example", status_code=201)
def upload_example(uploads: Uploaded) -> Upload:
    """A small generated pair of tables, as if you had uploaded them."""
    return uploads.add([(name, io.BytesIO(text.encode())) for name, text in example_tables().items()])


@router.get("")
def list_uploads(uploads: Uploaded, request: Request) -> Uploads:
    settings = request.app.state.settings
    return Uploads(
        uploads=uploads.listed(),
        most_bytes=settings.max_upload_bytes,
        read_only=settings.is_read_only or "glassgraph-read-only" in request.headers,
    )


@router.post("/{upload}/preview")
def preview_upload(uploads: Uploaded, upload: str, options: ReadOptions | None = None) -> Preview:
    """How the files are read. The body overrides any guess; `problem` says if they cannot be read so."""
    return preview(uploads.paths(upload), options or ReadOptions())


@router.delete("/{upload}", status_code=204)
def delete_upload(uploads: Uploaded, queue: Queue, upload: str) -> None:
    """Models that were trained on it keep their own copy of the graph."""
    if any(job.active and job.request.upload == upload for job in queue.listed()):
        raise ConflictError("A job is using this upload. Wait for it, or cancel it first.")
    uploads.shelf.remove(upload)
