"""The part of a graph that a few steps of message passing read, found without touching the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.graph.arrays import spans
from glassgraph.graph.features import dense_rows
from glassgraph.graph.graph import Graph

Positions = NDArray[np.int64]

# Below one edge for so many nodes of the graph, a search among the few is quicker than a table of all.
_NODES_PER_SEARCHED_EDGE = 200
# Up to this many, a set is quicker than NumPy's calls.
_FEW_VALUES = 100


class LayerExtent(NamedTuple):
    """How much of a Subgraph one layer computes: its first `receivers` nodes, from its first `edges` edges.

    None stands for all of them.
    """

    receivers: int | None = None
    edges: int | None = None


@final
@dataclass(frozen=True, eq=False)
class Subgraph:
    """The computation graph of a centre node, or of a few: all that `hops` steps of message passing can read.

    It holds every edge into a node that is fewer than `hops` steps from a centre. Nodes and edges stand in the order
    of their distance, so the centres are the first nodes.

    Attributes:
        graph: The whole graph.
        nodes: [n], positions in the whole graph.
        edges: [e], positions among the edges that the `Adjacency` was made of.
        edge_index: [2, e], senders and then receivers, as positions in `nodes`. It is sorted by receiver.
        node_counts: `hops + 1` numbers: how many nodes lie within 0, 1, ... steps.
        edge_counts: `hops` numbers: how many edges end within 0, 1, ... steps.
    """

    graph: Graph
    nodes: Tensor
    edges: Tensor
    edge_index: Tensor
    node_counts: tuple[int, ...]
    edge_counts: tuple[int, ...]

    @property
    def hops(self) -> int:
        return len(self.edge_counts)

    @property
    def num_centres(self) -> int:
        return self.node_counts[0]

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    @property
    def x(self) -> Tensor:
        """[n, D], the nodes' features."""
        return dense_rows(self.graph.x, self.nodes)

    @property
    def distances(self) -> Positions:
        """[n], each node's steps to the nearest centre."""
        return np.arange(self.hops + 1).repeat(np.diff(self.node_counts, prepend=0))

    @property
    def layer_extents(self) -> list[LayerExtent]:
        """What each of `hops` layers has to compute, from the first layer to the last, which needs the centres only."""
        return [LayerExtent(self.node_counts[hop], self.edge_counts[hop]) for hop in reversed(range(self.hops))]

    def only(self, kept: Tensor) -> "Subgraph":
        """Return this subgraph with the same nodes, and with only the edges that are `kept` [e]."""
        edge_counts = tuple(int(kept[:count].sum()) for count in self.edge_counts)
        return replace(self, edges=self.edges[kept], edge_index=self.edge_index[:, kept], edge_counts=edge_counts)

    def restricted(self, kept: Tensor) -> tuple["Subgraph", Tensor]:
        """Keep only some edges, and only the centres and the nodes that those edges touch.

        Args:
            kept: [e] bool.

        Returns:
            The smaller subgraph, and the positions that its nodes have in this one.
        """
        edges = np.flatnonzero(kept.numpy())
        ends = self.edge_index.numpy()[:, edges]
        nodes = np.union1d(np.arange(self.num_centres), ends)
        part = Subgraph(
            graph=self.graph,
            nodes=torch.from_numpy(self.nodes.numpy()[nodes]),
            edges=torch.from_numpy(self.edges.numpy()[edges]),
            edge_index=torch.from_numpy(nodes.searchsorted(ends)),
            node_counts=tuple(nodes.searchsorted(self.node_counts).tolist()),
            edge_counts=tuple(edges.searchsorted(self.edge_counts).tolist()),
        )
        return part, torch.from_numpy(nodes)

    def reaching(self, kept: Tensor) -> Tensor:
        """Return which of the `kept` edges [e] lie on a kept path of at most `hops` steps into a centre."""
        source, target = self.edge_index.numpy()
        is_kept = kept.numpy()
        reached = np.arange(self.num_nodes) < self.num_centres
        for _ in range(self.hops - 1):
            reached[source[is_kept & reached[target]]] = True
        return torch.from_numpy(is_kept & reached[target])


def side_by_side(parts: Sequence[Subgraph]) -> tuple[Subgraph, Positions, Positions]:
    """Join computation graphs of the same depth into one, in which they share no node. Their centres keep their order.

    Returns:
        The joined graph, and the places that the parts' nodes and the parts' edges have in it, part by part.
    """
    node_counts = np.array([part.node_counts for part in parts])
    edge_counts = np.array([part.edge_counts for part in parts])

    def by_distance(counts: Positions) -> Positions:
        distances = np.tile(np.arange(counts.shape[1]), len(counts)).repeat(np.diff(counts, prepend=0).ravel())
        return distances.argsort(kind="stable")

    nodes, edges = by_distance(node_counts), by_distance(edge_counts)
    node_places = nodes.argsort()
    firsts = (node_counts[:, -1].cumsum() - node_counts[:, -1]).repeat(edge_counts[:, -1])
    ends = torch.cat([part.edge_index for part in parts], dim=1).numpy() + firsts
    joined = Subgraph(
        graph=parts[0].graph,
        nodes=torch.cat([part.nodes for part in parts])[nodes],
        edges=torch.cat([part.edges for part in parts])[edges],
        edge_index=torch.from_numpy(node_places[ends[:, edges]]),
        node_counts=tuple(node_counts.sum(0).tolist()),
        edge_counts=tuple(edge_counts.sum(0).tolist()),
    )
    return joined, node_places, edges.argsort()


class Sampler(NamedTuple):
    """Takes at most `fanout` of each node's edges, at random."""

    fanout: int
    random: np.random.Generator


@final
class Adjacency:
    """Edges by their target. NumPy does the indexing, since it is several times quicker than torch on tiny arrays.

    Args:
        graph: The graph whose nodes the edges join.
        edge_index: [2, E], sorted by target. By default, the graph's own edges.

    Attributes:
        starts: [N + 1]. The edges into node `v` are those from `starts[v]` up to `starts[v + 1]`.
    """

    def __init__(self, graph: Graph, edge_index: Tensor | None = None) -> None:
        if edge_index is None:
            edge_index = graph.edge_index
        self.graph = graph
        self.source, self.target = edge_index.numpy()
        self.starts = np.searchsorted(self.target, np.arange(graph.num_nodes + 1))

    def count_into(self, nodes: Positions) -> Positions:
        """Return how many edges end in each of `nodes`."""
        counts: Positions = self.starts[nodes + 1] - self.starts[nodes]
        return counts

    def edges_into(self, nodes: Positions, sampler: Sampler | None = None) -> Positions:
        """Return the edges that end in `nodes`, node by node: all of them, or those that a `sampler` draws."""
        first = self.starts[nodes]
        sizes = self.count_into(nodes)
        if sampler is None:
            return spans(first, sizes)
        # One edge comes from each of `fanout` equal stretches of a node's list, so that none is taken twice.
        taken = sizes.clip(max=sampler.fanout)
        stretch = spans(np.zeros_like(taken), taken)
        size = sizes.repeat(taken)
        stretches = taken.repeat(taken)
        offsets = sampler.random.integers(stretch * size // stretches, (stretch + 1) * size // stretches)
        edges: Positions = first.repeat(taken) + offsets
        return edges

    def edges_among(self, nodes: Positions) -> Positions:
        """Return the edges that have both ends in `nodes`."""
        edges = self.edges_into(nodes)
        return edges[is_among(self.source[edges], nodes)]

    def around(
        self,
        centres: Positions,
        hops: int,
        sampler: Sampler | None = None,
        max_edges: int | None = None,
        within: Positions | None = None,
    ) -> Subgraph:
        """Cut out the computation graph of some nodes.

        Args:
            centres: Distinct positions of nodes.
            hops: How many steps to follow the edges backwards.
            sampler: Follows only a sample of each node's edges.
            max_edges: A further step is not taken if it would pass this many edges. The result then has fewer `hops`.
                The first step is always taken.
            within: Follows only these edges.
        """
        nodes = centres
        frontier = centres
        edges = centres[:0]
        node_counts = [len(centres)]
        edge_counts: list[int] = []
        for hop in range(hops):
            if hop and max_edges is not None and len(edges) + self.count_into(frontier).sum() > max_edges:
                break
            arriving = self.edges_into(frontier, sampler)
            if within is not None:
                arriving = arriving[is_among(arriving, within)]
            frontier = unseen(self.source[arriving], nodes)
            nodes = np.concatenate([nodes, frontier])
            edges = np.concatenate([edges, arriving])
            node_counts.append(len(nodes))
            edge_counts.append(len(edges))
        return Subgraph(
            graph=self.graph,
            nodes=torch.from_numpy(nodes),
            edges=torch.from_numpy(edges),
            edge_index=torch.from_numpy(self._local_ends(edges, nodes)),
            node_counts=tuple(node_counts),
            edge_counts=tuple(edge_counts),
        )

    def _local_ends(self, edges: Positions, nodes: Positions) -> Positions:
        """Return the ends [2, e] of `edges` as positions in `nodes`."""
        ends = np.stack([self.source[edges], self.target[edges]])
        if _NODES_PER_SEARCHED_EDGE * len(edges) < len(self.starts):
            return locate(ends, nodes)
        places = np.empty(len(self.starts), dtype=np.int64)
        places[nodes] = np.arange(len(nodes))
        return places.take(ends)


def unseen(found: Positions, known: Positions) -> Positions:
    """Return the distinct values of `found` that are not `known`, in ascending order.

    This is `np.setdiff1d` in a single sort: the lowest bit of a key puts a known value before its repeats.
    """
    if len(found) + len(known) <= _FEW_VALUES:
        return np.array(sorted({*found.tolist()}.difference(known.tolist())), dtype=np.int64)
    keys = np.sort(np.concatenate([known << 1, found << 1 | 1]))
    values: Positions = keys >> 1
    is_new = (keys & 1).astype(bool)
    is_new[1:] &= values[1:] != values[:-1]
    return values.compress(is_new)


def is_among(values: Positions, known: Positions) -> NDArray[np.bool_]:
    """Return `np.isin`, without the 30 microseconds that it takes to choose its method."""
    if len(values) * len(known) <= _FEW_VALUES**2:
        return np.asarray((values[:, None] == known).any(1))
    return np.isin(values, known)


def locate(wanted: Positions, among: Positions) -> Positions:
    """Return where each `wanted` value stands in `among`, which holds them all, in any order."""
    order = among.argsort()
    return order[among.searchsorted(wanted, sorter=order)]
