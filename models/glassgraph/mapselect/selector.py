"""The selector: a learned score for every link."""

from abc import ABC
from typing import final

import torch
from torch import Tensor, nn

from glassgraph.mapselect.budgeting import SERVING_TEMPERATURE, TRAINING_TEMPERATURE, Budgeting
from glassgraph.mapselect.config import AttentionConfig
from glassgraph.mapselect.layer import LAST_RESORT
from glassgraph.mapselect.links import Links
from glassgraph.ops.attention import PerEdge, masked_softmax, pair_scores, per_link
from glassgraph.ops.sparse import SparseRows

__all__ = ["SERVING_TEMPERATURE", "TRAINING_TEMPERATURE", "Scoring", "Selector"]

_LARGEST_EXPONENT = 15
# Links are scored in blocks of about this many numbers, which stay in the CPU's cache.
_CELLS = 500_000


class Scoring(Budgeting, ABC):
    """One GATv2 scoring layer.

    Attributes:
        standard: the mean, deviation and shift of the training graph's raw scores, for all but the `paper` recipe.
    """

    standard: Tensor

    def __init__(self, inputs: int, edges: int, directed: bool, config: AttentionConfig, attributes: int = 0) -> None:
        super().__init__(edges, config)
        self.two_way = directed and config.both_ways
        self.symmetric = config.scope == "global" and (self.two_way or (config.recipe != "paper" and not directed))
        self.weight = nn.Parameter(torch.empty(inputs, 2 * config.selector_width))
        self.shift = nn.Parameter(torch.empty(2 * config.selector_width))
        self.vector = nn.Parameter(torch.empty(1, config.selector_width))
        self.edge_weight = nn.Parameter(torch.empty(attributes, config.selector_width)) if attributes else None
        self.register_buffer("standard", torch.tensor([0.0, 1.0, 0.0], dtype=torch.float64))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = len(self.weight) ** -0.5
        nn.init.xavier_uniform_(self.weight)
        nn.init.uniform_(self.shift, -bound, bound)
        nn.init.xavier_uniform_(self.vector)
        if self.edge_weight is not None:
            nn.init.xavier_uniform_(self.edge_weight)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        weight = self.weight.to(x.dtype) if isinstance(x, Tensor) else self.weight
        return x @ weight + self.shift

    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        raw = self.raw(projected, edge_index, attributes)
        if self.config.recipe != "paper":
            mean, deviation, shift = _standard(raw) if self.training else self.standard
            # At 1 or more, every edge could be kept whole, so the whole budget is always spent.
            return (((raw - mean) / deviation + shift) / temperature).clamp(min=1)
        if self.config.scope == "global":
            return raw.clamp(max=_LARGEST_EXPONENT).exp() / temperature
        sent, received = projected.unsqueeze(-2).chunk(2, dim=-1)
        loops = pair_scores(sent, received, self.vector)
        loops = loops if self.config.keep_self_loops else torch.full_like(loops, LAST_RESORT)
        return masked_softmax(PerEdge(raw.unsqueeze(-1), loops), edge_index[1], None).edges[..., 0] / temperature

    @torch.no_grad()
    def calibrate(
        self, projected: Tensor, edge_index: Tensor, attributes: Tensor | None = None, links: Links | None = None
    ) -> None:
        if edge_index.numel():
            self.standard.copy_(torch.stack(_standard(self.raw(projected, edge_index, attributes))))
        super().calibrate(projected, edge_index, attributes, links)

    def raw(self, projected: Tensor, edge_index: Tensor, attributes: Tensor | None = None) -> Tensor:
        """[E, ...], before any scaling."""
        sending, receiving = (half.contiguous() for half in projected.unsqueeze(-2).chunk(2, dim=-1))

        def one_way(source: Tensor, target: Tensor, own: Tensor | None, turned: bool) -> Tensor:
            sent = sending.index_select(0, source)
            if own is not None and self.edge_weight is not None:
                # The attributes of the edge that goes the link's way come first, then those of the other.
                weight = self.edge_weight.roll(len(self.edge_weight) // 2 * (turned and self.two_way), 0)
                sent = sent + per_link(own, weight, sent)
            return pair_scores(sent, receiving.index_select(0, target), self.vector)[..., 0]

        # With a gradient, each block would make one as large as `projected`.
        size = max(edge_index.shape[1] if projected.requires_grad else _CELLS // sending[0].numel(), 1)
        parts = []
        for k, (source, target) in enumerate(edge_index.split(size, dim=1)):
            own = None if attributes is None else attributes[k * size : (k + 1) * size]
            raw = one_way(source, target, own, False)
            parts.append((raw + one_way(target, source, own, True)) / 2 if self.symmetric else raw)
        return torch.cat(parts)


@final
class Selector(Scoring):
    """Its scores are projected onto the budget, and nothing more is done to them."""


def _standard(raw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mean, deviation, and the shift that lifts the lowest standardised score above the highest temperature."""
    mean = raw.mean()
    deviation = ((raw - mean).square().mean() + 1e-12).sqrt()
    return mean, deviation, (2 - (raw.min() - mean) / deviation).detach()
