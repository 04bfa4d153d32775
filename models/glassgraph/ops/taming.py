"""TRANSITIONAL: import from `glassgraph.ops.robust_scaling`."""

from glassgraph.ops.robust_scaling import RobustScaler as Taming
from glassgraph.ops.robust_scaling import heavy_tails as tails

__all__ = ["Taming", "tails"]
