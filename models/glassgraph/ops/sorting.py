"""Sorting. On a CPU it goes through NumPy, whose vectorised sorts are several times quicker than torch's."""

import numpy as np
import torch
from torch import Tensor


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


def by_group(values: Tensor, index: Tensor) -> Tensor:
    """The order of [E] values by their group, and within it from the highest down."""
    order = ascending(-values)
    ranked = index.index_select(0, order) << 32 | torch.arange(len(order), device=order.device)
    return order.index_select(0, in_order(ranked) & (2**32 - 1))
