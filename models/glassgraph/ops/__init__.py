"""Pure tensor functions. They work on any device and know nothing of graphs' names or labels."""

from glassgraph.ops.budget import budget_threshold, sparsemap_budget

__all__ = ["budget_threshold", "sparsemap_budget"]
