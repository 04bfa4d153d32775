"""Pure tensor functions. They work on any device and know nothing of graphs' names or labels."""

from glassgraph.ops.budget import budget_threshold, sparsemap_budget
from glassgraph.ops.entmax import entmax

__all__ = ["budget_threshold", "entmax", "sparsemap_budget"]
