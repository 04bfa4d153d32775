"""The operations that torch and NumPy spell differently, so that one layer's source runs on both.

On a few edges, nearly all of torch's time is overhead, and NumPy is several times quicker.
"""

import math
from copy import copy
from typing import Any, TypeVar

import numpy as np
import torch
from scipy.special import expit
from torch import nn
from torch.nn import functional

Array = Any
"""A Tensor or a NumPy array. The arguments of one call are all of one kind."""
Module = TypeVar("Module", bound=nn.Module)


def in_numpy(module: Module) -> Module:
    """Return a frozen module on the CPU with its weights as NumPy arrays. Run it by `forward`, and not by a call."""
    twin = copy(module)
    for name, tensor in (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)):
        vars(twin)[name] = tensor.numpy()
    for name, child in module.named_children():
        vars(twin)[name] = in_numpy(child)
    return twin


def library(x: Array) -> Any:
    """Return `numpy` or `torch`, for the functions that have one name in both."""
    return np if isinstance(x, np.ndarray) else torch


def take(x: Array, index: Array) -> Array:
    """Return `x[index]`, whose gradient in torch would vary from run to run."""
    return x.take(index, 0) if isinstance(x, np.ndarray) else x.index_select(0, index)


def split_last(x: Array, size: int) -> list[Array]:
    """Cut the last axis into parts of one size. In torch, slices would each get a gradient as large as `x`."""
    if isinstance(x, np.ndarray):
        return [x[..., start : start + size] for start in range(0, x.shape[-1], size)]
    return list(x.split(size, dim=-1))


def add_at(start: Array, index: Array, values: Array) -> Array:
    """Return `start` [T, ...] with each of `values` [E, ...] added to the row that `index` [E] names."""
    if isinstance(start, np.ndarray):
        # For a few rows, a product is quicker than NumPy's own `add.at`.
        is_own = index == np.arange(len(start))[:, None]
        return start + (is_own @ values.reshape(len(index), math.prod(start.shape[1:]))).reshape(start.shape)
    if start.is_cuda and not values.requires_grad:
        # A GPU's `index_add` adds in whatever order its threads arrive, so an answer would not repeat exactly.
        return start.index_put((index,), values, accumulate=True)
    return start.index_add(0, index, values)


def max_at(start: Array, index: Array, values: Array) -> Array:
    """Do what `add_at` does, with the maximum in place of the sum, and without a gradient."""
    if isinstance(start, np.ndarray):
        highest = start.copy()
        np.maximum.at(highest, index, values)
        return highest
    spread = index.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    return start.detach().scatter_reduce(0, spread, values.detach(), "amax")


def as_type_of(x: Array, other: Array) -> Array:
    """Return `x` in the precision of `other`. NumPy runs in one precision throughout."""
    return x if isinstance(x, np.ndarray) else x.to(other.dtype)


def linear(layer: nn.Linear, x: Array) -> Array:
    if not isinstance(x, np.ndarray):
        return layer(x)
    return x @ layer.weight.T + (0 if layer.bias is None else layer.bias)


def elu(x: Array) -> Array:
    return np.maximum(x, np.expm1(np.minimum(x, 0))) if isinstance(x, np.ndarray) else functional.elu(x)


def leaky_relu_(x: Array, slope: float) -> Array:
    """The argument may be overwritten."""
    return np.maximum(x, slope * x) if isinstance(x, np.ndarray) else functional.leaky_relu_(x, slope)


def relu(x: Array) -> Array:
    return np.maximum(x, 0) if isinstance(x, np.ndarray) else x.relu()


def sigmoid(x: Array) -> Array:
    return expit(x) if isinstance(x, np.ndarray) else x.sigmoid()
