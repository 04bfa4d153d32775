"""Who supplied a contribution, and which of those nodes to list."""

from collections.abc import Sequence
from typing import NamedTuple, final

import numpy as np

from glassgraph.graph import Graph
from glassgraph.graph.change import edges_into, edges_out_of
from glassgraph.graph.neighbourhood import Positions
from glassgraph.terms.inputs import Floats
from glassgraph.terms.part import Shares

# A node that gave less than this share of what the largest supplier gave has given nothing.
_ROUNDING = 1e-9


class Supply(NamedTuple):
    """What each node within reach gave to the contribution of some terms to one item.

    Attributes:
        nodes: [n] ascending, with the `contribution` of each, and its `hop`: the steps to the item.
        by_distance: [most_steps + 1], the contribution by the distance that it came from.
        influence: [most_steps + 1], each distance's share of the absolute amounts.
        complete: False if some suppliers were not traced.
    """

    nodes: Positions
    contribution: Floats
    hop: Positions
    by_distance: Floats
    influence: Floats
    complete: bool

    def connected(self, graph: Graph, limit: int) -> Positions:
        """Return positions in `nodes`: the item's own, and its largest suppliers, each with a path to the item."""
        size = np.abs(self.contribution)
        largest = np.argsort(-size, kind="stable")
        picked = dict.fromkeys(largest[self.hop[largest] == 0][:limit].tolist())
        for candidate in largest[: min(limit, int(np.count_nonzero(size)))].tolist():
            path = [candidate]
            while path[-1] not in picked:
                path.append(max(self._nearer(graph, path[-1]), key=lambda node: (node in picked, size[node])))
            if len(picked) + len(path) - 1 > limit:
                break
            picked |= dict.fromkeys(path)
        return np.array(sorted(picked, key=lambda node: (self.hop[node] > 0, -size[node])))

    def _nearer(self, graph: Graph, position: int) -> list[int]:
        """Return the positions of a node's neighbours that are nearer to the item."""
        node = self.nodes[position : position + 1]
        source, target = graph.edge_index.numpy()
        neighbours = source[edges_into(graph, node)]
        if graph.directed:
            neighbours = np.append(neighbours, target[edges_out_of(graph, node)])
        places = np.searchsorted(self.nodes, neighbours).clip(max=len(self.nodes) - 1)
        is_nearer = (self.nodes[places] == neighbours) & (self.hop[places] < self.hop[position])
        nearer: list[int] = places[is_nearer].tolist()
        return nearer


@final
class Supplies:
    """The `Supply` of each of q totals, one after another in the same arrays.

    Args:
        shares: Those of each part. Every total has at least one entry.
        complete: [q].
        most_steps: How far the model reads.
        num_nodes: N.

    Attributes:
        owners: The total that each of `nodes` gave to, ascending.
    """

    def __init__(self, shares: Sequence[Shares], complete: np.ndarray, most_steps: int, num_nodes: int) -> None:
        owners, nodes, steps, amounts = map(np.concatenate, zip(*shares, strict=True))
        keys, entry = np.unique(owners * num_nodes + nodes, return_inverse=True)
        self.owners, self.nodes = np.divmod(keys, num_nodes)
        self._starts = self.owners.searchsorted(np.arange(len(complete) + 1))
        self.contribution: Floats = np.bincount(entry, amounts).astype(np.float64)
        sizes = np.abs(self.contribution)
        self.contribution[sizes < _ROUNDING * self._largest(sizes)] = 0
        self.hop = np.full(len(self.nodes), most_steps)
        np.minimum.at(self.hop, entry, steps)
        # Within a whole graph every node is at hop 0, and an entry's own steps say how far it travelled.
        is_whole_graph = np.bincount(self.owners, self.hop == 0) > 1
        cells = owners * (most_steps + 1) + np.where(is_whole_graph[owners], steps, self.hop[entry])
        shape = len(complete), most_steps + 1
        self.by_distance = np.bincount(cells, amounts, np.prod(shape)).reshape(shape).astype(np.float64)
        self.influence = shares_of(np.bincount(cells, np.abs(amounts), np.prod(shape)).reshape(shape))
        self.complete = complete

    def __getitem__(self, total: int) -> Supply:
        own = slice(*self._starts[total : total + 2])
        by_node = self.nodes[own], self.contribution[own], self.hop[own]
        return Supply(*by_node, self.by_distance[total], self.influence[total], bool(self.complete[total]))

    def suppliers(self) -> Positions:
        """Return [q]: how many nodes besides the item's own gave anything."""
        return np.bincount(self.owners[(self.hop > 0) & (self.contribution != 0)], minlength=len(self.complete))

    def hardest(self, signs: Floats, most: int, minor: float) -> Positions:
        """Return [q, most]: for each total, the nodes besides the item's own that pushed hardest, and then -1.

        Args:
            signs: [q], the direction that counts.
            most: How many to return at most.
            minor: A push must be over this share of the hardest, which may be the item's own.
        """
        pushed = self.contribution * signs[self.owners]
        # Of pushes that differ by rounding alone, the first node's counts as the harder.
        pushed = (pushed / self._largest(pushed).clip(min=np.finfo(float).eps)).round(7)
        found = np.flatnonzero((pushed > minor) & (self.hop > 0))
        found = found[np.lexsort((-pushed[found], self.owners[found]))]
        owners = self.owners[found]
        ranks = np.arange(len(found)) - owners.searchsorted(owners)
        hardest = np.full((len(signs), most), -1)
        hardest[owners[ranks < most], ranks[ranks < most]] = self.nodes[found[ranks < most]]
        return hardest

    def _largest(self, values: Floats) -> Floats:
        """Return, in the place of each of `values`, the largest that its total has."""
        largest: Floats = np.maximum.reduceat(values, self._starts[:-1])[self.owners]
        return largest


def shares_of(sizes: np.ndarray) -> Floats:
    """Return `sizes` scaled to sum to 1 along their last axis, unless all are 0."""
    totals = sizes.sum(-1, keepdims=True)
    shares: Floats = sizes / np.where(totals, totals, 1)
    return shares
