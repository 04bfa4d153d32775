"""The two ways to get a Model: train one, or load one."""

import hashlib
import os
from collections.abc import Collection
from copy import deepcopy
from importlib.metadata import version
from typing import Any, cast

import torch
from pydantic import BaseModel

from glassgraph.data import load_graph
from glassgraph.data.core.mapped import sharing
from glassgraph.devices import choose_device, enough_memory
from glassgraph.errors import InputError
from glassgraph.methods import find_method
from glassgraph.model import Model
from glassgraph.posthoc import explaining
from glassgraph.posthoc.importing import listed_classes
from glassgraph.posthoc.module import Wrapped
from glassgraph.progress import Report, reporting
from glassgraph.storage import checkpoint
from glassgraph.storage.checkpoint import Checkpoint
from glassgraph.storage.manifests import manifest_of
from glassgraph.storage.packing import describe


def train(
    graph: Any,
    method: str,
    *,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: bool | Report | None = None,
    **settings: Any,
) -> Model:
    """Train a method on a Graph, or on anything that `load_graph` reads.

    The same seed gives the same model on one CPU and thread count. The caller's random state is left alone.

    Args:
        progress: bars on standard error (by default, in a terminal only), or a callback.
        settings: fields of the method's configuration, such as `recipe`, `heads`, `width` and `epochs`.
    """
    chosen = find_method(method)
    place = choose_device(device)
    graph = load_graph(graph)
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    chosen.check_graph(graph)
    config = chosen.configure(graph, settings)
    graph = chosen.prepare(graph, config)
    gpus = range(torch.cuda.device_count()) if place.type == "cuda" else ()
    with enough_memory(place), torch.random.fork_rng(gpus), torch.enable_grad(), reporting(progress) as report:
        torch.manual_seed(seed)
        module = chosen.module(config, describe(graph)).to(place)
        chosen.fit(module, graph, report)
        name = f"{graph.name}-{method}"
        explainer = chosen.explainer(name, module, graph)
    manifest = manifest_of(explainer, module, method, cast(BaseModel, module.config).model_dump(mode="json"), seed)
    return Model(name, manifest, module, graph, explainer)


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
    if stored.manifest.wrap_config:
        explainer = explaining.explainer(name, cast(Wrapped, deepcopy(stored.module)), graph)
        return Model(name, stored.manifest, stored.module, graph, explainer)
    sources = (
        stored.manifest.model_dump_json(include={"files", "config", "method"}),
        graph.fingerprint,
        version("glassgraph"),
    )
    with enough_memory(device), sharing(hashlib.sha256(repr(sources).encode()).hexdigest()[:32]):
        return Model(name, stored.manifest, stored.module.to(device), graph)
