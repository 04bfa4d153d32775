"""GATv2 attention under an edge mask (equation 6 of the MapSelect paper).

Nodes come first in every tensor, then any number of batch dimensions `...`, then heads and channels.
The T nodes that receive messages are the first T of the N that send them. Self-loops are not among the
edges: every node attends to itself, with mask 1.

Gathers use `index_select`, because the gradient of `x[index]` varies from run to run.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu


class PerEdge(NamedTuple):
    """A value for each edge, [E, ..., H], and for each receiving node's self-loop, [T, ..., H]."""

    edges: Tensor
    loops: Tensor


def pair_scores(sent: Tensor, received: Tensor, vector: Tensor) -> Tensor:
    """GATv2's score [E, ..., H] of projected endpoints [E, ..., H, C] under the attention vector [H, C]."""
    return (leaky_relu(sent + received, 0.2) * vector).sum(-1)


def masked_softmax(scores: PerEdge, target: Tensor, mask: Tensor | None) -> PerEdge:
    """Softmax over each node's edges and self-loop, multiplied by `mask` [E, ...] and renormalised."""
    edges, loops = scores
    if mask is not None:
        # Before the maximum is taken: a high score on a dropped edge would underflow the others.
        edges = edges.where(mask.unsqueeze(-1) > 0, -torch.inf)
    loops = loops.expand(-1, *edges.shape[1:])
    spread = target.view(-1, *[1] * (edges.dim() - 1)).expand_as(edges)
    peak = loops.detach().scatter_reduce(0, spread, edges.detach(), "amax")
    edges, loops = (edges - peak.index_select(0, target)).exp(), (loops - peak).exp()
    if mask is not None:
        edges = edges * mask.unsqueeze(-1)
    total = loops.index_add(0, target, edges)
    return PerEdge(edges / total.index_select(0, target), loops / total)


def aggregate(attention: PerEdge, sent: Tensor, own: Tensor, target: Tensor) -> Tensor:
    """Each node's weighted sum [T, ..., H, C] of its edges' messages [E, ..., H, C] and its own [T, ..., H, C]."""
    return (attention.loops.unsqueeze(-1) * own).index_add(0, target, attention.edges.unsqueeze(-1) * sent)
