"""The models that the service answers for. It follows its folders, and a bad checkpoint affects no other.

Every checkpoint is checked when it is first listed, and loaded when it is first asked. A request keeps the Model
that it was given, so it finishes on that one whatever is replaced meanwhile.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from threading import Lock, RLock
from typing import Any, Self, final

import torch

from glassgraph.data.sets import catalogue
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
from glassgraph.methods.wrapped.importing import listed_classes
from glassgraph.model import Model
from glassgraph.runtime import cache as derived
from glassgraph.runtime.atomic import scratch
from glassgraph.runtime.devices import choose_device
from glassgraph.schema import ModelInfo, ModelSummary, Snapshot, Threshold
from glassgraph.storage import checkpoint, folders
from glassgraph.storage.checkpoint import Checkpoint
from glassgraph.storage.description import fingerprint, model_info
from glassgraph_server.entries import Entry
from glassgraph_server.logs import log
from glassgraph_server.model_cache import Loaded, ModelCache
from glassgraph_server.reading import Reader
from glassgraph_server.settings import MEGABYTE, Settings
from glassgraph_server.snapshots import SNAPSHOTS, SnapshotFile, describe_snapshot, snapshot_bytes, write_snapshot

GivenModels = Mapping[str, Model] | Iterable[Model]


@final
class ModelStore:
    """The models in some folders and in memory, by name.

    Args:
        own: The service's own folder of checkpoints, or one checkpoint, or None for neither.
        with_shipped: Whether to serve the shipped models too. Where `own` has one's name, it wins.
        device: Where checkpoints are loaded to.
        cache_bytes: The memory for loaded checkpoints.
        in_memory: Models that have no checkpoint, by name. They win over any folder, and stay as they are.
        allowed_classes: The import paths that a wrapped model's checkpoint may name.

    Attributes:
        home: The folder that new models are saved in, if there is one.
    """

    def __init__(
        self,
        own: Path | None,
        with_shipped: bool,
        device: torch.device,
        cache_bytes: int = 4096 * MEGABYTE,
        in_memory: Mapping[str, Model] | None = None,
        allowed_classes: Sequence[str] = (),
    ) -> None:
        self.allowed_classes = allowed_classes
        self.device = device
        self.in_memory = dict(in_memory or {})
        self.folders: list[Path] = []
        if with_shipped:
            self.folders.append(checkpoint.shipped_folder())
        if own:
            self.folders.append(own)
        # One checkpoint alone leaves no place for more.
        self.home = own if own and not (own / folders.MANIFEST).exists() else None
        self.cache = ModelCache(cache_bytes)

        self._entries: dict[str, Entry] = {}
        self._locks = defaultdict[str, RLock](RLock)
        self._downloading = Lock()

    @classmethod
    def of(cls, settings: Settings, models: GivenModels | None = None) -> Self:
        """Return the store that the settings describe. With `models`, it has no folder unless they name one."""
        device = choose_device(settings.device)
        cache_bytes = settings.cache_mb * MEGABYTE
        in_memory = _by_name(models or {})
        allowed = listed_classes(settings.allowed_classes)
        if settings.checkpoints:
            own = settings.checkpoints.expanduser().absolute()
            if not own.is_dir():
                advice = "Make it, or leave it out for the shipped models."
                raise InputError(f"There is no checkpoint folder {own}. {advice}")
            return cls(own, settings.with_shipped, device, cache_bytes, in_memory, allowed)
        if in_memory:
            return cls(None, False, device, cache_bytes, in_memory)
        return cls((settings.home / "models").expanduser().absolute(), True, device, cache_bytes, None, allowed)

    # What is there

    def found(self) -> dict[str, Path]:
        """Return the checkpoints' folders, by name."""
        return {name: path for folder in self.folders for name, path in checkpoint.models_in(folder).items()}

    def summaries(self) -> list[ModelSummary]:
        """Describe every model, also those that cannot answer, in the order of their names."""
        found = self.found()
        for name in set(self._entries) - set(found):
            self._forget(name)
        summaries = {name: self._current_entry(name, folder).summary for name, folder in found.items()}
        summaries |= {name: self.info(name) for name in self.in_memory}
        return [summaries[name] for name in sorted(summaries)]

    def info(self, name: str) -> ModelInfo:
        """Describe one model. It need not have its data."""
        if name in self.in_memory:
            return self.in_memory[name].info.model_copy(update={"name": name})
        summary = self._entry(name).summary
        if not isinstance(summary, ModelInfo):
            raise CheckpointError(summary.problem or "")
        return summary

    # Models to ask

    def loaded(self, name: str) -> Model | None:
        """Return the model that answers, if it can be had without waiting."""
        if name in self.in_memory:
            return self.in_memory[name]
        cached = self._cached(name)
        return cached.served if cached else None

    def model(self, name: str) -> Model:
        """Return the model that answers, which is on the newer snapshot if it has one."""
        if name in self.in_memory:
            return self.in_memory[name]
        return self._load(name).served

    def fetch_data(self, name: str) -> ModelInfo:
        """Download the public data set that a model needs, if it needs one."""
        with self._downloading:
            info = self.info(name)
            if info.status == "needs-data":
                checkpoint.public_graph(info.data, download=True)
                self._forget(name)
        self.model(name)
        return self.info(name)

    # Snapshots

    def snapshot(self, name: str) -> Snapshot:
        """Say which graph a model answers on."""
        record = None if name in self.in_memory else self._entry(name).snapshot
        return describe_snapshot(self.info(name), record)

    def take_snapshot(self, name: str, paths: Sequence[Path], reader: Reader) -> Snapshot:
        """Make a model answer on these files, read as its training data was. Until then it answers as before."""
        entry = self._entry(name)
        gone = ConflictError(f"{name} was deleted or replaced while its snapshot was read. Nothing was kept.")
        with entry.snapshot_file.replacing() as file:
            try:
                reader.run(partial(write_snapshot, entry.folder, self.allowed_classes, paths, file))
            finally:
                if not entry.has_same_weights():
                    raise gone
        # Another worker may have deleted the model just as the file took its place.
        if not entry.has_same_weights():
            entry.snapshot_file.delete()
            raise gone
        _forget_snapshot(entry)
        self.model(name)
        return self.snapshot(name)

    def drop_snapshot(self, name: str) -> None:
        """Make a model answer on its training graph again."""
        entry = self._entry(name)
        entry.snapshot_file.delete()
        _forget_snapshot(entry)

    # Checkpoints

    def archive(self, name: str) -> bytes:
        """Return a zip file of a model and its snapshot, laid out as they lie in a folder of checkpoints."""
        entry = self._entry(name)
        # Written afresh, since stored files may hold what loading leaves out, such as columns that are not used.
        with scratch(Path(gettempdir())) as folder:
            stored = checkpoint.read(entry.folder, self.allowed_classes)
            checkpoint.save(folder / name, stored)
            snapshot = {}
            if record := entry.snapshot_file.record(fingerprint(stored.module)):
                content = snapshot_bytes(entry.snapshot_file.graph(record), record)
                snapshot[f"{SNAPSHOTS}/{name}.safetensors"] = content
            return checkpoint.archive(folder / name, snapshot)

    def own_folder(self, name: str) -> Path:
        """Return the folder of a checkpoint that the service may change. The shipped ones are refused."""
        folder = self._entry(name).folder
        if folder.parent == checkpoint.shipped_folder():
            raise ConflictError(
                f"{name} is shipped with glassgraph, so it is not changed. "
                "Download its archive, and import that under another name."
            )
        return folder

    def save_threshold(self, name: str, **wanted: Any) -> Threshold:
        """Save the threshold that `Model.threshold` gives for these arguments in a model's checkpoint."""
        folder = self.own_folder(name)
        served = self.model(name)
        chosen = served.threshold(**wanted)
        changed = served.trained.with_threshold(chosen.threshold)
        checkpoint.replace_manifest(folder, changed.manifest, served.manifest)
        return chosen.model_copy(update={"in_use": True})

    def delete(self, name: str) -> None:
        entry = self._entry(name)
        if not entry.summary.own:
            raise ConflictError(f"{name} is not in the service's own folder of models, so it is not deleted.")
        folders.delete(entry.folder)
        entry.snapshot_file.delete()
        _forget_snapshot(entry)
        if isinstance(entry.summary, ModelInfo):
            derived.forget(entry.summary.data.fingerprint)
        self._forget(name)

    # Following the folders

    def _forget(self, name: str) -> None:
        self._entries.pop(name, None)
        self.cache.remove(name)

    def _entry(self, name: str) -> Entry:
        if name in self.in_memory:
            raise ConflictError(f"{name} is served from a program's memory, so it has no checkpoint to read or change.")
        entry = self._entries.get(name)
        if entry and entry.is_current():
            return entry
        found = self.found()
        if name not in found:
            self._forget(name)
            known = sorted({*found, *self.in_memory})
            raise NotFoundError(f"There is no model named {name[:200]!r}. {choices(name, known)}")
        return self._current_entry(name, found[name])

    def _current_entry(self, name: str, folder: Path) -> Entry:
        def unchanged() -> Entry | None:
            entry = self._entries.get(name)
            if entry and entry.folder == folder and entry.is_current():
                return entry
            return None

        # Asked first without the lock, which a model holds for as long as it loads.
        if entry := unchanged():
            return entry
        with self._locks[name]:
            if entry := unchanged():
                return entry
            entry, _ = self._check(name, folder)
            self._entries[name] = entry
            self.cache.remove(name)
            return entry

    def _cached(self, name: str) -> Loaded | None:
        cached = self.cache.get(name)
        if cached and cached.entry is self._entries.get(name) and cached.entry.seems_current():
            return cached
        return None

    def _load(self, name: str) -> Loaded:
        if cached := self._cached(name):
            return cached
        entry = self._entry(name)
        with self._locks[name]:
            if cached := self._cached(name):
                return cached
            if entry.summary.status == "ready":
                entry, stored = self._check(name, entry.folder)
                loaded = self._assemble(entry, stored) if stored else None
                self._entries[name] = entry
                if loaded:
                    self.cache.put(name, loaded)
                    return loaded
        if entry.summary.status == "needs-data":
            raise DataMissingError(entry.summary.problem or "")
        raise CheckpointError(entry.summary.problem or "")

    def _check(self, name: str, folder: Path) -> tuple[Entry, Checkpoint | None]:
        """Read a checkpoint and its snapshot's record. The checkpoint is None unless the model is ready."""
        is_own = folder.parent == self.home and self.home != checkpoint.shipped_folder()
        snapshot_file = SnapshotFile(self.folders[-1], name)
        entry = Entry(folder, snapshot_file, ModelSummary(name=name, status="damaged", own=is_own))
        try:
            stored = checkpoint.read(folder, self.allowed_classes)
            info = model_info(name, stored, str(self.device)).model_copy(update={"own": is_own})
            entry.snapshot = snapshot_file.record(info.fingerprint)
            entry.summary = entry.snapshot.applied_to(info) if entry.snapshot else info
            if info.data.catalogue and (problem := catalogue.missing(info.data.catalogue)):
                entry.awaited_data = info.data.catalogue
                raise DataMissingError(problem)
        except Exception as error:
            _note_failure(entry, error)
            return entry, None
        return entry, stored

    def _assemble(self, entry: Entry, stored: Checkpoint) -> Loaded | None:
        try:
            trained = assembled(entry.summary.name, stored, self.device, download=False)
            served = trained.on(entry.snapshot_file.graph(entry.snapshot)) if entry.snapshot else trained
            # Every answer names these, and the first use hashes the weights and the graph.
            log.debug("Loaded %s, %s, on %s", served.name, served.info.fingerprint, served.graph.fingerprint)
        except Exception as error:
            _note_failure(entry, error)
            return None
        return Loaded(entry, served)


def _forget_snapshot(entry: Entry) -> None:
    """Delete the arrays in the cache folder that were worked out from a snapshot which is gone."""
    if entry.snapshot:
        derived.forget(entry.snapshot.data.fingerprint)


def _note_failure(entry: Entry, error: Exception) -> None:
    """Whatever is wrong with one checkpoint, the others are still served. A lack of memory is not its fault."""
    if isinstance(error, CapacityError):
        raise error
    summary = entry.summary
    if isinstance(error, DataMissingError):
        entry.summary = summary.model_copy(update={"status": "needs-data", "problem": str(error)})
        return
    is_expected = isinstance(error, CheckpointError)
    problem = str(error) if is_expected else f"The checkpoint {summary.name!r} cannot be opened: {error}"
    log.warning("%s", problem, exc_info=not is_expected)
    entry.summary = ModelSummary(name=summary.name, status="damaged", problem=problem, own=summary.own)


def _by_name(models: GivenModels) -> dict[str, Model]:
    named = dict(models) if isinstance(models, Mapping) else {model.name: model for model in models}
    for name in named:
        if not name or "/" in name:
            raise InputError(f"A model cannot be served as {name!r}. Give it a name that has no slash.")
    return named
