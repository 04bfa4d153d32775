"""SparseMAP with a budget: the Euclidean projection onto {0 <= mu <= 1, sum(mu) <= B}."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.ops.sorting import ascending, kth_largest, kth_smallest

_ROUNDING = 1e-12
_MANY_KINKS = 2000


def sparsemap_budget(scores: Tensor, index: Tensor | None, budget: float | Tensor) -> Tensor:
    """Solve `min ||mu - scores||^2` subject to `0 <= mu <= 1` and `sum(mu) <= budget`, in every group at once.

    The answer is `clip(scores - tau, 0, 1)`, where `tau` is 0 if that fits the budget and otherwise spends it
    exactly. The budget bounds mass, not count: tied scores share what is left. Differentiable in `scores`.

    Args:
        scores: [E], floating point.
        index: [E], the group of each score, in any order; None for one group.
        budget: one number for all groups, or [G], a number per group.

    Returns:
        [E], with the dtype and device of `scores`.
    """
    mask: Tensor = _Projection.apply(scores, *_checked(scores, index, budget))  # type: ignore[no-untyped-call]
    return mask


def budget_threshold(scores: Tensor, index: Tensor | None, budget: float | Tensor) -> Tensor:
    """The `tau` of `sparsemap_budget` for each group, [G] in float64. Same arguments."""
    solution = _solve(scores.detach(), *_checked(scores, index, budget))
    return solution.pivot - solution.lift


def _checked(scores: Tensor, index: Tensor | None, budget: float | Tensor) -> tuple[Tensor, Tensor]:
    """The group of each score [E] and the budget of each group [G]."""
    if scores.dim() != 1 or not scores.is_floating_point():
        raise InputError(f"scores must be a vector of floats, not {scores.dtype} of shape {list(scores.shape)}.")
    if len(scores) and not bool(scores.detach().max() < torch.inf):
        raise InputError("scores must not contain NaN or +inf.")
    groups = 1
    if index is None:
        index = torch.zeros(1, dtype=torch.long, device=scores.device).expand(len(scores))
    elif index.shape != scores.shape or index.is_floating_point() or (len(index) and int(index.min()) < 0):
        raise InputError("index must hold one non-negative integer for each score.")
    elif len(index):
        groups = int(index.max()) + 1
    budgets = torch.as_tensor(budget, dtype=torch.float64, device=scores.device).detach()
    if not bool((budgets >= 0).all()):
        raise InputError("budget must be 0 or more.")
    if budgets.dim() == 0:
        budgets = budgets.expand(groups)
    if budgets.dim() != 1 or (len(index) and len(budgets) < groups):
        raise InputError(f"budget must be one number, or one for each of the {groups} groups.")
    return index.long(), budgets


def _spread(values: Tensor, index: Tensor) -> Tensor:
    """Each score's group's value. One group's broadcasts."""
    return values if len(values) == 1 else values.index_select(0, index)


def _sums(values: Tensor, index: Tensor, groups: int) -> Tensor:
    return values.sum(0, keepdim=True) if groups == 1 else values.new_zeros(groups).index_add_(0, index, values)


class _Solution(NamedTuple):
    """`tau` is `pivot - lift`, both [G] in float64. Kept apart, they stay exact however large the scores are."""

    mask: Tensor
    pivot: Tensor
    lift: Tensor


def _solve(z: Tensor, index: Tensor, budget: Tensor) -> _Solution:
    """With the pivot at a group's ceil(B)-th largest score, the lift lies in [0, 1]."""
    groups, mask = len(budget), z.clamp(0, 1)
    binds = _sums(mask.double(), index, groups) > budget
    if not binds.any():
        return _Solution(mask, budget.new_zeros(groups), budget.new_zeros(groups))
    k = budget.ceil().clamp(1, len(z)).long()
    z = z if z.dtype == torch.float64 else z.float()
    pivot = (kth_smallest(z, len(z) - int(k)) if groups == 1 else kth_largest(z, index, k)).where(binds, 0)
    # Only the scores within 1 of the pivot can be kept in part, and need float64. Those further above are kept whole.
    rough = z - _spread(pivot, index)
    mask.copy_(rough).clamp_(0, 1)
    close = rough.abs_() <= 1
    close = (close if groups == 1 else close.logical_and_(_spread(binds, index))).nonzero().squeeze(1)
    owner = index[: len(close)] if groups == 1 else index.index_select(0, close)
    gap = z.index_select(0, close).double() - _spread(pivot.double(), owner)
    whole = _sums(mask.index_fill_(0, close, 0).double(), index, groups)
    lift = _lift(gap, owner, budget - whole).where(binds, 0)
    # What is within rounding of 0 or of 1 becomes exactly that.
    part = torch.threshold_(torch.threshold_(gap + _spread(lift, owner), _ROUNDING, 0).neg_(), _ROUNDING - 1, -1).neg_()
    return _Solution(mask.index_copy_(0, close, part.to(mask.dtype)), pivot.double(), lift)


def _lift(gap: Tensor, index: Tensor, budget: Tensor) -> Tensor:
    """The v in [0, 1] at which `clip(gap + v, 0, 1)` sums to the budget, [G].

    That sum is piecewise linear in v, with at most one kink per score: a score above the pivot stops
    growing at 1 - gap, and one below starts at -gap. Sorting the kinks finds the piece that holds the answer.
    """
    groups, start, width = len(budget), torch.zeros_like(budget), 1.0
    if groups == 1 and len(gap) > _MANY_KINKS:
        # A few halvings leave far fewer kinks to sort.
        for _ in range(6):
            width /= 2
            start = start + width * ((gap + (start + width)).clamp_(0, 1).sum() < budget)
        gap = gap + start
    above = gap >= 0
    missing = budget - _sums(gap.clamp(0, 1), index, groups)
    slope = _sums((above & (gap < 1)).double(), index, groups)

    kink = torch.where(above, 1 - gap, -gap)
    inside = ((kink > 0) & (kink < width)).nonzero().squeeze(1)
    inside = inside.index_select(0, ascending(torch.add(kink, index, alpha=2).index_select(0, inside)))
    kink, index, turn = (part.index_select(0, inside) for part in (kink, index, 1 - 2 * above.double()))

    sizes = index.bincount(minlength=groups)
    first = (sizes.cumsum(0) - sizes).clamp(max=max(len(kink) - 1, 0))
    earlier = [steps.cumsum(0) - steps for steps in (turn, turn * kink)]
    turns, offsets = (part - _spread(part[first], index) if len(kink) else part for part in earlier)
    passed = (_spread(slope, index) + turns) * kink - offsets < _spread(missing, index)
    slope = slope + _sums(turn * passed, index, groups)
    return start + ((missing + _sums(turn * kink * passed, index, groups)) / slope.clamp(min=1)).clamp(0, width)


class _Projection(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, index: Tensor, budget: Tensor) -> Tensor:
        mask, pivot, _ = _solve(scores, index, budget)
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward((mask > 0) & (mask < 1), index, pivot > 0)
        return mask

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        free, index, binds = ctx.saved_tensors
        gradient = gradients[0].where(free, 0)
        count = _sums(free.to(gradient.dtype), index, len(binds)).clamp(min=1)
        mean = (_sums(gradient, index, len(binds)) / count).where(binds, 0)
        return (gradient - mean.index_select(0, index)).where(free, 0), None, None
