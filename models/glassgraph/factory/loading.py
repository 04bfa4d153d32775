"""`load`: a Model of a checkpoint."""

import os
from collections.abc import Collection

import torch

from glassgraph.methods import METHODS
from glassgraph.methods.wrapped.importing import listed_classes
from glassgraph.model import Model
from glassgraph.runtime.devices import choose_device, enough_memory
from glassgraph.runtime.mapped import sharing
from glassgraph.storage import checkpoint
from glassgraph.storage.checkpoint import Checkpoint


def load(
    source: str | os.PathLike[str],
    *,
    device: str | torch.device = "auto",
    download: bool = True,
    allowed_classes: Collection[str] | None = None,
) -> Model:
    """Open a checkpoint folder, or a shipped checkpoint by name, on any device.

    Args:
        download: whether to fetch the public data set that the model needs, if it is not on this machine.
        allowed_classes: for a wrapped model, the import paths that may be imported and run, as `module:Class`.
            By default, those in `GLASSGRAPH_ALLOWED_CLASSES`.
    """
    if allowed_classes is None:
        allowed_classes = listed_classes()
    place, folder = choose_device(device), checkpoint.locate(source)
    return assembled(folder.resolve().name, checkpoint.read(folder, allowed_classes), place, download)


def assembled(name: str, stored: Checkpoint, device: torch.device, download: bool) -> Model:
    """A checkpoint with its graph, wherever that is."""
    graph = stored.graph or checkpoint.public_graph(stored.manifest.data, download)
    if not METHODS[stored.manifest.method].runs_on_gpu:
        device = torch.device("cpu")
    weights = stored.manifest.model_dump_json(include={"files", "config", "method"})
    with enough_memory(device), sharing(graph.fingerprint, weights, stored.logits):
        return Model(name, stored.manifest, stored.module.to(device), graph)
