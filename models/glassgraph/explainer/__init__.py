"""What every method's explainer provides, and the reports that are built on that alone."""

from glassgraph.explainer.base import AdditiveExplainer, EdgeExplainer, Explainer, Request, Tested

__all__ = ["AdditiveExplainer", "EdgeExplainer", "Explainer", "Request", "Tested"]
