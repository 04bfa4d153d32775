"""`Model`: what `train` and `load` return."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy, deepcopy
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any, final

import pandas as pd
import torch
from torch import nn

from glassgraph import schema
from glassgraph.analysis import (
    all_verdicts,
    arguments,
    budget_curves,
    counterfactuals,
    forecasts,
    listing,
    overview,
    pairs,
    scoreboard,
)
from glassgraph.analysis.answers import Answers, Each
from glassgraph.analysis.arguments import Id, window
from glassgraph.analysis.audit import audit
from glassgraph.analysis.classes import class_summary
from glassgraph.analysis.drift import drift
from glassgraph.analysis.examples import pick_examples
from glassgraph.analysis.stored_columns import snapshot_carrying
from glassgraph.analysis.thresholds import Thresholds, rarer_class
from glassgraph.data import edits
from glassgraph.data.molecules import chemistry
from glassgraph.edges import by_edges
from glassgraph.errors import InputError, validated
from glassgraph.explainer import Explainer
from glassgraph.explainer.budgets import LARGE_EDGES, checked_budget
from glassgraph.explainer.reasons import is_readable
from glassgraph.graph import Graph
from glassgraph.methods import METHODS
from glassgraph.methods.method import Profile
from glassgraph.metrics.controls import note_overlap
from glassgraph.metrics.decision import Rule
from glassgraph.metrics.performance import performance
from glassgraph.render.audit import audit_as_html
from glassgraph.render.files import write_retained
from glassgraph.render.reports import as_file
from glassgraph.runtime.progress import Report, reporting, silent
from glassgraph.schema.databases import SourceRows
from glassgraph.schema.forecasts import Backtest, History
from glassgraph.schema.scoreboard import Scoreboard
from glassgraph.storage import checkpoint
from glassgraph.storage.checkpoint import Checkpoint, Manifest
from glassgraph.storage.description import fingerprint, model_info
from glassgraph.storage.manifests import manifest_of
from glassgraph.terms import by_terms

SAMPLE = 300
MOST_SEARCHED_EDITS = 20
AsOf = str | date | None


@final
class Model:
    """A trained module with its graph. Budgets are arguments, so threads can share one model.

    A budget that is left out is the checkpoint's default. A node is given by its id, or by a name that only it has.
    The Model only passes questions on: its explainer and the modules of `analysis` do the work.

    A Model has one set of weights, which it copies when it is made. Changing `module` afterwards changes nothing that
    the Model answers or saves. To use changed weights, make a new Model of them.

    Args:
        name: What results and messages call it.
        manifest: Its settings, scores and provenance.
        module: The trained `nn.Module`, on the device to answer on. Afterwards it is on the CPU, as `graph` is.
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
        self.device = next((weight.device for weight in module.parameters()), torch.device("cpu"))
        self._profile = profile
        self._weights = deepcopy(module)
        # It is called with the graph's tensors, which are on the CPU.
        self.module = module.cpu()
        self._trained: Model | None = None
        self._answer_from(explainer or METHODS[manifest.method].explainer(name, self._weights, graph))

    @classmethod
    def from_explainer(cls, explainer: Explainer, module: nn.Module | None = None) -> "Model":
        """Make a Model of an explainer that no built-in method trained. It answers as any other, but is not saved.

        Args:
            explainer: Such as an `EdgeExplainer` of a predictor and a ranker of your own.
            module: The weights behind it, for the fingerprint and the count of parameters.
        """
        module = nn.Module() if module is None else module
        manifest = manifest_of(explainer, module, method="custom", config={"recipe": "custom"}, seed=0)
        question = "What did the prediction rest on?"
        profile = Profile(
            "Custom model", question, list(explainer.capabilities), [], explainer.hops, explainer.post_hoc
        )
        return cls(explainer.name, manifest, deepcopy(module), explainer.graph, explainer, profile)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, method={self.manifest.method!r}, recipe={self.info.recipe!r})"

    @property
    def explainer(self) -> Explainer:
        return self._answers.explainer

    @property
    def graph(self) -> Graph:
        """The graph that it answers on."""
        return self._answers.graph

    @cached_property
    def info(self) -> schema.ModelInfo:
        """Capabilities, budget range, test scores and provenance."""
        stored = Checkpoint(self.manifest, self._weights, self.graph)
        info = model_info(self.name, stored, str(self.device), self._profile)
        if self._trained is not None:
            info.data_fingerprint = self.graph.stored.fingerprint
            info.budget = self.explainer.budget
        return info

    # One item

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
        as_of: AsOf = None,
        pattern: bool = False,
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
            smallest: for an edge model, list only the fewest edges found that keep the verdict and 95% of its
                probability. `prediction` stays the budget's, and `rationale_prediction` is what those edges give.
            as_of: for a question about the future, the date to answer at. See `as_of`.
            pattern: give the `pattern` that the answer is a case of. The first call at a budget forms the patterns.
        """
        return self.as_of(as_of)._answers.explain(
            node,
            budget,
            graph=graph,
            limit=limit,
            label=label,
            versus=versus,
            include_dropped=include_dropped,
            reasons=reasons,
            sources=sources,
            smallest=smallest,
            pattern=pattern,
        )

    def explain_many(
        self, nodes: Iterable[Id], budget: float | None = None, *, each: Each = None, as_of: AsOf = None, **options: Any
    ) -> list[schema.Explanation]:
        """`explain` for each id, in order, with the same options. `each` is as for `explain_new`."""
        return list(self.as_of(as_of)._answers.explain_many(nodes, budget, options, each))

    def suggest(
        self, node: Id, top: int = 10, budget: float | None = None, *, each: Each = None, **options: Any
    ) -> list[schema.Explanation]:
        """For a model of links, a node's likeliest new ones, the best first. Each has the two nodes as its `ends`.

        The candidates are the nodes near it, those most like it, and those with the most links.

        Args:
            top: The most to give.
            each, options: As for `explain_many`.
        """
        from glassgraph.analysis.suggestions import suggest

        return suggest(self._answers, node, top, budget, options, each)

    def is_quick(self, node: str) -> bool:
        """Whether `explain(node, budget)` takes about a millisecond at most."""
        item = self.graph.positions.get(node)
        return item is not None and not is_readable(self.graph) and self.explainer.is_quick(item)

    def fidelity(
        self,
        node: Id | None = None,
        budget: float | None = None,
        *,
        graph: Id | None = None,
        label: str | None = None,
        versus: str | None = None,
        smallest: bool = False,
        as_of: AsOf = None,
    ) -> schema.Fidelity:
        """The scores of the rationale that `explain` gives for the same arguments, each beside a random one's."""
        found, item = self.as_of(as_of)._answers.find(node, graph)
        request = arguments.request(self.explainer, item, budget, label=label, versus=versus, smallest=smallest)
        scores = found.explainer.fidelity(request)
        note_overlap(scores)
        scores.warnings += self.manifest.scores.warnings
        return scores

    def budget_path(self, node: Id | None = None, *, graph: Id | None = None) -> schema.BudgetPath:
        """A node's prediction at every budget, and the smallest from which the full prediction holds."""
        found, item = self._answers.find(node, graph)
        return budget_curves.budget_path(found.explainer, item)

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
        found, item = self._answers.find(node, graph)
        request = arguments.request(self.explainer, item, budget, limit=limit, label=label, versus=versus)
        position = None if feature is None else arguments.feature_position(self.explainer, feature)
        traced = by_terms(found.explainer).sources(request, position)
        if found.network:
            terms = found.explainer.explain(request._replace(sources=False)).features
            weights = {one.name: one.contribution for one in terms}
            if feature is not None:
                weights = dict.fromkeys(traced.features, traced.contribution)
            pairs.trace(found.network, found.explainer, traced, weights, limit)
        traced.structure = chemistry.structure(found.graph, item)
        return traced

    def source_rows(
        self, node: Id, column: str, *, offset: int = 0, limit: int = 100, as_of: AsOf = None
    ) -> SourceRows:
        """The rows of a database, or the edges, that a reason's `column` was worked out from, the decisive first."""
        from glassgraph.data.databases.answers import check_page, source_rows

        check_page(offset, limit)
        if network := self._answers.network:
            found, item = self._answers.find(node)
            return pairs.source_rows(network, found.graph.item_ids[item], column, offset, limit)
        return source_rows(self.as_of(as_of).graph, str(node), column, offset, limit)

    def values(self, node: Id) -> schema.NodeValues:
        """A node's own columns, as they stand in its table; and an item's columns that are only carried."""
        return self._answers.values(node)

    def edges(self, node: Id, q: str = "", *, offset: int = 0, limit: int | None = None) -> schema.EdgePage:
        """The edges at a node, whatever the model keeps of them. `q` is text in the other end's id or name."""
        if network := self._answers.network:
            return pairs.node_edges(network, str(node), q, window(offset, limit))
        return listing.node_edges(self.explainer, self._answers.finder.node_id(node), q, window(offset, limit))

    def ends(self, q: str = "", *, offset: int = 0, limit: int | None = 50) -> schema.EndPage:
        """For a model of edges or links, the nodes that they join. `q` is text in the id or the name."""
        return pairs.ends(self._answers.network, q, window(offset, limit))

    # New and edited items. Only their surroundings are worked out, and nothing is stored.

    def explain_new(
        self,
        nodes: Iterable[schema.NewNode | Mapping[str, Any]] = (),
        edges: Iterable[schema.NewEdge | Mapping[str, Any]] = (),
        budget: float | None = None,
        *,
        each: Each = None,
        progress: Report = silent,
        **options: Any,
    ) -> schema.NewExplanations:
        """Explain nodes that the graph lacks, as they would be explained if it had them.

        For a database, a node is a row of the predicted table, with its keys and its date among its values.
        A model of edges or links explains the `edges`.

        Args:
            nodes: Each has an `id`, and perhaps a `name` and `values` by column.
            edges: Each has the ids of a `source` and a `target`, which are stored or new, and perhaps `values`.
            each: Is called with each explanation when it is ready. It may raise, to stop the rest.
            progress: Is told how far the work before the first explanation has come. It may raise too.
            options: As for `explain`.
        """
        new = validated(schema.NewNode, nodes), validated(schema.NewEdge, edges)
        return self._answers.explain_new(*new, budget, options, each, progress)

    def explain_molecules(
        self,
        smiles: Sequence[str],
        budget: float | None = None,
        *,
        each: Each = None,
        **options: Any,
    ) -> list[schema.Explanation]:
        """Explain molecules that are given as SMILES. One that cannot be read is refused, and named by its row.

        The other arguments are those of `explain_new`.
        """
        texts = [smiles] if isinstance(smiles, str) else smiles
        if not texts:
            return []
        rows = [str(row) for row in range(1, len(texts) + 1)]
        molecules = self._answers.on_molecules([text.strip() for text in texts], rows)
        return list(molecules.explain_many(rows, budget, options, each))

    def what_if(
        self,
        node: Id,
        budget: float | None = None,
        *,
        remove_edges: Iterable[Any] = (),
        add_edges: Iterable[Any] = (),
        set_values: Iterable[Any] = (),
        new_smiles: str | None = None,
        as_of: AsOf = None,
        **options: Any,
    ) -> schema.WhatIf:
        """The explanation before and after some edits. Neither the model nor its graph changes.

        Args:
            remove_edges, add_edges: Pairs of nodes, or mappings with `source`, `target` and perhaps `values`.
            set_values: Triples of node, column and value, or mappings with those keys.
            new_smiles: For a model of molecules, instead of those edits: the edited molecule.
            as_of, options: As for `explain`.

        Example:
            >>> model.what_if("404", remove_edges=[("404", "400")]).changed
        """
        return self.as_of(as_of)._answers.what_if(
            node, budget, edits.listed(remove_edges, add_edges, set_values), new_smiles, options
        )

    def counterfactual(
        self,
        node: Id,
        budget: float | None = None,
        *,
        most: int = 5,
        remove_edges: Iterable[Any] = (),
        add_edges: Iterable[Any] = (),
        set_values: Iterable[Any] = (),
    ) -> schema.Counterfactual:
        """What would change this prediction: a few edges to remove, or for an additive model a few values to set.

        Args:
            most: The most edits to search for.
            remove_edges, add_edges, set_values: Edits to start from, as for `what_if`.
        """
        if not self.info.has_counterfactuals or not 1 <= most <= MOST_SEARCHED_EDITS:
            raise InputError(
                f"The search is for another class, by 1 to {MOST_SEARCHED_EDITS} edits of a node's values or of "
                "edges. Try edits of your own with what-if."
            )
        found, item = self._answers.find(node)
        given = found.finder.with_ids(edits.listed(remove_edges, add_edges, set_values))
        return counterfactuals.search(
            found.explainer, item, self._budget(budget), given, most, lambda tried: found.change(item, tried)[0]
        )

    # All items

    def predict(
        self, budget: float | None = None, *, offset: int = 0, limit: int | None = None, as_of: AsOf = None
    ) -> pd.DataFrame:
        """A row per node: `id`, `prediction`, then `p_<class>` for each class, if there are classes."""
        return self.as_of(as_of)._answers.listing(self._budget(budget)).predictions(window(offset, limit))

    def explain_all(
        self,
        budget: float | None = None,
        *,
        smallest: bool = False,
        keep: Sequence[str] = (),
        awaiting: bool = False,
        offset: int = 0,
        limit: int | None = None,
        each: Each = None,
        as_of: AsOf = None,
    ) -> pd.DataFrame:
        """A row per item, as in `predict`: its verdict, its summary, and its first three reasons in words.

        Args:
            keep: Stored columns to carry into the table.
            awaiting: Give only the items that have no label.
            each: As for `explain_new`, but its explanations hold only what the row is made from.
        """
        answers = self.as_of(as_of)._answers
        items = all_verdicts.listed(answers.explainer, awaiting)[window(offset, limit)].tolist()
        kept = [keep] if isinstance(keep, str) else keep
        return all_verdicts.table(
            answers, items, checked_budget(answers.explainer.budget, budget), smallest, kept, each
        )

    def explain_as(self, form: str, node: Id, budget: float | None = None, **options: Any) -> str:
        """An explanation as the text of a "csv", "graphml", "svg" or "html" file. `options` are those of `fidelity`."""
        explain = partial(self.explain, node, budget, **options)
        return as_file(form, self.info, explain, partial(self.fidelity, node, budget, **options))

    def export(self, path: str | os.PathLike[str], budget: float | None = None) -> int:
        """Write the retained graph as .csv, .graphml, .gexf or .json, and return the number of its directed edges."""
        kept = self.mask(budget, retained_only=True)
        has_attention = self.explainer.can("attention")
        importance = self.attention(budget, retained_only=True).importance if has_attention else kept.mask
        predicted_nodes = self.graph.items.among(list(range(self.graph.num_nodes)))
        predictions = self.predict(budget).iloc[predicted_nodes]
        write_retained(Path(path).expanduser(), kept, importance, predictions)
        return len(kept.mask)

    def nodes(self, query: schema.NodeQuery | None = None) -> schema.NodePage:
        """Search, filter and page through the nodes."""
        query = query or schema.NodeQuery()
        return self._answers.listing(self._budget(query.budget)).page(query)

    def classes(self, budget: float | None = None, *, split: schema.Split | None = "test") -> schema.ClassSummary:
        """The confusion matrix, and for each class whom it listens to and its top features. None takes all splits."""
        return class_summary(self._answers.scored, self._budget(budget), split)

    def patterns(self, budget: float | None = None, *, progress: bool | Report | None = False) -> schema.Patterns:
        """What the model goes by in general: a few patterns for each verdict, and the items that fit none.

        Args:
            progress: Bars on standard error, or a callback.
        """
        with reporting(progress) as report:
            return self._answers.patterns(self._budget(budget), report).result.model_copy(deep=True)

    def curve(self, budgets: Sequence[float] | None = None) -> schema.BudgetCurve:
        """Test accuracy from the rationales alone, at these budgets or at every stop of the budget range."""
        checked = tuple(self._budget(budget) for budget in budgets or self.explainer.budget.stops)
        return self._answers.curve(checked).model_copy(deep=True)

    def evaluate(
        self,
        budget: float | None = None,
        *,
        sample: int = SAMPLE,
        baselines: bool = True,
        progress: bool | Report | None = False,
    ) -> schema.Evaluation:
        """Score the predictions and the rationales on the test part.

        Args:
            sample: How many test items' rationales are scored.
            baselines: Whether to score plain models too. They are trained when they are first asked for.
            progress: Bars on standard error, or a callback.
        """
        if sample < 1:
            raise InputError(f"sample must be 1 or more, not {sample}.")
        recipe = self.manifest.config["recipe"]
        with reporting(progress) as report:
            evaluation = deepcopy(self._answers.evaluation(recipe, self._budget(budget), sample, report))
        if baselines:
            evaluation.baselines = [plain.scores.model_copy() for plain in self._answers.plain_models]
        return evaluation

    def scoreboard(self, budget: float | None = None) -> Scoreboard:
        """The test scores beside those of plain models, which learn from the same training part."""
        logits = self._answers.scored.logits(self._budget(budget))[self.graph.rows("test")]
        own = scoreboard.entrant(self.info.title or self.name, logits, self.explainer.rule, self.graph)
        candidates = self.manifest.candidates if self._trained is None else []
        return scoreboard.scoreboard(own, self._answers.plain_models, self.graph, candidates)

    def audit(self, budget: float | None = None, by: str | None = None) -> schema.Audit:
        """Check the model on the test part. The first audit of a model that keeps edges trains a judge.

        Args:
            by: A stored column, whose values' groups are compared. It need not be one that the model reads.
        """
        return audit(self._answers.scored, self.trained.graph, self.info, self.scoreboard, self._budget(budget), by)

    def audit_report(self, budget: float | None = None, by: str | None = None) -> str:
        """The audit and the model's patterns, as the text of one HTML file."""
        return audit_as_html(self.audit(budget, by), self.info, self.patterns(budget))

    # An edge model's whole graph

    def rationales(self, budget: float | None = None) -> pd.DataFrame:
        """Every node's node-level explanation in one pass, as columns: `node`, `source` and `importance`."""
        return self._answers.edge_tables.rationales(self._budget(budget))

    def rationale_page(
        self,
        budget: float | None = None,
        *,
        offset: int = 0,
        limit: int | None = None,
    ) -> schema.RationalePage:
        """Some rows of `rationales`."""
        return self._answers.edge_tables.rationale_page(self._budget(budget), window(offset, limit))

    def mask(
        self,
        budget: float | None = None,
        *,
        retained_only: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> schema.MaskPage:
        """The whole graph's mask, in columns."""
        return self._answers.edge_tables.mask_page(self._budget(budget), retained_only, window(offset, limit))

    def attention(
        self,
        budget: float | None = None,
        *,
        retained_only: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> schema.AttentionPage:
        """The whole graph's attention per layer and its edge-level explanation, in columns."""
        return self._answers.edge_tables.attention_page(self._budget(budget), retained_only, window(offset, limit))

    def overview(self) -> schema.Overview:
        """The graph laid out for drawing. The first call takes some seconds."""
        return overview.overview(by_edges(self.explainer), self._answers.drawing)

    def overview_mask(self, budget: float | None = None) -> schema.OverviewMask:
        """Which of the overview's edges a budget retains."""
        budget = self._budget(budget)
        mask = self._answers.edge_tables.mask(budget)[self._answers.drawing.edges]
        return schema.OverviewMask(budget=budget, retained=mask.nonzero().squeeze(1).tolist())

    # An additive model's curves

    def features(
        self,
        q: str = "",
        *,
        label: str | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> schema.FeaturePage:
        """An additive model's features whose name contains `q`, by importance to one class or to all."""
        return listing.feature_page(by_terms(self.explainer), q, label, window(offset, limit))

    def shape_function(self, feature: str) -> schema.ShapeFunction:
        """A feature's curve for each class, with its band and the data's density."""
        return by_terms(self.explainer).shape_function(arguments.feature_position(self.explainer, feature))

    def filter(self) -> schema.FilterInfo:
        """An additive model's taps, their frequency response, and influence by distance."""
        return by_terms(self.explainer).filter.model_copy(deep=True)

    # A question about the future

    def as_of(self, when: AsOf) -> "Model":
        """The same model at another date, where it answers for each entity from the rows dated before then.

        Example:
            >>> model.as_of("2024-06-01").predict()
        """
        return self if when is None else self._moved(self._answers.as_of(str(when)))

    def backtest(self) -> Backtest:
        """The score at each test cut-off, beside gradient boosting and beside answering the same as last time."""
        return self._answers.backtest.model_copy(deep=True)

    def history(self, node: Id) -> History:
        """One entity's prediction at each cut-off and at the latest date, with what came true."""
        return forecasts.history(self.explainer, self._answers.finder.node_id(node))

    # After training

    def on(self, graph: Any, *more: Any, carry: Sequence[str] = ()) -> "Model":
        """The same weights on another Graph, or on a newer snapshot: files or DataFrames, read as the first were.

        In a snapshot, an item that had a label in training keeps its part of the split. All other labelled items
        are test items, so `evaluate` scores nothing that the model learned from. A Graph keeps its own split.

        Args:
            carry: Further columns of a table of nodes or molecules to store, as `audit` and `explain_all` may need.

        Example:
            >>> newer = model.on("accounts-june.csv", "payments-june.csv")
            >>> newer.drift().findings
        """
        if carry:
            return self.on(snapshot_carrying(self.trained.explainer, carry, graph, *more))
        return self._moved(self._answers.on(graph, *more))

    @property
    def trained(self) -> "Model":
        """This model on the graph that it was trained on."""
        return self._trained or self

    def drift(self) -> schema.Drift:
        """How the data that `on` was given differs from the training data, in its columns and its predictions."""
        now, trained = self, self.trained
        if now.graph.forecast and trained.graph.forecast:
            # Past cut-offs would blur what has changed, so only the latest dates are compared.
            now, trained = now.as_of(now.graph.forecast.as_of), trained.as_of(trained.graph.forecast.as_of)
        return drift(now.explainer, trained.explainer, partial(trained._answers.patterns, trained._budget(None)))

    def threshold(
        self,
        value: float | None = None,
        *,
        precision: float | None = None,
        alerts: int | None = None,
        as_of: AsOf = None,
    ) -> schema.Threshold:
        """Describe a decision threshold: the one in use, or the one that an argument asks for. Nothing changes.

        Args:
            value: The probability of the positive class from which an item is flagged.
            precision: Find the lowest threshold at which this share of the flagged validation items is positive.
            alerts: Find the lowest threshold that flags at most this many of all items.
            as_of: For a question about the future, the date whose alerts are counted.

        Example:
            >>> chosen = model.threshold(precision=0.9)
            >>> model.with_threshold(chosen.threshold).save("my-model")
        """
        return Thresholds(self.as_of(as_of).explainer, self.trained._answers.scored).choose(value, precision, alerts)

    def with_threshold(self, value: float) -> "Model":
        """The same weights on the same graph, deciding by another threshold. Its test scores are measured again."""
        if self._trained is not None:
            return self._trained.with_threshold(value).on(self.graph)
        model = self._copy()
        model.manifest = self.manifest.model_copy(update={"threshold": self.threshold(value).threshold})
        model._answer_from(self.explainer.on(self.graph))
        logits = model._answers.scored.logits(self._budget(None))
        model.manifest.scores = performance(logits, self.graph, model.explainer.rule)
        model.manifest.examples = pick_examples(model.explainer)
        return model

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a checkpoint. One that is already there is replaced atomically."""
        stored = self.to_checkpoint()
        if self.graph.fingerprint != self.manifest.data.fingerprint:
            raise InputError("This model was moved to another graph. Save the one on its training graph.")
        if self.manifest.data.catalogue:
            stored = stored._replace(graph=None)
        if self.graph.num_edges > LARGE_EDGES:
            stored = stored._replace(logits=self.explainer.shared_logits)
        checkpoint.save(Path(folder).expanduser(), stored)

    def to_checkpoint(self) -> Checkpoint:
        """Return the manifest, a copy of the weights and the training graph, from which the Model can be made again."""
        if self.manifest.method not in METHODS:
            raise InputError(f"{self.name} is of no built-in method, so it could not be loaded again.")
        METHODS[self.manifest.method].check_restorable(self._weights, self.trained.graph)
        return Checkpoint(self.manifest, deepcopy(self._weights).cpu(), self.trained.graph)

    def _answer_from(self, explainer: Explainer) -> None:
        """Take the explainer on the training graph, and tell it how verdicts are decided."""
        graph = explainer.graph
        if self.manifest.threshold is not None:
            positive = self.manifest.data.positive
            flagged = rarer_class(graph) if positive is None else graph.class_position(positive)
            explainer.rule = Rule(flagged, self.manifest.threshold)
        # Data need have no training targets. Its explainer then brings a spread of its own.
        if not graph.task.has_classes and len(targets := graph.y[graph.rows("train")]):
            explainer.target_spread = float(targets.std(correction=0))
        self._answers = Answers(explainer, fingerprint(self._weights))

    def _moved(self, answers: Answers) -> "Model":
        model = self._copy()
        model._trained = self.trained
        model._answers = answers
        return model

    def _copy(self) -> "Model":
        model = copy(self)
        vars(model).pop("info", None)
        return model

    def _budget(self, budget: float | None) -> float:
        return checked_budget(self.explainer.budget, budget)
