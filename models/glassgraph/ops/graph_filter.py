"""Polynomial graph filters: `Z = sum_h taps[h] S^h X`, where the shift S takes one step along the edges."""

from collections.abc import Iterator

import torch
from torch import Tensor

from glassgraph.ops.sorting import in_order
from glassgraph.ops.sparse import csr, row_starts

_LOW_HALF = 2**32 - 1


def both_ways(edge_index: Tensor) -> Tensor:
    """Return [2, L]: each of the edges [2, E] and its reverse, once, sorted by target."""
    keys = in_order(torch.cat([_keys(edge_index), _keys(edge_index.flip(0))])).unique_consecutive()
    return torch.stack([keys & _LOW_HALF, keys >> 32])


def _keys(edge_index: Tensor) -> Tensor:
    return torch.add(edge_index[0], edge_index[1], alpha=2**32)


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
    keys = in_order(_keys(edge_index))
    target = keys >> 32
    source = keys.bitwise_and_(_LOW_HALF)
    if degree is None:
        degree = target.bincount(minlength=nodes)
    sizes = degree.double()
    values = (1 / sizes)[target] if averaging else (sizes[target] * sizes[source]).rsqrt()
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
