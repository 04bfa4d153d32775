"""Data that a model was not trained on: new nodes and edges, with their columns as they stand in the tables."""

from pydantic import ConfigDict, Field, StrictInt

from glassgraph.schema.explanation import Explanations
from glassgraph.schema.vocabulary import Cell, Result

Id = str | StrictInt


class NewNode(Result):
    model_config = ConfigDict(extra="forbid")

    id: Id
    name: str | None = None
    values: dict[str, Cell] = Field(default_factory=dict)
    """By column. One that is left out counts as a missing cell, and is named in a warning."""


class NewEdge(Result):
    """Each end is a stored or a new node. One that repeats an edge is added to that edge's totals."""

    model_config = ConfigDict(extra="forbid")

    source: Id
    target: Id
    values: dict[str, Cell] = Field(default_factory=dict)
    """By column of the edge table."""


class NewExplanations(Explanations):
    warnings: list[str]
    """What was missing, unknown or out of range in the request."""
