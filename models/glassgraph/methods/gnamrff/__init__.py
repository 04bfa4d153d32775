"""G-NAMRFF: an additive model whose curves are random cosines, and its fitting. `glassgraph.terms` explains it."""

from glassgraph.methods.gnamrff.config import GNAMRFFConfig, defaults, limits, prepare
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.training import fit

__all__ = ["GNAMRFF", "GNAMRFFConfig", "defaults", "fit", "limits", "prepare"]
