"""Explaining any node-level model by its edges.

A method supplies a `Predictor` and an `EdgeRanker`. From those two, `EdgeExplainer` gives the rationale, its random
controls and scores, the budget path, the smallest rationale, counterfactuals and the sentences.
"""

from glassgraph.data.core.neighbourhood import Subgraph
from glassgraph.edges.explainer import EdgeExplainer
from glassgraph.edges.extras import Extras
from glassgraph.edges.seams import EdgeRanker, Predictor

__all__ = ["EdgeExplainer", "EdgeRanker", "Extras", "Predictor", "Subgraph"]
