"""Answers about all items at once: from one pass if the method has that, and otherwise item by item."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.controls import controls_of
from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.method import EdgeMethod, rationale_mask
from glassgraph.edges.optional import WholeGraphPass
from glassgraph.explainer import CurveLogits
from glassgraph.explainer.budgets import LARGE_EDGES
from glassgraph.metrics.controls import seeded
from glassgraph.schema import BudgetRange

_SAMPLED_TEST_NODES = 200
_RANDOM_DRAWS = 3
# On a graph with more arcs than this, one random draw is already steady.
_MOST_ARCS_DRAWN_OFTEN = 50_000


@final
class InOnePass:
    """For a method whose nodes all share one mask. A random control is that mask, shuffled."""

    def __init__(self, method: EdgeMethod, budgets: BudgetRange, whole_graph: WholeGraphPass) -> None:
        self.method = method
        self.message_graph = method.message_graph
        self.budgets = budgets
        self.whole_graph = whole_graph

    def mask(self, budget: float) -> Tensor:
        """Return the mask [L] of all arcs."""
        return self.whole_graph.whole_mask(budget).cpu()

    def logits(self, budget: float) -> Tensor:
        """Return the logits [I, C]."""
        return self.whole_graph.whole_logits(self.whole_graph.whole_mask(budget))

    def curve_rows(self) -> Tensor:
        """Return the test items that curves are measured on: all, or a sample where all would take too long."""
        graph = self.message_graph.graph
        return _sampled_test_items(self.message_graph) if graph.num_edges > LARGE_EDGES else graph.rows("test")

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """Measure the `curve_rows` at each budget in turn."""
        rows = self.curve_rows()
        if len(rows) < len(self.message_graph.graph.rows("test")):
            yield from self._on_sample(rows, budgets)
            return
        for budget in budgets:
            mask = self.whole_graph.whole_mask(budget)
            masks = [mask, *mask[self._shuffles.to(mask.device)]]
            logits = torch.stack([self.whole_graph.whole_logits(one)[rows] for one in masks])
            yield CurveLogits(logits[0], logits[1:], _count_edges(self.message_graph, mask.cpu()))

    def _on_sample(self, rows: Tensor, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """Read the sample's computation graph alone."""
        around = self.message_graph.adjacency.around(rows.numpy(), self.method.predictor.hops)
        (shuffle,) = self._draw_shuffles(around.edge_index[1], draws=1)
        for budget in budgets:
            mask = self.method.ranker.mask(around, budget)
            logits = self.whole_graph.centre_logits(around, mask)
            control = self.whole_graph.centre_logits(around, mask[shuffle])
            yield CurveLogits(logits, control[None], self._estimate_retained(budget))

    def _estimate_retained(self, budget: float) -> int:
        """Count the retained edges without a pass over all of them, and so without the ties."""
        num_edges = self.message_graph.graph.num_edges
        if self.budgets.share:
            return round(budget * num_edges)
        arcs_per_node = np.diff(self.message_graph.adjacency.starts)
        return min(int(np.minimum(arcs_per_node, budget).sum()), num_edges)

    @cached_property
    def _shuffles(self) -> Tensor:
        receivers = self.message_graph.arcs.edge_index[1]
        draws = _RANDOM_DRAWS if len(receivers) <= _MOST_ARCS_DRAWN_OFTEN else 1
        return self._draw_shuffles(receivers, draws)

    def _draw_shuffles(self, receivers: Tensor, draws: int) -> Tensor:
        """Return random orders [draws, L] of arcs. Under a budget for each node, its arcs stay among themselves."""
        keys = torch.rand(draws, len(receivers), generator=seeded(), dtype=torch.float64, device="cpu")
        if self.budgets.unit != "share of edges":
            keys += receivers
        return keys.argsort(dim=1)


@final
class ItemByItem:
    """The methods of `InOnePass`, where each item has a mask of its own. A random control is a random rationale.

    With a `sample`, that many test items stand for all in `mask` and in the curves.
    """

    def __init__(self, method: EdgeMethod, budgets: BudgetRange, sample: int | None) -> None:
        self.method = method
        self.message_graph = method.message_graph
        self.budgets = budgets
        self.sample = sample
        self._items = torch.from_numpy(np.flatnonzero(self.message_graph.has_prediction))

    def mask(self, budget: float) -> Tensor:
        """An arc has the largest value that any item's rationale gives it."""
        items = self._items
        if self.sample is not None and budget >= self.budgets.max:
            return torch.ones(self.message_graph.arcs.edge_index.shape[1], device="cpu")
        if self.sample is not None and len(items) > self.sample:
            items = self.curve_rows() if len(self.curve_rows()) else items[: self.sample]
        return self._measure(items, budget, controls=0)[1]

    def logits(self, budget: float) -> Tensor:
        return self._measure(self._items, budget, controls=0)[0][0]

    def curve_rows(self) -> Tensor:
        return _sampled_test_items(self.message_graph)[: self.sample]

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """The retained edges that are counted are those in the test items' rationales."""
        rows = self.curve_rows()
        for budget in budgets:
            logits, mask = self._measure(rows, budget, _RANDOM_DRAWS)
            yield CurveLogits(logits[0], logits[1:], _count_edges(self.message_graph, mask))

    def _measure(self, items: Tensor, budget: float, controls: int) -> tuple[Tensor, Tensor]:
        """Return the logits [1 + controls, n, C] from the rationales and from their controls, and the mask [L]."""
        graph = self.message_graph.graph
        logits = torch.zeros(1 + controls, len(items), len(graph.task.outputs), device="cpu")
        union = torch.zeros(self.message_graph.arcs.edge_index.shape[1], device="cpu")
        for place, item in enumerate(items.tolist()):
            around = self.method.around(item)
            mask = rationale_mask(self.method.ranker, around, budget)
            masks = mask[None]
            if controls:
                random = seeded(graph.item_ids[item])
                masks = torch.cat([masks, controls_of(self.message_graph, around, mask, random, controls)])
            logits[:, place] = self.method.predictor.logits(around, masks)
            union[around.edges] = union[around.edges].maximum(mask)
        if self.message_graph.tied:
            union[self.message_graph.whole_pairs(np.flatnonzero(union))] = 1
        return logits, union


def _sampled_test_items(message_graph: MessageGraph) -> Tensor:
    rows = message_graph.graph.rows("test")
    return rows[torch.randperm(len(rows), generator=seeded(), device="cpu")[:_SAMPLED_TEST_NODES]]


def _count_edges(message_graph: MessageGraph, mask: Tensor) -> int:
    """Count the graph's edges that `mask` [L] retains in either direction."""
    return int(torch.stack(message_graph.arcs.on_edges(mask)).amax(0).count_nonzero())
