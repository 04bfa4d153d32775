"""A search for a few edges whose removal changes a node's class."""

from collections.abc import Callable, Sequence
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
# A step's estimates together read about this many arcs, so that a hub's search also ends soon.
_ARCS_READ = 600_000
_FEWEST_CANDIDATES = 3
# All trials together follow about this many edges. Setting one up costs as much as the second number of them.
_EDGES_TRIED = 200_000
_EDGES_OF_SETTING_UP = 3000


@final
class EdgeRemovalSearch:
    """Removes one edge after another: of the few that are estimated to do most, the one that does most in a trial.

    An *estimate* leaves edges out of the computation graph, and many are made in one run. A *trial* sets the model up
    on an edited graph, so the degrees, the totals and the ranker's scores follow as well.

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
        self.steps = method.predictor.hops + (method.reach or 0)
        deciding = message_graph.around(node, self.steps).nodes.numpy()
        self.part = of_edges(message_graph.graph, message_graph.edges_at(deciding), message_graph.centres(node))
        self._tried: dict[frozenset[Pair], tuple[EdgeMethod, Tensor]] = {}
        self.label = int(rule.labels(self._trial([])[1]))

    def run(self, most: int) -> Edits | None:
        """Return the removal of at most `most` edges that changes the class, if one is found."""
        candidates = self._candidates()
        trials = _EDGES_TRIED // (_EDGES_OF_SETTING_UP + self.steps * self.part.num_edges)
        affordable = max(_ARCS_READ // max(self.method.around(self.node).num_edges, 1), _FEWEST_CANDIDATES)
        removed = self._one_at_a_time(candidates[:affordable], most, trials)
        if removed is None and self._changes(candidates):
            # Where each of several edges is enough alone, no single removal shows the way.
            removed = _put_back(candidates[::-1], self._changes if trials >= len(candidates) else self._seems_to_change)
        if removed is None or len(removed) > most:
            return None
        return Edits(remove_edges=[EdgeEnds(source=source, target=target) for source, target in removed])

    def _one_at_a_time(self, candidates: Sequence[Pair], most: int, trials: int) -> list[Pair] | None:
        removed: list[Pair] = []
        while len(removed) < min(most, len(candidates)):
            left = [pair for pair in candidates if pair not in removed]
            # The first steps get most of the trials, since the fewest edges are the best answer.
            trials_now = max((trials - len(self._tried)) // 2, 1)
            if len(left) > trials_now:
                margins = self.rule.margin(self._estimates(removed, [[pair] for pair in left]), self.label)
                left = [left[place] for place in margins.argsort(stable=True)[:trials_now].tolist()]
            removed.append(min(left, key=lambda pair: self._margin([*removed, pair])))
            if self._changes(removed):
                return _put_back(removed, self._changes)
        return None

    def _margin(self, removed: Sequence[Pair]) -> float:
        return float(self.rule.margin(self._trial(removed)[1], self.label))

    def _changes(self, removed: Sequence[Pair]) -> bool:
        return int(self.rule.labels(self._trial(removed)[1])) != self.label

    def _seems_to_change(self, removed: Sequence[Pair]) -> bool:
        return int(self.rule.labels(self._estimates([], [removed])[0])) != self.label

    @property
    def _position(self) -> int:
        return self.part.position(self.message_graph.graph.item_ids[self.node])

    def _trial(self, removed: Sequence[Pair]) -> tuple[EdgeMethod, Tensor]:
        """Return the method on the graph without some edges, and its logits [C] there."""
        key = frozenset(removed)
        if key not in self._tried:
            method = self.method.on(without_edges(self.part, removed))
            self._tried[key] = method, method.logits(self._position, self.budget)
        return self._tried[key]

    def _estimates(self, removed: Sequence[Pair], further: Sequence[Sequence[Pair]]) -> Tensor:
        """Return [K, C]: the logits after the trial of the `removed` edges, without each of K `further` sets."""
        method, _ = self._trial(removed)
        around = method.around(self._position)
        edges = method.message_graph.edges_of(around.edges.numpy())
        ends = method.message_graph.graph.edge_index.numpy()[:, edges]
        masks = torch.zeros(len(further), around.num_edges, device="cpu")
        for mask, pairs in zip(masks, further, strict=True):
            is_removed = np.zeros(edges.shape, dtype=bool)
            for pair in pairs:
                for source, target in {pair} if self.part.directed else {pair, pair[::-1]}:
                    is_removed |= (ends[0] == self.part.node_position(source)) & (
                        ends[1] == self.part.node_position(target)
                    )
            # An arc stays for as long as an edge that it follows does.
            is_left = torch.from_numpy(((edges != NO_EDGE) & ~is_removed).any(1) | (edges == NO_EDGE).all(1))
            mask[is_left] = rationale_mask(method.ranker, around.only(is_left), self.budget)
        is_used = masks.any(0)
        return method.predictor.logits(around.restricted(is_used)[0], masks[:, is_used])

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


def _put_back(removed: list[Pair], changes: Callable[[Sequence[Pair]], bool]) -> list[Pair]:
    """Put back, in order, each edge without whose removal the class still `changes`."""
    for pair in list(removed):
        fewer = [other for other in removed if other != pair]
        if changes(fewer):
            removed = fewer
    return removed
