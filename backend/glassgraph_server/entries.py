"""What the store knows of one checkpoint, and whether that still holds."""

import os
import time
from pathlib import Path
from typing import final

from glassgraph.data.sets import catalogue
from glassgraph.schema import ModelSummary
from glassgraph.storage.folders import MANIFEST, OWN_FILE, holds_model
from glassgraph_server.snapshots import SnapshotFile, SnapshotRecord

FileIdentity = tuple[int, int] | None

# A save always replaces the manifest, which each request looks at. The other files are looked at this often.
_TRUSTED_SECONDS = 1


@final
class Entry:
    """A checkpoint's folder and its snapshot, as they were when the entry was made.

    Attributes:
        summary: What was found in them.
        snapshot: The record of the newer snapshot that the model answers on, if it has one.
        awaited_data: The catalogue set whose arrival would make the model ready.
    """

    def __init__(self, folder: Path, snapshot_file: SnapshotFile, summary: ModelSummary) -> None:
        self.folder = folder
        self.snapshot_file = snapshot_file
        self.summary = summary
        self.snapshot: SnapshotRecord | None = None
        self.awaited_data: str | None = None

        self._replaced_on_change = (str(folder / MANIFEST), str(snapshot_file.path))
        self._identities = self._current_identities()
        self._listing = _listing(folder)
        self._trusted_until = time.monotonic() + _TRUSTED_SECONDS

    def is_current(self) -> bool:
        """Whether no file has changed, and no awaited data has arrived."""
        self._trusted_until = 0
        if self._identities != self._current_identities() or self._listing != _listing(self.folder):
            return False
        if self.awaited_data and catalogue.missing(self.awaited_data) is None:
            return False
        self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        return True

    def seems_current(self) -> bool:
        """As `is_current`, and cheap enough for every request."""
        if time.monotonic() < self._trusted_until:
            return self._identities == self._current_identities()
        return self.is_current()

    def has_same_weights(self) -> bool:
        """Whether the checkpoint has been neither deleted nor saved again. Its threshold may have changed."""
        own_files = {file for file in self._listing if OWN_FILE.fullmatch(file[0])}
        return own_files <= _listing(self.folder) and holds_model(self.folder)

    def _current_identities(self) -> list[FileIdentity]:
        return [_identity(path) for path in self._replaced_on_change]


def _listing(folder: Path) -> frozenset[tuple[str, int, int]]:
    try:
        with os.scandir(folder) as files:
            return frozenset((file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files)
    except OSError:
        return frozenset()


def _identity(path: str) -> FileIdentity:
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path costs more than the call
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
