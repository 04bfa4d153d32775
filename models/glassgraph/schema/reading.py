"""How a user's tables are read: the options that override a guess, and the account of what was done."""

from typing import Literal

from pydantic import ConfigDict, Field

from glassgraph.schema.vocabulary import Result, Split, Task

Role = Literal["id", "name", "label", "split", "source", "target", "ground_truth", "smiles"]
NODE_ROLES: tuple[Role, ...] = ("id", "name", "label", "split", "smiles")
EDGE_ROLES: tuple[Role, ...] = ("source", "target", "ground_truth")
Kind = Literal["number", "boolean", "category", "date"]


class ReadOptions(Result):
    """What is left out is guessed. Columns are named in any letter case, and an empty name means no column."""

    model_config = ConfigDict(extra="forbid")

    id: str | None = None
    name: str | None = None
    """What to call a node on pages."""
    label: str | None = None
    """The column to predict."""
    positive: str | None = None
    """The class to find. Left out, the rarer of two if it is under a tenth of the labels."""
    split: str | None = None
    """A column of train, val and test; or of dates, of which the earliest are trained on and the latest tested."""
    smiles: str | None = None
    """The column that makes a table one of molecules."""
    hydrogens: bool | None = None
    """Whether a molecule's hydrogens are nodes. Left out, they are."""
    source: str | None = None
    target: str | None = None
    ground_truth: str | None = None
    """An edge column that marks right explanations. It is used for scoring only."""
    features: list[str] | None = None
    """Use these node and edge columns and no others, even one that looks like an identifier or a copy of the label."""
    ignore: list[str] = Field(default_factory=list)
    categorical: list[str] = Field(default_factory=list)
    """Columns whose numbers are codes."""
    directed: bool | None = None
    task: Literal["classification", "regression"] | None = None
    header: bool | None = None
    """Whether the tables begin with a row of column names."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""


class Encoder(Result):
    """How one column becomes features. It is fitted on the training rows."""

    column: str
    kind: Kind
    features: list[str]
    categories: list[str] = Field(default_factory=list)
    """A feature each. One more feature, if there is one, stands for all other values."""
    fill: float | None = None
    """For a missing cell: the training mean."""
    origin: str | None = None
    """A date becomes the days since this one; without it, the year with its fraction."""

    @property
    def description(self) -> str:
        return f"category, {len(self.features)} features" if self.kind == "category" else self.kind


class EdgeColumn(Result):
    """A number on every edge: a total over the rows that repeat it."""

    name: str
    total: Literal["sum", "max"]
    date: Encoder | None = None
    """If the number is a date: how it is counted."""


class Reading(Result):
    """What was decided about a user's tables."""

    roles: dict[Role, str] = Field(default_factory=dict)
    encoders: list[Encoder] = Field(default_factory=list)
    unused: dict[str, str] = Field(default_factory=dict)
    """Why each remaining node column is no feature."""
    edge_encoders: list[Encoder] = Field(default_factory=list)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    """What the tables, or the user, settled. New data follows it where it could be read either way."""
    label_candidates: list[str] = Field(default_factory=list)
    """If no label was chosen: the columns that could be one."""

    @property
    def label_advice(self) -> str:
        if not self.label_candidates:
            return "Name a column of the node table with --label."
        return f"Choose one with --label. The candidates are: {', '.join(map(repr, self.label_candidates[:12]))}."


class Inspection(Result):
    """How an input is read."""

    name: str
    nodes: int
    edges: int
    """Distinct edges: an undirected pair counts once, and self-loops not at all."""
    graphs: int | None
    directed: bool
    task: Task | None
    """Null without a label."""
    label: str | None
    classes: dict[str, int]
    """Members of each class."""
    positive: str | None = None
    """The class to find, if there is one."""
    split: dict[Split, int]
    features: list[str]
    warnings: list[str]
    reading: Reading | None
    """Null for an input that is no table."""


class ColumnSample(Result):
    name: str
    examples: list[str]


class Preview(Result):
    """An upload as it would be read. The columns are listed even if that fails, so that a guess can be corrected."""

    node_columns: list[ColumnSample] = Field(default_factory=list)
    edge_columns: list[ColumnSample] = Field(default_factory=list)
    inspection: Inspection | None = None
    problem: str | None = None
