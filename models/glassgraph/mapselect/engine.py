"""A frozen MapSelect on one graph: passes over all of it, and over one neighbourhood."""

from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple, final

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.mapped import shared
from glassgraph.data.core.neighbourhood import Adjacency, Neighbourhood
from glassgraph.mapselect.module import MaskedAttention, Pass

# Batches are cut so that no intermediate tensor is much larger than this many numbers.
_CELLS = 4_000_000


class Flow(NamedTuple):
    """What K masks make of one node: logits [K, C], and the node-level explanation [K, n]."""

    logits: Tensor
    importance: Tensor


@final
class Engine:
    """Whole-graph passes run on the module's device. Neighbourhoods are too small to gain from a GPU.

    Its edges are the module's `links`, which on a directed graph are not the graph's own.
    """

    def __init__(self, module: MaskedAttention, graph: Graph) -> None:
        self.whole = deepcopy(module).eval().requires_grad_(False)
        self.device = device = module.classifier.gain.device
        self.module = self.whole if device.type == "cpu" else deepcopy(self.whole).cpu()
        self.links = module.links(graph.edge_index, graph.num_nodes)
        self.adjacency, self.edge_index = Adjacency(graph, self.links.edge_index), self.links.edge_index.to(device)
        self.attributes = self.module.inputs.for_links(self.links, graph.edge_x)
        self.whole_attributes = None if self.attributes is None else self.attributes.to(device)
        x, degree = graph.x.to(device), graph.degree.to(device)
        self.scores = shared(
            "scores",
            lambda: self.whole.selector.scores(
                self.whole.selecting(x, degree), self.edge_index, attributes=self.whole_attributes
            ),
        )
        self.projected = shared("projected", lambda: self.whole.classifying(x, degree))
        self.whole_scores, self.whole_projected = self.scores.to(device), self.projected.to(device)
        self.open: Tensor | None = None
        if module.classifier.first.alpha > 1:
            # Entmax itself drops links: those that get no attention in any head of either layer.
            layers = self.whole_pass(torch.ones_like(self.whole_scores, dtype=torch.float32)).attention
            self.open = torch.cat([layer.edges for layer in layers], dim=1).any(1).cpu()

    @cached_property
    def edges_of_links(self) -> np.ndarray:
        """[ways, L]: the graph's edge that goes each link's way, then the one that goes against it; or -1."""
        count = len(self.links.ways(self.scores)[0])
        return torch.stack(self.links.spread(torch.arange(count, device="cpu"), -1)).numpy()

    def whole_mask(self, budget: float) -> Tensor:
        """[E], on the device."""
        mask = self.whole.selector.mask(self.whole_scores, self.edge_index[1], budget).float()
        return mask if self.open is None else mask * self.open.to(self.device)

    def whole_pass(self, mask: Tensor) -> Pass:
        """Under `mask` [E]. Attention is listed for the retained edges only."""
        edge_index, attributes = self.edge_index, self.whole_attributes
        if not mask.all():
            kept = mask.nonzero().squeeze(1)
            edge_index, mask = edge_index.index_select(1, kept), mask.index_select(0, kept)
            attributes = None if attributes is None else attributes.index_select(0, kept)
        return self.whole.classifier.sweep(self.whole_projected, edge_index, mask, attributes)

    def attributes_of(self, near: Neighbourhood) -> Tensor | None:
        return None if self.attributes is None else self.attributes[near.edges]

    def around(self, node: int) -> Neighbourhood:
        return self.adjacency.around(np.array([node]))

    def mask(self, near: Neighbourhood, budget: float) -> Tensor:
        """[e]: the whole graph's mask on these edges."""
        return self.masked(near.edges, near.edge_index[1], budget)

    def masked(self, links: Tensor, groups: Tensor, budget: float) -> Tensor:
        """The same for all the `links` into some nodes, which `groups` numbers."""
        mask = self.module.selector.mask(self.scores[links], groups, budget).float()
        return mask if self.open is None else mask * self.open[links]

    def importance(self, budget: float) -> tuple[Tensor, Any]:
        """All logits [N, C], and all node-level explanations as a sparse matrix with a row for each node."""
        mask = self.whole_mask(budget)
        result, (source, target) = self.whole_pass(mask), self.edge_index[:, mask > 0].cpu().numpy()
        size = len(result.logits)
        starts = np.searchsorted(target, np.arange(size + 1))
        first, second = (
            csr_array((layer.edges.mean(-1).cpu().numpy(), source, starts), shape=(size, size))
            + diags_array(layer.loops.mean(-1).cpu().numpy())
            for layer in result.attention
        )
        return result.logits.cpu(), second @ first

    def run(self, near: Neighbourhood, masks: Tensor, projected: Tensor | None = None) -> Pass:
        """The centres' pass under `masks` [e, K], from the stored projection or from `projected` [n, K, P]."""
        projected = self.projected[near.nodes].unsqueeze(1) if projected is None else projected
        classifier, attributes = self.module.classifier, self.attributes_of(near)
        messages = classifier.first.messages(projected, near.edge_index, near.receivers, attributes)
        result: Pass = classifier(messages, near.edge_index[:, : near.inner], masks, near.centres, attributes)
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
    source, target = near.edge_index
    reached = kept.new_zeros(near.receivers).index_fill_(0, source[: near.inner][kept[: near.inner]], True)
    reached[0] = True
    return kept & reached[target]
