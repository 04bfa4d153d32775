"""MapSelect: graph attention that keeps only a budget of edges."""

from glassgraph.methods.mapselect.classifier.config import Scope
from glassgraph.methods.mapselect.classifier.explaining import MapSelectExplainer
from glassgraph.methods.mapselect.config import MapSelectConfig, defaults
from glassgraph.methods.mapselect.module import MapSelect, limits
from glassgraph.methods.mapselect.training import fit

__all__ = ["MapSelect", "MapSelectConfig", "MapSelectExplainer", "Scope", "defaults", "fit", "limits"]
