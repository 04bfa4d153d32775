"""The masked GATv2 layer."""

from itertools import pairwise, starmap
from typing import NamedTuple, final

import torch
from torch import Tensor, nn

from glassgraph.ops.attention import PerEdge, aggregate, dropped, masked_entmax, masked_softmax, pair_scores, per_link
from glassgraph.ops.sparse import SparseRows

# A score that wins attention only where nothing else is kept.
LAST_RESORT = -1e4
_CELLS_AT_ONCE = {True: 500_000, False: 100_000_000}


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

    def __init__(
        self,
        inputs: int,
        heads: int,
        width: int,
        root: bool = False,
        dropout: float = 0.0,
        attributes: int = 0,
        keep_self_loops: bool = True,
        alpha: float = 1,
        two_way: bool = False,
    ) -> None:
        """A link's `attributes` are added to its message, so they shape both what is said and the attention to it.

        Without `keep_self_loops`, self-loops are expected among the edges. An `alpha` above 1 makes softmax entmax.
        With `two_way`, every other head reads only incoming edges and the rest only outgoing ones.
        """
        super().__init__()
        self.heads, self.width, self.dropout = heads, width, dropout
        self.keep_self_loops, self.alpha, self.two_way = keep_self_loops, alpha, two_way and heads > 1
        # The projections of sender, receiver and root, side by side: one product serves all three.
        parts = [nn.init.xavier_uniform_(torch.empty(inputs, heads * width)) for _ in range(3 if root else 2)]
        self.weight = nn.Parameter(torch.cat(parts, dim=1))
        self.shift = nn.Parameter(torch.zeros(self.weight.shape[1]))
        self.vector = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width)))
        self.bias = nn.Parameter(torch.zeros(heads * width))
        self.edge_weight = (
            nn.Parameter(nn.init.xavier_uniform_(torch.empty(attributes, heads * width))) if attributes else None
        )

    def forward(self, x: Tensor, edge_index: Tensor, mask: Tensor | None = None) -> tuple[Tensor, PerEdge]:
        """From x [N, D], edges [2, E] without self-loops and mask [E] to outputs [N, H * C] and attention."""
        return self.attend(self.messages(self.project(x), edge_index), mask)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        """[N, ..., D] to [N, ..., P]; linear in `x`."""
        return x @ self.weight + self.shift

    def messages(
        self,
        projected: Tensor,
        edge_index: Tensor,
        receivers: int | None = None,
        attributes: Tensor | None = None,
        skip: int = 0,
    ) -> Messages:
        """For edges [2, E] that all end in the first `receivers` nodes of `projected` [N, ..., P].

        With `skip`, that many of those nodes are left out, and targets count from the next.
        """
        source, target = edge_index
        parts = projected.unflatten(-1, (-1, self.heads, self.width)).unbind(-3)
        (sending, *_), (own, receiving, *root) = parts, (part[skip:receivers] for part in parts)
        sent, target = sending.index_select(0, source), target - skip if skip else target
        if attributes is not None and self.edge_weight is not None:
            sent = sent + per_link(attributes, self.edge_weight, sent)
        loops = pair_scores(own, receiving, self.vector)
        loops = loops if self.keep_self_loops else torch.full_like(loops, LAST_RESORT)
        scores = pair_scores(sent, receiving.index_select(0, target), self.vector)
        if self.two_way and attributes is not None:
            scores = scores + self.shut(attributes).view(len(scores), *[1] * (scores.dim() - 2), self.heads)
        return Messages(PerEdge(scores, loops), sent, own, root[0] if root else None, target)

    def sweep(
        self, projected: Tensor, edge_index: Tensor, mask: Tensor | None, attributes: Tensor | None
    ) -> tuple[Tensor, PerEdge]:
        """`attend` on a whole graph whose edges are sorted by target, a stretch of nodes at a time.

        Memory stays bounded, and on a CPU the messages stay in its cache.
        """
        target, step = edge_index[1].contiguous(), _CELLS_AT_ONCE[projected.is_cpu] // (self.heads * self.width + 8)
        cuts = sorted({*range(0, len(projected), step), *target[::step].tolist(), len(projected)})
        firsts = torch.searchsorted(target, target.new_tensor(cuts)).tolist()
        out = projected.new_empty(len(projected), self.heads * self.width)
        attention = PerEdge(*(projected.new_empty(count, self.heads) for count in (len(target), len(projected))))
        for nodes, edges in zip(starmap(slice, pairwise(cuts)), starmap(slice, pairwise(firsts)), strict=True):
            own = None if attributes is None else attributes[edges]
            messages = self.messages(projected, edge_index[:, edges], nodes.stop, own, nodes.start)
            out[nodes], (attention.edges[edges], attention.loops[nodes]) = self.attend(
                messages, None if mask is None else mask[edges]
            )
        return out, attention

    def shut(self, attributes: Tensor) -> Tensor:
        """[E, H]: 0 where a head reads a link, and far below any score where it does not."""
        ways = attributes[:, :: attributes.shape[1] // 2]
        return 2 * LAST_RESORT * (ways.amax(1, keepdim=True) - ways).repeat(1, self.heads)[:, : self.heads]

    def weigh(self, messages: Messages, mask: Tensor | None) -> PerEdge:
        """The attention under `mask` [E, ...]."""
        if self.alpha > 1:
            return masked_entmax(messages.scores, messages.target, mask, self.alpha)
        return masked_softmax(messages.scores, messages.target, mask)

    def attend(self, messages: Messages, mask: Tensor | None) -> tuple[Tensor, PerEdge]:
        """Outputs [T, ..., H * C] and attention under `mask` [E, ...]."""
        attention = self.weigh(messages, mask)
        weights = PerEdge(*(dropped(part, self.dropout * self.training) for part in attention))
        out = aggregate(weights, messages.sent, messages.own, messages.target)
        if messages.root is not None:
            out = out + messages.root
        return out.flatten(-2) + self.bias, attention
