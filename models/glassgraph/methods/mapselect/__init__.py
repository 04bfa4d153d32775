"""MapSelect: graph attention that keeps only a budget of edges."""

from glassgraph.methods.mapselect.config import MapSelectConfig, defaults
from glassgraph.methods.mapselect.explain import explainer
from glassgraph.methods.mapselect.module import MapSelect, limits
from glassgraph.methods.mapselect.nn.config import FROM_RECIPE, Scope
from glassgraph.methods.mapselect.train.recipes import fit

__all__ = ["FROM_RECIPE", "MapSelect", "MapSelectConfig", "Scope", "defaults", "explainer", "fit", "limits"]
