"""Searching, filtering and paging a graph's predictions."""

from typing import final

import numpy as np
import pandas as pd

from glassgraph.explainer.base import Explainer
from glassgraph.schema import SPLITS, NodePage, NodeQuery, NodeRow

UNSURE_BELOW = 0.6


@final
class Listing:
    """Rows show the prediction with everything kept, so that the list holds still while the budget moves."""

    def __init__(self, explainer: Explainer) -> None:
        self.graph = explainer.graph
        confidence, predicted = explainer.full_logits.double().softmax(1).max(1)
        self.confidence, self.predicted = confidence.numpy(), predicted.numpy()
        self.searched = pd.Series([name.casefold() for name in self.graph.item_ids], dtype=object)

    def page(self, query: NodeQuery) -> NodePage:
        graph, y = self.graph, self.graph.y.numpy()
        fits = np.ones(len(y), dtype=bool)
        if query.misclassified:
            fits &= (y >= 0) & (y != self.predicted)
        if query.unsure:
            fits &= self.confidence < UNSURE_BELOW
        if query.label is not None:
            fits &= y == graph.class_position(query.label)
        if query.predicted is not None:
            fits &= self.predicted == graph.class_position(query.predicted)
        if query.split is not None:
            fits &= graph.split.numpy() == SPLITS.index(query.split)
        items = np.flatnonzero(fits)
        if query.order != "id":
            sign = 1 if query.order == "least-sure" else -1
            items = items[np.argsort(sign * self.confidence[items], kind="stable")]
        if wanted := query.q.strip().casefold():
            names = self.searched.iloc[items]
            exact, partial = ((names == wanted).to_numpy(), names.str.contains(wanted, regex=False).to_numpy(bool))
            items = np.concatenate([items[exact], items[partial & ~exact]])
        rows = [self._row(item) for item in items[query.offset : query.offset + query.limit].tolist()]
        return NodePage(total=len(items), offset=query.offset, nodes=rows)

    def _row(self, item: int) -> NodeRow:
        return NodeRow(
            id=self.graph.item_ids[item],
            label=self.graph.label(item),
            predicted=self.graph.classes[self.predicted[item]],
            confidence=self.confidence[item],
            split=SPLITS[int(self.graph.split[item])],
        )
