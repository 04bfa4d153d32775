"""Budget ranges, and checking a budget against one."""

import math
from numbers import Real

from glassgraph.errors import InputError
from glassgraph.schema import BudgetRange, BudgetUnit

LARGE_EDGES = 1_000_000
"""Above this, what the page asks of a whole graph is measured on a sample, and at fewer budgets."""


def share_range(unit: BudgetUnit, default: float, steps: int = 100) -> BudgetRange:
    """Return the range of a budget that is a share from 0 to 1.

    Args:
        unit: What it is a share of, in words.
        default: The budget that is used when none is given. It is always one of the stops.
        steps: Into how many equal steps the stops divide the range.
    """
    stops = sorted({default, *(step / steps for step in range(steps + 1))})
    return BudgetRange(unit=unit, max=1, default=default, share=True, stops=stops)


def share_steps(num_edges: int) -> int:
    """Return into how many steps the stops divide a share of a graph's edges."""
    return 100 if num_edges <= LARGE_EDGES else 20


def count_range(unit: BudgetUnit, default: int, most: int) -> BudgetRange:
    """Return the range of a budget that is a count. Its stops thin out, because the first few matter most.

    Args:
        unit: What it counts, in words.
        default: The budget that is used when none is given.
        most: The budget that keeps everything.
    """
    most = max(most, default, 1)
    spaced = (step * 10**power for power in range(1, 10) for step in (1, 1.2, 1.5, 2, 3, 5, 7))
    stops = {default, most, *(int(stop) for stop in (*range(10), *spaced) if stop < most)}
    return BudgetRange(unit=unit, max=most, default=default, share=False, stops=sorted(stops))


def checked_budget(allowed: BudgetRange, budget: float | None) -> int | float:
    """Return a `budget` that is `allowed`, or the default for None. A count comes back as an int."""
    if budget is None:
        return allowed.default
    is_number = isinstance(budget, Real) and not isinstance(budget, bool) and 0 <= budget < 2**53
    if allowed.share:
        if not is_number or budget > 1:
            raise InputError(f"The budget is the {allowed.unit} to keep: give 0 to 1, not {budget!r}.")
        return abs(float(budget))
    if not is_number or budget != math.floor(budget):
        raise InputError(
            f"The budget is the number of {allowed.unit} to keep: give a whole number from 0 to "
            f"{allowed.max}, which keeps them all, not {budget!r}."
        )
    return int(budget)
