"""Searching, filtering and paging a graph's predictions and a model's features."""

from collections.abc import Sequence
from typing import final

import numpy as np
import pandas as pd

from glassgraph.data.core.neighbourhood import Positions
from glassgraph.errors import InputError
from glassgraph.explainer.base import AdditiveExplainer, Explainer
from glassgraph.schema import SPLITS, FeaturePage, FeatureRow, NodePage, NodeQuery, NodeRow

UNSURE_BELOW = 0.6


@final
class Listing:
    """Rows show the prediction with everything kept, so that the list holds still while the budget moves."""

    def __init__(self, explainer: Explainer) -> None:
        self.explainer, self.graph = explainer, explainer.graph
        logits, labelled = explainer.full_logits.double(), self.graph.labelled
        predicted = explainer.rule.labels(logits)
        confidence, self.risk = (
            logits.softmax(1).gather(1, predicted[:, None])[:, 0],
            explainer.rule.risk(logits).numpy(),
        )
        self.confidence, self.predicted = confidence.numpy(), predicted.numpy()
        error = (logits[:, 0] - self.graph.y).abs()
        wrong = predicted != self.graph.y if self.graph.classes else error > 2 * error[labelled].square().mean().sqrt()
        self.wrong = (labelled & wrong).numpy()
        shown = self.graph.names if self.graph.unit == "node" else ()
        self.searched = [_searchable(texts) for texts in (self.graph.item_ids, shown) if texts]

    def page(self, query: NodeQuery) -> NodePage:
        graph = self.graph
        if not graph.classes and (query.unsure or query.order != "id"):
            raise InputError(f"{graph.target} is a number, so its predictions have no confidence to filter or sort by.")
        fits = self.wrong.copy() if query.misclassified else np.ones_like(self.wrong)
        if query.unsure:
            fits &= self.confidence < UNSURE_BELOW
        if query.label is not None:
            fits &= graph.y.numpy() == graph.class_position(query.label)
        if query.predicted is not None:
            fits &= self.predicted == graph.class_position(query.predicted)
        if query.split is not None:
            fits &= graph.split.numpy() == SPLITS.index(query.split)
        items = np.flatnonzero(fits)
        if query.order == "risk":
            if self.explainer.rule.positive is None:
                raise InputError(
                    "The model has no positive class, so there is no risk. Train it with --positive CLASS."
                )
            items = items[np.argsort(-self.risk[items], kind="stable")]
        elif query.order != "id":
            sign = 1 if query.order == "least-sure" else -1
            items = items[np.argsort(sign * self.confidence[items], kind="stable")]
        items = _matching(items, self.searched, query.q)
        rows = [self._row(item) for item in items[query.offset : query.offset + query.limit].tolist()]
        return NodePage(total=len(items), offset=query.offset, nodes=rows)

    def _row(self, item: int) -> NodeRow:
        said = self.explainer.prediction(self.explainer.full_logits[item])
        return NodeRow(
            id=self.graph.item_ids[item],
            name=self.graph.display_name(item),
            label=self.graph.label(item),
            predicted=said.label,
            confidence=said.probabilities.get(said.label),
            risk=None if self.explainer.rule.positive is None else self.risk[item],
            wrong=bool(self.wrong[item]),
            split=SPLITS[int(self.graph.split[item])],
        )


def feature_page(explainer: AdditiveExplainer, q: str, label: str | None, window: slice) -> FeaturePage:
    """By importance to one class, or to all."""
    each = explainer.importance
    importance = (each.mean(1) if label is None else each[:, explainer.graph.class_position(label)]).numpy()
    ranked = np.argsort(-importance, kind="stable")
    found, rank = _matching(ranked, [_searchable(explainer.features)], q), ranked.argsort() + 1
    rows = [FeatureRow(name=explainer.features[k], rank=rank[k], importance=importance[k]) for k in found[window]]
    return FeaturePage(total=len(found), offset=window.start, label=label, most=importance.max(), features=rows)


def _searchable(names: Sequence[str]) -> "pd.Series[str]":
    return pd.Series([name.casefold() for name in names], dtype=str)


def _matching(items: Positions, searched: "Sequence[pd.Series[str]]", q: str) -> Positions:
    """Those that have the text in any of their names, in their order, with exact matches first."""
    if not (wanted := q.strip().casefold()):
        return items
    exact = np.any([(names == wanted).to_numpy(bool) for names in searched], axis=0)[items]
    partial = np.any([names.str.contains(wanted, regex=False).to_numpy(bool) for names in searched], axis=0)[items]
    return np.concatenate([items[exact], items[partial & ~exact]])
