"""A predictor and a ranker on one graph, with whatever else either of them offers."""

from functools import cached_property
from typing import Any, final

from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.optional import Attention, GraphBound
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Subgraph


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


def rationale_mask(ranker: EdgeRanker, around: Subgraph, budget: float) -> Tensor:
    """Return the ranker's mask [e] on the edges that reach the centre, and 0 on all others."""
    mask = ranker.mask(around, budget)
    return mask * around.reaching(mask > 0)
