"""Who supplied a contribution, and which of those nodes to list."""

from collections.abc import Sequence
from typing import final

import numpy as np

from glassgraph.graph import Graph
from glassgraph.graph.change import edges_into, edges_out_of
from glassgraph.graph.neighbourhood import Positions
from glassgraph.terms.inputs import Floats
from glassgraph.terms.part import Shares

# A node that gave less than this share of what the largest supplier gave has given nothing.
_ROUNDING = 1e-9


@final
class Supply:
    """What each node within reach gave to the contribution of some terms to one item.

    Args:
        shares: Those of each part.
        most_steps: How far the model reads.

    Attributes:
        nodes: [n] ascending, with the `contribution` of each, and its `hop`: the steps to the item.
        by_distance: [most_steps + 1], the contribution by the distance that it came from.
        influence: [most_steps + 1], each distance's share of the absolute amounts.
        complete: False if some suppliers were not traced.
    """

    def __init__(self, shares: Sequence[Shares], most_steps: int) -> None:
        steps = np.concatenate([part.steps for part in shares])
        amounts = np.concatenate([part.amounts for part in shares])
        self.nodes, entry = np.unique(np.concatenate([part.nodes for part in shares]), return_inverse=True)
        self.contribution: Floats = np.bincount(entry, amounts).astype(np.float64)
        sizes = np.abs(self.contribution)
        self.contribution[sizes < _ROUNDING * sizes.max(initial=0)] = 0
        self.hop = np.full(len(self.nodes), most_steps)
        np.minimum.at(self.hop, entry, steps)
        # Within a whole graph every node is at hop 0, and an entry's own steps say how far it travelled.
        distances = steps if np.count_nonzero(self.hop == 0) > 1 else self.hop[entry]
        self.by_distance = np.bincount(distances, amounts, most_steps + 1)
        self.influence = shares_of(np.bincount(distances, np.abs(amounts), most_steps + 1).astype(np.float64))
        self.complete = all(part.complete for part in shares)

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


def shares_of(sizes: Floats) -> Floats:
    """Return `sizes` scaled to sum to 1, unless all are 0."""
    shares: Floats = sizes / (sizes.sum() or 1)
    return shares
