"""`train`: a Model of a graph and a method."""

from typing import Any, cast

import torch
from pydantic import BaseModel

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.methods import TRAINABLE, auto, find_method
from glassgraph.model import Model
from glassgraph.runtime.devices import choose_device, enough_memory
from glassgraph.runtime.progress import Report, reporting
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

    The same seed gives the same model on one CPU and thread count, while a GPU's sums vary in their last digits.
    The caller's random state is left alone.

    Args:
        graph: The data.
        method: Its name, such as "gnamrff"; or "auto", which trains those that fit and keeps the best on validation.
        seed: From 0 to 2**32 - 1.
        device: "auto", "cpu" or "cuda".
        progress: Bars on standard error (by default, in a terminal only), or a callback.
        settings: Fields of the method's configuration, such as `recipe`, `heads`, `width` and `epochs`.

    Example:
        >>> model = glassgraph.train("planted-shapes", "gnamrff", filter="hops")
    """
    # The readers take a second to import, which a command that only loads a model should not wait for.
    from glassgraph.data.loading import load_graph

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
    chosen = TRAINABLE[method]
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
        chosen.fit(module, graph.held_out, report)
        explainer = chosen.explainer(name, module, graph)
    manifest = manifest_of(explainer, module, method, cast(BaseModel, module.config).model_dump(mode="json"), seed)
    return Model(name, manifest, module, graph, explainer)


def _train_the_best(graph: Graph, settings: dict[str, Any], seed: int, place: torch.device, report: Report) -> Model:
    def train_one(method: str, own_settings: dict[str, Any]) -> Model:
        def report_under_its_title(stage: str, done: int, total: int) -> None:
            report(f"{TRAINABLE[method].title}: {stage}", done, total)

        return _train(graph, method, own_settings, seed, place, report_under_its_title)

    model, candidates = auto.best_on_validation(graph, settings, train_one)
    model.manifest.candidates = candidates
    return model
