"""Pruning a rationale to the fewest edges that keep the verdict, and its confidence.

A class that merely holds would be pruned to a coin's edge, where the model takes the lack of edges for evidence. So
what is left must be as sure as the verdict, and must still give it when some of the other edges are put back.

A budget may keep an edge for one of its ends only, but deleting all other edges leaves it to both. So the search works
on *pairs*: two nodes with all that joins them, in both directions. Its result is checked by really deleting the rest.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.method import EdgeMethod
from glassgraph.edges.trace import Trace
from glassgraph.graph.change import of_edges
from glassgraph.graph.neighbourhood import Positions, Subgraph
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.decision import KEPT_PROBABILITY, Verdict
from glassgraph.schema import SmallestRationale, counted, percent

_MOST_ARCS = 20_000
# Up to this many pairs, they go one at a time, and to the very end. Above it they go in bunches.
_FEW_PAIRS = 24
# Above this many pairs, importance says which to delete first, since trying each would take too long.
_MOST_WEIGHED_PAIRS = 200
_MOST_REAL_DELETIONS = 8
_MOST_SWAPS = 1000
# Edges are put back this many times, or fewer where all draws together would read more than so many arcs.
_DRAWS = 48
_FEWEST_DRAWS = 8
_MOST_DRAWN_ARCS = 100_000
_SHARE_OF_DRAWS_THAT_HOLD = 0.95

Pruned = tuple[SmallestRationale, Positions | None]
"""The outcome of the search, and the arcs that are left if it found any."""


def smallest_rationale(method: EdgeMethod, trace: Trace, verdict: Verdict, budgets: tuple[float, float]) -> Pruned:
    """Delete from a rationale the edge whose loss costs least, again and again, and return the last that was enough.

    Args:
        method: The predictor and the ranker.
        trace: The rationale.
        verdict: What is to be kept.
        budgets: The budget of the rationale, and the one that retains everything.
    """
    message_graph = method.message_graph
    retained = _count_edges(message_graph, trace.arcs)

    def not_found(note: str) -> Pruned:
        return SmallestRationale(found=False, edges=retained, retained_edges=retained, note=note), None

    if len(trace.arcs) > _MOST_ARCS:
        return not_found(f"A rationale of over {_MOST_ARCS:,} edges is not pruned. Lower the budget.")
    search = _Search(method, trace, verdict)
    stable = filter(search.survives_putting_back, reversed(search.descend()))
    kept = search.confirmed(islice(stable, _MOST_REAL_DELETIONS), *budgets)
    stands = "the verdict stands"
    if verdict.task.has_classes:
        stands += f" with at least {percent(KEPT_PROBABILITY)} of its probability"
    if kept is None:
        return not_found(
            f"The rationale is not pruned: no part of it was found from which {stands} once all other edges are "
            "deleted. A larger budget may have one."
        )

    arcs = search.arcs_of(kept)
    edges = _count_edges(message_graph, arcs)
    alternatives = search.count_alternatives(kept)
    outcome = SmallestRationale(
        found=True,
        edges=edges,
        retained_edges=retained,
        alternatives=alternatives,
        note=_note(edges, retained, alternatives, stands),
    )
    return outcome, arcs


@final
class _Search:
    """A set of the rationale's P pairs is a tensor [P] of bool."""

    def __init__(self, method: EdgeMethod, trace: Trace, verdict: Verdict) -> None:
        self.method = method
        self.message_graph = message_graph = method.message_graph
        self.item = trace.item
        self.verdict = verdict
        keys = np.unique(message_graph.pair_keys(trace.arcs))
        self.arcs = message_graph.whole_pairs(trace.arcs)
        self.pair_of_arc = keys.searchsorted(message_graph.pair_keys(self.arcs))
        self.around = message_graph.along(self.item, method.predictor.hops, self.arcs)
        self.pair_of_edge = torch.from_numpy(keys.searchsorted(message_graph.pair_keys(self.around.edges.numpy())))
        pairs = keys.searchsorted(message_graph.pair_keys(trace.arcs))
        self.importance = torch.from_numpy(np.bincount(pairs, trace.values(trace.arcs).importance, len(keys)))
        self.everything = torch.ones(len(keys), dtype=torch.bool, device="cpu")

    def arcs_of(self, kept: Tensor) -> Positions:
        arcs: Positions = self.arcs[kept.numpy()[self.pair_of_arc]]
        return arcs

    def descend(self) -> list[Tensor]:
        """Return ever smaller sets whose masks are as sure of the verdict."""
        kept = self.everything
        visited = [kept]
        while kept.any():
            order = self._cheapest_first(kept)
            counts = [1]
            if len(order) > _FEW_PAIRS:
                counts = [len(order) >> halvings for halvings in range(1, len(order).bit_length())]
            trials = torch.stack([kept.index_fill(0, order[:count], False) for count in counts])
            if len(order) > _FEW_PAIRS:
                trials = trials[self._are_enough(trials)]
            if not len(trials):
                visited.append(torch.zeros_like(kept))
                break
            kept = self._connected(trials[0])
            visited.append(kept)
        sets = torch.stack(visited)
        return list(sets[self._are_enough(sets)])

    def survives_putting_back(self, kept: Tensor) -> bool:
        """Return whether the verdict nearly always holds with random other edges beside those that are `kept`.

        A draw that overturns the whole rationale too is not held against its part.
        """
        holds = self._holds_in_draws(kept)[self._fair_draws]
        return int(holds.sum()) >= _SHARE_OF_DRAWS_THAT_HOLD * len(holds)

    @cached_property
    def _fair_draws(self) -> Tensor:
        return self._holds_in_draws(self.everything)

    def _holds_in_draws(self, kept: Tensor) -> Tensor:
        around, put_back = self._draws
        is_kept = torch.from_numpy(np.isin(around.edges.numpy(), self.arcs_of(kept)))
        return self.verdict.holds(self.method.predictor.logits(around, (put_back | is_kept).float()))

    @cached_property
    def _draws(self) -> tuple[Subgraph, Tensor]:
        """The edges within reach, or at a hub the rationale's, and random sets [K, e] of few to nearly all of them."""
        around = self.message_graph.around(self.item, self.around.hops, _MOST_ARCS)
        if around.hops < self.around.hops or around.num_edges > _MOST_ARCS:
            around = self.around
        keys, pairs = np.unique(self.message_graph.pair_keys(around.edges.numpy()), return_inverse=True)
        count = int(np.clip(_MOST_DRAWN_ARCS // max(around.num_edges, 1), _FEWEST_DRAWS, _DRAWS))
        shares = (torch.arange(count, device="cpu") + 0.5) / count
        chances = torch.rand(
            count, len(keys), generator=seeded(self.message_graph.graph.item_ids[self.item]), device="cpu"
        )
        return around, (chances < shares[:, None])[:, pairs]

    def confirmed(self, sets: Iterable[Tensor], budget: float, max_budget: float) -> Tensor | None:
        """Return the first set that is as sure of the verdict in a graph of its edges alone.

        One that also gives the verdict when the ranker chooses again among those edges is preferred.
        """
        graph = self.message_graph.graph
        with_every_edge = None
        for kept in sets:
            edges = np.sort(self.message_graph.distinct_edges(self.arcs_of(kept)))
            part = of_edges(graph, edges, self.message_graph.centres(self.item))
            method = self.method.on(part)
            node = part.position(graph.item_ids[self.item])
            if not self.verdict.is_as_sure(method.logits(node, max_budget)):
                continue
            if self.verdict.holds(method.logits(node, budget)):
                return kept
            if with_every_edge is None:
                with_every_edge = kept
        return with_every_edge

    def count_alternatives(self, kept: Tensor) -> int | None:
        """Count the other pairs that keep the verdict in place of one of those that are `kept`."""
        inside = kept.nonzero()[:, 0]
        outside = (~kept).nonzero()[:, 0]
        if not len(inside) or not len(outside):
            return 0
        if len(inside) * len(outside) > _MOST_SWAPS:
            return None
        leaving, entering = torch.cartesian_prod(inside, outside).T
        without = kept.repeat(len(leaving), 1).scatter_(1, leaving[:, None], False)
        swapped = without.scatter(1, entering[:, None], True)
        return len(entering[self._are_enough(swapped) & ~self._are_enough(without)].unique())

    def _cheapest_first(self, kept: Tensor) -> Tensor:
        pairs = kept.nonzero()[:, 0]
        if len(pairs) > _MOST_WEIGHED_PAIRS:
            return pairs[self.importance[pairs].argsort(stable=True)]
        without_each = kept.repeat(len(pairs), 1).scatter_(1, pairs[:, None], False)
        return pairs[self.verdict.margins(self._logits(without_each)).argsort(descending=True, stable=True)]

    def _connected(self, kept: Tensor) -> Tensor:
        """Drop the pairs that no longer lead to the node."""
        reaching = self.around.reaching(kept[self.pair_of_edge])
        return torch.zeros_like(kept).index_fill_(0, self.pair_of_edge[reaching], True)

    def _are_enough(self, sets: Tensor) -> Tensor:
        return self.verdict.is_as_sure(self._logits(sets))

    def _logits(self, sets: Tensor) -> Tensor:
        masks = sets[:, self.pair_of_edge]
        is_used = masks.any(0)
        part, _ = self.around.restricted(is_used)
        return self.method.predictor.logits(part, masks[:, is_used].float())


def _count_edges(message_graph: MessageGraph, arcs: Positions) -> int:
    """Count the edges behind some arcs. An undirected edge counts once."""
    if message_graph.graph.directed:
        return message_graph.count_edges(arcs)
    arcs = arcs[message_graph.adjacency.source[arcs] != message_graph.adjacency.target[arcs]]
    return len(np.unique(message_graph.pair_keys(arcs)))


def _note(edges: int, retained: int, alternatives: int | None, stands: str) -> str:
    if not edges:
        return f"The verdict needs no edge: with all of them deleted, {stands}."
    if edges == retained:
        return f"No edge could be spared. With every other edge deleted, {stands}."
    verb = "is" if edges == 1 else "are"
    enough = f"{edges:,} of the {retained:,} retained edges {verb} enough: with all others deleted, {stands}."
    if not alternatives:
        return f"{enough} That need not be all the evidence."
    place = "its place" if edges == 1 else "the place of one of them"
    others = counted(alternatives, "other edge")
    return f"{enough} That is not all the evidence: {others} would do in {place}."
