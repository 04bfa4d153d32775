"""Users' files, kept as they came."""

import re
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, final

from glassgraph.data.core.limits import require_within
from glassgraph.errors import InputError
from glassgraph.schema import Upload
from glassgraph_server.workspace import Shelf


@final
class UploadStore:
    def __init__(self, home: Path | None) -> None:
        self.shelf = Shelf(home, "upload", Upload)

    def add(self, files: Sequence[tuple[str, IO[bytes]]]) -> Upload:
        if not files:
            raise InputError("The upload has no file. Send one or more as the form field `files`.")
        require_within("files", len(files), "The upload")
        names = [_safe(name) for name, _ in files]
        with self.shelf.adding() as folder:
            paths = _paths(folder, names)
            for path, (_, content) in zip(paths, files, strict=True):
                path.parent.mkdir()
                with path.open("wb") as stored:
                    shutil.copyfileobj(content, stored)
            size = sum(path.stat().st_size for path in paths)
            return self.shelf.put(folder, Upload(id=folder.name, created=datetime.now(UTC), files=names, bytes=size))

    def listed(self) -> list[Upload]:
        return sorted((upload for _, upload in self.shelf.all()), key=lambda upload: upload.created, reverse=True)

    def paths(self, key: str) -> list[Path]:
        folder, upload = self.shelf.get(key)
        return _paths(folder, upload.files)


def _paths(folder: Path, names: Sequence[str]) -> list[Path]:
    """Each in a folder of its own, since two files may have one name."""
    return [folder / str(position) / name for position, name in enumerate(names)]


def _safe(name: str) -> str:
    """Its last part alone, with nothing that a file system treats specially."""
    last = re.sub(r'[\x00-\x1f:*?"<>|]', "_", re.split(r"[/\\]", name)[-1]).strip(". ")
    return last.encode(errors="replace")[-200:].decode(errors="ignore") or "file"
