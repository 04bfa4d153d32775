"""The weights and snapshots that a decision log names, kept beside it so that its answers can be worked out again."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, final

import torch
from filelock import FileLock

from glassgraph.errors import CheckpointError, ConflictError, InputError, NotFoundError
from glassgraph.factory import assembled
from glassgraph.model import Model
from glassgraph.storage import checkpoint
from glassgraph.storage.description import fingerprint
from glassgraph.storage.folders import MANIFEST
from glassgraph_server.snapshots import SNAPSHOTS, SnapshotFile, SnapshotRecord, snapshot_bytes

_SHOWN_DIGITS = 12


def key_of(model: Model) -> str:
    """Return a name for a model's weights, settings and training data. Its threshold is no part of it."""
    manifest = model.manifest
    parts = model.info.fingerprint, manifest.data.fingerprint, manifest.model_dump_json(include={"method", "config"})
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:32]


@final
class KeptModels:
    """A folder with a checkpoint for each `key_of` a model, which holds the snapshots that it answered on.

    Args:
        log: The decision log. For `decisions.jsonl`, the folder is `decisions-models`.
    """

    def __init__(self, log: Path) -> None:
        self.folder = log.with_name(f"{log.stem}-models")

    def keep(self, model: Model, most_bytes: int) -> None:
        """Store what is not yet here of a model that answers, and drop what answered longest ago beyond the limit.

        Raises:
            OSError: If it cannot be stored.
        """
        folder = self.folder / key_of(model)
        snapshot = SnapshotFile(folder, model.graph.fingerprint)
        is_on_snapshot = model.graph.fingerprint != model.trained.graph.fingerprint
        # A checkpoint is touched after its snapshot, so it is never dropped before it.
        in_use = [*([snapshot.path] if is_on_snapshot else []), folder / MANIFEST]
        if _touched(in_use):
            return
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            try:
                if not (folder / MANIFEST).exists():
                    model.trained.save(folder)
                if is_on_snapshot and not snapshot.path.exists():
                    with snapshot.replacing() as file:
                        file.write_bytes(snapshot_bytes(model.graph, SnapshotRecord.of(model, files=[])))
            except InputError:
                # A model of the caller's own code has no checkpoint. Its answers are logged all the same.
                return
            except (CheckpointError, ConflictError) as error:
                raise OSError(0, "Its model cannot be kept beside the log") from error
            _touched(in_use)
            self._drop_oldest(most_bytes, in_use)

    def _drop_oldest(self, most_bytes: int, in_use: list[Path]) -> None:
        sizes = {path: path.stat().st_size for path in self.folder.glob(f"*/{SNAPSHOTS}/*.safetensors")}
        for manifest in self.folder.glob(f"*/{MANIFEST}"):
            sizes[manifest] = sum(file.stat().st_size for file in manifest.parent.iterdir() if file.is_file())
        excess = sum(sizes.values()) - most_bytes
        for path in sorted(sizes.keys() - in_use, key=lambda path: (path.stat().st_mtime_ns, path.name == MANIFEST)):
            if excess <= 0:
                return
            excess -= sizes[path]
            if path.name == MANIFEST:
                shutil.rmtree(path.parent)
            else:
                path.unlink(missing_ok=True)

    def model(self, line: dict[str, Any], others: Path | None, allowed: Collection[str], device: torch.device) -> Model:
        """Return a model as it was when it gave a line of the log, or raise NotFoundError with what is missing.

        Args:
            line: The line.
            others: A folder of checkpoints in which to look for what is not kept.
            allowed: The import paths that a wrapped model's checkpoint may name.
            device: Where the model is to run.
        """
        own = self.folder / Path(line["kept_as"]).name
        elsewhere = checkpoint.models_in(others) if others else {}
        places = f"{self.folder} or {others}" if others else str(self.folder)
        folder = own if (own / MANIFEST).exists() else _with_weights(elsewhere.values(), line["fingerprint"], allowed)
        if folder is None:
            raise NotFoundError(
                f"The weights of {line['model']} ({line['fingerprint'][:_SHOWN_DIGITS]}) are missing: "
                f"they are not in {places}. Name a folder of checkpoints that has them."
            )
        stored = checkpoint.read(folder, allowed)
        stored.manifest.threshold = line["threshold"]
        trained = assembled(line["model"], stored, device, download=False)
        wanted = line["data_fingerprint"]
        if trained.graph.fingerprint == wanted:
            return trained
        for file in [SnapshotFile(own, wanted), *(SnapshotFile(path.parent, name) for name, path in elsewhere.items())]:
            if (record := file.record(line["fingerprint"])) and record.data.fingerprint == wanted:
                return trained.on(file.graph(record))
        raise NotFoundError(
            f"The snapshot that {line['model']} answered on ({wanted[:_SHOWN_DIGITS]}) is missing: "
            f"it is not in {places}. Name a folder of checkpoints that has it."
        )


def _touched(paths: list[Path]) -> bool:
    """Mark files as used now, and return whether all of them are there."""
    try:
        for path in paths:
            os.utime(path)
    except FileNotFoundError:
        return False
    return True


def _with_weights(folders: Iterable[Path], wanted: str, allowed: Collection[str]) -> Path | None:
    for folder in folders:
        with suppress(CheckpointError):
            if fingerprint(checkpoint.read(folder, allowed).module) == wanted:
                return folder
    return None
