"""The interface between a trained model and the rest of the product."""

from glassgraph.explainer.base import AdditiveExplainer, CurveLogits, Explainer, Request

__all__ = ["AdditiveExplainer", "CurveLogits", "Explainer", "Request"]
