"""Answers about all nodes at once: from one pass if the method has that, and otherwise node by node."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.controls import controls_of
from glassgraph.edges.extras import WholeGraphPass
from glassgraph.edges.links import LinkedGraph
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.explainer import CurveLogits
from glassgraph.explainer.budgets import LARGE_EDGES
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.metrics.controls import seeded
from glassgraph.schema import BudgetRange

_SAMPLED_TEST_NODES = 200
_RANDOM_DRAWS = 3
# On a graph with more links than this, one random draw is already steady.
_MOST_LINKS_DRAWN_OFTEN = 50_000


class AllNodes(ABC):
    """A method's answers for every node of a graph."""

    def __init__(self, predictor: Predictor, ranker: EdgeRanker, linked: LinkedGraph, budgets: BudgetRange) -> None:
        self.predictor = predictor
        self.ranker = ranker
        self.linked = linked
        self.budgets = budgets

    @abstractmethod
    def mask(self, budget: float) -> Tensor:
        """Return the mask [L] of all links."""

    @abstractmethod
    def logits(self, budget: float) -> Tensor:
        """Return the logits [N, C]."""

    @abstractmethod
    def random_logits(self, budget: float) -> Tensor:
        """Return the logits [K, N, C] under K seeded random choices of as many links."""

    @abstractmethod
    def test_nodes(self) -> Tensor:
        """Return the test nodes that curves are measured on: all, or a sample where all would take too long."""

    @abstractmethod
    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """Measure the `test_nodes` at each budget in turn."""

    def _sampled_test_nodes(self) -> Tensor:
        rows = self.linked.graph.rows("test")
        return rows[torch.randperm(len(rows), generator=seeded(), device="cpu")[:_SAMPLED_TEST_NODES]]

    def _count_edges(self, mask: Tensor) -> int:
        """Count the graph's edges that `mask` [L] retains in either direction."""
        return int(torch.stack(self.linked.links.on_edges(mask)).amax(0).count_nonzero())


@final
class InOnePass(AllNodes):
    """For a method whose nodes all share one mask. A random control is that mask, shuffled."""

    def __init__(
        self,
        predictor: Predictor,
        ranker: EdgeRanker,
        linked: LinkedGraph,
        budgets: BudgetRange,
        whole_graph: WholeGraphPass,
    ) -> None:
        super().__init__(predictor, ranker, linked, budgets)
        self.whole_graph = whole_graph

    def mask(self, budget: float) -> Tensor:
        return self.whole_graph.mask(budget).cpu()

    def logits(self, budget: float) -> Tensor:
        return self.whole_graph.logits(self.whole_graph.mask(budget))

    def random_logits(self, budget: float) -> Tensor:
        return self._shuffled_logits(self.whole_graph.mask(budget))

    def test_nodes(self) -> Tensor:
        if self.linked.graph.num_edges > LARGE_EDGES:
            return self._sampled_test_nodes()
        return self.linked.graph.rows("test")

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        rows = self.test_nodes()
        if len(rows) < len(self.linked.graph.rows("test")):
            yield from self._tested_on_sample(rows, budgets)
            return
        for budget in budgets:
            mask = self.whole_graph.mask(budget)
            logits = self.whole_graph.logits(mask)
            yield CurveLogits(logits[rows], self._shuffled_logits(mask)[:, rows], self._count_edges(mask.cpu()))

    def _tested_on_sample(self, rows: Tensor, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """Read the sample's computation graph alone."""
        around = self.linked.adjacency.around(rows.numpy(), self.predictor.hops)
        (shuffle,) = self._draw_shuffles(around.edge_index[1], draws=1)
        for budget in budgets:
            mask = self.ranker.mask(around, budget)
            logits = self.whole_graph.centre_logits(around, mask)
            control = self.whole_graph.centre_logits(around, mask[shuffle])
            yield CurveLogits(logits, control[None], self._estimate_retained(budget))

    def _estimate_retained(self, budget: float) -> int:
        """Count the retained edges without a pass over all of them, and so without the ties."""
        num_edges = self.linked.graph.num_edges
        if self.budgets.share:
            return round(budget * num_edges)
        links_per_node = np.diff(self.linked.adjacency.starts)
        return min(int(np.minimum(links_per_node, budget).sum()), num_edges)

    def _shuffled_logits(self, mask: Tensor) -> Tensor:
        shuffles = self._shuffles.to(mask.device)
        return torch.stack([self.whole_graph.logits(mask[shuffle]) for shuffle in shuffles])

    @cached_property
    def _shuffles(self) -> Tensor:
        receivers = self.linked.links.edge_index[1]
        draws = _RANDOM_DRAWS if len(receivers) <= _MOST_LINKS_DRAWN_OFTEN else 1
        return self._draw_shuffles(receivers, draws)

    def _draw_shuffles(self, receivers: Tensor, draws: int) -> Tensor:
        """Return random orders [draws, L] of links. Under a budget for each node, its links stay among themselves."""
        keys = torch.rand(draws, len(receivers), generator=seeded(), dtype=torch.float64, device="cpu")
        if self.budgets.unit != "share of edges":
            keys += receivers
        return keys.argsort(dim=1)


@final
class NodeByNode(AllNodes):
    """The plain form, in which each node has a mask of its own. A random control is a random rationale.

    With a `sample`, that many test items stand for all in `mask` and in the curves.
    """

    def __init__(
        self,
        predictor: Predictor,
        ranker: EdgeRanker,
        linked: LinkedGraph,
        budgets: BudgetRange,
        sample: int | None = None,
    ) -> None:
        super().__init__(predictor, ranker, linked, budgets)
        self.sample = sample

    def mask(self, budget: float) -> Tensor:
        """A link has the largest value that any node's rationale gives it."""
        if self.sample is None:
            return self._measure(self._every_node, budget, controls=0)[1]
        if budget >= self.budgets.max:
            return torch.ones(self.linked.links.edge_index.shape[1], device="cpu")
        items = self._every_node
        if len(items) > self.sample:
            items = self.test_nodes() if len(self.test_nodes()) else items[: self.sample]
        return self._measure(items, budget, controls=0)[1]

    def logits(self, budget: float) -> Tensor:
        return self._measure(self._every_node, budget, controls=0)[0][0]

    def random_logits(self, budget: float) -> Tensor:
        return self._measure(self._every_node, budget, _RANDOM_DRAWS)[0][1:]

    def test_nodes(self) -> Tensor:
        return self._sampled_test_nodes()[: self.sample]

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """The retained edges that are counted are those in the test nodes' rationales."""
        rows = self.test_nodes()
        for budget in budgets:
            logits, mask = self._measure(rows, budget, _RANDOM_DRAWS)
            yield CurveLogits(logits[0], logits[1:], self._count_edges(mask))

    @property
    def _every_node(self) -> Tensor:
        return torch.from_numpy(np.flatnonzero(self.linked.has_prediction))

    def _measure(self, nodes: Tensor, budget: float, controls: int) -> tuple[Tensor, Tensor]:
        """Return the logits [1 + controls, n, C] from the rationales and from their controls, and the mask [L]."""
        graph = self.linked.graph
        logits = torch.zeros(1 + controls, len(nodes), len(graph.task.outputs), device="cpu")
        union = torch.zeros(self.linked.links.edge_index.shape[1], device="cpu")
        for place, node in enumerate(nodes.tolist()):
            around = self.linked.around(node, self.predictor.hops)
            mask = rationale_mask(self.ranker, around, budget)
            masks = mask[None]
            if controls:
                random = seeded(graph.item_ids[node])
                masks = torch.cat([masks, controls_of(self.linked, around, mask, random, controls)])
            logits[:, place] = self.predictor.logits(around, masks)
            union[around.edges] = union[around.edges].maximum(mask)
        if self.linked.tied:
            union[self.linked.whole_pairs(np.flatnonzero(union))] = 1
        return logits, union


def rationale_mask(ranker: EdgeRanker, around: Subgraph, budget: float) -> Tensor:
    """Return the ranker's mask [e] on the edges that reach the centre, and 0 on all others."""
    mask = ranker.mask(around, budget)
    return mask * around.reaching(mask > 0)
