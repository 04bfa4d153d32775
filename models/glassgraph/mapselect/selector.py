"""The selector: a score for every edge, and the mask that a budget makes of the scores."""

import math
from typing import final

import torch
from torch import Tensor, nn

from glassgraph.mapselect.config import MapSelectConfig
from glassgraph.ops import budget_threshold, sparsemap_budget
from glassgraph.ops.attention import PerEdge, masked_softmax, pair_scores
from glassgraph.ops.sparse import SparseRows

TRAINING_TEMPERATURE = 0.1
SERVING_TEMPERATURE = 1e-3
# Served masks this near to 0 or 1 are rounding, and must not count as a retained or a shared edge.
_ROUNDING = 1e-6
_LARGEST_EXPONENT = 15


@final
class Selector(nn.Module):
    """One GATv2 scoring layer.

    Attributes:
        standard: the mean, deviation and shift of the training graph's raw scores, for the `staged` recipe.
        reference: for a global budget, the training graph's scores in ascending order. A budget's threshold
            always comes from them, so that a node's answer depends on its surroundings alone.
    """

    standard: Tensor
    reference: Tensor

    def __init__(self, inputs: int, edges: int, directed: bool, config: MapSelectConfig) -> None:
        super().__init__()
        self.config = config
        self.symmetric = config.scope == "global" and config.recipe == "staged" and not directed
        self.weight = nn.Parameter(torch.empty(inputs, 2 * config.selector_width))
        self.shift = nn.Parameter(torch.empty(2 * config.selector_width))
        self.vector = nn.Parameter(torch.empty(1, config.selector_width))
        self.register_buffer("standard", torch.tensor([0.0, 1.0, 0.0], dtype=torch.float64))
        self.register_buffer("reference", torch.zeros(edges if config.scope == "global" else 0).double())
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = len(self.weight) ** -0.5
        nn.init.xavier_uniform_(self.weight)
        nn.init.uniform_(self.shift, -bound, bound)
        nn.init.xavier_uniform_(self.vector)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        """[N, D] to [N, P], in the dtype of `x`; linear in `x`."""
        weight = self.weight.to(x.dtype) if isinstance(x, Tensor) else self.weight
        return x @ weight + self.shift

    def scores(self, projected: Tensor, edge_index: Tensor, temperature: float = SERVING_TEMPERATURE) -> Tensor:
        """What the projection takes, [E, ...], from `projected` [N, ..., P]: already divided by the temperature."""
        raw = self._raw(projected, edge_index)
        if self.config.recipe == "staged":
            mean, deviation, shift = _standard(raw) if self.training else self.standard
            # At 1 or more, every edge could be kept whole, so the whole budget is always spent.
            return (((raw - mean) / deviation + shift) / temperature).clamp(min=1)
        if self.config.scope == "global":
            return raw.clamp(max=_LARGEST_EXPONENT).exp() / temperature
        sent, received = projected.unsqueeze(-2).chunk(2, dim=-1)
        loops = pair_scores(sent, received, self.vector)
        return masked_softmax(PerEdge(raw.unsqueeze(-1), loops), edge_index[1], None).edges[..., 0] / temperature

    def mask(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        """[E, ...] from `scores` [E, ...]. For a local budget, `target` [E] must hold all edges into its nodes."""
        if budget == 0 or not len(scores):
            return scores * 0
        if self.config.share and budget >= 1:
            return scores * 0 + 1
        if self.config.scope == "local":
            batch = scores[0].numel()
            group = (target[:, None] * batch + torch.arange(batch, device=target.device)).flatten()
            sizes = group.bincount().double()
            budgets = sizes * budget if self.config.relative else sizes.clamp(max=float(budget))
            mask = sparsemap_budget(scores.flatten(), group, budgets)
            mask = mask.where((budgets < sizes)[group], 1).view(scores.shape)
        elif self.training:
            mask = sparsemap_budget(scores, None, budget * len(scores))
        else:
            mask = (scores - self.threshold(budget)).clamp(0, 1)
        return mask if self.training else mask.where(mask > _ROUNDING, 0).where(mask < 1 - _ROUNDING, 1)

    def threshold(self, budget: float) -> Tensor:
        """The score above which a global budget keeps an edge."""
        if not len(self.reference):
            return self.reference.new_zeros(())
        mass = budget * len(self.reference)
        pivot = self.reference[-max(math.ceil(mass), 1)]
        # Scores more than 1 above the last one that fits are kept whole, and those 1 below it are dropped.
        first, last = torch.searchsorted(self.reference, torch.stack([pivot - 1, pivot + 1])).tolist()
        return budget_threshold(self.reference[first:last], None, mass - len(self.reference[last:]))[0]

    @torch.no_grad()
    def calibrate(self, projected: Tensor, edge_index: Tensor) -> None:
        """Fix `standard` and `reference` from the training graph, and leave training mode."""
        self.eval()
        if edge_index.numel():
            self.standard.copy_(torch.stack(_standard(self._raw(projected, edge_index))))
        if len(self.reference):
            self.reference.copy_(self.scores(projected, edge_index).sort().values)

    def _raw(self, projected: Tensor, edge_index: Tensor) -> Tensor:
        source, target = (projected.index_select(0, end).unsqueeze(-2).chunk(2, dim=-1) for end in edge_index)
        raw = pair_scores(source[0], target[1], self.vector)
        if self.symmetric:
            raw = (raw + pair_scores(target[0], source[1], self.vector)) / 2
        return raw[..., 0]


def _standard(raw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mean, deviation, and the shift that lifts the lowest standardised score above the highest temperature."""
    mean = raw.mean()
    deviation = ((raw - mean).square().mean() + 1e-12).sqrt()
    return mean, deviation, (2 - (raw.min() - mean) / deviation).detach()
