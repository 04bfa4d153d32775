"""NAM (Agarwal et al., 2021) and GNAN (Bechler-Speicher et al., 2024): a small neural network for each feature."""

from itertools import pairwise
from typing import final

import numpy as np
import torch
from scipy.sparse import coo_array, csgraph
from torch import Tensor, nn

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.ops.attention import dropped
from glassgraph.ops.sparse import SparseRows

_KNOTS = 16
_FARTHEST = 30
_MOST_PAIRS = 100_000_000


@final
class Curves(nn.Module):
    """`sum_k f_k(x_k)` for every node, [N, C].

    Each network is run on a few evenly spaced values and interpolated, which is exact for flags. Run on every cell,
    thousands of networks would not fit a CPU.

    Args:
        graph: Gives the features and the classes.
        width: Of each network's two hidden layers.
        dropout: The rate on the features. That on the hidden layers is a fifth of it.
    """

    def __init__(self, graph: Graph, width: int, dropout: float) -> None:
        super().__init__()
        low, high = graph.x.aminmax(dim=0)
        scaled = (graph.x - low) / (high - low).clamp(min=1e-12)
        knots = 2 if bool(((scaled == 0) | (scaled == 1)).all()) else _KNOTS
        # The weight of each knot but the first, whose value is part of the bias.
        weights = [(1 - (scaled * (knots - 1) - k).abs()).clamp(min=0).to_sparse() for k in range(1, knots)]
        self.spread = SparseRows.of(torch.cat(weights, dim=1))
        self.dropout = dropout
        self.grid = torch.linspace(0, 1, knots).expand(len(low), -1).unsqueeze(-1)
        sizes = list(pairwise([1, width, width, len(graph.classes)]))
        self.weights = nn.ParameterList([torch.randn(len(low), ins, outs) * ins**-0.5 for ins, outs in sizes])
        self.biases = nn.ParameterList([torch.rand(len(low), 1, outs) - 0.5 for _, outs in sizes[:-1]])
        self.bias = nn.Parameter(torch.zeros(len(graph.classes)))
        with torch.no_grad():
            self.weights[-1].mul_(0.1)

    def forward(self) -> Tensor:
        rate = self.dropout if self.training else 0
        hidden = self.grid
        for weight, bias in zip(self.weights, self.biases, strict=False):
            hidden = dropped(torch.baddbmm(bias, hidden, weight).relu(), rate / 5)
        values = hidden @ self.weights[-1]
        rises = (values[:, 1:] - values[:, :1]).transpose(0, 1).flatten(0, 1)
        total: Tensor = self.spread.dropout(rate) @ rises + self.bias
        return total


@final
class NAM(nn.Module):
    """The curves of a node's own features, without the edges. The arguments are those of `Curves`."""

    def __init__(self, graph: Graph, width: int, dropout: float) -> None:
        super().__init__()
        self.curves = Curves(graph, width, dropout)
        self.items = graph.items

    def forward(self, items: Tensor) -> Tensor:
        return self.items.sum(self.curves()).index_select(0, items)


@final
class GNAN(nn.Module):
    """A node's logits add up the mean of the curves at each distance, under a learned weight for that distance."""

    def __init__(self, graph: Graph, width: int, dropout: float) -> None:
        super().__init__()
        self.curves = Curves(graph, width, dropout)
        self.graph = graph
        self.nearness = nn.Sequential(nn.Linear(1, width), nn.ReLU(), nn.Linear(width, 1, bias=False))
        size = graph.num_nodes
        self.links = coo_array((np.ones(graph.num_edges), tuple(graph.edge_index.numpy())), shape=(size, size)).tocsr()
        self.shells: dict[bytes, tuple[Tensor, Tensor]] = {}
        if graph.membership is not None:
            starts = np.searchsorted(graph.membership.numpy(), np.arange(len(graph.y) + 1))
            by_distance = []
            for start, end in pairwise(starts.tolist()):
                distances, shares = _shells(self.links[start:end, start:end], None)
                by_distance.append(torch.zeros(end - start, _FARTHEST + 1).scatter_add_(1, distances.T, shares.T))
            # [N, distances]: how much a node counts, at each distance, for all the nodes of its graph together.
            self.reach = torch.cat(by_distance)

    def forward(self, items: Tensor) -> Tensor:
        closeness = 1 / (1 + torch.arange(_FARTHEST + 1.0))[:, None]
        # Measured from no closeness at all, and starting as closeness itself.
        weights = (self.nearness(closeness) - self.nearness(0 * closeness[:1]) + closeness)[:, 0]
        if self.graph.membership is not None:
            return self.graph.items.sum(self.curves() * (self.reach @ weights)[:, None]).index_select(0, items)
        if (key := items.numpy().tobytes()) not in self.shells:
            if len(items) * self.graph.num_nodes > _MOST_PAIRS:
                raise InputError(f"GNAN needs the distances of over {_MOST_PAIRS:,} pairs of nodes here.")
            self.shells[key] = _shells(self.links, items.numpy())
        distances, shares = self.shells[key]
        logits: Tensor = (weights.index_select(0, distances.flatten()).view_as(shares) * shares) @ self.curves()
        return logits


def _shells(links: object, rows: np.ndarray | None) -> tuple[Tensor, Tensor]:
    """Return two of [rows, N]: the distance, and 1 over the number of nodes as far, or 0 for a node out of reach."""
    found = torch.from_numpy(csgraph.shortest_path(links, directed=False, unweighted=True, indices=rows))
    reached = found.isfinite().float()
    distances = found.clamp(max=_FARTHEST).long()
    sizes = reached.new_zeros(len(found), _FARTHEST + 1).scatter_add_(1, distances, reached)
    return distances, reached / sizes.gather(1, distances).clamp(min=1)
