"""G-NAMRFF: an additive model with one curve for each feature, read after a graph filter.

A prediction is an intercept plus a contribution from each *term*. `terms` lists a model's terms, which belong to up to
four *parts*: `curves` of filtered columns, `words`, neighbours' `labels`, and molecules' `fragments`. The explainer
sees them all through `part.Part`.
"""

from glassgraph.methods.gnamrff.config import GNAMRFFConfig, defaults, limits, prepare, steps_read
from glassgraph.methods.gnamrff.explainer import GNAMRFFExplainer
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.training import fit

__all__ = ["GNAMRFF", "GNAMRFFConfig", "GNAMRFFExplainer", "defaults", "fit", "limits", "prepare", "steps_read"]
