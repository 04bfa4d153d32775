"""What every method's explainer provides, and the reports that are built on that alone."""

from glassgraph.explainer.base import EdgeExplainer, Explainer

__all__ = ["EdgeExplainer", "Explainer"]
