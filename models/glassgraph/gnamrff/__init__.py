"""G-NAMRFF: an additive model with one curve for each feature, read after a graph filter."""

from glassgraph.gnamrff.config import GNAMRFFConfig, defaults
from glassgraph.gnamrff.explainer import GNAMRFFExplainer, limits
from glassgraph.gnamrff.module import GNAMRFF
from glassgraph.gnamrff.training import fit

__all__ = ["GNAMRFF", "GNAMRFFConfig", "GNAMRFFExplainer", "defaults", "fit", "limits"]
