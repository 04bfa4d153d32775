"""The selector: a learned score for every arc."""

from abc import ABC
from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from glassgraph.edges.message_graph import Arcs
from glassgraph.methods.mapselect.nn.budgeting import SERVING_TEMPERATURE, Budgeting
from glassgraph.methods.mapselect.nn.classifier import Classifier
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.nn.conv import LAST_RESORT, rows
from glassgraph.ops.attention import PerEdge, masked_softmax, pair_scores, with_batch_axes
from glassgraph.ops.sparse import SparseRows

_LARGEST_EXPONENT = 15
# Arcs are scored in blocks of about this many numbers, which stay in the CPU's cache.
_CELLS_AT_ONCE = 100_000


class _Standardisation(NamedTuple):
    """`shift` lifts the lowest standardised score above the highest temperature."""

    mean: Tensor
    deviation: Tensor
    shift: Tensor


class Scoring(Budgeting, ABC):
    """One GATv2 scoring layer, which reads both ends of an arc and its attributes.

    Args:
        inputs: The number of inputs for a node.
        edges: How many arcs of the training graph a global budget is a share of.
        directed: Whether the graph is.
        config: The model's settings.
        attributes: The number of an arc's attributes.
        encoder: A network whose embedding of the two ends is read too, so that an arc is seen in its surroundings.

    Attributes:
        standard: The mean, deviation and shift of the training graph's raw scores. Only `standard_scores` use them.
    """

    standard: Tensor
    is_learned = True

    def __init__(
        self,
        inputs: int,
        edges: int,
        directed: bool,
        config: AttentionConfig,
        attributes: int = 0,
        encoder: Classifier | None = None,
    ) -> None:
        super().__init__(edges, config)
        width = config.selector_width
        self.two_way = directed and config.both_ways
        self.encoder = encoder
        # Under a global budget, the two directions between two nodes stay or go together.
        has_pairs = self.two_way or (not directed and config.standard_scores)
        self.symmetric = config.scope == "global" and has_pairs
        self.weight = nn.Parameter(torch.empty(inputs, 2 * width))
        self.shift = nn.Parameter(torch.empty(2 * width))
        self.vector = nn.Parameter(torch.empty(1, width))
        self.edge_weight = nn.Parameter(torch.empty(attributes, width)) if attributes else None
        self.context_weight = nn.Parameter(torch.empty(encoder.first.size, 2 * width)) if encoder else None
        self.register_buffer("standard", torch.tensor([0.0, 1.0, 0.0], dtype=torch.float64))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = len(self.weight) ** -0.5
        nn.init.xavier_uniform_(self.weight)
        nn.init.uniform_(self.shift, -bound, bound)
        for weight in (self.vector, self.edge_weight, self.context_weight):
            if weight is not None:
                nn.init.xavier_uniform_(weight)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        weight = self.weight.to(x.dtype) if torch.is_tensor(x) else self.weight
        return x @ weight + self.shift

    def project_context(self, embedding: Tensor) -> Tensor:
        assert self.context_weight is not None
        return layer_norm(embedding, embedding.shape[-1:]) @ self.context_weight.to(embedding.dtype)

    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float | Tensor = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        raw = self.raw(projected, edge_index, attributes)
        if not self.config.standard_scores:
            return self._as_in_the_paper(raw, projected, edge_index[1]) / temperature
        mean, deviation, shift = _standardisation(raw) if self.training else self.standard
        # At 1 or more, every edge could be kept whole, so the whole budget is always spent.
        return (((raw - mean) / deviation + shift) / temperature).clamp(min=1)

    @torch.no_grad()
    def calibrate(self, projected: Tensor, arcs: Arcs, attributes: Tensor | None) -> None:
        if arcs.edge_index.numel():
            self.standard.copy_(torch.stack(_standardisation(self.raw(projected, arcs.edge_index, attributes))))
        super().calibrate(projected, arcs, attributes)

    def raw(self, projected: Tensor, edge_index: Tensor, attributes: Tensor | None = None) -> Tensor:
        """Return the scores [E, ...] before any scaling. The arguments are those of `scores`."""
        sending, receiving = (half.contiguous() for half in projected.chunk(2, dim=-1))
        num_arcs = edge_index.shape[1]
        # With a gradient, each block would make one as large as `projected`.
        block = max(num_arcs if projected.requires_grad else _CELLS_AT_ONCE // sending[0].numel(), 1)
        scores = projected.new_empty(num_arcs, *projected.shape[1:-1])
        for start in range(0, max(num_arcs, 1), block):
            arcs = slice(start, start + block)
            source, target = edge_index[:, arcs]
            columns = rows(attributes, arcs)
            raw = self._one_way(sending, receiving, source, target, columns, reverse=False)
            if self.symmetric:
                raw = (raw + self._one_way(sending, receiving, target, source, columns, reverse=True)) / 2
            scores[arcs] = raw
        return scores

    def _one_way(
        self,
        sending: Tensor,
        receiving: Tensor,
        source: Tensor,
        target: Tensor,
        arc_columns: Tensor | None,
        reverse: bool,
    ) -> Tensor:
        sent = sending.index_select(0, source)
        if arc_columns is not None and self.edge_weight is not None:
            weight: Tensor = self.edge_weight
            if reverse and self.two_way:
                # Seen from the other end, the attributes of the two directions change places.
                weight = weight.roll(len(weight) // 2, 0)
            sent = sent + with_batch_axes(arc_columns[:, : len(weight)], sent) @ weight.to(sent.dtype)
        scores: Tensor = pair_scores(sent, receiving.index_select(0, target), self.vector)
        return scores[..., 0]

    def _as_in_the_paper(self, raw: Tensor, projected: Tensor, target: Tensor) -> Tensor:
        """The exponential of the score under a global budget, and the attention under a local one."""
        if self.config.scope == "global":
            return raw.clamp(max=_LARGEST_EXPONENT).exp()
        sent, received = projected.chunk(2, dim=-1)
        loops = pair_scores(sent, received, self.vector)
        if not self.config.keep_self_loops:
            loops = torch.full_like(loops, LAST_RESORT)
        attention: Tensor = masked_softmax(PerEdge(raw.unsqueeze(-1), loops), target, None).edges
        return attention[..., 0]


@final
class Selector(Scoring):
    """Its scores are projected onto the budget, and nothing more is done to them."""


def _standardisation(raw: Tensor) -> _Standardisation:
    mean = raw.mean()
    deviation = ((raw - mean).square().mean() + 1e-12).sqrt()
    lowest = (raw.min() - mean) / deviation
    return _Standardisation(mean, deviation, (2 - lowest).detach())
