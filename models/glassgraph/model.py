"""`Model`: what `train` and `load` return."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, final

import pandas as pd
import torch
from torch import nn

from glassgraph import checkpoint, schema
from glassgraph.checkpoint import Checkpoint, Manifest
from glassgraph.data import Graph, layout, load_graph
from glassgraph.data.packing import describe
from glassgraph.devices import choose_device
from glassgraph.errors import InputError
from glassgraph.explainer import EdgeExplainer, curves, evaluation, tables
from glassgraph.explainer.budgets import checked_budget
from glassgraph.explainer.examples import pick_examples
from glassgraph.explainer.listing import Listing
from glassgraph.methods import METHODS, find_method
from glassgraph.metrics.performance import performance
from glassgraph.progress import Report, reporting

NODE_LIMIT = 5000
SAMPLE = 300


@final
class Model:
    """A trained module with its graph. Budgets are arguments, so threads can share one model.

    A budget that is left out is the checkpoint's default.

    Attributes:
        module: the `nn.Module`. Answers come from a frozen copy that is taken when the Model is made.
    """

    def __init__(self, name: str, manifest: Manifest, module: nn.Module, graph: Graph) -> None:
        self.name, self.manifest, self.module, self.graph = name, manifest, module, graph
        self.device = next(module.parameters()).device
        self.explainer = METHODS[manifest.method].explainer(name, module, graph)
        # Each of these passes over the whole graph, and a slider asks for the same budgets again and again.
        self._curve_point = lru_cache(1024)(partial(curves.curve_point, self.explainer))
        self._evaluation = lru_cache(64)(partial(evaluation.evaluate, self.explainer, manifest.config["recipe"]))

    def __repr__(self) -> str:
        return f"Model({self.name!r}, method={self.manifest.method!r}, recipe={self.info.recipe!r})"

    @cached_property
    def info(self) -> schema.ModelInfo:
        """Capabilities, budget range, test scores and provenance."""
        return model_info(self.name, Checkpoint(self.manifest, self.module, self.graph), str(self.device))

    def explain(
        self, node: str | int, budget: float | None = None, *, include_dropped: bool = False, limit: int = NODE_LIMIT
    ) -> schema.Explanation:
        """A node's prediction and rationale.

        Args:
            include_dropped: also list the other nodes within two steps, and every edge among the listed nodes.
            limit: the most nodes to list; `omitted` counts the rest.
        """
        if limit < 1:
            raise InputError(f"limit must be 1 or more, not {limit}.")
        return self.explainer.explain(self.graph.position(node), self._budget(budget), include_dropped, limit)

    def explain_many(
        self,
        nodes: Iterable[str | int],
        budget: float | None = None,
        *,
        include_dropped: bool = False,
        limit: int = NODE_LIMIT,
    ) -> list[schema.Explanation]:
        """`explain` for each node, in order."""
        return [self.explain(node, budget, include_dropped=include_dropped, limit=limit) for node in nodes]

    def fidelity(self, node: str | int, budget: float | None = None) -> schema.Fidelity:
        """A node's scores, each beside a random rationale's."""
        scores = self.explainer.fidelity(self.graph.position(node), self._budget(budget))
        scores.warnings += self.manifest.scores.warnings
        return scores

    def budget_path(self, node: str | int) -> schema.BudgetPath:
        """A node's prediction at every budget, and the smallest from which the full prediction holds."""
        return curves.budget_path(self.explainer, self.graph.position(node))

    def curve(self, budgets: Sequence[float] | None = None) -> schema.BudgetCurve:
        """Test accuracy at these budgets, or at every stop of the budget range."""
        points = [self._curve_point(self._budget(budget)) for budget in budgets or self.explainer.budget.stops]
        return schema.BudgetCurve(model=self.name, total=self.explainer.total, points=points).model_copy(deep=True)

    def evaluate(
        self, budget: float | None = None, *, sample: int = SAMPLE, progress: bool | Report | None = False
    ) -> schema.Evaluation:
        """Test accuracy, and the rationale scores' means over `sample` test nodes."""
        if sample < 1:
            raise InputError(f"sample must be 1 or more, not {sample}.")
        with reporting(progress) as report:
            return self._evaluation(self._budget(budget), sample, report).model_copy(deep=True)

    def predict(self, budget: float | None = None) -> pd.DataFrame:
        """A row per node: `id`, `prediction`, then `p_<class>` for each class."""
        logits, classes = self.explainer.logits(self._budget(budget)), self.graph.classes
        table = pd.DataFrame(logits.double().softmax(1).numpy(), columns=[f"p_{name}" for name in classes])
        table.insert(0, "prediction", [classes[code] for code in logits.argmax(1).tolist()])
        table.insert(0, "id", self.graph.item_ids)
        return table

    def nodes(self, query: schema.NodeQuery | None = None) -> schema.NodePage:
        """Search, filter and page through the nodes."""
        return self._listing.page(query or schema.NodeQuery())

    def mask(
        self, budget: float | None = None, *, retained_only: bool = False, offset: int = 0, limit: int | None = None
    ) -> schema.MaskPage:
        """The whole graph's mask, in columns."""
        return tables.mask_page(self._edges(), self._budget(budget), retained_only, _window(offset, limit))

    def attention(
        self, budget: float | None = None, *, retained_only: bool = False, offset: int = 0, limit: int | None = None
    ) -> schema.AttentionPage:
        """The whole graph's attention per layer and its edge-level explanation, in columns."""
        return tables.attention_page(self._edges(), self._budget(budget), retained_only, _window(offset, limit))

    def overview(self) -> schema.Overview:
        """The graph laid out for drawing. The first call takes some seconds."""
        return tables.overview(self.explainer, self._drawing)

    def overview_mask(self, budget: float | None = None) -> schema.OverviewMask:
        """Which of the overview's edges a budget retains."""
        budget = self._budget(budget)
        kept = self._edges().mask(budget)[self._drawing.edges].nonzero().squeeze(1)
        return schema.OverviewMask(budget=budget, retained=kept.tolist())

    def on(self, graph: Graph) -> "Model":
        """The same weights on another graph with the same features, classes and direction."""
        for part in ("features", "classes", "directed", "task"):
            if getattr(graph, part) != getattr(self.graph, part):
                raise InputError(f"{graph.name} differs in {part!r} from the graph that the model was trained on.")
        return Model(self.name, self.manifest, self.module, graph)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a checkpoint. One that is already there is replaced atomically."""
        if self.graph.fingerprint != self.manifest.data.fingerprint:
            raise InputError("This model was moved to another graph. Save the one on its training graph.")
        carried = None if self.manifest.data.catalogue else self.graph
        checkpoint.save(Path(folder).expanduser(), Checkpoint(self.manifest, self.module, carried))

    def _budget(self, budget: float | None) -> float:
        return checked_budget(self.explainer.budget, budget)

    def _edges(self) -> EdgeExplainer:
        if not isinstance(self.explainer, EdgeExplainer):
            raise InputError(f"{self.name} uses every edge, so it has no mask or attention. Ask for an explanation.")
        return self.explainer

    @cached_property
    def _listing(self) -> Listing:
        return Listing(self.explainer)

    @cached_property
    def _drawing(self) -> layout.Drawing:
        return layout.draw(self.graph)


def _window(offset: int, limit: int | None) -> slice:
    if offset < 0 or (limit is not None and limit < 0):
        raise InputError("offset and limit must not be negative.")
    return slice(offset, None if limit is None else offset + limit)


def model_info(name: str, stored: Checkpoint, device: str) -> schema.ModelInfo:
    """All that can be said of a checkpoint without its graph."""
    manifest, method = stored.manifest, METHODS[stored.manifest.method]
    return schema.ModelInfo(
        name=name,
        status="ready",
        title=method.title,
        recipe=manifest.config["recipe"],
        question=method.question,
        capabilities=list(method.capabilities),
        limits=method.limits(method.config.model_validate(manifest.config), manifest.data),
        fingerprint=hashlib.sha256(checkpoint.weights_of(stored.module)).hexdigest(),
        device=device,
        **manifest.model_dump(exclude={"format_version", "files"}),
    )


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
    chosen, place = find_method(method), choose_device(device)
    graph = load_graph(graph)
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    if not len(graph.rows("train")):
        raise InputError(f"{graph.name} has no labelled training rows. A label is needed to train on.")
    if graph.task not in chosen.tasks:
        able = ", ".join(name for name, other in METHODS.items() if graph.task in other.tasks) or "no method yet"
        raise InputError(f"{graph.name} is a {graph.task} task, which {method} cannot do. For that there is: {able}.")
    if len(graph.classes) == 1:
        raise InputError(f"Every label of {graph.name} is {graph.classes[0]!r}. At least two classes are needed.")
    config, data = chosen.configure(graph, settings), describe(graph)
    gpus = range(torch.cuda.device_count()) if place.type == "cuda" else ()
    with torch.random.fork_rng(gpus), torch.enable_grad(), reporting(progress) as report:
        torch.manual_seed(seed)
        module = chosen.module(config, data).to(place)
        chosen.fit(module, graph, report)
    name = f"{graph.name}-{method}"
    explainer = chosen.explainer(name, module, graph)
    manifest = Manifest(
        method=method,
        config=config.model_dump(mode="json"),
        seed=seed,
        data=data,
        budget=explainer.budget,
        scores=performance(explainer.logits(explainer.budget.default), graph),
        examples=pick_examples(explainer),
        parameters=sum(weight.numel() for weight in module.parameters()),
        versions={library: version(library) for library in ("glassgraph", "torch", "torch-geometric", "numpy")},
    )
    return Model(name, manifest, module, graph)


def load(source: str | os.PathLike[str], *, device: str | torch.device = "auto", download: bool = True) -> Model:
    """Open a checkpoint folder, or a shipped checkpoint by name, on any device.

    Args:
        download: whether to fetch the public data set that the model needs, if it is not on this machine.
    """
    place, folder = choose_device(device), checkpoint.locate(source)
    return assembled(folder.resolve().name, checkpoint.read(folder), place, download)


def assembled(name: str, stored: Checkpoint, device: torch.device, download: bool) -> Model:
    """A checkpoint with its graph, wherever that is."""
    graph = stored.graph or checkpoint.public_graph(stored.manifest.data, download)
    return Model(name, stored.manifest, stored.module.to(device), graph)
