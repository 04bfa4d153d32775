"""The baselines' settings. Their defaults are those of MapSelect's classifier, so that widths and steps are equal."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from glassgraph import mapselect
from glassgraph.data import Graph
from glassgraph.mapselect.config import AttentionConfig

Kind = Literal["gat", "top-k", "entmax", "neuralsparse", "sgat", "dropedge"]
_LOCAL = ("top-k", "neuralsparse")
_OWN = {"alpha": ("entmax",), "penalty": ("sgat",), "selector_width": ("neuralsparse", "sgat"), "relative": _LOCAL}


class BaselineConfig(AttentionConfig):
    kind: Kind
    recipe: Literal["baseline"] = "baseline"
    alpha: float = Field(1, ge=1, le=20, description="For entmax: 1 is softmax, 2 is sparsemax, and more is sparser.")
    penalty: float = Field(0, ge=0, description="For sgat: the weight of the expected share of open edges.")


def foreign_settings(kind: Kind) -> tuple[str, ...]:
    """Those that the name fixes, or that belong to another baseline."""
    return "kind", "scope", *(name for name, kinds in _OWN.items() if kind not in kinds)


def defaults(kind: Kind, graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    shared = mapselect.defaults("local" if kind in _LOCAL else "global", graph, {**given, "recipe": "staged"})
    chosen = {name: value for name, value in shared.items() if name in AttentionConfig.model_fields} | {"kind": kind}
    if kind not in _LOCAL:
        # Entmax and SGAT decide for themselves how much to drop, so their budget starts by cutting nothing more.
        chosen["budget"] = 0.5 if kind == "dropedge" else 1
    own: dict[str, dict[str, Any]] = {"entmax": {"alpha": 4}, "sgat": {"penalty": 0.05}}
    return chosen | own.get(kind, {})
