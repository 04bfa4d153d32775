"""Growing a rationale edge by edge, and the ranker that chooses each edge by real deletion."""

from collections.abc import Callable
from functools import lru_cache
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.neighbourhood import Positions, Subgraph
from glassgraph.methods.wrapped.predictor import DeletionPredictor
from glassgraph.metrics.decision import MOST_PROBABLE, Verdict

Judge = Callable[[np.ndarray, Positions], np.ndarray]
"""From the pairs [P] bool that a rationale holds, and some candidates [c] among the others, the merit [c] of each."""
JudgeMaker = Callable[[DeletionPredictor, Subgraph, Positions], Judge]
"""Makes the Judge of one item, from the predictor, the item's computation graph and the pair [e] of each link."""

# Up to this size a rationale grows by one edge at a time, and after that by half of its size.
_ONE_AT_A_TIME = 8
_REMEMBERED_ITEMS = 256

# All candidates of one step together are tried alone on about this many nodes.
_MOST_NODES_ALONE = 8000
# The best of them are also deleted from the whole neighbourhood, which together copies about this many edges.
_MOST_EDGES_WITHOUT = 20_000
_FEWEST_CANDIDATES = 16
# In a neighbourhood of more edges than this, each of those takes a good part of a second.
_HUGE = 30_000
_CANDIDATES_IF_HUGE = 5
# Between answers that are all as good as certain, the log-odds decide. They can be huge, so their asinh is taken.
_WEIGHT_OF_LOG_ODDS = 1e-3
# Sufficiency and necessity together differ by no more than this.
_BONUS_OF_VERDICT = 2


@final
class GrowingRanker:
    """An `EdgeRanker` whose budget is a number of edges. A larger budget only adds to a smaller one's rationale.

    The candidates at each step are the edges that would reach the item through those chosen so far. The plain top of
    a ranking is often cut off from the item, and so says nothing.

    Args:
        predictor: The model on its graph.
        make_judge: Gives what chooses among the candidates.
        max_budget: The budget that keeps every edge, also of a graph to which some were added.
    """

    def __init__(self, predictor: DeletionPredictor, make_judge: JudgeMaker, max_budget: float) -> None:
        self.predictor = predictor
        self.make_judge = make_judge
        self.max_budget = max_budget
        self._growth = lru_cache(_REMEMBERED_ITEMS)(self._start)

    def mask(self, around: Subgraph, budget: float) -> Tensor:
        """Return [e]: 1 on the links of the first `budget` edges, and 0 on the others."""
        if budget == 0:
            return torch.zeros(around.num_edges, device="cpu")
        if budget >= self.max_budget:
            return torch.ones(around.num_edges, device="cpu")
        self.predictor.confirm(around)
        message_graph = self.predictor.message_graph
        keys = message_graph.pair_keys(around.edges.numpy())
        if budget >= len(np.unique(keys)):
            return torch.ones(around.num_edges, device="cpu")
        growth = self._growth(message_graph.item_of(int(around.nodes[0])))
        return torch.from_numpy(np.isin(keys, growth.first(int(budget)))).float()

    def _start(self, item: int) -> "_Growth":
        message_graph = self.predictor.message_graph
        around = message_graph.around(item, self.predictor.hops)
        keys, pairs = np.unique(message_graph.pair_keys(around.edges.numpy()), return_inverse=True)
        return _Growth(around, keys, pairs, self.make_judge(self.predictor, around, pairs))


@final
class _Growth:
    """The order of one item's P pairs, worked out as far as it has been asked for."""

    def __init__(self, around: Subgraph, keys: Positions, pairs: Positions, judge: Judge) -> None:
        self.around = around
        self.keys = keys
        self.pairs = pairs
        self.judge = judge
        self.order = pairs[:0]

    def first(self, count: int) -> Positions:
        """Return the keys of the first `count` pairs. Threads that ask at once only repeat each other's work."""
        order = self.order
        while len(order) < count:
            is_chosen = np.zeros(len(self.keys), dtype=bool)
            is_chosen[order] = True
            candidates = self._candidates(is_chosen)
            if len(candidates) > 1:
                candidates = candidates[np.argsort(-self.judge(is_chosen, candidates), kind="stable")]
            step = 1 if len(order) < _ONE_AT_A_TIME else len(order) // 2
            order = np.append(order, candidates[:step])
            self.order = order
        return self.keys[order[:count]]

    def _candidates(self, is_chosen: np.ndarray) -> Positions:
        """Return the pairs that would reach the item, the nearest first."""
        around = self.around
        source, target = around.edge_index.numpy()
        is_kept = is_chosen[self.pairs]
        is_reached = np.arange(around.num_nodes) < around.num_centres
        for _ in range(around.hops - 1):
            is_reached[source[is_kept & is_reached[target]]] = True
        found = self.pairs[is_reached[target] & ~is_kept]
        _, first_of_each = np.unique(found, return_index=True)
        candidates: Positions = found[np.sort(first_of_each)]
        return candidates


@final
class DeletionJudge:
    """Prefers the edge with which the rationale alone does most, and the rest of the graph least.

    Those are its sufficiency and its necessity. A rationale that alone gives the verdict comes before all that do not.

    Args:
        predictor: The model on its graph.
        around: The item's computation graph.
        pairs: [e], the pair of each link.
        target_spread: If a number is predicted, the standard deviation that gaps are measured by.
    """

    def __init__(self, predictor: DeletionPredictor, around: Subgraph, pairs: Positions, target_spread: float) -> None:
        self.predictor = predictor
        self.around = around
        self.pairs = pairs
        full = predictor.full_logits[predictor.message_graph.item_of(int(around.nodes[0]))]
        self.verdict = Verdict(around.graph.task, MOST_PROBABLE, target_spread, full)

    def __call__(self, is_chosen: np.ndarray, candidates: Positions) -> np.ndarray:
        around = self.around
        merits = np.full(len(candidates), -np.inf)
        tried = np.arange(len(candidates))
        shortlist = max(_MOST_EDGES_WITHOUT // around.num_edges, _FEWEST_CANDIDATES)
        if around.num_edges > _HUGE:
            shortlist = _CANDIDATES_IF_HUGE
        if len(candidates) > shortlist:
            nodes_each = around.num_centres + 1 + int(is_chosen.sum())
            tried = tried[: max(_MOST_NODES_ALONE // nodes_each, shortlist)]
            merits[tried] = self._merits_alone(is_chosen, candidates[tried])
            tried = np.argsort(-merits, kind="stable")[:shortlist]

        masks = torch.from_numpy(is_chosen[self.pairs] | (self.pairs == candidates[tried, None]))
        alone, without = self.predictor.logits(around, torch.cat([masks, ~masks])).chunk(2)
        weighed = self._merit(alone) - self._support(without)
        # Those that were weighed in full come before all the others.
        merits -= np.nan_to_num(merits.max(), neginf=0) - weighed.min() + 1
        merits[tried] = weighed
        return merits

    def _merits_alone(self, is_chosen: np.ndarray, candidates: Positions) -> np.ndarray:
        is_used = is_chosen[self.pairs] | np.isin(self.pairs, candidates)
        part, _ = self.around.restricted(torch.from_numpy(is_used))
        pairs = self.pairs[is_used]
        masks = torch.from_numpy(is_chosen[pairs] | (pairs == candidates[:, None]))
        return self._merit(self.predictor.logits(part, masks))

    def _merit(self, alone: Tensor) -> np.ndarray:
        """Return [K]: the support from a rationale alone, raised above all others if it gives the verdict."""
        merit: np.ndarray = self._support(alone) + _BONUS_OF_VERDICT * self.verdict.holds(alone).numpy()
        return merit

    def _support(self, logits: Tensor) -> np.ndarray:
        """Return [K], from about 0 to 1: the probability of the verdict, or for a number how near it is."""
        verdict = self.verdict
        if not verdict.task.has_classes:
            gaps = (logits - verdict.logits)[:, 0].abs().double()
            return (1 / (1 + gaps / (verdict.target_spread or 1))).numpy()
        probability = logits.double().softmax(1)[:, verdict.label]
        return (probability + _WEIGHT_OF_LOG_ODDS * verdict.margins(logits.double()).asinh()).numpy()
