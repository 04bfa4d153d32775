"""Records on disk, each in a folder of its own. Uploads and jobs are both kept this way."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar, final

from pydantic import BaseModel

from glassgraph.errors import ConflictError, NotFoundError
from glassgraph.runtime.atomic import clear_scratch, folder_lock, replacing, unattended

RecordT = TypeVar("RecordT", bound=BaseModel)

RECORD_FILE = "record.json"
_ID_PATTERN = re.compile(r"[0-9a-f]{12}")


def require_home(home: Path | None) -> Path:
    """Return the folder that the service stores things in, or raise ConflictError if it has none."""
    if home is None:
        raise ConflictError(
            "The service was started on one checkpoint, or on models in memory, so it has nowhere to store this. "
            "Give --checkpoints a folder of models."
        )
    return home


def write_record(path: Path, record: BaseModel) -> None:
    """Write a record as JSON, so that a reader sees either the old one or the new one, and never a part."""
    with replacing(path) as file:
        file.write_text(record.model_dump_json(), encoding="utf-8")


def read_record(path: Path, record_type: type[RecordT]) -> RecordT | None:
    """Read a record, or return None if its file is missing or damaged."""
    # Imported here, so that a job which waits for its turn needs no torch.
    from glassgraph.storage import migrations

    try:
        return record_type.model_validate(json.loads(path.read_bytes(), object_hook=migrations.service_fields))
    except (OSError, ValueError):
        return None


@final
class RecordFolders(Generic[RecordT]):
    """A directory of folders, each of which is named by an id and described by a record.

    A folder counts once it has its `record.json`, which is written last and removed first. A process that is killed
    therefore never leaves half an entry.

    Args:
        home: The service's folder of models, or None if it has nowhere to store anything.
        noun: What an entry is called in messages. The entries of "upload" lie in `home/.uploads`.
        record_type: The type of the records.
    """

    def __init__(self, home: Path | None, noun: str, record_type: type[RecordT]) -> None:
        self._root = None if home is None else home / f".{noun}s"
        self._noun = noun
        self._record_type = record_type

    @contextmanager
    def creating(self) -> Iterator[Path]:
        """Yield a new folder, which is removed again unless the caller saves a record in it."""
        root = require_home(self._root)
        folder = root / secrets.token_hex(6)
        try:
            folder.mkdir(parents=True)
            with folder_lock(folder):
                yield folder
        except OSError as error:
            raise self._storage_error(error) from None
        finally:
            if not os.path.exists(folder / RECORD_FILE):  # noqa: PTH110 - Path.exists raises in an unreadable folder
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def changing(self, entry_id: str) -> Iterator[tuple[Path, RecordT]]:
        """Yield an entry's folder and record, while no other thread or process can change it."""
        folder, _ = self.get(entry_id)
        try:
            with folder_lock(folder):
                yield self.get(entry_id)
        except OSError as error:
            raise self._storage_error(error) from None

    def save(self, folder: Path, record: RecordT) -> None:
        """Write the record of a folder that `creating` or `changing` gave."""
        write_record(folder / RECORD_FILE, record)

    def get(self, entry_id: str) -> tuple[Path, RecordT]:
        """Return an entry's folder and record, or raise NotFoundError."""
        if self._root is not None and _ID_PATTERN.fullmatch(entry_id):
            folder = self._root / entry_id
            record = read_record(folder / RECORD_FILE, self._record_type)
            if record is not None:
                return folder, record
        raise NotFoundError(
            f"There is no {self._noun} {entry_id[:40]!r}. It may have been deleted; /{self._noun}s lists them."
        )

    def entries(self) -> Iterator[tuple[Path, RecordT]]:
        """Yield the folder and record of every entry, in no particular order."""
        if self._root is None:
            return
        for path in self._root.glob(f"*/{RECORD_FILE}"):
            record = read_record(path, self._record_type)
            if record is not None:
                yield path.parent, record

    def remove(self, entry_id: str) -> None:
        """Delete an entry with everything in its folder."""
        folder, _ = self.get(entry_id)
        try:
            (folder / RECORD_FILE).unlink(missing_ok=True)
        except OSError as error:
            raise ConflictError(f"The {self._noun} cannot be deleted: {error.strerror}.") from None
        shutil.rmtree(folder, ignore_errors=True)

    def tidied(self) -> Iterator[tuple[Path, RecordT]]:
        """Delete the folders that a kill left without a record, and yield the entries that nobody is changing."""
        found = [] if self._root is None else self._root.glob("*")
        for folder in unattended(path for path in found if _ID_PATTERN.fullmatch(path.name)):
            clear_scratch(folder)
            if not (folder / RECORD_FILE).exists():
                shutil.rmtree(folder, ignore_errors=True)
            elif record := read_record(folder / RECORD_FILE, self._record_type):
                yield folder, record

    def _storage_error(self, error: OSError) -> ConflictError:
        return ConflictError(f"The {self._noun} cannot be stored in {self._root}: {error.strerror}.")
