"""Polynomial graph filters: `Z = sum_h taps[h] S^h X`."""

from collections.abc import Iterator

import torch
from torch import Tensor

from glassgraph.ops.sorting import in_order
from glassgraph.ops.sparse import csr, row_starts


def both_ways(edge_index: Tensor, nodes: int) -> Tensor:
    """[2, E']: each edge and its reverse, once, sorted by target."""
    source, target = edge_index
    keys = in_order(torch.cat([target * nodes + source, source * nodes + target])).unique_consecutive()
    return torch.stack([keys % nodes, keys // nodes])


def shift_operator(edge_index: Tensor, nodes: int, averaging: bool, self_loops: bool) -> Tensor:
    """S, sparse [N, N] float64, with a row for each target of the edges [2, E].

    Its rows sum to 1 if `averaging`; otherwise it is normalised symmetrically, and the edges must be symmetric.
    A node without edges always
    has its self-loop, so that it keeps its own value.
    """
    looped = ((edge_index[1].bincount(minlength=nodes) == 0) | self_loops).nonzero().squeeze(1)
    return step_operator(torch.cat([edge_index, looped.expand(2, -1)], dim=1), nodes, averaging)


def step_operator(edge_index: Tensor, nodes: int, averaging: bool = True) -> Tensor:
    """The same without any added self-loop, so that a node without edges has a row of zeros."""
    source, target = edge_index
    keys = in_order(target * nodes + source)
    source, target = keys % nodes, keys // nodes
    size = target.bincount(minlength=nodes).double()
    values = 1 / size[target] if averaging else (size[target] * size[source]).rsqrt()
    return csr(row_starts(target, nodes), source, values, nodes)


def powers(shift: Tensor, x: Tensor, count: int) -> Iterator[Tensor]:
    """X, S X, S^2 X, ...: `count` tensors [N, D]."""
    for hop in range(count):
        x = shift @ x if hop else x
        yield x


def apply_filter(shift: Tensor, x: Tensor, taps: Tensor) -> Tensor:
    """Z [N, D] from x [N, D] and taps [R + 1], by Horner's rule."""
    z = taps[-1] * x
    for tap in taps.flip(0)[1:]:
        z = torch.addcmul(shift @ z, tap, x)
    return z
