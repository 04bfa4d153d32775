# TRANSITIONAL: import from glassgraph.budgets.
from glassgraph.budgets import LARGE_EDGES, checked_budget, count_range, share_range

__all__ = ["LARGE_EDGES", "checked_budget", "count_range", "share_range"]
