"""Links: the paths along which messages travel.

Usually the links are the graph's edges. They differ on a directed graph whose model also reads against the edges,
and where self-loops compete for the budget. Masks, budgets and attention are all about links; results are about edges.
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


class Links(NamedTuple):
    """Two nodes have at most one link in each direction, however many edges join them.

    Attributes:
        edge_index: [2, L], senders and then receivers, sorted like a Graph's edges.
        forward: [E], the link that goes along each edge. None if the links are the edges.
        backward: [E], the link that goes against each edge, if messages do.
        loops: [N], each node's link to itself, if self-loops compete for the budget.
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
        """E, the number of edges behind these links."""
        return self.edge_index.shape[1] if self.forward is None else len(self.forward)

    @property
    def _directions(self) -> list[Tensor]:
        return [links for links in (self.forward, self.backward) if links is not None]

    def to(self, device: torch.device | str) -> "Links":
        optional = [None if part is None else part.to(device) for part in (self.forward, self.backward, self.loops)]
        return Links(self.edge_index.to(device), *optional)

    def on_edges(self, values: Tensor) -> list[Tensor]:
        """Move the links' `values` [..., L] onto the edges [..., E]: those along them, and then those against them."""
        if self.are_edges:
            return [values]
        return [values[..., links] for links in self._directions]

    def on_links(self, values: Tensor, fill: float = 0) -> list[Tensor]:
        """Move the edges' `values` [E, ...] onto the links [L, ...].

        Returns:
            The value of the edge that goes each link's way and then, if messages go against the edges, that of the
            opposite edge. Where there is no such edge, the value is `fill`.
        """
        if self.are_edges:
            return [values]
        empty = values.new_full((self.edge_index.shape[1], *values.shape[1:]), fill)
        return [empty.index_copy(0, links, values) for links in self._directions]

    def budgeted(self, values: Tensor) -> Tensor:
        """Return those of `values` [L] that a share of all edges is a share of: one for each edge and self-loop."""
        along_edges = self.on_edges(values)[0]
        if self.loops is None:
            return along_edges
        return torch.cat([along_edges, values[self.loops]])


def links_of(edge_index: Tensor, num_nodes: int, both_ways: bool, with_loops: bool) -> Links:
    """Work out the links of a graph.

    Args:
        edge_index: [2, E], without self-loops or repeats.
        num_nodes: N.
        both_ways: Whether messages also go against the edges.
        with_loops: Whether each node has a link to itself.
    """
    if not both_ways and not with_loops:
        return Links(edge_index)
    source, target = edge_index
    nothing = source[:0]
    forward_keys = target * num_nodes + source
    backward_keys = source * num_nodes + target if both_ways else nothing
    loop_keys = torch.arange(num_nodes, device=edge_index.device) * (num_nodes + 1) if with_loops else nothing
    keys, places = torch.cat([forward_keys, backward_keys, loop_keys]).unique(return_inverse=True)
    forward, backward, loops = places.split([len(forward_keys), len(backward_keys), len(loop_keys)])
    return Links(
        edge_index=torch.stack([keys % num_nodes, keys // num_nodes]),
        forward=forward,
        backward=backward if both_ways else None,
        loops=loops if with_loops else None,
    )


@final
class LinkedGraph:
    """A graph with its links, and the look-ups between links, edges and nodes.

    Args:
        graph: The graph.
        links: Its links. By default they are its edges.
        tied: Whether the links of a *pair*, which are those that deleting one edge takes, are always kept together.
        has_prediction: [I] bool, if the model says nothing of some items, such as the nodes of another type.
        ends: For each node that stands for a possible edge between two others, the positions of those two.
    """

    def __init__(
        self,
        graph: Graph,
        links: Links | None = None,
        *,
        tied: bool = False,
        has_prediction: np.ndarray | None = None,
        ends: Mapping[int, tuple[int, int]] | None = None,
    ) -> None:
        self.graph = graph
        self.links = links or Links(graph.edge_index)
        self.adjacency = Adjacency(graph, self.links.edge_index)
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

    def around(self, item: int, hops: int, max_links: int | None = None) -> Subgraph:
        """Return one item's computation graph. It has fewer `hops` if more would take it past `max_links`."""
        return self.adjacency.around(self.centres(item), hops, max_edges=max_links)

    def along(self, item: int, hops: int, links: Positions) -> Subgraph:
        """Return one item's computation graph as it would be if there were no other `links`."""
        return self.adjacency.around(self.centres(item), hops, within=links)

    def pair_keys(self, links: Positions) -> Positions:
        """Return a number for each link. Two links share one if deleting an edge takes both."""
        source = self.adjacency.source[links]
        target = self.adjacency.target[links]
        if not self.graph.directed or self.links.backward is not None:
            source, target = np.minimum(source, target), np.maximum(source, target)
        keys: Positions = source * self.graph.num_nodes + target
        return keys

    def choices(self, links: Positions) -> Positions:
        """Number from 0 the things that are kept or dropped among `links` [l]: the pairs if tied, else the links."""
        if not self.tied:
            return np.arange(len(links))
        return np.unique(self.pair_keys(links), return_inverse=True)[1]

    def whole_pairs(self, links: Positions) -> Positions:
        """Return `links` and the other links of their pairs, in ascending order."""
        nodes = np.union1d(self.adjacency.source[links], self.adjacency.target[links])
        among = self.adjacency.edges_among(nodes)
        return among[np.isin(self.pair_keys(among), self.pair_keys(links))]

    def count_edges(self, links: Positions) -> int:
        """Count the edges behind some distinct links, as a budget does."""
        if self.tied:
            return len(np.unique(self.pair_keys(links)))
        return len(self.distinct_edges(links))

    def count_neighbours(self, node: int) -> int:
        """Return how many other nodes can send to this one."""
        starts = self.adjacency.starts
        own_loop = 0 if self.links.loops is None else 1
        return int(starts[node + 1] - starts[node]) - own_loop

    def edges_of(self, links: Positions) -> Positions:
        """Return the edge along each of `links` [l], and the one against it if that is read, as [l, 1 or 2].

        Where there is no such edge, the entry is `NO_EDGE`.
        """
        if self.links.are_edges:
            return links[:, None]
        return self._edges_of_links[links]

    def distinct_edges(self, links: Positions) -> Positions:
        """Return the graph's edges behind some distinct links, each one once."""
        if self.links.are_edges:
            return links
        edges = np.unique(self.edges_of(links))
        return edges.compress(edges != NO_EDGE)

    def edges_at(self, nodes: Positions) -> Positions:
        """Return the graph's edges that start or end in one of `nodes`, in ascending order."""
        return np.union1d(edges_into(self.graph, nodes), edges_out_of(self.graph, nodes))

    @cached_property
    def ground_truth(self) -> Tensor | None:
        """[L] bool: the links along a ground-truth edge. None if the data marks no such edges."""
        if self.graph.edge_truth is None:
            return None
        return torch.stack(self.links.on_links(self.graph.edge_truth)).any(0)

    @cached_property
    def _edges_of_links(self) -> Positions:
        edges = torch.arange(self.graph.num_edges, device="cpu")
        return torch.stack(self.links.on_links(edges, NO_EDGE), dim=1).numpy()
