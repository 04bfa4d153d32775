"""`Model`: what `train` and `load` return."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy, deepcopy
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, cast, final

import pandas as pd
import torch
from torch import nn

from glassgraph import schema
from glassgraph.budgets import checked_budget
from glassgraph.data import Graph
from glassgraph.data.core import edits
from glassgraph.data.core.edge_columns import without_edge_columns
from glassgraph.data.databases import answers
from glassgraph.data.loading import load_like
from glassgraph.data.molecules import chemistry
from glassgraph.errors import InputError, validated
from glassgraph.explainer import Explainer
from glassgraph.methods import METHODS
from glassgraph.metrics.decision import Rule
from glassgraph.posthoc.importing import check_restorable
from glassgraph.posthoc.module import Wrapped
from glassgraph.progress import Report, reporting
from glassgraph.reasons import is_readable
from glassgraph.schema import SMILES_ID
from glassgraph.schema.databases import SourceRows
from glassgraph.storage import checkpoint
from glassgraph.storage.checkpoint import Checkpoint, Manifest
from glassgraph.storage.description import Profile, fingerprint, model_info
from glassgraph.storage.manifests import manifest_of
from glassgraph.views import arguments, changes, curves, evaluation, layout, tables
from glassgraph.views.arguments import window
from glassgraph.views.classes import class_summary
from glassgraph.views.listing import Listing, feature_page

SAMPLE = 300
Id = str | int


@final
class Model:
    """A trained module with its graph. Budgets are arguments, so threads can share one model.

    A budget that is left out is the checkpoint's default.

    A Model has one set of weights, which it copies when it is made. Changing `module` afterwards changes nothing that
    the Model answers or saves. To use changed weights, make a new Model of them.

    Args:
        name: What results and messages call it.
        manifest: Its settings, scores and provenance.
        module: The trained `nn.Module`.
        graph: The graph to answer on.
        explainer: The module's explainer on that graph, if there is one already.
        profile: How it introduces itself, if it is not of one of the built-in methods.

    Example:
        >>> model = glassgraph.load("ba-shapes-mapselect-g")
        >>> print(model.explain("400", budget=0.25).summary)
    """

    def __init__(
        self,
        name: str,
        manifest: Manifest,
        module: nn.Module,
        graph: Graph,
        explainer: Explainer | None = None,
        profile: Profile | None = None,
    ) -> None:
        self.name = name
        self.manifest = manifest
        self.module = module
        self.device = next((weight.device for weight in module.parameters()), torch.device("cpu"))
        self._profile = profile
        self._weights = deepcopy(module)
        self._fingerprint = fingerprint(module)
        # A wrapped model's data need have no training targets, so its explainer brings a spread of its own.
        self._target_spread = explainer.target_spread if explainer else 0.0
        if not graph.task.has_classes and len(targets := graph.y[graph.rows("train")]):
            self._target_spread = float(targets.std(correction=0))
        self._answer_from(explainer or METHODS[manifest.method].explainer(name, self._weights, graph))

    @classmethod
    def from_explainer(
        cls,
        explainer: Explainer,
        module: nn.Module | None = None,
        profile: Profile | None = None,
    ) -> "Model":
        """Make a Model of an explainer that no built-in method trained. It answers as any other, but is not saved.

        Args:
            explainer: Such as an `EdgeExplainer` of a predictor and a ranker of your own.
            module: The weights behind it, for the fingerprint and the count of parameters.
            profile: How it introduces itself.
        """
        module = nn.Module() if module is None else module
        manifest = manifest_of(explainer, module, method="custom", config={"recipe": "custom"}, seed=0)
        if profile is None:
            profile = Profile("Custom model", "What did the prediction rest on?", list(explainer.capabilities), [])
        return cls(explainer.name, manifest, module, explainer.graph, explainer, profile)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, method={self.manifest.method!r}, recipe={self.info.recipe!r})"

    @cached_property
    def info(self) -> schema.ModelInfo:
        """Capabilities, budget range, test scores and provenance."""
        stored = Checkpoint(self.manifest, self._weights, self.graph)
        return model_info(self.name, stored, str(self.device), self._profile)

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
        reasons: bool | None = None,
        sources: bool | None = None,
        smallest: bool = False,
    ) -> schema.Explanation:
        """A node's prediction and rationale. In a graph task the id is a graph's, and may be given as `graph`.

        A model of molecules also takes `"smiles:CCO"` wherever it takes an id.

        Args:
            include_dropped: also list the other nodes that the model can read, and every edge among the listed nodes.
            limit: the most nodes to list; `omitted` counts the rest.
            label: for an additive model, the class to explain if not the predicted one.
            versus: for an additive model, explain that class rather than this one.
            reasons: give `reasons` and `beats_random`. Left out, they are given if the graph has readable columns.
            sources: for an additive model, trace the nodes that supplied the contributions. Left out, they
                are traced unless the graph has over a million edges. For a database, give each reason its `rows`.
            smallest: for an edge model, prune the rationale to the fewest edges found that keep the verdict.
        """
        model, item = self._item(node, graph)
        request = arguments.request(
            self.explainer, item, budget, limit, label, versus, include_dropped, reasons, sources, smallest
        )
        shown = model.explainer.explain(request)
        shown.fingerprint = self._fingerprint
        shown.data_fingerprint = self.graph.stored.fingerprint
        if model.graph.smiles:
            shown.structure = chemistry.structure(model.graph, item)
        if sources is not False:
            answers.attach_source_rows(model.graph, shown.node, shown.reasons)
        return shown

    def is_quick(self, node: str) -> bool:
        """Whether `explain(node, budget)` takes about a millisecond at most."""
        item = self.graph.positions.get(node)
        return item is not None and not is_readable(self.graph) and self.explainer.is_quick(item)

    def rationales(self, budget: float | None = None) -> pd.DataFrame:
        """Every node's node-level explanation in one pass, as columns: `node`, `source` and `importance`."""
        return self._tables.rationales(self._budget(budget))

    def explain_new(
        self,
        nodes: Iterable[schema.NewNode | Mapping[str, Any]],
        edges: Iterable[schema.NewEdge | Mapping[str, Any]] = (),
        budget: float | None = None,
        **options: Any,
    ) -> schema.NewExplanations:
        """Explain nodes that the graph lacks, as they would be explained if it had them. Nothing is stored.

        For a database, a node is a row of the predicted table, with its keys and its date among its values.
        """
        with answers.new_rows(self.graph, validated(schema.NewNode, nodes), validated(schema.NewEdge, edges)) as new:
            change = edits.addition_of(self.graph, new.nodes, new.edges)
            if not change.new:
                return schema.NewExplanations(explanations=[], warnings=[])
            model = self._with(self.explainer.edited(change, change.new))
            explanations = model.explain_many(change.new, budget, **options)
            if options.get("sources") is not False:
                for shown in explanations:
                    new.attach(shown.node, shown.reasons)
        return schema.NewExplanations(explanations=explanations, warnings=[*new.warnings, *change.warnings])

    def explain_molecules(
        self, smiles: Sequence[str], budget: float | None = None, **options: Any
    ) -> list[schema.Explanation]:
        """Explain molecules that are given as SMILES. One that cannot be read is refused, and named by its row."""
        texts = [text.strip() for text in ([smiles] if isinstance(smiles, str) else smiles)]
        if not texts:
            return []
        model = self.on(chemistry.molecules_like(self.graph, texts, [str(row + 1) for row in range(len(texts))]))
        return model.explain_many(model.graph.graph_ids, budget, **options)

    def explain_many(
        self, nodes: Iterable[Id], budget: float | None = None, **options: Any
    ) -> list[schema.Explanation]:
        """`explain` for each id, in order, with the same options."""
        return [self.explain(node, budget, **options) for node in nodes]

    def what_if(
        self,
        node: Id,
        budget: float | None = None,
        *,
        remove_edges: Iterable[Any] = (),
        add_edges: Iterable[Any] = (),
        set_values: Iterable[Any] = (),
        **options: Any,
    ) -> schema.WhatIf:
        """The explanation before and after some edits. Neither the model nor its graph changes.

        Args:
            remove_edges, add_edges: pairs of ids, or mappings with `source`, `target` and perhaps `values`.
            set_values: triples of node, column and value, or mappings with those keys.
        """
        wanted = edits.listed(remove_edges, add_edges, set_values)
        model, _ = self._item(node, None)
        before = self.explain(node, budget, **options)
        change = edits.change_of(model.graph, wanted)
        if change.touched:
            model = model._with(model.explainer.edited(change, [before.node]))
        after = model.explain(before.node, before.budget, **options)
        changed = after.prediction.label != before.prediction.label
        return schema.WhatIf(before=before, after=after, changed=changed, warnings=change.warnings)

    def counterfactual(self, node: Id, budget: float | None = None, *, most: int = 5) -> schema.Counterfactual:
        """What would change this prediction: a few edges to remove, or for an additive model a few values to set."""
        if self.graph.task != "node-classification" or not 1 <= most <= 20:
            raise InputError(
                "The search is for another class of a node, by 1 to 20 edits. Try edits of your own with what-if."
            )
        item, budget = self._item(node, None)[1], self._budget(budget)
        # Whatever the search believes, only a run on the edited graph counts.
        found = self.explainer.counterfactual(item, budget, most) or schema.Edits()
        return changes.outcome(
            self.explainer, found, self.what_if(node, budget, **dict(found), reasons=False, limit=1), most
        )

    def values(self, node: Id) -> schema.NodeValues:
        """A node's own columns, as they stand in its table."""
        cells = self.explainer.cells
        return schema.NodeValues(node=str(node), values=cells.values(self.graph.node_position(node), cells.own_groups))

    def classes(self, budget: float | None = None, *, split: schema.Split | None = "test") -> schema.ClassSummary:
        """The confusion matrix, and for each class whom it listens to and its top features. None takes all splits."""
        return class_summary(self.explainer, self._budget(budget), split)

    def fidelity(
        self,
        node: Id | None = None,
        budget: float | None = None,
        *,
        graph: Id | None = None,
        label: str | None = None,
        versus: str | None = None,
        smallest: bool = False,
    ) -> schema.Fidelity:
        """The scores of the rationale that `explain` gives for the same arguments, each beside a random one's."""
        model, item = self._item(node, graph)
        request = arguments.request(self.explainer, item, budget, None, label, versus, smallest=smallest)
        scores = model.explainer.fidelity_of(request)
        scores.warnings += self.manifest.scores.warnings
        return scores

    def budget_path(self, node: Id | None = None, *, graph: Id | None = None) -> schema.BudgetPath:
        """A node's prediction at every budget, and the smallest from which the full prediction holds."""
        model, item = self._item(node, graph)
        return curves.budget_path(model.explainer, item)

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
        items = self.explainer.has_prediction.nonzero()[0]
        ids = [self.graph.item_ids[item] for item in items.tolist()]
        logits, classes = self.explainer.logits(self._budget(budget))[items], self.graph.classes
        if not classes:
            return pd.DataFrame({"id": ids, "prediction": logits[:, 0].numpy().copy()})
        table = pd.DataFrame(logits.double().softmax(1).numpy(), columns=[f"p_{name}" for name in classes])
        table.insert(0, "prediction", [classes[code] for code in self.explainer.rule.labels(logits).tolist()])
        table.insert(0, "id", ids)
        return table

    def nodes(self, query: schema.NodeQuery | None = None) -> schema.NodePage:
        """Search, filter and page through the nodes."""
        query = query or schema.NodeQuery()
        return self._listing(None if query.budget is None else self._budget(query.budget)).page(query)

    def mask(
        self, budget: float | None = None, *, retained_only: bool = False, offset: int = 0, limit: int | None = None
    ) -> schema.MaskPage:
        """The whole graph's mask, in columns."""
        return self._tables.mask_page(self._budget(budget), retained_only, window(offset, limit))

    def attention(
        self, budget: float | None = None, *, retained_only: bool = False, offset: int = 0, limit: int | None = None
    ) -> schema.AttentionPage:
        """The whole graph's attention per layer and its edge-level explanation, in columns."""
        return self._tables.attention_page(self._budget(budget), retained_only, window(offset, limit))

    def overview(self) -> schema.Overview:
        """The graph laid out for drawing. The first call takes some seconds."""
        return tables.overview(self.explainer.by_edges(), self._drawing)

    def overview_mask(self, budget: float | None = None) -> schema.OverviewMask:
        """Which of the overview's edges a budget retains."""
        budget = self._budget(budget)
        kept = self._tables.mask(budget)[self._drawing.edges].nonzero().squeeze(1)
        return schema.OverviewMask(budget=budget, retained=kept.tolist())

    def features(
        self, q: str = "", *, label: str | None = None, offset: int = 0, limit: int | None = None
    ) -> schema.FeaturePage:
        """An additive model's features whose name contains `q`, by importance to one class or to all."""
        return feature_page(self.explainer.additive(), q, label, window(offset, limit))

    def shape_function(self, feature: str) -> schema.ShapeFunction:
        """A feature's curve for each class, with its band and the data's density."""
        return self.explainer.additive().shape_function(arguments.feature_position(self.explainer, feature))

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
        model, item = self._item(node, graph)
        request = arguments.request(self.explainer, item, budget, limit, label, versus)
        traced = model.explainer.additive().sources(
            request, None if feature is None else arguments.feature_position(self.explainer, feature)
        )
        traced.structure = chemistry.structure(model.graph, item)
        return traced

    def source_rows(self, node: Id, column: str, *, offset: int = 0, limit: int = 100) -> SourceRows:
        """For a database, the rows that a reason's `column` was worked out from. Those that decide it come first."""
        return answers.source_rows(self.graph, str(node), column, offset, limit)

    def filter(self) -> schema.FilterInfo:
        """An additive model's taps, their frequency response, and influence by distance."""
        return self.explainer.additive().filter.model_copy(deep=True)

    def on(self, graph: Any, *more: Any) -> "Model":
        """The same weights on another Graph, or on a newer snapshot: files or DataFrames, read as the first were."""
        graph = load_like(self.graph, graph, *more)
        graph = graph if self.graph.edge_columns or not graph.edge_columns else without_edge_columns(graph)
        for part in ("features", "classes", "directed", "task"):
            if getattr(graph, part) != getattr(self.graph, part):
                raise InputError(
                    f"{graph.name} differs in {part!r} from the graph that the model was trained on. "
                    "Give its files or DataFrames, so that they are read as that graph's were."
                )
        return self._with(self.explainer.on(graph))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a checkpoint. One that is already there is replaced atomically."""
        if self.manifest.wrap_config:
            check_restorable(cast(Wrapped, self._weights), self.graph)
        elif self.manifest.method not in METHODS:
            raise InputError(f"{self.name} is of no built-in method, so it could not be loaded again.")
        if self.graph.fingerprint != self.manifest.data.fingerprint:
            raise InputError("This model was moved to another graph. Save the one on its training graph.")
        carried = None if self.manifest.data.catalogue else self.graph
        checkpoint.save(Path(folder).expanduser(), Checkpoint(self.manifest, self._weights, carried))

    def _answer_from(self, explainer: Explainer) -> None:
        """Take an explainer and its graph, and give it what belongs to the training graph."""
        manifest = self.manifest
        self.explainer = explainer
        self.graph = explainer.graph
        if manifest.data.positive is not None and manifest.threshold is not None:
            explainer.rule = Rule(self.graph.class_position(manifest.data.positive), manifest.threshold)
        explainer.target_spread = self._target_spread
        self._molecule = lru_cache(16)(self._on_molecule)
        # Each of these passes over the whole graph, and a slider asks for the same budgets again and again.
        self._listing = lru_cache(4)(partial(_listing_at, explainer))
        self._curve = lru_cache(64)(partial(curves.budget_curve, explainer))
        self._evaluation = lru_cache(64)(partial(evaluation.evaluate, explainer, manifest.config["recipe"]))

    def _with(self, explainer: Explainer) -> "Model":
        """Return a Model of the same weights that answers from another explainer."""
        model = copy(self)
        for cached in ("info", "_drawing", "_tables"):
            vars(model).pop(cached, None)
        model._answer_from(explainer)
        return model

    def _on_molecule(self, smiles: str) -> "Model":
        return self.on(chemistry.molecules_like(self.graph, [smiles], [SMILES_ID + smiles]))

    def _budget(self, budget: float | None) -> float:
        return checked_budget(self.explainer.budget, budget)

    def _item(self, node: Id | None, graph: Id | None) -> "tuple[Model, int]":
        """With the model that holds it, which for a SMILES is one on that molecule alone."""
        unit = self.graph.unit
        if (node is None) == (graph is None) or (graph is not None and unit == "node"):
            raise InputError(f"{self.name} explains {unit}s: give one id, as `{unit}`.")
        name = str(graph if node is None else node)
        if unit == "graph" and name.startswith(SMILES_ID) and name not in self.graph.positions:
            return self._molecule(name.removeprefix(SMILES_ID).strip()), 0
        return self, self.graph.position(name)

    @cached_property
    def _drawing(self) -> layout.Drawing:
        return layout.draw(self.graph)

    @cached_property
    def _tables(self) -> tables.EdgeTables:
        return tables.EdgeTables(self.explainer.by_edges())


def _listing_at(explainer: Explainer, budget: float | None) -> Listing:
    return Listing(explainer, explainer.full_logits if budget is None else explainer.logits(budget))
