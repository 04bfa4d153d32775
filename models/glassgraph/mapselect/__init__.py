"""MapSelect: graph attention that keeps only a budget of edges."""

from glassgraph.mapselect.config import MapSelectConfig, Scope, defaults
from glassgraph.mapselect.explainer import MapSelectExplainer, limits
from glassgraph.mapselect.module import MapSelect
from glassgraph.mapselect.training import fit

__all__ = ["MapSelect", "MapSelectConfig", "MapSelectExplainer", "Scope", "defaults", "fit", "limits"]
