"""GATv2 attention under an edge mask (equation 6 of the MapSelect paper), in torch or in NumPy.

Nodes come first in every array, then any number of batch dimensions `...`, then the H heads, or all their H * C
channels. The T nodes that receive messages are the first T of the N that send them. Self-loops are not among the
edges: every node attends to itself, with mask 1.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from glassgraph.ops.arrays import Array, add_at, as_type_of, leaky_relu_, library, max_at, take
from glassgraph.ops.entmax import entmax


class PerEdge(NamedTuple):
    """A value for each edge, [E, ..., H], and for each receiving node's self-loop, [T, ..., H]."""

    edges: Array
    loops: Array


def pair_scores(sent: Array, received: Array, vector: Array) -> Array:
    """Return GATv2's score [E, ..., H] of each edge.

    Args:
        sent: [E, ..., H * C], the projection of each edge's source.
        received: [E, ..., H * C], the projection of its target.
        vector: [H, C], the attention vector.
    """
    # As a product with a block-diagonal matrix, which is several times quicker than a sum over a few channels.
    blocks = (_own_channels(len(vector), sent) * as_type_of(vector.reshape(-1), sent)).T
    return leaky_relu_(sent + received, 0.2) @ blocks


def _own_channels(heads: int, like: Array) -> Array:
    """Return [H, H * C] for `like` [..., H * C]: 1 where a channel is the head's."""
    return _blocks(library(like), heads, like.shape[-1] // heads, like.dtype, like.device)


@lru_cache(64)
def _blocks(xp: Any, heads: int, width: int, dtype: Any, device: Any) -> Array:
    with torch.inference_mode(False):
        return xp.asarray(np.eye(heads).repeat(width, axis=1), dtype=dtype, device=device)


def with_batch_axes(columns: Array, like: Array) -> Array:
    """Give the edges' `columns` [E, A] the precision of `like` [E, ..., F], and an axis for each of its batch axes."""
    return as_type_of(columns, like).reshape(len(columns), *[1] * (like.ndim - 2), columns.shape[1])


def dropped(x: Array, rate: float) -> Array:
    """Apply dropout, from uniform draws, which on a CPU are much quicker than torch's Bernoulli ones."""
    if not rate:
        return x
    return x * torch.rand_like(x).ge_(rate).div_(1 - rate)


def masked_softmax(scores: PerEdge, target: Array, mask: Array | None, alpha: float = 1) -> PerEdge:
    """Return the softmax over each node's edges and self-loop, multiplied by a mask and renormalised.

    Args:
        scores: Of the edges and the self-loops.
        target: [E], the node that receives each edge.
        mask: [E, ...], from 0 to 1. None keeps every edge.
        alpha: Above 1, α-entmax takes the place of softmax.
    """
    edges, loops = scores
    xp = library(edges)
    if mask is not None:
        # Before the maximum is taken: a high score on a dropped edge would underflow the others.
        edges = xp.where(mask[..., None] > 0, edges, -np.inf)
    if loops.shape[1:] != edges.shape[1:]:
        loops = xp.broadcast_to(loops, (len(loops), *edges.shape[1:]))
    if alpha > 1:
        groups = xp.concatenate([target, xp.arange(len(loops), device=target.device)])
        joined = xp.concatenate([edges, loops])
        weights = entmax(
            torch.as_tensor(joined, device=joined.device), torch.as_tensor(groups, device=joined.device), alpha
        )
        in_kind = weights.numpy() if xp is np else weights
        edges, loops = in_kind[: len(edges)], in_kind[len(edges) :]
    else:
        peak = max_at(loops, target, edges)
        edges = xp.exp(edges - take(peak, target))
        loops = xp.exp(loops - peak)
    if mask is not None:
        edges = edges * mask[..., None]
    total = add_at(loops, target, edges)
    return PerEdge(edges / take(total, target), loops / total)


def aggregate(attention: PerEdge, sent: Array, own: Array, target: Array) -> Array:
    """Return [T, ..., H * C]: each node's weighted sum of its edges' messages and its own.

    Args:
        attention: The weights.
        sent: [E, ..., H * C], the message along each edge.
        own: [T, ..., H * C], each node's message to itself.
        target: [E], the node that receives each edge.
    """
    weights = attention.edges
    spread = _own_channels(weights.shape[-1], sent)
    own_part = (attention.loops @ spread) * own
    if isinstance(weights, Tensor) and weights.requires_grad and weights.ndim == sent.ndim == 2:
        return own_part + _WeightedSum.apply(weights, sent, spread, target, len(own))  # type: ignore[no-untyped-call]
    return add_at(own_part, target, (weights @ spread) * sent)


def rollout(attention: Sequence[PerEdge], edge_index: np.ndarray, num_nodes: int, dense: bool = False) -> Any:
    """Multiply the layers' attention matrices (the paper's appendix C).

    Args:
        attention: For each layer from the first, that of its first e edges [e] and of its T receivers [T], in NumPy.
        edge_index: [2, E], sorted by target.
        num_nodes: N.
        dense: Whether to use plain arrays, which is quicker for a few nodes.

    Returns:
        [T, N], for the last layer's receivers: the share of each one's attention that flows from each node. Unless
        `dense`, it is a SciPy CSR matrix.
    """
    product = None
    for edges, loops in attention:
        source, target = edge_index[:, : len(edges)]
        shape = len(loops), num_nodes if product is None else product.shape[0]
        if dense:
            matrix = np.eye(*shape) * loops[:, None]
            matrix[target, source] += edges
        else:
            starts = target.searchsorted(np.arange(len(loops) + 1))
            matrix = csr_array((edges, source, starts), shape=shape) + diags_array(loops, shape=shape)
        product = matrix if product is None else matrix @ product
    return product


class _WeightedSum(torch.autograd.Function):
    """The edges' part of `aggregate`, in place, since on a CPU fresh memory costs more than the arithmetic."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, sent: Tensor, spread: Tensor, target: Tensor, receivers: int) -> Tensor:
        ctx.save_for_backward(weights, sent, spread, target)
        return sent.new_zeros(receivers, sent.shape[1]).index_add_(0, target, (weights @ spread).mul_(sent))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        weights, sent, spread, target = ctx.saved_tensors
        each = gradients[0].index_select(0, target)
        of_sent = (weights @ spread).mul_(each)
        return each.mul_(sent) @ spread.T, of_sent, None, None, None
