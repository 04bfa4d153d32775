"""The two ways to get a Model: train one, or load one."""

import hashlib
import os
from collections.abc import Collection
from copy import deepcopy
from importlib.metadata import version
from typing import Any, cast

import torch
from pydantic import BaseModel

from glassgraph.data import Graph, load_graph
from glassgraph.errors import InputError
from glassgraph.methods import METHODS, auto, find_method
from glassgraph.methods.wrapped import explaining
from glassgraph.methods.wrapped.importing import listed_classes
from glassgraph.methods.wrapped.module import Wrapped
from glassgraph.model import Model
from glassgraph.runtime.devices import choose_device, enough_memory
from glassgraph.runtime.mapped import sharing
from glassgraph.runtime.progress import Report, reporting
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
        graph: The data.
        method: A name in `METHODS`; or "auto", which trains those that fit and keeps the best on validation.
        seed: From 0 to 2**32 - 1.
        device: "auto", "cpu" or "cuda".
        progress: Bars on standard error (by default, in a terminal only), or a callback.
        settings: Fields of the method's configuration, such as `recipe`, `heads`, `width` and `epochs`.

    Example:
        >>> model = glassgraph.train("planted-shapes", "gnamrff", filter="hops")
    """
    if method != auto.AUTO:
        find_method(method)
    place = choose_device(device)
    graph = load_graph(graph)
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    with reporting(progress) as report:
        if method == auto.AUTO:
            return _train_the_best(graph, settings, seed, place, report)
        return _train(graph, method, settings, seed, place, report)


def _train(
    graph: Graph, method: str, settings: dict[str, Any], seed: int, place: torch.device, report: Report
) -> Model:
    chosen = METHODS[method]
    chosen.check_graph(graph)
    config = chosen.configure(graph, settings)
    graph = chosen.prepare(graph, config)
    name = f"{graph.name}-{method}"
    gpus = range(torch.cuda.device_count()) if place.type == "cuda" else ()
    with enough_memory(place), torch.random.fork_rng(gpus), torch.enable_grad():
        # `torch.manual_seed` would also seed the GPUs that are not forked, which are the caller's.
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        module = chosen.module(config, describe(graph)).to(place)
        chosen.fit(module, graph, report)
        explainer = chosen.explainer(name, module, graph)
    manifest = manifest_of(explainer, module, method, cast(BaseModel, module.config).model_dump(mode="json"), seed)
    return Model(name, manifest, module, graph, explainer)


def _train_the_best(graph: Graph, settings: dict[str, Any], seed: int, place: torch.device, report: Report) -> Model:
    def train_one(method: str, own_settings: dict[str, Any]) -> Model:
        def report_under_its_title(stage: str, done: int, total: int) -> None:
            report(f"{METHODS[method].title}: {stage}", done, total)

        return _train(graph, method, own_settings, seed, place, report_under_its_title)

    model, candidates = auto.best_on_validation(graph, settings, train_one)
    model.manifest.candidates = candidates
    return model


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
