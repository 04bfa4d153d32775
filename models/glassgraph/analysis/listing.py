"""Lists to search, filter and page through: the predictions, a node's edges, and a model's features."""

from collections.abc import Sequence
from functools import cached_property
from typing import final

import numpy as np
import pandas as pd

from glassgraph.analysis.thresholds import NAME_A_POSITIVE
from glassgraph.errors import InputError
from glassgraph.explainer.base import Explainer
from glassgraph.graph.change import edges_into, edges_out_of
from glassgraph.graph.neighbourhood import Positions
from glassgraph.schema import SPLITS, EdgePage, EdgeRow, FeaturePage, FeatureRow, NodePage, NodeQuery, NodeRow
from glassgraph.terms import TermExplainer

UNSURE_BELOW = 0.6


@final
class Listing:
    """A model's items with their predictions.

    Args:
        explainer: The model on its graph.
        budget: The budget of the predictions.
    """

    def __init__(self, explainer: Explainer, budget: float) -> None:
        self.explainer = explainer
        self.graph = explainer.graph
        self.logits = logits = explainer.logits(budget)
        graph = self.graph
        predicted = explainer.rule.labels(logits)
        self.predicted = predicted.numpy()
        self.confidence = logits.double().softmax(1).gather(1, predicted[:, None])[:, 0].numpy()
        self.risk = explainer.rule.risk(logits.double()).numpy()
        if graph.task.has_classes:
            is_wrong = predicted != graph.y
        else:
            error = (logits[:, 0] - graph.y).abs()
            is_wrong = error > 2 * error[graph.labelled].square().mean().sqrt()
        self.wrong = (graph.labelled & is_wrong).numpy()

    @cached_property
    def _searched(self) -> "list[pd.Series[str]]":
        return [_searchable(texts) for texts in (self.graph.item_ids, self.graph.items.names) if texts]

    @cached_property
    def _listed(self) -> Positions:
        return np.flatnonzero(self.explainer.listed)

    def predictions(self, window: slice) -> pd.DataFrame:
        """Return a row for each item in a window on all: `id`, `prediction`, and `p_<class>` for each class."""
        graph = self.graph
        items = self._listed[window]
        ids = [graph.item_ids[item] for item in items.tolist()]
        logits = self.logits[items]
        if not graph.task.has_classes:
            return pd.DataFrame({"id": ids, "prediction": logits[:, 0].numpy()})
        table = pd.DataFrame(logits.double().softmax(1).numpy(), columns=[f"p_{name}" for name in graph.classes])
        table.insert(0, "prediction", [graph.classes[label] for label in self.predicted[items].tolist()])
        table.insert(0, "id", ids)
        return table

    def page(self, query: NodeQuery) -> NodePage:
        """Return the items that fit a query, in its order."""
        graph = self.graph
        if not graph.task.has_classes and (query.unsure or query.order != "id"):
            raise InputError(f"{graph.target} is a number, so its predictions have no confidence to filter or sort by.")
        items = self._ordered(self._filtered(query), query.order)
        if query.q.strip():
            items = matching(items, self._searched, query.q)
        offset = query.offset
        if query.around is not None:
            for rank in np.flatnonzero((self._searched[0] == query.around.casefold()).to_numpy(bool)[items])[:1]:
                offset = int(rank) // query.limit * query.limit
        rows = [self._row(item) for item in items[offset : offset + query.limit].tolist()]
        return NodePage(total=len(items), offset=offset, nodes=rows)

    def _filtered(self, query: NodeQuery) -> Positions:
        graph = self.graph
        fits = self.wrong.copy() if query.misclassified else np.ones_like(self.wrong)
        asks_for_labels = query.misclassified or query.label is not None or query.split is not None
        fits &= self.explainer.has_prediction if asks_for_labels else self.explainer.listed
        if query.unsure:
            fits &= self.confidence < UNSURE_BELOW
        if query.label is not None:
            fits &= graph.y.numpy() == graph.class_position(query.label)
        if query.predicted is not None:
            fits &= self.predicted == graph.class_position(query.predicted)
        if query.split is not None:
            fits &= graph.split.numpy() == SPLITS.index(query.split)
        return np.flatnonzero(fits)

    def _ordered(self, items: Positions, order: str) -> Positions:
        if order == "id":
            return items
        if order == "risk" and self.explainer.rule.positive is None:
            raise InputError("The model has no positive class, so there is no risk.", NAME_A_POSITIVE)
        keys = self.risk[items] if order == "risk" else self.confidence[items]
        return items[np.argsort(keys if order == "least-sure" else -keys, kind="stable")]

    def _row(self, item: int) -> NodeRow:
        prediction = self.explainer.prediction(self.logits[item])
        return NodeRow(
            id=self.graph.item_ids[item],
            name=self.graph.display_name(item),
            label=self.graph.label(item),
            predicted=prediction.label,
            confidence=prediction.probabilities.get(prediction.label),
            risk=None if self.explainer.rule.positive is None else self.risk[item],
            wrong=bool(self.wrong[item]),
            split=SPLITS[int(self.graph.split[item])],
        )


def node_edges(explainer: Explainer, node: str | int, q: str, window: slice) -> EdgePage:
    """List a node's edges: those that leave it, and then those that reach it.

    Args:
        explainer: A model on its graph.
        node: The node's id.
        q: Text that the id or the name of the other end contains, in any letter case.
        window: The part of the list to return.
    """
    graph = explainer.graph
    position = graph.node_position(node)
    sources, targets = graph.edge_index.numpy()

    def name(end: int) -> str | None:
        return (graph.names[end] or None) if graph.names else None

    # Each edge goes with its other end. An undirected edge is stored both ways, and is listed once.
    found = []
    if graph.directed:
        found += [(edge, targets[edge]) for edge in edges_out_of(graph, np.array([position]))]
    found += [(edge, sources[edge]) for edge in edges_into(graph, np.array([position]))]

    wanted = q.strip().casefold()
    edges = [edge for edge, end in found if wanted in f"{graph.ids[end]}\n{name(end) or ''}".casefold()]
    rows = [
        EdgeRow(
            source=graph.ids[sources[edge]],
            target=graph.ids[targets[edge]],
            source_name=name(sources[edge]),
            target_name=name(targets[edge]),
            values=explainer.cells.of_edge(edge),
        )
        for edge in edges[window]
    ]
    return EdgePage(node=graph.ids[position], total=len(edges), offset=window.start, edges=rows)


def feature_page(explainer: TermExplainer, q: str, label: str | None, window: slice) -> FeaturePage:
    """List an additive model's features, the most important first.

    Args:
        explainer: The model on its graph.
        q: Text that a feature's name contains, or a fragment's short name.
        label: The class whose importance counts. None takes the mean over the classes.
        window: The part of the list to return.
    """
    if label is None:
        importance = explainer.importance.mean(1).numpy()
    else:
        importance = explainer.importance[:, explainer.graph.class_position(label)].numpy()
    by_importance = np.argsort(-importance, kind="stable")
    ranks = by_importance.argsort() + 1
    chemistry = explainer.graph.chemistry
    short_names = {one.smarts: one.name for one in chemistry.substructures} if chemistry else {}
    shown = [short_names.get(name, name) for name in explainer.features]
    found = matching(by_importance, [_searchable(explainer.features), _searchable(shown)], q)
    rows = [
        FeatureRow(name=explainer.features[feature], rank=ranks[feature], importance=importance[feature])
        for feature in found[window]
    ]
    return FeaturePage(total=len(found), offset=window.start, label=label, most=importance.max(), features=rows)


def _searchable(names: Sequence[str]) -> "pd.Series[str]":
    return pd.Series([name.casefold() for name in names], dtype=str)


def matching(items: Positions, searched: "Sequence[pd.Series[str]]", q: str) -> Positions:
    """Those that have the text in any of their names, in their order, with exact matches first."""
    wanted = q.strip().casefold()
    if not wanted:
        return items
    exact = np.any([(names == wanted).to_numpy(bool) for names in searched], axis=0)[items]
    partial = np.any([names.str.contains(wanted, regex=False).to_numpy(bool) for names in searched], axis=0)[items]
    return np.concatenate([items[exact], items[partial & ~exact]])
