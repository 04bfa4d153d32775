"""Explaining any node-level model by its edges.

A method supplies a `Predictor` and an `EdgeRanker`. From those two, `EdgeExplainer` gives the rationale, its random
controls and scores, the budget path, the smallest rationale, counterfactuals and the sentences.
"""

from glassgraph.edges.explainer import EdgeExplainer, by_edges
from glassgraph.edges.extras import Extras
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.graph.neighbourhood import Subgraph

__all__ = ["EdgeExplainer", "EdgeRanker", "Extras", "Predictor", "Subgraph", "by_edges"]
