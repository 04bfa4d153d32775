"""Explaining any model by its edges.

A method supplies a `Predictor` and an `EdgeRanker`. From those two, `EdgeExplainer` gives the rationale, its random
controls and scores, the budget path, the smallest rationale, counterfactuals and the sentences. `edges.optional` has
the protocols by which a method can offer more.
"""

from glassgraph.edges.explainer import EdgeExplainer, by_edges
from glassgraph.edges.kinds import Intrinsic, PostHoc
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.graph.neighbourhood import Subgraph

__all__ = ["EdgeExplainer", "EdgeRanker", "Intrinsic", "PostHoc", "Predictor", "Subgraph", "by_edges"]
