"""A frozen MapSelect on one graph: passes over all of it, and over one neighbourhood."""

from copy import deepcopy
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.neighbourhood import Adjacency, Neighbourhood
from glassgraph.mapselect.module import MapSelect, Pass

# Batches are cut so that no intermediate tensor is much larger than this many numbers.
_CELLS = 4_000_000


class Flow(NamedTuple):
    """What K masks make of one node: logits [K, C], and the node-level explanation [K, n]."""

    logits: Tensor
    importance: Tensor


@final
class Engine:
    """Whole-graph passes run on the module's device. Neighbourhoods are too small to gain from a GPU."""

    def __init__(self, module: MapSelect, graph: Graph) -> None:
        self.whole = deepcopy(module).eval().requires_grad_(False)
        self.device = module.selector.weight.device
        self.module = self.whole if self.device.type == "cpu" else deepcopy(self.whole).cpu()
        self.adjacency = Adjacency(graph)
        self.edge_index = graph.edge_index.to(self.device)
        selecting, self.whole_projected = self.whole.project(graph.x.to(self.device), graph.degree.to(self.device))
        self.whole_scores = self.whole.selector.scores(selecting, self.edge_index)
        self.selecting, self.projected = selecting.cpu(), self.whole_projected.cpu()
        self.scores = self.whole_scores.cpu()

    def whole_mask(self, budget: float) -> Tensor:
        """[E], on the device."""
        return self.whole.selector.mask(self.whole_scores, self.edge_index[1], budget).float()

    def whole_pass(self, mask: Tensor) -> Pass:
        """Under `mask` [E]. Attention is listed for the retained edges only."""
        kept = mask > 0
        return self.whole.classify(self.whole_projected, self.edge_index[:, kept], mask[kept])

    def around(self, node: int) -> Neighbourhood:
        return self.adjacency.around(np.array([node]))

    def mask(self, near: Neighbourhood, budget: float) -> Tensor:
        """[e]: the whole graph's mask on these edges."""
        return self.module.selector.mask(self.scores[near.edges], near.edge_index[1], budget).float()

    def run(self, near: Neighbourhood, masks: Tensor, projected: Tensor | None = None) -> Pass:
        """The centres' pass under `masks` [e, K], from the stored projection or from `projected` [n, K, P]."""
        projected = self.projected[near.nodes].unsqueeze(1) if projected is None else projected
        classifier = self.module.classifier
        messages = classifier.first.messages(projected, near.edge_index, near.receivers)
        result: Pass = classifier(messages, near.edge_index[:, : near.inner], masks, near.centres)
        return result

    def batch_size(self, near: Neighbourhood) -> int:
        return max(_CELLS // (self.projected.shape[1] * (len(near.edges) + 1)), 1)

    def flow(self, near: Neighbourhood, masks: Tensor) -> Flow:
        """For one centre, under `masks` [K, e]."""
        passes = (self.run(near, part.T) for part in masks.split(self.batch_size(near)))
        logits, importance = zip(*((one.logits[0], _importance(near, one)) for one in passes), strict=True)
        return Flow(torch.cat(logits), torch.cat(importance))


def _importance(near: Neighbourhood, result: Pass) -> Tensor:
    """[K, n]: the centre's row of the product of the layers' attention matrices (the paper's appendix C)."""
    share = result.logits.new_ones(result.logits.shape[:2])
    for attention, size in zip(reversed(result.attention), (near.receivers, len(near.nodes)), strict=True):
        source, target = near.edge_index[:, : len(attention.edges)]
        earlier = share.new_zeros(size, share.shape[1])
        earlier[: len(share)] = share * attention.loops.mean(-1)
        share = earlier.index_add_(0, source, share[target] * attention.edges.mean(-1))
    return share.T


def reaching(near: Neighbourhood, kept: Tensor) -> Tensor:
    """[e]: the `kept` edges [e] that lie on a kept path of at most two steps into the one centre."""
    # The edge at position k comes from the node at position k + 1, for the edges into the centre.
    open_receivers = torch.cat([kept.new_ones(1), kept[: near.inner]])
    return kept & open_receivers[near.edge_index[1]]
