"""Sorting. On a CPU it goes through NumPy, whose vectorised sorts are several times quicker than torch's."""

import numpy as np
import torch
from torch import Tensor

_FEW = 3


def ascending(values: Tensor) -> Tensor:
    """The order of [E] values. Equal ones come in any order."""
    return torch.from_numpy(values.numpy().argsort()) if values.device.type == "cpu" else values.argsort()


def in_order(values: Tensor) -> Tensor:
    return torch.from_numpy(np.sort(values.numpy())) if values.device.type == "cpu" else values.sort().values


def kth_smallest(values: Tensor, k: int) -> Tensor:
    """[1], counting from 0."""
    if values.device.type == "cpu":
        return torch.from_numpy(np.partition(values.numpy(), k)[k : k + 1])
    return values.kthvalue(k + 1).values.reshape(1)


def by_group(values: Tensor, index: Tensor, stable: bool = False) -> Tensor:
    """Return the order of `values` [E] by their group `index` [E], and within it from the highest down.

    Equal values keep their order only if `stable`, which is slower.
    """
    order = values.argsort(descending=True, stable=True) if stable else ascending(-values)
    ranked = index.index_select(0, order) << 32 | torch.arange(len(order), device=order.device)
    return order.index_select(0, in_order(ranked) & (2**32 - 1))


def kth_largest(values: Tensor, index: Tensor, k: Tensor) -> Tensor:
    """[G]: each group's k[g]-th largest of [E] values, counting from 1. It is arbitrary for a group with fewer."""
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
        k, values = k.index_add(0, index, taken.long(), alpha=-1), values.masked_fill(taken, -torch.inf)
        top = lowest.scatter_reduce(0, index, values, "amax")
        found = top.where(k > 0, found)
    return found


def _ordered_bits(bits: Tensor) -> Tensor:
    """Between a float32's bits and an int32 that sorts as it does, either way."""
    return (bits >> 31).bitwise_and_(2**31 - 1).bitwise_xor_(bits)
