"""The ways along which messages travel. On a directed graph they need not be its edges."""

from typing import NamedTuple

import torch
from torch import Tensor


class Links(NamedTuple):
    """Two nodes have at most one link each way, however many edges join them.

    Attributes:
        edge_index: [2, L], senders then receivers, sorted like a Graph's edges.
        forward: [E], the link that goes each edge's way; None if the links are the edges.
        backward: [E], the link that goes against it, if messages do.
        loops: [N], each node's link to itself, if self-loops compete for the budget.
    """

    edge_index: Tensor
    forward: Tensor | None = None
    backward: Tensor | None = None
    loops: Tensor | None = None

    def to(self, device: torch.device | str) -> "Links":
        return Links(self.edge_index.to(device), *(None if part is None else part.to(device) for part in self[1:]))

    def ways(self, values: Tensor) -> list[Tensor]:
        """The links' `values` [..., L] on the edges [..., E]: forward, and backward if there is such a way."""
        return [values] if self.forward is None else [values[..., way] for way in self[1:3] if way is not None]

    def spread(self, values: Tensor, fill: float = 0) -> list[Tensor]:
        """The edges' `values` [E, ...] on the links [L, ...]: of the edge that goes the same way, and the other."""
        if self.forward is None:
            return [values]
        empty = values.new_full((self.edge_index.shape[1], *values.shape[1:]), fill)
        return [empty.index_copy(0, way, values) for way in self[1:3] if way is not None]

    def counted(self, values: Tensor) -> Tensor:
        """Those of `values` [L] that a share of all edges is a share of."""
        own = self.ways(values)[0]
        return own if self.loops is None else torch.cat([own, values[self.loops]])


def links_of(edge_index: Tensor, nodes: int, both_ways: bool, with_loops: bool) -> Links:
    if not both_ways and not with_loops:
        return Links(edge_index)
    source, target = edge_index
    keys = [
        target * nodes + source,
        (source * nodes + target)[: len(source) * both_ways],
        torch.arange(nodes * with_loops, device=edge_index.device) * (nodes + 1),
    ]
    distinct, places = torch.cat(keys).unique(return_inverse=True)
    forward, backward, loops = places.split([len(part) for part in keys])
    ends = torch.stack([distinct % nodes, distinct // nodes])
    return Links(ends, forward, backward if both_ways else None, loops if with_loops else None)
