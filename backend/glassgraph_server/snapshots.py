"""Newer snapshots of the models' graphs. They lie on disk, so every worker sees them and a restart keeps them."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, final

import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as to_bytes

from glassgraph.errors import CheckpointError, ConflictError
from glassgraph.factory import assembled
from glassgraph.graph import Graph
from glassgraph.model import Model
from glassgraph.runtime.atomic import replacing
from glassgraph.schema import BudgetRange, DataInfo, ModelInfo, Snapshot
from glassgraph.storage import checkpoint, migrations
from glassgraph.storage.packing import describe, pack, unpack

SNAPSHOTS = ".snapshots"
"""Their folder, beside the checkpoints."""


class SnapshotRecord(BaseModel):
    """All that can be said of a snapshot without reading its graph.

    Attributes:
        fingerprint: Of the weights that took it. A model that was trained again starts from its own graph.
        example_nodes: Those of the model's examples that the snapshot still has.
    """

    format_version: int = Field(migrations.FORMAT_VERSION, le=migrations.FORMAT_VERSION)
    fingerprint: str
    data: DataInfo
    files: list[str]
    taken: datetime
    budget: BudgetRange
    example_nodes: list[str]

    @classmethod
    def of(cls, moved: Model, files: Sequence[str]) -> Self:
        """Describe the graph that a model was moved to, which was read from these files."""
        return cls(
            fingerprint=moved.info.fingerprint,
            data=describe(moved.graph),
            files=list(files),
            taken=datetime.now(UTC),
            budget=moved.explainer.budget,
            example_nodes=[example.node for example in moved.info.examples if example.node in moved.graph.positions],
        )

    def applied_to(self, info: ModelInfo) -> ModelInfo:
        """Return a checkpoint's description with what the snapshot changes."""
        examples = [example for example in info.examples if example.node in self.example_nodes]
        changes = {
            "data_fingerprint": self.data.fingerprint,
            "snapshot": describe_snapshot(info, self),
            "budget": self.budget,
            "examples": examples,
        }
        return info.model_copy(update=changes)


def describe_snapshot(info: ModelInfo, record: SnapshotRecord | None) -> Snapshot:
    """Say which graph a model answers on. Without a record, that is its training graph."""
    data = record.data if record else info.data
    snapshot = Snapshot(
        model=info.name,
        data_fingerprint=data.fingerprint,
        is_training_data=record is None,
        nodes=data.nodes,
        edges=data.edges,
        graphs=data.graphs,
    )
    if record:
        snapshot.files = record.files
        snapshot.taken = record.taken
        snapshot.warnings = data.warnings
    return snapshot


def write_snapshot(folder: Path, allowed_classes: Collection[str], paths: Sequence[Path], out: Path) -> None:
    """Read files as the training data of the checkpoint in `folder` was, and write their snapshot. A reader runs it."""
    stored = checkpoint.read(folder, allowed_classes)
    moved = assembled(folder.name, stored, torch.device("cpu"), download=False).on(*paths)
    record = SnapshotRecord.of(moved, [path.name for path in paths])
    out.write_bytes(snapshot_bytes(moved.graph, record))


def snapshot_bytes(graph: Graph, record: SnapshotRecord) -> bytes:
    """Return the content of a `SnapshotFile`."""
    return to_bytes(pack(graph), metadata={"record": record.model_dump_json()})


@final
class SnapshotFile:
    """One model's snapshot: a safetensors file of the graph, with the record in its header.

    Args:
        folder: The folder of checkpoints.
    """

    def __init__(self, folder: Path, model_name: str) -> None:
        self.model_name = model_name
        self.path = folder / SNAPSHOTS / f"{model_name}.safetensors"

    def record(self, fingerprint: str) -> SnapshotRecord | None:
        """Return the record, if there is a snapshot and the weights with this fingerprint took it."""
        if not os.path.exists(self.path):  # noqa: PTH110 - Path.exists raises in a folder that cannot be read
            return None
        with self._opened() as file:
            record = SnapshotRecord.model_validate(migrations.snapshot_record(json.loads(file.metadata()["record"])))
        return record if record.fingerprint == fingerprint else None

    def graph(self, record: SnapshotRecord) -> Graph:
        """Return the graph, checked against its fingerprint."""
        with self._opened() as file:
            names = file.keys()
            # Copied, to be aligned as torch's own tensors are.
            graph = unpack({name: file.get_tensor(name).clone() for name in names}, record.data)
            return migrations.snapshot_graph(graph, json.loads(file.metadata()["record"]))

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a path for a new snapshot, which takes this one's place if the block ends without an error."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as file:
                yield file
        except OSError as error:
            unchanged = f"{self.model_name} answers on the same data as before."
            raise ConflictError(f"The snapshot cannot be stored: {error.strerror}. {unchanged}") from None

    def delete(self) -> None:
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise ConflictError(f"The snapshot of {self.model_name} cannot be deleted: {error.strerror}.") from None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with safe_open(self.path, framework="pt") as file:
                yield file
        except (OSError, SafetensorError, ValueError, TypeError, KeyError) as error:
            raise CheckpointError(
                f"The snapshot that {self.model_name!r} answers on is damaged ({error}). "
                "Send it again, or delete it to go back to the training data."
            ) from None
