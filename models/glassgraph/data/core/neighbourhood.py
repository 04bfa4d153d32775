"""The part of a graph that two layers read, found without touching the rest."""

from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.data.core.graph import Graph

Positions = NDArray[np.int64]


class Neighbourhood(NamedTuple):
    """The computation graph of a few centres. Local positions count along `nodes` and `edges`.

    Attributes:
        nodes: [n], the centres, then the nodes that send to them, then those that send to these.
        edges: [e], all edges into the centres, then all edges into the nodes that send to them.
        edge_index: [2, e], in local positions, sorted by target.
        centres: how many there are. `receivers` counts their senders too, and `inner` the edges into them.
    """

    nodes: Tensor
    edges: Tensor
    edge_index: Tensor
    centres: int
    receivers: int
    inner: int

    def only(self, kept: Tensor) -> "Neighbourhood":
        """With the edges that are `kept` [e] alone."""
        return self._replace(
            edges=self.edges[kept], edge_index=self.edge_index[:, kept], inner=int(kept[: self.inner].sum())
        )


class Sampler(NamedTuple):
    """Takes at most `fanout` of a node's edges."""

    fanout: int
    random: np.random.Generator


@final
class Adjacency:
    """Edges by target. NumPy does the indexing, being several times quicker than torch on tiny arrays."""

    def __init__(self, graph: Graph, edge_index: Tensor | None = None) -> None:
        """Of the graph's edges, or of others among its nodes that are sorted in the same way."""
        self.source, self.target = (graph.edge_index if edge_index is None else edge_index).numpy()
        self.starts = np.searchsorted(self.target, np.arange(graph.num_nodes + 1))

    def edges_into(self, nodes: Positions, sampler: Sampler | None = None) -> Positions:
        first, sizes = self.starts[nodes], self.starts[nodes + 1] - self.starts[nodes]
        if sampler is None:
            return spans(first, sizes)
        # One edge from each of `fanout` equal stretches of a node's list, so that none is taken twice.
        taken = sizes.clip(max=sampler.fanout)
        stretch, size, count = spans(0 * taken, taken), sizes.repeat(taken), taken.repeat(taken)
        edges: Positions = first.repeat(taken) + sampler.random.integers(
            stretch * size // count, (stretch + 1) * size // count
        )
        return edges

    def edges_among(self, nodes: Positions) -> Positions:
        edges = self.edges_into(nodes)
        return edges[np.isin(self.source[edges], nodes)]

    def around(self, centres: Positions, sampler: Sampler | None = None) -> Neighbourhood:
        """`centres` must be distinct."""
        inner = self.edges_into(centres, sampler)
        near = _others(self.source[inner], centres)
        outer = self.edges_into(near, sampler)
        receivers, edges = np.concatenate([centres, near]), np.concatenate([inner, outer])
        nodes, ends = (
            np.concatenate([receivers, _others(self.source[outer], receivers)]),
            np.stack([self.source[edges], self.target[edges]]),
        )
        if 200 * len(edges) < len(self.starts):
            edge_index = locate(ends, nodes)
        else:
            places = np.empty(len(self.starts), dtype=np.int64)
            places[nodes] = np.arange(len(nodes))
            edge_index = places[ends]
        tensor = torch.from_numpy
        return Neighbourhood(tensor(nodes), tensor(edges), tensor(edge_index), len(centres), len(receivers), len(inner))


def _others(found: Positions, known: Positions) -> Positions:
    """`np.setdiff1d` in a single sort, which the lowest bit makes put a known value before its repeats."""
    keys = np.sort(np.concatenate([known << 1, found << 1 | 1]))
    new = (keys & 1).astype(bool)
    new[1:] &= keys[1:] >> 1 != keys[:-1] >> 1
    others: Positions = keys[new] >> 1
    return others


def spans(first: Positions, sizes: Positions) -> Positions:
    """`sizes[k]` consecutive positions from each `first[k]`."""
    ends = sizes.cumsum()
    positions: Positions = (first - ends + sizes).repeat(sizes) + np.arange(ends[-1] if len(ends) else 0)
    return positions


def locate(wanted: Positions, among: Positions) -> Positions:
    """Where each wanted value stands in `among`, which holds them all, in any order."""
    order = among.argsort()
    return order[np.searchsorted(among, wanted, sorter=order)]
