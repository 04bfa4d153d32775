"""SparseMAP with a budget: the Euclidean projection onto {0 <= mu <= 1, sum(mu) <= B}."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.ops.sorting import ascending, kth_largest, kth_smallest

_ROUNDING = 1e-12
_MANY_KINKS = 2000
_HALVINGS = 6
_DIGITS = 24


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

    Example:
        >>> sparsemap_budget(torch.tensor([2.0, 0.75, 0.25, -1.0]), None, 1.5)
        tensor([1.0000, 0.5000, 0.0000, 0.0000])
    """
    mask: Tensor = _Projection.apply(scores, *_checked(scores, index, budget), _solve)  # type: ignore[no-untyped-call]
    return mask


def bisected_budget(scores: Tensor, index: Tensor, budget: Tensor) -> Tensor:
    """Return `sparsemap_budget` to the scores' precision, by work that is the same whatever they are.

    That is more work, but a CUDA graph can hold it. Nothing is checked, and `budget` is [G].
    """
    mask: Tensor = _Projection.apply(scores, index, budget, _bisect)  # type: ignore[no-untyped-call]
    return mask


def budget_threshold(scores: Tensor, index: Tensor | None, budget: float | Tensor) -> Tensor:
    """Return the `tau` of each group, [G] in float64. The arguments are those of `sparsemap_budget`."""
    solution = _solve(scores.detach(), *_checked(scores, index, budget))
    return solution.pivot - solution.lift


def _checked(scores: Tensor, index: Tensor | None, budget: float | Tensor) -> tuple[Tensor, Tensor]:
    """Return the group of each score [E] and the budget of each group [G]."""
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
    """Give each score the value of its group. A single group's value is left to broadcast."""
    return values if len(values) == 1 else values.index_select(0, index)


def _sums(values: Tensor, index: Tensor, groups: int) -> Tensor:
    if groups == 1:
        return values.sum(0, keepdim=True)
    return values.new_zeros(groups).index_add_(0, index, values)


class _Solution(NamedTuple):
    """`tau` is `pivot - lift`, both [G] in float64. Kept apart, they stay exact however large the scores are."""

    mask: Tensor
    pivot: Tensor
    lift: Tensor


def _solve(scores: Tensor, index: Tensor, budget: Tensor) -> _Solution:
    """With the pivot at a group's ceil(B)-th largest score, the lift lies in [0, 1]."""
    groups = len(budget)
    mask = scores.clamp(0, 1)
    binds = _sums(mask.double(), index, groups) > budget
    if not binds.any():
        return _Solution(mask, budget.new_zeros(groups), budget.new_zeros(groups))
    if scores.dtype != torch.float64:
        scores = scores.float()
    pivot = _pivot(scores, index, budget).where(binds, 0)

    # Only the scores within 1 of the pivot can be kept in part, and need float64. Those further above are kept whole.
    rough_gap = scores - _spread(pivot, index)
    mask.copy_(rough_gap).clamp_(0, 1)
    is_close = rough_gap.abs_() <= 1
    if groups > 1:
        is_close &= _spread(binds, index)
    close = is_close.nonzero().squeeze(1)
    close_index = index[: len(close)] if groups == 1 else index.index_select(0, close)
    gap = scores.index_select(0, close).double() - _spread(pivot.double(), close_index)
    kept_whole = _sums(mask.index_fill_(0, close, 0).double(), index, groups)

    lift = _lift(gap, close_index, budget - kept_whole).where(binds, 0)
    kept_in_part = _clip_(gap + _spread(lift, close_index))
    return _Solution(mask.index_copy_(0, close, kept_in_part.to(mask.dtype)), pivot.double(), lift)


def _bisect(scores: Tensor, index: Tensor, budget: Tensor) -> _Solution:
    """Find each group's `tau` from below, one binary digit at a time."""
    tau = torch.zeros_like(budget)
    stride = scores.max().clamp(min=0)
    for _ in range(_DIGITS):
        stride = stride / 2
        trial = tau + stride
        mass = _sums((scores - _spread(trial, index)).clamp_(0, 1), index, len(budget))
        tau = trial.where(mass > budget, tau)
    return _Solution((scores - _spread(tau, index)).clamp_(0, 1), tau, torch.zeros_like(tau))


def _pivot(scores: Tensor, index: Tensor, budget: Tensor) -> Tensor:
    """Return [G]: each group's ceil(B)-th largest score."""
    rank = budget.ceil().clamp(1, len(scores)).long()
    if len(budget) == 1:
        return kth_smallest(scores, len(scores) - int(rank))
    return kth_largest(scores, index, rank)


def _clip_(values: Tensor) -> Tensor:
    """Clip to [0, 1] in place. What is within rounding of either end becomes exactly that."""
    torch.threshold_(values, _ROUNDING, 0)
    return torch.threshold_(values.neg_(), _ROUNDING - 1, -1).neg_()


def _lift(gap: Tensor, index: Tensor, budget: Tensor) -> Tensor:
    """Return [G]: the v in [0, 1] at which `clip(gap + v, 0, 1)` sums to the budget.

    That sum is piecewise linear in v, with at most one kink per score: a score above the pivot stops
    growing at 1 - gap, and one below starts at -gap. Sorting the kinks finds the piece that holds the answer.
    """
    groups = len(budget)
    start = torch.zeros_like(budget)
    width = 1.0
    if groups == 1 and len(gap) > _MANY_KINKS:
        # A few halvings leave far fewer kinks to sort.
        for _ in range(_HALVINGS):
            width /= 2
            is_too_little = (gap + (start + width)).clamp_(0, 1).sum() < budget
            start = start + width * is_too_little
        gap = gap + start
    is_above = gap >= 0
    unspent = budget - _sums(gap.clamp(0, 1), index, groups)
    slope = _sums((is_above & (gap < 1)).double(), index, groups)

    # From here on there is an entry for each kink in the interval, by group and then by place.
    kink = torch.where(is_above, 1 - gap, -gap)
    inside = ((kink > 0) & (kink < width)).nonzero().squeeze(1)
    order = inside.index_select(0, ascending(torch.add(kink, index, alpha=2).index_select(0, inside)))
    kink = kink.index_select(0, order)
    index = index.index_select(0, order)
    turn = 1 - 2 * is_above.index_select(0, order).double()

    slope_before = _spread(slope, index) + _earlier_sums(turn, index, groups)
    spent_at_kink = slope_before * kink - _earlier_sums(turn * kink, index, groups)
    is_passed = spent_at_kink < _spread(unspent, index)
    slope = slope + _sums(turn * is_passed, index, groups)
    lift = (unspent + _sums(turn * kink * is_passed, index, groups)) / slope.clamp(min=1)
    return start + lift.clamp(0, width)


def _earlier_sums(values: Tensor, index: Tensor, groups: int) -> Tensor:
    """Return, for each of `values`, the sum of those before it in its group. `index` is ascending."""
    if not len(values):
        return values
    sizes = index.bincount(minlength=groups)
    first = (sizes.cumsum(0) - sizes).clamp(max=len(values) - 1)
    earlier = values.cumsum(0) - values
    return earlier - _spread(earlier[first], index)


class _Projection(torch.autograd.Function):
    """Only entries strictly between 0 and 1 move with their scores, and under a binding budget their sum stays."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, index: Tensor, budget: Tensor, solve: Callable[..., _Solution]) -> Tensor:
        mask, pivot, _ = solve(scores, index, budget)
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward((mask > 0) & (mask < 1), index, pivot > 0)
        return mask

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        free, index, binds = ctx.saved_tensors
        gradient = gradients[0].where(free, 0)
        count = _sums(free.to(gradient.dtype), index, len(binds)).clamp(min=1)
        mean = (_sums(gradient, index, len(binds)) / count).where(binds, 0)
        return (gradient - mean.index_select(0, index)).where(free, 0), None, None, None
