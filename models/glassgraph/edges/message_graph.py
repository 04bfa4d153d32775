"""The graph along which a model passes messages.

An *arc* is one column of the `edge_index` that the model is given, and there are L of them. Usually the arcs are the
graph's edges. There are more where a model also reads against a directed graph's edges, as after PyG's `to_undirected`,
or where self-loops compete for the budget. Masks, budgets and attention are about arcs; results are about edges.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.change import edges_into, edges_out_of
from glassgraph.graph.neighbourhood import Adjacency, Positions, Subgraph

NO_EDGE = -1


class Arcs(NamedTuple):
    """Two nodes have at most one arc in each direction, however many edges join them.

    Attributes:
        edge_index: [2, L], senders and then receivers, sorted like a Graph's edges.
        forward: [E], the arc that goes along each edge. None if the arcs are the edges.
        backward: [E], the arc that goes against each edge, if messages do.
        loops: [N], each node's arc to itself, if self-loops compete for the budget.
    """

    edge_index: Tensor
    forward: Tensor | None = None
    backward: Tensor | None = None
    loops: Tensor | None = None

    @property
    def are_edges(self) -> bool:
        return self.forward is None

    @property
    def num_edges(self) -> int:
        """E, the number of edges behind these arcs."""
        return self.edge_index.shape[1] if self.forward is None else len(self.forward)

    @property
    def _directions(self) -> list[Tensor]:
        return [arcs for arcs in (self.forward, self.backward) if arcs is not None]

    def to(self, device: torch.device | str) -> "Arcs":
        optional = [None if part is None else part.to(device) for part in (self.forward, self.backward, self.loops)]
        return Arcs(self.edge_index.to(device), *optional)

    def on_edges(self, values: Tensor) -> list[Tensor]:
        """Move the arcs' `values` [..., L] onto the edges [..., E]: those along them, and then those against them."""
        if self.are_edges:
            return [values]
        return [values[..., arcs] for arcs in self._directions]

    def on_arcs(self, values: Tensor, fill: float = 0) -> list[Tensor]:
        """Move the edges' `values` [E, ...] onto the arcs [L, ...].

        Returns:
            The value of the edge that goes each arc's way and then, if messages go against the edges, that of the
            opposite edge. Where there is no such edge, the value is `fill`.
        """
        if self.are_edges:
            return [values]
        empty = values.new_full((self.edge_index.shape[1], *values.shape[1:]), fill)
        return [empty.index_copy(0, arcs, values) for arcs in self._directions]

    def budgeted(self, values: Tensor) -> Tensor:
        """Return those of `values` [L] that a share of all edges is a share of: one for each edge and self-loop."""
        along_edges = self.on_edges(values)[0]
        if self.loops is None:
            return along_edges
        return torch.cat([along_edges, values[self.loops]])


def arcs_of(edge_index: Tensor, num_nodes: int, both_ways: bool, with_loops: bool) -> Arcs:
    """Work out the arcs of a graph.

    Args:
        edge_index: [2, E], without self-loops or repeats.
        num_nodes: N.
        both_ways: Whether messages also go against the edges.
        with_loops: Whether each node has an arc to itself.
    """
    if not both_ways and not with_loops:
        return Arcs(edge_index)
    source, target = edge_index
    nothing = source[:0]
    forward_keys = target * num_nodes + source
    backward_keys = source * num_nodes + target if both_ways else nothing
    loop_keys = torch.arange(num_nodes, device=edge_index.device) * (num_nodes + 1) if with_loops else nothing
    keys, places = torch.cat([forward_keys, backward_keys, loop_keys]).unique(return_inverse=True)
    forward, backward, loops = places.split([len(forward_keys), len(backward_keys), len(loop_keys)])
    return Arcs(
        edge_index=torch.stack([keys % num_nodes, keys // num_nodes]),
        forward=forward,
        backward=backward if both_ways else None,
        loops=loops if with_loops else None,
    )


@final
class MessageGraph:
    """A graph with its arcs, and the look-ups between arcs, edges and nodes.

    Args:
        graph: The graph.
        arcs: Its arcs. By default they are its edges.
        tied: Whether the arcs of a *pair*, which are those that deleting one edge takes, are always kept together.
        has_prediction: [I] bool, if the model says nothing of some items, such as the nodes of another type.
        ends: For each node that stands for a possible edge between two others, the positions of those two.
    """

    def __init__(
        self,
        graph: Graph,
        arcs: Arcs | None = None,
        *,
        tied: bool = False,
        has_prediction: np.ndarray | None = None,
        ends: Mapping[int, tuple[int, int]] | None = None,
    ) -> None:
        self.graph = graph
        self.arcs = arcs or Arcs(graph.edge_index)
        self.adjacency = Adjacency(graph, self.arcs.edge_index)
        self.tied = tied
        self.has_prediction = np.ones(len(graph.item_ids), dtype=bool) if has_prediction is None else has_prediction
        self.ends = ends or {}

    def centres(self, item: int) -> Positions:
        """Return the nodes that an item's prediction is read from: the node, a graph's nodes, or a node's `ends`."""
        if not self.has_prediction[item]:
            raise InputError(
                f"The model predicts nothing for {self.graph.item_ids[item]}: it only reads it. "
                "Choose one from the list of predictions."
            )
        return np.array([*self.graph.items.nodes_of(item), *self.ends.get(item, ())])

    def item_of(self, node: int) -> int:
        """Return the item whose first centre this node is."""
        return int(self.graph.items.of_nodes(torch.tensor(node, device="cpu")))

    def around(self, item: int, hops: int, max_arcs: int | None = None) -> Subgraph:
        """Return one item's computation graph. It has fewer `hops` if more would take it past `max_arcs`."""
        return self.adjacency.around(self.centres(item), hops, max_edges=max_arcs)

    def along(self, item: int, hops: int, arcs: Positions) -> Subgraph:
        """Return one item's computation graph as it would be if there were no other `arcs`."""
        return self.adjacency.around(self.centres(item), hops, within=arcs)

    def pair_keys(self, arcs: Positions) -> Positions:
        """Return a number for each arc. Two arcs share one if deleting an edge takes both."""
        source = self.adjacency.source[arcs]
        target = self.adjacency.target[arcs]
        if not self.graph.directed or self.arcs.backward is not None:
            source, target = np.minimum(source, target), np.maximum(source, target)
        keys: Positions = source * self.graph.num_nodes + target
        return keys

    def choices(self, arcs: Positions) -> Positions:
        """Number from 0 the things that are kept or dropped among `arcs` [l]: the pairs if tied, else the arcs."""
        if not self.tied:
            return np.arange(len(arcs))
        return np.unique(self.pair_keys(arcs), return_inverse=True)[1]

    def whole_pairs(self, arcs: Positions) -> Positions:
        """Return `arcs` and the other arcs of their pairs, in ascending order."""
        nodes = np.union1d(self.adjacency.source[arcs], self.adjacency.target[arcs])
        among = self.adjacency.edges_among(nodes)
        return among[np.isin(self.pair_keys(among), self.pair_keys(arcs))]

    def count_edges(self, arcs: Positions) -> int:
        """Count the edges behind some distinct arcs, as a budget does."""
        if self.tied:
            return len(np.unique(self.pair_keys(arcs)))
        return len(self.distinct_edges(arcs))

    def count_neighbours(self, node: int) -> int:
        """Return how many other nodes can send to this one."""
        starts = self.adjacency.starts
        own_loop = 0 if self.arcs.loops is None else 1
        return int(starts[node + 1] - starts[node]) - own_loop

    def edges_of(self, arcs: Positions) -> Positions:
        """Return the edge along each of `arcs` [l], and the one against it if that is read, as [l, 1 or 2].

        Where there is no such edge, the entry is `NO_EDGE`.
        """
        if self.arcs.are_edges:
            return arcs[:, None]
        return self._edges_of_arcs[arcs]

    def distinct_edges(self, arcs: Positions) -> Positions:
        """Return the graph's edges behind some distinct arcs, each one once."""
        if self.arcs.are_edges:
            return arcs
        edges = np.unique(self.edges_of(arcs))
        return edges.compress(edges != NO_EDGE)

    def edges_at(self, nodes: Positions) -> Positions:
        """Return the graph's edges that start or end in one of `nodes`, in ascending order."""
        return np.union1d(edges_into(self.graph, nodes), edges_out_of(self.graph, nodes))

    @cached_property
    def ground_truth(self) -> Tensor | None:
        """[L] bool: the arcs along a ground-truth edge. None if the data marks no such edges."""
        if self.graph.edge_truth is None:
            return None
        return torch.stack(self.arcs.on_arcs(self.graph.edge_truth)).any(0)

    @cached_property
    def _edges_of_arcs(self) -> Positions:
        edges = torch.arange(self.graph.num_edges, device="cpu")
        return torch.stack(self.arcs.on_arcs(edges, NO_EDGE), dim=1).numpy()
