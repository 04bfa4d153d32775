"""Records on disk, each in a folder of its own: what uploads and jobs share."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar, final

from pydantic import BaseModel, ValidationError

from glassgraph.errors import ConflictError, NotFoundError

R = TypeVar("R", bound=BaseModel)
_ID = re.compile(r"[0-9a-f]{12}")
_ABANDONED_SECONDS = 24 * 3600


def write_record(path: Path, record: BaseModel) -> None:
    """Readers see the old record or the new one."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_text(record.model_dump_json(), encoding="utf-8")
    partial.replace(path)


def read_record(path: Path, kind: type[R]) -> R | None:
    with suppress(OSError, ValidationError):
        return kind.model_validate_json(path.read_bytes())
    return None


@final
class Shelf(Generic[R]):
    """A folder counts once it has its `record.json`, which is written last and removed first."""

    def __init__(self, home: Path | None, noun: str, kind: type[R]) -> None:
        self.root, self.noun, self.kind = home and home / f".{noun}s", noun, kind

    @contextmanager
    def adding(self) -> Iterator[Path]:
        """A new folder, named by its id. It is removed again if filling it fails."""
        if self.root is None:
            raise ConflictError("The service was started on one checkpoint. Give --checkpoints a folder to train into.")
        folder = self.root / secrets.token_hex(6)
        try:
            folder.mkdir(parents=True)
            self._sweep_up(self.root)
            yield folder
        except OSError as error:
            raise ConflictError(f"The {self.noun} cannot be stored in {self.root}: {error.strerror}.") from None
        finally:
            if not os.path.exists(folder / "record.json"):  # noqa: PTH110 - the folder may be unreadable
                shutil.rmtree(folder, ignore_errors=True)

    def _sweep_up(self, root: Path) -> None:
        """What a process that was killed left unfinished, once it is too old to be another's work in progress."""
        for folder in root.iterdir():
            with suppress(OSError):
                unfinished = _ID.fullmatch(folder.name) and not (folder / "record.json").exists()
                if unfinished and time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder)

    def put(self, folder: Path, record: R) -> R:
        write_record(folder / "record.json", record)
        return record

    def get(self, key: str) -> tuple[Path, R]:
        if self.root and _ID.fullmatch(key) and (record := read_record(self.root / key / "record.json", self.kind)):
            return self.root / key, record
        raise NotFoundError(
            f"There is no {self.noun} {key[:40]!r}. It may have been deleted; /{self.noun}s lists them."
        )

    def all(self) -> Iterator[tuple[Path, R]]:
        for path in self.root.glob("*/record.json") if self.root else ():
            if record := read_record(path, self.kind):
                yield path.parent, record

    def remove(self, key: str) -> None:
        folder, _ = self.get(key)
        try:
            (folder / "record.json").unlink(missing_ok=True)
        except OSError as error:
            raise ConflictError(f"The {self.noun} cannot be deleted: {error.strerror}.") from None
        shutil.rmtree(folder, ignore_errors=True)
