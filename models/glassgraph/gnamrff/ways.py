"""The ways in which columns are mixed over the graph.

An undirected graph has one. A directed graph has three, and each gives every column a feature of its own: the node's
own value, a mean over the nodes that its edges lead to, and a mean over those that they come from. For a flag
those two are counts, since one flagged neighbour says as much among fifty others as among two.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from glassgraph.ops.graph_filter import apply_filter, powers, shift_operator, step_operator


class Way(NamedTuple):
    """`H = first @ sum_h taps[h] shift^h`. Both are sparse [N, N], and one that is None is the identity."""

    first: Tensor | None
    shift: Tensor | None

    @property
    def sizes(self) -> Tensor | None:
        """[N]: how many nodes the first step averages over."""
        return None if self.first is None else self.first.crow_indices().diff()

    def counting(self, means: Tensor, flags: Tensor | None) -> Tensor:
        """`means` [N, D], with the columns that are `flags` [D] as counts."""
        return means if self.sizes is None or flags is None else means * self.sizes[:, None].where(flags, 1)

    def powers(self, x: Tensor, count: int) -> Iterator[Tensor]:
        for power in [x] * count if self.shift is None else powers(self.shift, x, count):
            yield power if self.first is None else self.first @ power

    def filtered(self, x: Tensor, taps: Tensor) -> Tensor:
        z = x if self.shift is None else apply_filter(self.shift, x, taps)
        return z if self.first is None else self.first @ z


def ways_of(edge_index: Tensor, nodes: int, directed: bool, averaging: bool, self_loops: bool) -> list[Way]:
    """Unless `directed`, the edges must stand in both directions."""
    if not directed:
        return [Way(None, shift_operator(edge_index, nodes, averaging, self_loops))]
    # A walk that reaches a dead end stays there. A node that has no first step gets the baseline.
    sides = edge_index.flip(0), edge_index
    return [Way(None, None), *(Way(step_operator(e, nodes), shift_operator(e, nodes, True, False)) for e in sides)]


def side_by_side(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
