"""α-entmax (Peters et al., 2019) over groups of scores: softmax at α = 1, and exact zeros above it."""

from typing import Any

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.ops.arrays import add_at

# Enough to find tau to the last digit.
_HALVINGS = 24
_HALVINGS_IN_FLOAT64 = 60


def entmax(scores: Tensor, index: Tensor, alpha: float) -> Tensor:
    """Solve `max p . scores + H_α(p)` over each group's simplex, where H_α is the Tsallis entropy.

    The answer is `((α - 1) scores - tau)_+ ^ (1 / (α - 1))`, and `tau` is found by bisection.

    Args:
        scores: [E, ...]; -inf leaves an entry out. Each trailing position is a problem of its own.
        index: [E], the group of each score.
        alpha: Above 1.

    Returns:
        [E, ...], which sums to 1 over each group.
    """
    if not alpha > 1:
        raise InputError(f"alpha must be above 1, not {alpha}. At 1, entmax is softmax.")
    weights: Tensor = _Entmax.apply(scores, index, alpha)  # type: ignore[no-untyped-call]
    return weights


def _totals(values: Tensor, index: Tensor, groups: int) -> Tensor:
    totals: Tensor = add_at(values.new_zeros(groups, *values.shape[1:]), index, values)
    return totals


class _Entmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, index: Tensor, alpha: float) -> Tensor:
        groups = int(index.max()) + 1 if len(index) else 0
        power = 1 / (alpha - 1)
        halvings = _HALVINGS_IN_FLOAT64 if scores.dtype == torch.float64 else _HALVINGS
        spread = index.view(-1, *[1] * (scores.dim() - 1)).expand_as(scores)
        peak = scores.new_full((groups, *scores.shape[1:]), -torch.inf).scatter_reduce_(0, spread, scores, "amax")
        # Measured from the highest score, tau lies between -1, where that score alone sums to 1, and 0.
        gaps = (alpha - 1) * (scores - peak.index_select(0, index))
        tau = torch.full_like(peak, -1)
        for step in range(1, halvings + 1):
            trial = tau + 0.5**step
            mass = _totals((gaps - trial.index_select(0, index)).clamp_(min=0).pow_(power), index, groups)
            tau = trial.where(mass >= 1, tau)
        weights = (gaps - tau.index_select(0, index)).clamp_(min=0).pow_(power)
        weights /= _totals(weights, index, groups).index_select(0, index)
        ctx.save_for_backward(weights, index)
        ctx.alpha = alpha
        ctx.groups = groups
        return weights

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        weights, index = ctx.saved_tensors
        slopes = torch.where(weights > 0, weights ** (2 - ctx.alpha), 0)
        scaled = gradients[0] * slopes
        mean = _totals(scaled, index, ctx.groups) / _totals(slopes, index, ctx.groups)
        return scaled - slopes * mean.index_select(0, index), None, None
