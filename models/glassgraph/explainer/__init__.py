"""The interfaces between a trained model and the rest of the product."""

from glassgraph.explainer.base import AdditiveExplainer, Explainer, ExplainsByEdges, Request, Tested

EdgeExplainer = ExplainsByEdges
"""Another name for the interface. The class that implements it is `glassgraph.edges.EdgeExplainer`."""

__all__ = ["AdditiveExplainer", "EdgeExplainer", "Explainer", "ExplainsByEdges", "Request", "Tested"]
