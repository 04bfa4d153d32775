"""The models that the service answers for. It follows its folders, and a bad checkpoint affects no other.

Every checkpoint is checked when it is first listed. It is loaded when it is first asked, into a cache of bounded size.
"""

import gc
import logging
import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock, RLock
from typing import Any, Self, final

import torch
from cachetools import LRUCache

from glassgraph.data.sets import catalogue
from glassgraph.devices import choose_device
from glassgraph.errors import (
    CapacityError,
    CheckpointError,
    ConflictError,
    DataMissingError,
    InputError,
    NotFoundError,
    choices,
)
from glassgraph.factory import assembled
from glassgraph.model import Model
from glassgraph.schema import ModelInfo, ModelSummary
from glassgraph.storage import checkpoint
from glassgraph.storage.description import model_info
from glassgraph_server.footprint import footprint
from glassgraph_server.settings import Settings

log = logging.getLogger("glassgraph")
Stamp = frozenset[tuple[str, int, int]]
# A save always replaces the manifest, which each request looks at. The other files are looked at this often.
_TRUSTED_SECONDS = 1


@dataclass(eq=False)
class _Entry:
    """`stamp` describes the folder's files, and `manifest` that one, as they were when `summary` was made."""

    folder: Path
    stamp: Stamp
    manifest: tuple[int, int] | None
    summary: ModelSummary
    awaited: str | None = None
    """The catalogue set whose arrival would make the model ready."""
    checked: float = field(default_factory=time.monotonic)

    @property
    def current(self) -> bool:
        same = self.stamp == _stamp(self.folder) and not (self.awaited and catalogue.missing(self.awaited) is None)
        self.checked = time.monotonic() if same else -_TRUSTED_SECONDS
        return same

    @property
    def trusted(self) -> bool:
        recent = time.monotonic() - self.checked < _TRUSTED_SECONDS
        return self.manifest == _identity(self.folder) if recent else self.current


@final
class ModelStore:
    def __init__(self, own: Path, with_shipped: bool, device: torch.device, cache_bytes: int = 4 * 2**30) -> None:
        """Where `own` has a shipped model's name, it wins."""
        self.folders, self.device = [*[checkpoint.shipped_folder()] * with_shipped, own], device
        # One checkpoint alone leaves no place for more.
        self.home = None if (own / checkpoint.MANIFEST).exists() else own
        self._entries: dict[str, _Entry] = {}
        # A model that is larger than the cache is held alone.
        self._models: Any = LRUCache(cache_bytes, lambda held: min(footprint(held[1]), cache_bytes))
        self._cache, self._downloading, self._locks = Lock(), Lock(), defaultdict[str, RLock](RLock)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        own = (settings.checkpoints or settings.home / "models").expanduser().absolute()
        if settings.checkpoints and not own.is_dir():
            raise InputError(f"There is no checkpoint folder {own}. Make it, or leave it out for the shipped models.")
        shipped = settings.with_shipped or not settings.checkpoints
        return cls(own, shipped, choose_device(settings.device), settings.cache_mb * 2**20)

    @property
    def held(self) -> tuple[int, int]:
        """How many models are loaded, and their bytes."""
        return len(self._models), int(self._models.currsize)

    def summaries(self) -> list[ModelSummary]:
        found = self.found()
        for name in set(self._entries) - set(found):
            self._forget(name)
        return [self._checked(name, folder).summary for name, folder in sorted(found.items())]

    def loaded(self, name: str) -> Model | None:
        """The model, if it can be had at once."""
        with self._cache:
            held: tuple[_Entry, Model] | None = self._models.get(name)
        return held[1] if held and held[0] is self._entries.get(name) and held[0].trusted else None

    def model(self, name: str) -> Model:
        if model := self.loaded(name):
            return model
        entry = self._entry(name)
        with self._locks[name]:
            if (model := self.loaded(name)) is None and entry.summary.status == "ready":
                entry, model = self._read(name, entry.folder, load=True)
        if model is None:
            raise (DataMissingError if entry.summary.status == "needs-data" else CheckpointError)(entry.summary.problem)
        return model

    def info(self, name: str) -> ModelInfo:
        """Also for a model that lacks its data."""
        summary = self._entry(name).summary
        if not isinstance(summary, ModelInfo):
            raise CheckpointError(summary.problem)
        return summary

    def fetch_data(self, name: str) -> ModelInfo:
        """Download the public data set that a model needs, if it needs one."""
        with self._downloading:
            info = self.info(name)
            if info.status != "ready":
                checkpoint.public_graph(info.data, download=True)
                self._forget(name)
        return self.model(name).info

    def archive(self, name: str) -> bytes:
        return checkpoint.archive(self._entry(name).folder)

    def delete(self, name: str) -> None:
        entry = self._entry(name)
        if not entry.summary.own:
            raise ConflictError(f"{name} is not in the service's own folder of models, so it is not deleted.")
        checkpoint.delete(entry.folder)
        self._forget(name)

    def found(self) -> dict[str, Path]:
        return {name: path for folder in self.folders for name, path in checkpoint.models_in(folder).items()}

    def _forget(self, name: str) -> None:
        self._entries.pop(name, None)
        with self._cache:
            self._models.pop(name, None)

    def _entry(self, name: str) -> _Entry:
        if (entry := self._entries.get(name)) and entry.current:
            return entry
        found = self.found()
        if name not in found:
            self._forget(name)
            raise NotFoundError(f"There is no model named {name[:200]!r}. {choices(name, sorted(found))}")
        return self._checked(name, found[name])

    def _checked(self, name: str, folder: Path) -> _Entry:
        def fresh() -> _Entry | None:
            entry = self._entries.get(name)
            return entry if entry and entry.folder == folder and entry.current else None

        if entry := fresh():
            return entry
        with self._locks[name]:
            return fresh() or self._read(name, folder, load=False)[0]

    def _read(self, name: str, folder: Path, load: bool) -> tuple[_Entry, Model | None]:
        own, model, info = folder.parent == self.home and self.home != checkpoint.shipped_folder(), None, None
        entry = _Entry(folder, _stamp(folder), _identity(folder), ModelSummary(name=name, status="damaged", own=own))
        try:
            stored = checkpoint.read(folder)
            info = model_info(name, stored, str(self.device)).model_copy(update={"own": own})
            if info.data.catalogue and (problem := catalogue.missing(info.data.catalogue)):
                entry.awaited = info.data.catalogue
                raise DataMissingError(problem)
            model, entry.summary = assembled(name, stored, self.device, download=False) if load else None, info
        except CapacityError:
            raise
        # Whatever is wrong with one checkpoint, the others are still served.
        except Exception as error:
            if info and isinstance(error, DataMissingError):
                entry.summary = info.model_copy(update={"status": "needs-data", "problem": str(error)})
            else:
                known = isinstance(error, CheckpointError)
                entry.summary.problem = str(error) if known else f"The checkpoint {name!r} cannot be opened: {error}"
                log.warning("%s", entry.summary.problem, exc_info=not known)
        with self._cache:
            before = len(self._models)
            self._models.pop(name, None)
            self._entries[name] = entry
            if model:
                self._models[name] = entry, model
        if len(self._models) < before + bool(model):
            # A model refers to itself through its caches, so only a collection frees one that has left.
            gc.collect()
        return entry, model


def _stamp(folder: Path) -> Stamp:
    with suppress(OSError), os.scandir(folder) as files:
        return frozenset((file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files)
    return frozenset()


def _identity(folder: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(f"{folder}/{checkpoint.MANIFEST}")  # noqa: PTH116 - a Path costs more than the call
        return found.st_ino, found.st_ctime_ns
    return None
