"""The baselines' settings. Their defaults are those of MapSelect's classifier, so that the comparison is fair."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from glassgraph.graph import Graph
from glassgraph.methods import mapselect
from glassgraph.methods.mapselect.nn.config import AttentionConfig

Kind = Literal["gat", "top-k", "entmax", "neuralsparse", "sgat", "dropedge"]

_WITH_LOCAL_BUDGET = ("top-k", "neuralsparse")
_KINDS_OF_SETTING = {
    "alpha": ("entmax",),
    "penalty": ("sgat",),
    "selector_width": ("neuralsparse", "sgat"),
    "relative": _WITH_LOCAL_BUDGET,
}
# Entmax and SGAT decide for themselves how much to drop, so their budget starts by cutting nothing more.
_OWN_DEFAULTS: dict[Kind, dict[str, Any]] = {
    "gat": {"budget": 1},
    "top-k": {},
    "entmax": {"budget": 1, "alpha": 4},
    "neuralsparse": {},
    "sgat": {"budget": 1, "penalty": 0.05},
    "dropedge": {"budget": 0.5},
}


class BaselineConfig(AttentionConfig):
    """With the recipe `sealed`, a baseline has the sealed classifier. With `baseline`, it has that of `staged`."""

    kind: Kind
    recipe: Literal["sealed", "baseline"] = "sealed"
    alpha: float = Field(1, ge=1, le=20, description="For entmax: 1 is softmax, 2 is sparsemax, and more is sparser.")
    penalty: float = Field(0, ge=0, description="For sgat: the weight of the expected share of open edges.")


def foreign_settings(kind: Kind) -> tuple[str, ...]:
    """Return the settings that a baseline's name fixes, or that belong to another baseline."""
    of_others = [name for name, kinds in _KINDS_OF_SETTING.items() if kind not in kinds]
    return "kind", "scope", "misread_budgets", *mapselect.FROM_RECIPE, *of_others


def defaults(kind: Kind, graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Choose the settings that suit a graph.

    Args:
        kind: The baseline.
        graph: The training graph.
        given: The settings that the user chose, already parsed.
    """
    scope: mapselect.Scope = "local" if kind in _WITH_LOCAL_BUDGET else "global"
    recipe = "staged" if given.get("recipe") == "baseline" else "sealed"
    of_mapselect = mapselect.defaults(scope, graph, {**given, "recipe": recipe})
    chosen = {name: value for name, value in of_mapselect.items() if name in AttentionConfig.model_fields}
    if kind != "top-k":
        # The others train at their budget, or have none to choose.
        chosen["choose_budget"] = False
    return chosen | {"kind": kind} | _OWN_DEFAULTS[kind]
