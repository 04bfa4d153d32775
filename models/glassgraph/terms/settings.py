"""The settings that say what an additive model reads, whatever its curves are made of."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from glassgraph.terms.summaries import Summary

Side = Literal["own", "nearby", "outgoing", "incoming"]
Columns = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""Names of columns. One name alone is a list of one."""

FOUND_BY_TRAINING = ("knots", "summarised", "pairs")
"""The settings that describe a trained model, and that a user cannot give."""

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
    increasing: Columns = Field((), description="Columns of which more never lowers the score.")
    decreasing: Columns = Field((), description="Columns of which more never raises the score.")

    # What training finds. Positions are those in `Terms.columns` and `Terms.features`.
    knots: int = Field(0, ge=0, le=100, description="How many knots the straight pieces of each curve have, if any.")
    summarised: tuple[tuple[Summary, Side, tuple[int, ...]], ...] = Field((), description="Each summary's columns.")
    pairs: tuple[tuple[int, int], ...] = Field((), description="The features of each pair.")

    @property
    def averages(self) -> bool:
        """Whether a filtered value is a weighted mean, and so is in its column's units."""
        return self.filter != "symmetric"

    @property
    def steps_read(self) -> int:
        """How many steps away a node's columns or label can still change a prediction."""
        # The links among a node's neighbours are those of a second step.
        reads_clustering = any(summary == "clustering" for summary, _, _ in self.summarised)
        return max(self.R, 2 if self.neighbour_labels or reads_clustering else 0)
