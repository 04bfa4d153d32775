"""Values that lie outside the range of the training data, and what an explanation says of them."""

from functools import cached_property
from typing import final

import numpy as np
from torch import Tensor

from glassgraph.explainer.base import Explainer
from glassgraph.explainer.reasons import who
from glassgraph.graph.arrays import as_array
from glassgraph.graph.cells import Group, decoded
from glassgraph.graph.change import within_steps
from glassgraph.graph.neighbourhood import is_among
from glassgraph.schema import Explanation, counted, shown_cell

_NAMED_VALUES = 3
# A total that is added up again in another order moves by this share of itself.
_ROUNDING = 1e-5


@final
class OutOfRange:
    """The cells of an edited or a newer graph that are lower or higher than any in the training graph.

    Args:
        explainer: The model on that graph.
        lowest: [D], each feature's lowest value in the training graph. `highest` [D] is the highest.
    """

    def __init__(self, explainer: Explainer, lowest: Tensor, highest: Tensor) -> None:
        self.explainer = explainer
        self.lowest = lowest.numpy()
        self.highest = highest.numpy()
        graph = explainer.graph
        groups = explainer.cells.groups
        self.groups = {group.features.start: group for group in groups if _is_a_quantity(group)}

        is_total = np.arange(len(self.lowest)) >= graph.own_features
        slack = _ROUNDING * np.abs(self.highest) * is_total
        low, high = self.lowest - slack, self.highest + slack
        if graph.x.is_sparse_csr:
            cells = as_array(graph.x).tocoo()
            is_beyond = (cells.data < low[cells.col]) | (cells.data > high[cells.col])
            nodes, features = cells.row[is_beyond], cells.col[is_beyond]
        else:
            x = graph.x.numpy()
            nodes, features = np.nonzero((x < low) | (x > high))
        is_blank = np.isin(nodes.astype(np.int64) * len(low) + features, graph.missing_keys)
        is_a_value = np.isin(features, list(self.groups)) & ~is_blank
        self.nodes, self.features = nodes[is_a_value], features[is_a_value]

    def add_to(self, explanation: Explanation, item: int) -> None:
        """Say in an item's explanation which of its values, or of those that it draws on, are out of range."""
        graph = self.explainer.graph
        if not len(self.nodes) or not self._may_be_concerned[item]:
            return
        is_own = is_among(self.nodes, np.array(graph.items.nodes_of(item)))
        # A hub's totals grow with every snapshot, and would put a warning on all that lies near it.
        is_near = is_among(self.nodes, self.explainer.nodes_read(item, explanation.budget)) & ~is_own
        is_near &= self.features < graph.own_features
        found = np.concatenate([np.flatnonzero(is_own), np.flatnonzero(is_near)])
        if not len(found):
            return

        named = [self._describe(int(self.nodes[at]), int(self.features[at]), item) for at in found[:_NAMED_VALUES]]
        subjects = [subject for subject, _ in named]
        details = [f"{subject} {detail}" for subject, detail in named]
        if unnamed := len(found) - len(named):
            subjects.append(counted(unnamed, "more value"))
            details.append(f"and {subjects[-1]}")
        explanation.summary += f" Values outside the range that the model was trained on: {', '.join(subjects)}."
        explanation.warnings.append(
            f"The model can only guess at values outside the range that it knows: {'; '.join(details)}."
        )

    @cached_property
    def _may_be_concerned(self) -> np.ndarray:
        """[I] bool. Most items lie far from all such cells, and so need no look at what they read."""
        explainer = self.explainer
        graph = explainer.graph
        # A wrapped model may read an item from nodes that no edge joins it to.
        if explainer.post_hoc or not graph.items.are_nodes:
            return np.ones(len(graph.item_ids), dtype=bool)
        is_concerned = np.zeros(graph.num_nodes, dtype=bool)
        is_concerned[self.nodes] = True
        read_by_others = self.nodes[self.features < graph.own_features].astype(np.int64)
        is_concerned[within_steps(graph, read_by_others, explainer.hops or 0)] = True
        return is_concerned

    def _describe(self, node: int, feature: int, item: int) -> tuple[str, str]:
        """Return whose column it is, and how its value stands to the range."""
        graph = self.explainer.graph
        group = self.groups[feature]
        own = graph.items.nodes_of(item)
        if node not in own:
            subject = f"{who(graph, node)}’s {group.column}"
        elif len(own) > 1:
            subject = f"{group.column} of node {graph.ids[node]}"
        else:
            subject = f"the {group.column}" if "its" in group.column.split() else f"its {group.column}"
        number = self.explainer.cells.row(node)[feature]
        side, ends = ("highest", self.highest) if number > self.highest[feature] else ("lowest", self.lowest)
        value, end = (shown_cell(decoded(one, group.encoder)) for one in (number, ends[feature]))
        return subject, f"is {value}, and the {side} in training was {end}"


def _is_a_quantity(group: Group) -> bool:
    return len(group.features) == 1 and not (group.encoder and group.encoder.categories)
