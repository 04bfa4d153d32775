"""The settings that say what an additive model reads, whatever its curves are made of."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

READS_LABELS = (
    "This model reads the known labels of training nodes up to two steps away, and never a node's own. "
    "It knows less about a node with no such label near it."
)


class TermSettings(BaseModel):
    """A method's configuration adds its own to these."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    budget: int = Field(10, ge=0, description="The default number of features in a rationale.")
    R: int = Field(5, ge=0, le=20, description="The filter's degree: how many steps it reaches.")
    filter: Literal["mean", "symmetric", "hops"] = Field(
        "mean",
        description="`mean` keeps each column's own units. `hops` does too, with a curve for each distance.",
    )
    self_loops: bool | None = Field(None, description="Whether a step can stay in place. None: chosen.")
    degree: bool = Field(True, description="Add each node's degree as a feature.")
    directed: bool = Field(False, description="On a directed graph: separate features for each way along the edges.")
    neighbour_labels: bool = Field(False, description="Read the training labels of the nodes around each node.")
    substructures: bool = Field(False, description="For molecules: count substructures, instead of reading elements.")
    sparse: bool = Field(False, description="Read all the nodes' own features as words, which have no curves.")
    blanks: Literal["neutral", "learned"] = Field(
        "neutral",
        description="A `neutral` blank contributes nothing. A `learned` one is a value like any other, if training "
        "has blanks in its column.",
    )
    robust: bool = Field(False, description="Draw in heavy tails, and hold new values within the known range.")

    @property
    def averages(self) -> bool:
        """Whether a filtered value is a weighted mean, and so is in its column's units."""
        return self.filter != "symmetric"

    @property
    def steps_read(self) -> int:
        """How many steps away a node's columns or label can still change a prediction."""
        return max(self.R, 2 if self.neighbour_labels else 0)
