"""The methods that MapSelect's paper compares it with. They share its attention layer and its explainer."""

from glassgraph.methods.baselines.config import BaselineConfig, Kind, defaults, foreign_settings
from glassgraph.methods.baselines.module import Baseline, limits
from glassgraph.methods.baselines.training import fit

__all__ = ["Baseline", "BaselineConfig", "Kind", "defaults", "fit", "foreign_settings", "limits"]
