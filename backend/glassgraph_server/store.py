"""The models that the service answers for. It follows its folders, and a bad checkpoint affects no other."""

import logging
import os
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Self, final

import torch

from glassgraph import checkpoint
from glassgraph.data import catalogue
from glassgraph.description import model_info
from glassgraph.devices import choose_device
from glassgraph.errors import (
    CheckpointError,
    ConflictError,
    DataMissingError,
    GlassgraphError,
    InputError,
    NotFoundError,
    choices,
)
from glassgraph.factory import assembled
from glassgraph.model import Model
from glassgraph.schema import ModelInfo, ModelSummary
from glassgraph_server.settings import Settings

log = logging.getLogger("glassgraph")


@dataclass(frozen=True)
class _Entry:
    """`stamp` describes the folder's files as they were when `outcome` was loaded from them."""

    folder: Path
    stamp: frozenset[tuple[str, int, int]]
    summary: ModelSummary
    outcome: Model | GlassgraphError
    awaited: str | None = None
    """The catalogue set whose arrival would make the model ready."""

    @property
    def current(self) -> bool:
        return self.stamp == _stamp(self.folder) and not (self.awaited and catalogue.missing(self.awaited) is None)


@final
class ModelStore:
    def __init__(self, own: Path, with_shipped: bool, device: torch.device) -> None:
        """Where `own` has a shipped model's name, it wins."""
        self.folders, self.device = [*[checkpoint.shipped_folder()] * with_shipped, own], device
        # One checkpoint alone leaves no place for more.
        self.home = None if (own / checkpoint.MANIFEST).exists() else own
        self._entries: dict[str, _Entry] = {}
        self._loading, self._downloading = Lock(), Lock()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        own = (settings.checkpoints or settings.home / "models").expanduser().absolute()
        if settings.checkpoints and not own.is_dir():
            raise InputError(f"There is no checkpoint folder {own}. Make it, or leave it out for the shipped models.")
        return cls(own, settings.with_shipped or not settings.checkpoints, choose_device(settings.device))

    def summaries(self) -> list[ModelSummary]:
        found = self.found()
        for name in set(self._entries) - set(found):
            self._entries.pop(name, None)
        return [self._load(name, folder).summary for name, folder in sorted(found.items())]

    def model(self, name: str) -> Model:
        outcome = self._entry(name).outcome
        if isinstance(outcome, GlassgraphError):
            raise copy(outcome)
        return outcome

    def info(self, name: str) -> ModelInfo:
        """Also for a model that lacks its data."""
        summary = self._entry(name).summary
        return summary if isinstance(summary, ModelInfo) else self.model(name).info

    def fetch_data(self, name: str) -> ModelInfo:
        """Download the public data set that a model needs, if it needs one."""
        with self._downloading:
            info = self.info(name)
            if info.status != "ready":
                checkpoint.public_graph(info.data, download=True)
                self._entries.pop(name, None)
        return self.model(name).info

    def archive(self, name: str) -> bytes:
        return checkpoint.archive(self._entry(name).folder)

    def delete(self, name: str) -> None:
        entry = self._entry(name)
        if not entry.summary.own:
            raise ConflictError(f"{name} is not in the service's own folder of models, so it is not deleted.")
        checkpoint.delete(entry.folder)
        self._entries.pop(name, None)

    def found(self) -> dict[str, Path]:
        return {name: path for folder in self.folders for name, path in checkpoint.models_in(folder).items()}

    def _entry(self, name: str) -> _Entry:
        if (entry := self._entries.get(name)) and entry.current:
            return entry
        found = self.found()
        if name not in found:
            raise NotFoundError(f"There is no model named {name[:200]!r}. {choices(name, sorted(found))}")
        return self._load(name, found[name])

    def _load(self, name: str, folder: Path) -> _Entry:
        def fresh() -> _Entry | None:
            entry = self._entries.get(name)
            return entry if entry and entry.folder == folder and entry.current else None

        if entry := fresh():
            return entry
        with self._loading:
            entry = self._entries[name] = fresh() or self._read(name, folder)
        return entry

    def _read(self, name: str, folder: Path) -> _Entry:
        stamp, own = _stamp(folder), folder.parent == self.home and self.home != checkpoint.shipped_folder()
        try:
            stored = checkpoint.read(folder)
            try:
                model = assembled(name, stored, self.device, download=False)
            except DataMissingError as error:
                lacking = {"status": "needs-data", "problem": str(error), "own": own}
                info = model_info(name, stored, str(self.device)).model_copy(update=lacking)
                awaited = info.data.catalogue if catalogue.missing(info.data.catalogue or "") else None
                return _Entry(folder, stamp, info, error, awaited)
            return _Entry(folder, stamp, model.info.model_copy(update={"own": own}), model)
        # Whatever is wrong with one checkpoint, the others are still served.
        except Exception as error:
            known = isinstance(error, CheckpointError)
            problem = str(error) if known else f"The checkpoint {name!r} cannot be opened: {error}"
            log.warning("%s", problem, exc_info=not known)
            summary = ModelSummary(name=name, status="damaged", problem=problem, own=own)
            return _Entry(folder, stamp, summary, CheckpointError(problem))


def _stamp(folder: Path) -> frozenset[tuple[str, int, int]]:
    with suppress(OSError), os.scandir(folder) as files:
        return frozenset((file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files)
    return frozenset()
