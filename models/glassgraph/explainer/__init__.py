"""The interface between a trained model and the rest of the product."""

from glassgraph.explainer.base import CurveLogits, Explainer, Request

__all__ = ["CurveLogits", "Explainer", "Request"]
