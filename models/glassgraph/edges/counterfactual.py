"""A search for a few edges whose removal changes a node's class."""

from collections.abc import Sequence
from functools import cache
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.data.edits import without_edges
from glassgraph.edges.message_graph import NO_EDGE
from glassgraph.edges.method import EdgeMethod, rationale_mask
from glassgraph.edges.optional import ScoresEdges
from glassgraph.graph.change import of_edges
from glassgraph.metrics.decision import Rule
from glassgraph.schema import EdgeEnds, Edits

Pair = tuple[str, str]

_OWN_ARCS = 20
FURTHER_EDGES = 10
# All trials together read about this many edges, so that a hub's search also ends soon.
_EDGES_READ = 3_000_000
_FEWEST_CANDIDATES = 3


@final
class EdgeRemovalSearch:
    """Each trial runs the whole model on an edited graph, so the degrees, the totals and the ranker's choice follow.

    Args:
        method: The predictor and the ranker.
        node: The position of the node.
        budget: The ranker's budget.
        rule: How logits become a class.
    """

    def __init__(self, method: EdgeMethod, node: int, budget: float, rule: Rule) -> None:
        self.method = method
        self.message_graph = message_graph = method.message_graph
        self.node = node
        self.budget = budget
        self.rule = rule
        deciding = message_graph.around(node, method.predictor.hops + (method.reach or 0)).nodes.numpy()
        self.part = of_edges(message_graph.graph, message_graph.edges_at(deciding), message_graph.centres(node))
        self._logits = cache(self._logits_without)
        self.label = int(rule.labels(self._logits(frozenset())))

    def run(self, most: int) -> Edits | None:
        """Return the removal of at most `most` edges that changes the class, if one is found."""
        candidates = self._candidates()
        affordable = max(_EDGES_READ // (most * max(self.part.num_edges, 1)), _FEWEST_CANDIDATES)
        removed = self._one_at_a_time(candidates[:affordable], most)
        if removed is None and self._changes(candidates):
            # Where each of several edges is enough alone, no single removal shows the way.
            removed = self._put_back(candidates[::-1])
        if removed is None or len(removed) > most:
            return None
        return Edits(remove_edges=[EdgeEnds(source=source, target=target) for source, target in removed])

    def _one_at_a_time(self, candidates: Sequence[Pair], most: int) -> list[Pair] | None:
        removed: list[Pair] = []
        while len(removed) < min(most, len(candidates)):
            left = [pair for pair in candidates if pair not in removed]
            removed.append(min(left, key=lambda pair: self._margin([*removed, pair])))
            if self._changes(removed):
                return self._put_back(removed)
        return None

    def _put_back(self, removed: list[Pair]) -> list[Pair]:
        """Put back, in order, each edge without whose removal the class still changes."""
        for pair in list(removed):
            fewer = [other for other in removed if other != pair]
            if self._changes(fewer):
                removed = fewer
        return removed

    def _margin(self, removed: Sequence[Pair]) -> float:
        return float(self.rule.margin(self._logits(frozenset(removed)), self.label))

    def _changes(self, removed: Sequence[Pair]) -> bool:
        return int(self.rule.labels(self._logits(frozenset(removed)))) != self.label

    def _logits_without(self, removed: frozenset[Pair]) -> Tensor:
        edited = without_edges(self.part, list(removed))
        position = self.part.position(self.message_graph.graph.item_ids[self.node])
        return self.method.on(edited).logits(position, self.budget)

    def _candidates(self) -> list[Pair]:
        """Return the node's own edges and then the rationale's further ones, each with the highest ranked first."""
        graph = self.message_graph.graph
        around = self.method.around(self.node)
        mask = rationale_mask(self.method.ranker, around, self.budget)
        scorer: ScoresEdges | None = self.method.offered(ScoresEdges)
        order = (scorer.scores(around) if scorer else mask).argsort(descending=True, stable=True)
        is_own = (around.edge_index[1] < around.num_centres)[order]
        is_further = (mask > 0)[order] & ~is_own
        arcs = around.edges[torch.cat([order[is_own][:_OWN_ARCS], order[is_further][:FURTHER_EDGES]])]

        edges = self.message_graph.edges_of(arcs.numpy()).ravel()
        ends = np.transpose(graph.edge_index.numpy()[:, edges[edges != NO_EDGE]])
        pairs = [(graph.ids[source], graph.ids[target]) for source, target in ends.tolist()]
        distinct = {pair if graph.directed else frozenset(pair): pair for pair in pairs}
        return list(distinct.values())
