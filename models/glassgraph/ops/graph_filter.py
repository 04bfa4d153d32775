"""Polynomial graph filters: `Z = sum_h taps[h] S^h X`, where the shift S takes one step along the edges."""

from collections.abc import Iterator

import torch
from torch import Tensor

from glassgraph.ops.sorting import in_order
from glassgraph.ops.sparse import csr, row_starts


def both_ways(edge_index: Tensor, nodes: int) -> Tensor:
    """Return [2, L]: each of the edges [2, E] and its reverse, once, sorted by target."""
    source, target = edge_index
    keys = in_order(torch.cat([target * nodes + source, source * nodes + target])).unique_consecutive()
    return torch.stack([keys % nodes, keys // nodes])


def shift_operator(
    edge_index: Tensor,
    nodes: int,
    averaging: bool,
    self_loops: bool,
    degree: Tensor | None = None,
) -> Tensor:
    """Return S as sparse [N, N] float64, with a row for each target.

    Args:
        edge_index: [2, E].
        nodes: N.
        averaging: Whether each row sums to 1. Otherwise S is normalised symmetrically, and so must the edges be.
        self_loops: Whether each node is its own neighbour. One without edges always is, so that it keeps its value.
        degree: [N]. If the edges are part of a larger graph's, the degrees there, by which S is then normalised.
    """
    is_looped = (edge_index[1].bincount(minlength=nodes) == 0) | self_loops
    loops = is_looped.nonzero().squeeze(1).expand(2, -1)
    sizes = None if degree is None else degree + is_looped
    return step_operator(torch.cat([edge_index, loops], dim=1), nodes, averaging, sizes)


def step_operator(edge_index: Tensor, nodes: int, averaging: bool = True, degree: Tensor | None = None) -> Tensor:
    """Return the same as `shift_operator` without any self-loop, so that a node without edges has a row of zeros."""
    keys = in_order(edge_index[1] * nodes + edge_index[0])
    source = keys % nodes
    target = keys // nodes
    if degree is None:
        degree = target.bincount(minlength=nodes)
    sizes = degree.double()
    values = 1 / sizes[target] if averaging else (sizes[target] * sizes[source]).rsqrt()
    return csr(row_starts(target, nodes), source, values, nodes)


def powers(shift: Tensor, x: Tensor, count: int) -> Iterator[Tensor]:
    """Yield X, S X, S^2 X, ...: `count` tensors [N, D]."""
    for hop in range(count):
        if hop:
            x = shift @ x
        yield x


def apply_filter(shift: Tensor, x: Tensor, taps: Tensor) -> Tensor:
    """Return Z [N, D] from `x` [N, D] and `taps` [R + 1], by Horner's rule."""
    z = taps[-1] * x
    for tap in taps.flip(0)[1:]:
        z = torch.addcmul(shift @ z, tap, x)
    return z
