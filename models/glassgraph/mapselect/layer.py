"""The masked GATv2 layer."""

from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from glassgraph.ops.attention import PerEdge, aggregate, masked_softmax, pair_scores
from glassgraph.ops.sparse import SparseRows


class Messages(NamedTuple):
    """All that a layer computes before it sees the mask. Shapes are those of `ops.attention`."""

    scores: PerEdge
    sent: Tensor
    own: Tensor
    root: Tensor | None
    target: Tensor


@final
class MaskedGATv2(nn.Module):
    """PyG's `GATv2Conv` with its heads concatenated, under a mask that is an argument and not state.

    The three steps are separate so that callers can keep what they do not change: `project` depends on the
    features alone, `messages` on the edges too, and only `attend` on the mask.
    """

    def __init__(self, inputs: int, heads: int, width: int, root: bool = False, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.width, self.dropout = heads, width, dropout
        # The projections of sender, receiver and root, side by side: one product serves all three.
        parts = [nn.init.xavier_uniform_(torch.empty(inputs, heads * width)) for _ in range(3 if root else 2)]
        self.weight = nn.Parameter(torch.cat(parts, dim=1))
        self.shift = nn.Parameter(torch.zeros(self.weight.shape[1]))
        self.vector = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width)))
        self.bias = nn.Parameter(torch.zeros(heads * width))

    def forward(self, x: Tensor, edge_index: Tensor, mask: Tensor | None = None) -> tuple[Tensor, PerEdge]:
        """From x [N, D], edges [2, E] without self-loops and mask [E] to outputs [N, H * C] and attention."""
        return self.attend(self.messages(self.project(x), edge_index), mask)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        """[N, ..., D] to [N, ..., P]; linear in `x`."""
        return x @ self.weight + self.shift

    def messages(self, projected: Tensor, edge_index: Tensor, receivers: int | None = None) -> Messages:
        """For edges [2, E] that all end in the first `receivers` nodes of `projected` [N, ..., P]."""
        source, target = edge_index
        sending, receiving, *root = projected.unflatten(-1, (-1, self.heads, self.width)).unbind(-3)
        sent, own, receiving = sending.index_select(0, source), sending[:receivers], receiving[:receivers]
        scores = PerEdge(
            pair_scores(sent, receiving.index_select(0, target), self.vector), pair_scores(own, receiving, self.vector)
        )
        return Messages(scores, sent, own, root[0][:receivers] if root else None, target)

    def attend(self, messages: Messages, mask: Tensor | None) -> tuple[Tensor, PerEdge]:
        """Outputs [T, ..., H * C] and attention under `mask` [E, ...]."""
        attention = weights = masked_softmax(messages.scores, messages.target, mask)
        if self.training and self.dropout:
            weights = PerEdge(*(dropout(part, self.dropout) for part in attention))
        out = aggregate(weights, messages.sent, messages.own, messages.target)
        if messages.root is not None:
            out = out + messages.root
        return out.flatten(-2) + self.bias, attention
