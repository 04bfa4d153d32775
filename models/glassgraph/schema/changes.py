"""Data that a model was not trained on: new nodes and edges, and changes to try, in the tables' own columns."""

from pydantic import ConfigDict, Field, StrictInt

from glassgraph.schema.explanation import Explanation, Explanations
from glassgraph.schema.molecules import FragmentChange
from glassgraph.schema.rationale import Prediction
from glassgraph.schema.vocabulary import Cell, Result

Id = str | StrictInt
MOST_EDITS = 1000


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


class EdgeEnds(Result):
    model_config = ConfigDict(extra="forbid")

    source: Id
    target: Id


class NewValue(Result):
    model_config = ConfigDict(extra="forbid")

    node: Id
    column: str
    """A column of the node table; in a graph without tables, a feature."""
    value: Cell


class Edits(Result):
    """Changes to try. Edges are removed first, and an undirected edge counts in both directions."""

    model_config = ConfigDict(extra="forbid")

    remove_edges: list[EdgeEnds] = Field(default_factory=list, max_length=MOST_EDITS, fail_fast=True)
    add_edges: list[NewEdge] = Field(default_factory=list, max_length=MOST_EDITS, fail_fast=True)
    set_values: list[NewValue] = Field(default_factory=list, max_length=MOST_EDITS, fail_fast=True)


class WhatIf(Result):
    before: Explanation
    after: Explanation
    """As a fresh run on the edited graph gives it."""
    changed: bool
    """Whether the label is another."""
    warnings: list[str]
    fragments: list[FragmentChange] = Field(default_factory=list)
    """For an edited molecule, the substructures that came and went. Their changes add up to that in the value which
    `before` explains."""


class Counterfactual(Result):
    """A small change that gives another label. The search is greedy, so a smaller one may exist."""

    model: str
    node: str
    budget: int | float
    found: bool
    summary: str
    edits: Edits
    """Those that the search found, which come on top of `given`. Empty if none was found."""
    given: Edits = Field(default_factory=Edits)
    """The edits that the search started from."""
    combined: Edits = Field(default_factory=Edits)
    """`given` and `edits` as one what-if. Where the search removed an edge that was added, it is not added."""
    before: Prediction
    """With the `given` edits."""
    after: Prediction | None
    """From running the model on the edited graph."""


class NodeValues(Result):
    node: str
    values: dict[str, Cell]
    carried: dict[str, str] = Field(default_factory=dict)
    """The columns that are stored and shown, and that the model never reads."""
    """The columns that can be changed, as they stand in the table."""
