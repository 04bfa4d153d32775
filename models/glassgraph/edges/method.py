"""A predictor and a ranker on one graph, with whatever else either of them offers."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.optional import Attention, GraphBound, RunsMany
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Subgraph, side_by_side

# Runs are joined up to about so many arcs in all their masks, which keeps a run in the processor's cache.
_ARCS_AT_ONCE = 4000


class Run(NamedTuple):
    """What to give the predictor: one item's computation graph, and `masks` [K, e]."""

    around: Subgraph
    masks: Tensor


@final
class EdgeMethod:
    """All that the rest of this package knows of a method.

    Attributes:
        message_graph: The graph with its arcs.
        reach: How many steps beyond the computation graph the ranker looks. None means the whole graph.
    """

    def __init__(self, graph: Graph, predictor: Predictor, ranker: EdgeRanker) -> None:
        self.predictor = predictor
        self.ranker = ranker
        self.bound: GraphBound | None = self.offered(GraphBound)
        self.message_graph = self.bound.message_graph if self.bound else MessageGraph(graph)
        self.reach = self.bound.reach if self.bound else 0
        self.warnings = self.bound.warnings if self.bound else ()

    def offered(self, protocol: type) -> Any:
        """Return the ranker or the predictor if it has the members of a protocol, and else None."""
        return next((part for part in (self.ranker, self.predictor) if isinstance(part, protocol)), None)

    @cached_property
    def attention(self) -> Attention | None:
        attention: Attention | None = self.offered(Attention)
        return attention

    @cached_property
    def runs_many(self) -> RunsMany | None:
        runs_many: RunsMany | None = self.offered(RunsMany)
        return runs_many

    def on(self, graph: Graph) -> "EdgeMethod":
        """Return the same method for another graph."""
        predictor, ranker = self.bound.on(graph) if self.bound else (self.predictor, self.ranker)
        return EdgeMethod(graph, predictor, ranker)

    def around(self, item: int) -> Subgraph:
        """Return an item's computation graph."""
        return self.message_graph.around(item, self.predictor.hops)

    def logits(self, item: int, budget: float) -> Tensor:
        """Return an item's logits [C] at a budget."""
        around = self.around(item)
        return self.predictor.logits(around, self.ranker.mask(around, budget)[None])[0]

    def logits_of(self, runs: Sequence[Run]) -> list[Tensor]:
        """Return the logits [K, C] of each run. Small ones with as many masks are joined, if the predictor can."""
        if len(runs) == 1 or not self.runs_many:
            return [self.predictor.logits(*run) for run in runs]
        groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        arcs: dict[int, int] = defaultdict(int)
        for place, (around, masks) in enumerate(runs):
            count = masks.shape[0]
            arcs[count] += count * (around.edge_counts[-1] + 1)
            groups[count, arcs[count] // _ARCS_AT_ONCE].append(place)

        logits: dict[int, Tensor] = {}
        for places in groups.values():
            joined, _, edge_places = side_by_side([runs[place].around for place in places])
            masks = torch.cat([runs[place].masks for place in places], dim=1)[:, np.argsort(edge_places)]
            logits.update(zip(places, self.runs_many.logits_of_centres(joined, masks), strict=True))
        return [logits[place] for place in range(len(runs))]


def rationale_mask(ranker: EdgeRanker, around: Subgraph, budget: float) -> Tensor:
    """Return the ranker's mask [e] on the edges that reach the centre, and 0 on all others."""
    mask = ranker.mask(around, budget)
    return mask * around.reaching(mask > 0)
