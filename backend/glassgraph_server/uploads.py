"""Users' files, kept as they came, with the corrections that say how to read them."""

import re
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, final

from glassgraph.errors import ConflictError, InputError, NotFoundError
from glassgraph.graph.limits import require_within
from glassgraph.schema import ReadOptions, Upload
from glassgraph_server.workspace import RecordFolders

IncomingFile = tuple[str, IO[bytes]]
"""A file's name, as the client gave it, and its content."""

_LONGEST_NAME_BYTES = 200


@final
class UploadStore:
    """The uploads of a service.

    A file lies at `.uploads/<upload id>/<file id>/<name>`. Each has a folder of its own, since two may share a name.

    Args:
        home: The service's folder of models, or None if it has nowhere to store anything.
    """

    def __init__(self, home: Path | None) -> None:
        self._folders = RecordFolders(home, "upload", Upload)

    def add(self, files: Sequence[IncomingFile]) -> Upload:
        """Store files as a new upload."""
        with self._folders.creating() as folder:
            empty = Upload(id=folder.name, created=datetime.now(UTC), files=[], bytes=0, options=ReadOptions())
            return self._store_files(folder, empty, files, most_bytes=None)

    def add_files(self, upload_id: str, files: Sequence[IncomingFile], most_bytes: int) -> Upload:
        """Add files to an upload, unless that would make it larger than `most_bytes`."""
        with self._folders.changing(upload_id) as (folder, upload):
            return self._store_files(folder, upload, files, most_bytes)

    def remove_file(self, upload_id: str, file_id: int) -> Upload:
        """Delete one file of an upload. The others keep their ids."""
        with self._folders.changing(upload_id) as (folder, upload):
            names = _names_by_id(upload)
            if file_id not in names:
                raise NotFoundError(f"The upload has no file with the id {file_id}. Its ids are {list(names)}.")
            if len(names) == 1:
                raise ConflictError("That is the upload's only file. Add another first, or delete the upload.")
            del names[file_id]
            changed = _with_files(folder, upload, names)
            self._folders.save(folder, changed)
            shutil.rmtree(folder / str(file_id), ignore_errors=True)
            return changed

    def save_options(self, upload_id: str, options: ReadOptions) -> Upload:
        """Replace the corrections that are kept with an upload."""
        with self._folders.changing(upload_id) as (folder, upload):
            changed = upload.model_copy(update={"options": options})
            self._folders.save(folder, changed)
            return changed

    def get(self, upload_id: str) -> Upload:
        """Return an upload, or raise NotFoundError."""
        _, upload = self._folders.get(upload_id)
        return upload

    def listed(self) -> list[Upload]:
        """Return every upload, the newest first."""
        uploads = [upload for _, upload in self._folders.entries()]
        return sorted(uploads, key=lambda upload: upload.created, reverse=True)

    def paths(self, upload_id: str) -> list[Path]:
        """Return where an upload's files lie, in the order in which they came."""
        folder, upload = self._folders.get(upload_id)
        return _paths(folder, _names_by_id(upload))

    def reading_options(self, upload_id: str, given: ReadOptions | None) -> ReadOptions:
        """Return the upload's saved corrections, overridden by the options that a request names."""
        saved = self.get(upload_id).options
        if given is None:
            return saved
        return saved.model_copy(update=given.model_dump(exclude_unset=True))

    def remove(self, upload_id: str) -> None:
        """Delete an upload and its files."""
        self._folders.remove(upload_id)

    def clear_strays(self) -> None:
        """Delete the files that a killed process was adding or removing."""
        for folder, upload in self._folders.tidied():
            for path in folder.iterdir():
                if path.name.isdecimal() and int(path.name) not in upload.file_ids:
                    shutil.rmtree(path, ignore_errors=True)

    def _store_files(
        self, folder: Path, upload: Upload, files: Sequence[IncomingFile], most_bytes: int | None
    ) -> Upload:
        """Write the files and then the record. If either fails, the upload stays as it was."""
        if not files:
            raise InputError("The upload has no file. Send one or more as the form field `files`.")
        require_within("files", len(upload.files) + len(files), "The upload")
        names = _names_by_id(upload)
        first_id = max(names, default=-1) + 1
        try:
            for file_id, (name, content) in enumerate(files, start=first_id):
                names[file_id] = _safe_name(name)
                _write_file(folder / str(file_id) / names[file_id], content)
            changed = _with_files(folder, upload, names)
            if most_bytes is not None and changed.bytes > most_bytes:
                raise InputError(
                    f"With these files the upload would be over {most_bytes // 2**20:,} MB, which is the limit. "
                    "Compress them with zip or gzip, or remove another."
                )
            self._folders.save(folder, changed)
        except Exception:
            for file_id in range(first_id, first_id + len(files)):
                shutil.rmtree(folder / str(file_id), ignore_errors=True)
            raise
        return changed


def _names_by_id(upload: Upload) -> dict[int, str]:
    return dict(zip(upload.file_ids, upload.files, strict=True))


def _paths(folder: Path, names: dict[int, str]) -> list[Path]:
    return [folder / str(file_id) / name for file_id, name in names.items()]


def _with_files(folder: Path, upload: Upload, names: dict[int, str]) -> Upload:
    size = sum(path.stat().st_size for path in _paths(folder, names))
    return upload.model_copy(update={"files": list(names.values()), "file_ids": list(names), "bytes": size})


def _write_file(path: Path, content: IO[bytes]) -> None:
    # The folder may be left from a service that was killed while it added a file.
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as stored:
        shutil.copyfileobj(content, stored)


def _safe_name(name: str) -> str:
    """Keep the last part of a file's name, without anything that a file system treats specially."""
    last_part = re.split(r"[/\\]", name)[-1]
    plain = re.sub(r'[\x00-\x1f:*?"<>|]', "_", last_part).strip(". ")
    # The end is kept, since the suffix says what the file is.
    shortened = plain.encode(errors="replace")[-_LONGEST_NAME_BYTES:].decode(errors="ignore")
    return shortened or "file"
