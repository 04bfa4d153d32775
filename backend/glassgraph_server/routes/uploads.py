"""Users' own files."""

import io
from typing import Annotated

from fastapi import Path, Request, UploadFile

from glassgraph.data.sets.example import example_tables
from glassgraph.errors import ConflictError
from glassgraph.schema import Preview, ReadOptions, Upload, Uploads
from glassgraph_server.guards import READ_ONLY_HEADER
from glassgraph_server.jobs import JobQueue
from glassgraph_server.previews import preview
from glassgraph_server.routes.dependencies import READS_FILES, Configured, Queue, Reading, Uploaded
from glassgraph_server.routes.route import api_router
from glassgraph_server.uploads import IncomingFile

router = api_router("/uploads", "your data")

FileId = Annotated[int, Path(description="One of the upload's `file_ids`.")]


@router.post("", status_code=201)
def upload_files(uploads: Uploaded, files: list[UploadFile]) -> Upload:
    """Store a node table and an edge table, one graph file, or an archive of either."""
    return uploads.add(_incoming(files))


@router.post("/example", status_code=201)
def upload_example(uploads: Uploaded) -> Upload:
    """Store a small generated pair of tables, as if you had uploaded them."""
    files = [(name, io.BytesIO(text.encode())) for name, text in example_tables().items()]
    return uploads.add(files)


@router.get("")
def list_uploads(uploads: Uploaded, settings: Configured, request: Request) -> Uploads:
    """List the uploads, and say whether more can be stored."""
    return Uploads(
        uploads=uploads.listed(),
        most_bytes=settings.max_upload_bytes,
        read_only=settings.is_read_only or READ_ONLY_HEADER in request.headers,
    )


@router.get("/{upload}")
def describe_upload(uploads: Uploaded, upload: str) -> Upload:
    """Give an upload's files, and the corrections that are kept with it."""
    return uploads.get(upload)


@router.post("/{upload}/files")
def add_files(uploads: Uploaded, settings: Configured, upload: str, files: list[UploadFile]) -> Upload:
    """Add files to an upload. The limit on its size counts all of its files."""
    return uploads.add_files(upload, _incoming(files), settings.max_upload_bytes)


@router.delete("/{upload}/files/{file}")
def remove_file(uploads: Uploaded, queue: Queue, upload: str, file: FileId) -> Upload:
    """Remove one file from an upload."""
    _require_unused(queue, upload)
    return uploads.remove_file(upload, file)


@router.put("/{upload}/options")
def save_options(uploads: Uploaded, upload: str, options: ReadOptions) -> Upload:
    """Keep corrections with an upload. Previews and jobs use them, except where they give an option themselves."""
    return uploads.save_options(upload, options)


@router.post("/{upload}/preview", dependencies=READS_FILES)
def preview_upload(uploads: Uploaded, reader: Reading, upload: str, options: ReadOptions | None = None) -> Preview:
    """Say how the files are read. The body overrides any guess, and `problem` says if they cannot be read so."""
    return preview(uploads.paths(upload), uploads.reading_options(upload, options), reader)


@router.delete("/{upload}", status_code=204)
def delete_upload(uploads: Uploaded, queue: Queue, upload: str) -> None:
    """Delete an upload. Models that were trained on it keep their own copy of the graph."""
    _require_unused(queue, upload)
    uploads.remove(upload)


def _incoming(files: list[UploadFile]) -> list[IncomingFile]:
    return [(file.filename or "", file.file) for file in files]


def _require_unused(queue: JobQueue, upload: str) -> None:
    if any(job.request.upload == upload for job in queue.active()):
        raise ConflictError("A job is using this upload. Wait for it, or cancel it first.")
