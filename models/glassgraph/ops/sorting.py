"""Sorting. On a CPU it goes through NumPy, whose vectorised sorts are several times quicker than torch's."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

# Up to this rank, peeling is quicker than sorting.
_FEW = 3
_SORTED_AT_ONCE = 4096


def ascending(values: Tensor) -> Tensor:
    """Return the order of `values` [E]. Equal ones come in any order."""
    if values.is_cpu:
        return torch.from_numpy(values.numpy().argsort())
    return values.argsort()


def in_order(values: Tensor) -> Tensor:
    """Return `values` [E], sorted."""
    if values.is_cpu:
        return torch.from_numpy(np.sort(values.numpy()))
    return values.sort().values


def kth_smallest(values: Tensor, k: int) -> Tensor:
    """Return [1]: the k-th smallest of `values` [E], counting from 0."""
    if values.is_cpu:
        return torch.from_numpy(np.partition(values.numpy(), k)[k : k + 1])
    return values.kthvalue(k + 1).values.reshape(1)


def by_group(values: Tensor, index: Tensor) -> Tensor:
    """Return the order of `values` [E] by their group `index` [E], and within it from the highest down."""
    return _grouped(ascending(-values), index)


def by_ascending_group(values: Tensor, index: Tensor) -> Tensor:
    """Do what `by_group` does, but equal values keep their order. The groups ascend, so a few are sorted at a time."""
    order = torch.empty_like(index)
    cuts = torch.searchsorted(index.contiguous(), index[::_SORTED_AT_ONCE].contiguous()).unique().tolist()
    for start, end in pairwise([*cuts, len(index)]):
        order[start:end] = start + _grouped(values[start:end].argsort(descending=True, stable=True), index[start:end])
    return order


def _grouped(order: Tensor, index: Tensor) -> Tensor:
    ranked = index.index_select(0, order) << 32 | torch.arange(len(order), device=order.device)
    return order.index_select(0, in_order(ranked) & (2**32 - 1))


def kth_largest(values: Tensor, index: Tensor, k: Tensor) -> Tensor:
    """Return [G]: each group's k-th largest value. It is arbitrary for a group with fewer.

    Args:
        values: [E].
        index: [E], the group of each.
        k: [G], counting from 1.
    """
    if (most := int(k.max())) <= _FEW:
        return _by_peeling(values, index, k, most)
    sizes = index.bincount(minlength=len(k))
    ends = sizes.cumsum(0)
    if values.dtype != torch.float32:
        return values[by_group(values, index)[(ends - sizes + k - 1).clamp(max=len(values) - 1)]]
    # A group and a float32 fit in one integer, so one plain sort orders both.
    keys = _ordered_bits(values.contiguous().view(torch.int32)).long().add_(index, alpha=2**32)
    return _ordered_bits(in_order(keys).index_select(0, (ends - k).clamp(min=0)).int()).view(torch.float32)


def _by_peeling(values: Tensor, index: Tensor, k: Tensor, rounds: int) -> Tensor:
    """Taking each group's maximum away a few times is quicker than a sort. Ties leave together."""
    lowest = values.new_full(k.shape, -torch.inf)
    found = top = lowest.scatter_reduce(0, index, values, "amax")
    for _ in range(rounds - 1):
        taken = values == top.index_select(0, index)
        k = k.index_add(0, index, taken.long(), alpha=-1)
        values = values.masked_fill(taken, -torch.inf)
        top = lowest.scatter_reduce(0, index, values, "amax")
        found = top.where(k > 0, found)
    return found


def _ordered_bits(bits: Tensor) -> Tensor:
    """Turn a float32's bits into an int32 that sorts as the float does, or such an int32 back."""
    return (bits >> 31).bitwise_and_(2**31 - 1).bitwise_xor_(bits)
