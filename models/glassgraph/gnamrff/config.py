"""G-NAMRFF's settings, and their defaults for a given graph."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from glassgraph.data import Graph
from glassgraph.data.columns import absent_at_zero

_MANY_FLAGS = 100


class GNAMRFFConfig(BaseModel):
    """Every setting of G-NAMRFF. R, M and theta are named as in its formulas."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    recipe: Literal["default", "paper"] = "default"
    budget: int = Field(10, ge=0, description="The default number of features in a rationale.")
    R: int = Field(5, ge=0, le=20, description="The filter's degree: how many steps it reaches.")
    M: int = Field(100, ge=1, le=2000, description="Random cosines behind each curve.")
    theta: float | None = Field(None, ge=0.01, le=1000, description="The curves' length scale. None: chosen.")
    ridge: float | None = Field(None, gt=0, description="The penalty on the weights. None: chosen.")
    filter: Literal["mean", "symmetric"] = Field("mean", description="`mean` keeps each column's own units.")
    self_loops: bool | None = Field(None, description="Whether a step can stay in place. None: chosen.")
    degree: bool = Field(True, description="Add each node's degree as a feature.")
    refine_steps: int = Field(60, ge=0, description="Trials for refining the taps.")
    refits: int = Field(20, ge=2, le=200, description="Refits on resampled training data, for the bands.")
    epochs: int = Field(600, ge=1, description="For `paper`: training steps.")
    learning_rate: float = Field(0.01, gt=0, description="For `paper`.")
    weight_decay: float = Field(5e-4, gt=0, description="For `paper`.")

    @model_validator(mode="after")
    def _learned_taps_do_not_average(self) -> Self:
        if self.recipe == "paper" and self.filter == "mean":
            raise ValueError("the paper recipe learns taps of any sign, so its filter must be symmetric")
        return self


def defaults(graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Columns that people read keep their units. Bags of words have none to keep, and gain from a free filter."""
    words = int(absent_at_zero(graph.x).sum()) >= _MANY_FLAGS
    kind = given.get("filter", "symmetric" if words or given.get("recipe") == "paper" else "mean")
    return {
        "filter": kind,
        "degree": kind == "mean" or graph.featureless,
        "R": 5 if graph.unit == "node" and kind == "symmetric" else 3 if graph.unit == "node" else 2,
        "budget": min(10, len(graph.features) // 2 + 1),
    }
