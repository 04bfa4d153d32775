"""`Model`: what `train` and `load` return."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, final

import pandas as pd
from torch import nn

from glassgraph import checkpoint, schema
from glassgraph.checkpoint import Checkpoint, Manifest
from glassgraph.data import Graph, layout
from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.explainer import AdditiveExplainer, EdgeExplainer, Request, curves, evaluation, tables
from glassgraph.explainer.budgets import checked_budget
from glassgraph.explainer.listing import Listing, feature_page
from glassgraph.methods import METHODS
from glassgraph.progress import Report, reporting

SAMPLE = 300
Id = str | int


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
        self._curve = lru_cache(64)(partial(curves.budget_curve, self.explainer))
        self._evaluation = lru_cache(64)(partial(evaluation.evaluate, self.explainer, manifest.config["recipe"]))

    def __repr__(self) -> str:
        return f"Model({self.name!r}, method={self.manifest.method!r}, recipe={self.info.recipe!r})"

    @cached_property
    def info(self) -> schema.ModelInfo:
        """Capabilities, budget range, test scores and provenance."""
        return model_info(self.name, Checkpoint(self.manifest, self.module, self.graph), str(self.device))

    def explain(
        self,
        node: Id | None = None,
        budget: float | None = None,
        *,
        graph: Id | None = None,
        include_dropped: bool = False,
        limit: int | None = None,
        label: str | None = None,
        versus: str | None = None,
    ) -> schema.Explanation:
        """A node's prediction and rationale. In a graph task the id is a graph's, and may be given as `graph`.

        Args:
            include_dropped: also list the other nodes within two steps, and every edge among the listed nodes.
            limit: the most nodes to list; `omitted` counts the rest.
            label: for an additive model, the class to explain if not the predicted one.
            versus: for an additive model, explain that class rather than this one.
        """
        request = self._request(self._item(node, graph), budget, limit, label, versus)
        return self.explainer.explain(request._replace(include_dropped=include_dropped))

    def explain_many(
        self, nodes: Iterable[Id], budget: float | None = None, **options: Any
    ) -> list[schema.Explanation]:
        """`explain` for each id, in order, with the same options."""
        return [self.explain(node, budget, **options) for node in nodes]

    def fidelity(
        self, node: Id | None = None, budget: float | None = None, *, graph: Id | None = None
    ) -> schema.Fidelity:
        """A node's scores, each beside a random rationale's."""
        scores = self.explainer.fidelity(self._item(node, graph), self._budget(budget))
        scores.warnings += self.manifest.scores.warnings
        return scores

    def budget_path(self, node: Id | None = None, *, graph: Id | None = None) -> schema.BudgetPath:
        """A node's prediction at every budget, and the smallest from which the full prediction holds."""
        return curves.budget_path(self.explainer, self._item(node, graph))

    def curve(self, budgets: Sequence[float] | None = None) -> schema.BudgetCurve:
        """Test accuracy from the rationales alone, at these budgets or at every stop of the budget range."""
        return self._curve(tuple(map(self._budget, budgets or self.explainer.budget.stops))).model_copy(deep=True)

    def evaluate(
        self, budget: float | None = None, *, sample: int = SAMPLE, progress: bool | Report | None = False
    ) -> schema.Evaluation:
        """Test accuracy, and the rationale scores' means over `sample` test nodes."""
        if sample < 1:
            raise InputError(f"sample must be 1 or more, not {sample}.")
        with reporting(progress) as report:
            return self._evaluation(self._budget(budget), sample, report).model_copy(deep=True)

    def predict(self, budget: float | None = None) -> pd.DataFrame:
        """A row per node: `id`, `prediction`, then `p_<class>` for each class, if there are classes."""
        logits, classes = self.explainer.logits(self._budget(budget)), self.graph.classes
        if not classes:
            return pd.DataFrame({"id": self.graph.item_ids, "prediction": logits[:, 0].numpy().copy()})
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
        return tables.overview(self._edges(), self._drawing)

    def overview_mask(self, budget: float | None = None) -> schema.OverviewMask:
        """Which of the overview's edges a budget retains."""
        budget = self._budget(budget)
        kept = self._edges().mask(budget)[self._drawing.edges].nonzero().squeeze(1)
        return schema.OverviewMask(budget=budget, retained=kept.tolist())

    def features(
        self, q: str = "", *, label: str | None = None, offset: int = 0, limit: int | None = None
    ) -> schema.FeaturePage:
        """An additive model's features whose name contains `q`, by importance to one class or to all."""
        return feature_page(self._additive(), q, label, _window(offset, limit))

    def shape_function(self, feature: str) -> schema.ShapeFunction:
        """A feature's curve for each class, with its band and the data's density."""
        return self._additive().shape_function(self._feature(feature))

    def sources(
        self,
        node: Id | None = None,
        budget: float | None = None,
        *,
        graph: Id | None = None,
        feature: str | None = None,
        limit: int | None = None,
        label: str | None = None,
        versus: str | None = None,
    ) -> schema.Sources:
        """The nodes that supplied one feature's contribution, or else the rationale's. The rest is as in `explain`."""
        request = self._request(self._item(node, graph), budget, limit, label, versus)
        return self._additive().sources(request, None if feature is None else self._feature(feature))

    def filter(self) -> schema.FilterInfo:
        """An additive model's taps, their frequency response, and influence by distance."""
        return self._additive().filter.model_copy(deep=True)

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

    def _item(self, node: Id | None, graph: Id | None) -> int:
        unit = self.graph.unit
        if (node is None) == (graph is None) or (graph is not None and unit == "node"):
            raise InputError(f"{self.name} explains {unit}s: give one id, as `{unit}`.")
        return self.graph.position(str(graph if node is None else node))

    def _request(self, item: int, budget: float | None, limit: int | None, *classes: str | None) -> Request:
        if limit is not None and limit < 1:
            raise InputError(f"limit must be 1 or more, not {limit}.")
        if classes != (None, None):
            self._additive()
        label, versus = (None if name is None else self.graph.class_position(name) for name in classes)
        return Request(item, self._budget(budget), limit=limit, label=label, versus=versus)

    def _feature(self, name: str) -> int:
        known = self._additive().features
        if name not in known:
            raise NotFoundError(f"{self.name} has no feature {name[:200]!r}. {choices(name, known)}")
        return known.index(name)

    def _additive(self) -> AdditiveExplainer:
        if not isinstance(self.explainer, AdditiveExplainer):
            raise InputError(
                f"{self.name} explains by edges, so it has no curves and no contributions to a class. "
                "Train an additive model, such as gnamrff, for those."
            )
        return self.explainer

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
