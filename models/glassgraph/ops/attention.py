"""GATv2 attention under an edge mask (equation 6 of the MapSelect paper).

Nodes come first in every tensor, then any number of batch dimensions `...`, then heads and channels.
The T nodes that receive messages are the first T of the N that send them. Self-loops are not among the
edges: every node attends to itself, with mask 1.

Gathers use `index_select`, because the gradient of `x[index]` varies from run to run.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from glassgraph.ops.entmax import entmax


class PerEdge(NamedTuple):
    """A value for each edge, [E, ..., H], and for each receiving node's self-loop, [T, ..., H]."""

    edges: Tensor
    loops: Tensor


def pair_scores(sent: Tensor, received: Tensor, vector: Tensor) -> Tensor:
    """Return GATv2's score [E, ..., H] of each edge.

    Args:
        sent: [E, ..., H, C], the projection of each edge's source.
        received: [E, ..., H, C], the projection of its target.
        vector: [H, C], the attention vector.
    """
    # As a product with a block-diagonal matrix, which is several times quicker than a sum over a few channels.
    blocks = (_own_channels(sent) * vector.flatten().to(sent.dtype)).T
    return leaky_relu(sent.flatten(-2) + received.flatten(-2), 0.2, inplace=True) @ blocks


def _own_channels(like: Tensor) -> Tensor:
    """Return [H, H * C] for `like` [..., H, C]: 1 where a channel is the head's."""
    return _blocks(like.shape[-2], like.shape[-1], like.dtype, like.device)


@lru_cache(64)
def _blocks(heads: int, width: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.eye(heads, dtype=dtype, device=device).repeat_interleave(width, dim=1)


def per_link(attributes: Tensor, weight: Tensor, sent: Tensor) -> Tensor:
    """Return what `attributes` [E, A] add to the messages `sent` [E, ..., H, C], under `weight` [A, H * C]."""
    added = attributes.to(sent.dtype) @ weight.to(sent.dtype)
    return added.view(len(sent), *[1] * (sent.dim() - 3), *sent.shape[-2:])


def dropped(x: Tensor, rate: float) -> Tensor:
    """Apply dropout, from uniform draws, which on a CPU are much quicker than torch's Bernoulli ones."""
    if not rate:
        return x
    return x * torch.rand_like(x).ge_(rate).div_(1 - rate)


def masked_entmax(scores: PerEdge, target: Tensor, mask: Tensor | None, alpha: float) -> PerEdge:
    """Return `masked_softmax` with α-entmax in softmax's place."""
    edges, loops = scores
    if mask is not None:
        edges = edges.where(mask.unsqueeze(-1) > 0, -torch.inf)
    index = torch.cat([target, torch.arange(len(loops), device=target.device)])
    weights = entmax(torch.cat([edges, loops.expand(-1, *edges.shape[1:])]), index, alpha)
    edges, loops = weights.split([len(edges), len(loops)])
    if mask is None:
        return PerEdge(edges, loops)
    return _normalised(edges * mask.unsqueeze(-1), loops, target)


def _normalised(edges: Tensor, loops: Tensor, target: Tensor) -> PerEdge:
    total = loops.index_add(0, target, edges)
    return PerEdge(edges / total.index_select(0, target), loops / total)


def masked_softmax(scores: PerEdge, target: Tensor, mask: Tensor | None) -> PerEdge:
    """Return the softmax over each node's edges and self-loop, multiplied by a mask and renormalised.

    Args:
        scores: Of the edges and the self-loops.
        target: [E], the node that receives each edge.
        mask: [E, ...], from 0 to 1. None keeps every edge.
    """
    edges, loops = scores
    if mask is not None:
        # Before the maximum is taken: a high score on a dropped edge would underflow the others.
        edges = edges.where(mask.unsqueeze(-1) > 0, -torch.inf)
    loops = loops.expand(-1, *edges.shape[1:])
    spread = target.view(-1, *[1] * (edges.dim() - 1)).expand_as(edges)
    peak = loops.detach().scatter_reduce(0, spread, edges.detach(), "amax")
    edges = (edges - peak.index_select(0, target)).exp()
    loops = (loops - peak).exp()
    if mask is not None:
        edges = edges * mask.unsqueeze(-1)
    return _normalised(edges, loops, target)


def aggregate(attention: PerEdge, sent: Tensor, own: Tensor, target: Tensor) -> Tensor:
    """Return [T, ..., H, C]: each node's weighted sum of its edges' messages and its own.

    Args:
        attention: The weights.
        sent: [E, ..., H, C], the message along each edge.
        own: [T, ..., H, C], each node's message to itself.
        target: [E], the node that receives each edge.
    """
    spread = _own_channels(sent)
    own_part = (attention.loops @ spread) * own.flatten(-2)
    has_batch = sent.dim() > 3 or attention.edges.dim() > 2
    if attention.edges.requires_grad and not has_batch:
        summed = _WeightedSum.apply(attention.edges, sent.flatten(-2), spread, target, len(own))  # type: ignore[no-untyped-call]
        total = own_part + summed
    else:
        total = own_part.index_add_(0, target, (attention.edges @ spread) * sent.flatten(-2))
    by_head: Tensor = total.unflatten(-1, sent.shape[-2:])
    return by_head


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
