"""What a model goes by in general, from its own rationales.

A *measure* is a number that can be read of an item, a *rule* bounds up to three of them, and a *pattern* is a rule or a
few variants. `Evidence` says which measures each rationale draws on; the rest is the same for every kind of model.
"""

from glassgraph.analysis.patterns.book import PatternBook
from glassgraph.analysis.patterns.changes import pattern_changes

__all__ = ["PatternBook", "pattern_changes"]
