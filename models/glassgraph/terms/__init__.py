"""Explaining by additive terms: a prediction is an intercept plus a contribution from each *term*.

A term is a tuple of features, and `listing` names both. A feature belongs to one of four *parts*: `curves` of filtered
columns, `words`, neighbours' `labels`, and molecules' `fragments`. A method subclasses `AdditiveModule` to say what its
curves are made of, and fits it. `TermExplainer` gives the rest.
"""

from glassgraph.terms.explainer import TermExplainer, by_terms
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.settings import TermSettings

__all__ = ["AdditiveModule", "TermExplainer", "TermSettings", "by_terms"]
