"""G-NAMRFF's settings, and their defaults for a given graph."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from glassgraph.data import Graph
from glassgraph.traits import is_bag_of_words, is_lopsided, needs_robust_scaling

# Items times features. The design has ten or twenty numbers for each.
_DESIGN_CELLS = 7_000_000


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
    directed: bool = Field(False, description="On a directed graph: separate features for each way along the edges.")
    robust: bool = Field(False, description="Draw in heavy tails, and hold new values within the known range.")
    balance: float = Field(0, ge=0, le=1, description="Class weights: 0 for none, 1 for classes of equal weight.")
    prune: int = Field(0, ge=0, le=20, description="For classes: rounds that hold weak features back further.")
    most_items: int = Field(200_000, ge=100, description="More training items than this are sampled.")
    refine_steps: int = Field(60, ge=0, description="Trials for refining the taps.")
    refits: int = Field(20, ge=2, le=200, description="Refits on resampled training data, for the bands.")
    epochs: int = Field(600, ge=1, description="For `paper`: training steps.")
    learning_rate: float = Field(0.01, gt=0, description="For `paper`.")
    weight_decay: float = Field(5e-4, gt=0, description="For `paper`.")

    @model_validator(mode="after")
    def _learned_taps_do_not_average(self) -> Self:
        if self.recipe == "paper" and self.filter == "mean":
            raise ValueError("the paper recipe learns taps of any sign, so its filter must be symmetric")
        if self.directed and (self.filter != "mean" or not self.R):
            raise ValueError("directed needs filter=mean and an R of 1 or more")
        return self


def defaults(graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Columns that people read keep their units. Bags of words have none to keep, and gain from a free filter."""
    graph.dense_x("G-NAMRFF, whose filter fills every cell,")
    words = is_bag_of_words(graph)
    kind = given.get("filter", "symmetric" if words or given.get("recipe") == "paper" else "mean")
    # A setting from the command line is still text here.
    switched_off = str(given.get("R")) == "0" or str(given.get("directed")).lower() in ("false", "0", "no", "off")
    directed = graph.directed and kind == "mean" and graph.unit == "node" and not switched_off
    return {
        "directed": directed,
        "robust": needs_robust_scaling(graph),
        "balance": 0.5 if is_lopsided(graph) and given.get("recipe") != "paper" else 0.0,
        "prune": 4 if is_lopsided(graph) or directed or graph.smiles else 0,
        "most_items": min(max(_DESIGN_CELLS // (len(graph.features) * (1 + 2 * directed) + 1), 20_000), 200_000),
        "filter": kind,
        # An element all but fixes an atom's degree, and the two would trade large contributions of opposite sign.
        "degree": (kind == "mean" and not graph.smiles) or graph.featureless,
        "R": 5 if graph.unit == "node" and kind == "symmetric" else 3 if graph.unit == "node" and not directed else 2,
        "budget": min(10, len(graph.features) // 2 + 1),
    }
