"""MapSelect: graph attention that keeps only a budget of edges."""

from glassgraph.attention.config import Scope
from glassgraph.attention.explaining import MapSelectExplainer
from glassgraph.mapselect.config import MapSelectConfig, defaults
from glassgraph.mapselect.module import MapSelect, limits
from glassgraph.mapselect.training import fit

__all__ = ["MapSelect", "MapSelectConfig", "MapSelectExplainer", "Scope", "defaults", "fit", "limits"]
