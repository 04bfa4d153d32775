"""The account of how a user's tables were read."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.databases import Database, Forecast
from glassgraph.schema.messages import Answer, Message, Question, remedy
from glassgraph.schema.options import Layout
from glassgraph.schema.pairs import Pairing
from glassgraph.schema.vocabulary import Result, Split, Task

Role = Literal["id", "name", "label", "split", "source", "target", "ground_truth", "smiles", "group"]
Kind = Literal["number", "boolean", "category", "date", "text"]
OTHER = "(other)"
"""The category that the rare values of a column share."""


class LeftOut(Result):
    """A part of the input that is not used."""

    kind: Literal["file", "table", "key", "node column", "edge column"]
    name: str
    reason: str
    option: str | None = None
    """The field of `ReadOptions` that would use it, if one would."""


class Encoder(Result):
    """How one column becomes features. It is fitted without the validation and test rows."""

    column: str
    kind: Kind
    features: list[str]
    categories: list[str] = Field(default_factory=list)
    """The categories or words, which have a feature each. One more feature, if there is one, is for rare values."""
    rare: list[str] | None = None
    """The values that share that last feature. Null if they are not listed: then every other value does."""
    fill: float | None = None
    """For a missing cell: the training mean."""
    blanks_expected: bool = False
    """Whether a blank is nothing to warn of, as in the mean of a database's rows where there are none."""
    origin: str | None = None
    """A date becomes the days since this one; without it, the year with its fraction."""
    date_format: str | None = None
    """For dates and durations that were written as text or digits: how."""

    @property
    def description(self) -> str:
        if self.kind == "category":
            return f"category, {len(self.features)} features"
        if self.kind == "text":
            return f"text, {len(self.features):,} words"
        return self.kind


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
    left_out: list[LeftOut] = Field(default_factory=list)
    """Every file, table, key and column that is not used."""
    carried: list[str] = Field(default_factory=list)
    """The columns that are stored and shown, and that the model never reads."""
    edge_encoders: list[Encoder] = Field(default_factory=list)
    edge_table: str | None = None
    """The name of the file that held the edges."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    """What the tables, or the user, settled. New data follows it where it could be read either way."""
    encoding: str | None = None
    layout: Layout | None = None
    same_ids: bool | None = None
    """These three are the options that it was read with. New data is read with them too."""
    label_candidates: list[str] = Field(default_factory=list)
    """If no label was chosen: the columns that could be one."""
    database: Database | None = None
    """For a database: its tables, keys and dates."""
    pairs: Pairing | None = None
    """If the items are edges or links: the network behind them."""

    @property
    def made_from(self) -> dict[str, str]:
        """Map each column that is worked out from other rows to the column, or else the table, that it reads."""
        if self.database is None:
            return self.pairs.computed if self.pairs else {}
        sources = {}
        for aggregate in self.database.aggregates:
            table = aggregate.path[-1].end if aggregate.path else self.database.table or ""
            sources[aggregate.name] = table if aggregate.column is None else f"{table}.{aggregate.column}"
        return sources

    @property
    def forecast(self) -> Forecast | None:
        return self.database.forecast if self.database else None

    @property
    def label_remedy(self) -> Answer:
        candidates = ", ".join(map(repr, self.label_candidates[:12]))
        return remedy(f"Choose one of {candidates}" if candidates else "Name its column", "label")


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
    messages: list[Message] = Field(default_factory=list)
    """The warnings as data."""
    reading: Reading | None
    """Null for an input that is no table."""
    questions: list[Question] = Field(default_factory=list)
    """What must be answered before training. The rest is as it would be with the first candidate of each."""


class ColumnSample(Result):
    name: str
    examples: list[str]


class Preview(Result):
    """An upload as it would be read. The columns are listed even if that fails, so that a guess can be corrected."""

    node_columns: list[ColumnSample] = Field(default_factory=list)
    edge_columns: list[ColumnSample] = Field(default_factory=list)
    inspection: Inspection | None = None
    problem: str | None = None
    refusal: Message | None = None
    """The problem as data, if it is no question."""
    question: Question | None = None
    """The first of `questions`."""
    questions: list[Question] = Field(default_factory=list)
    """Set beside `problem` if options would settle it."""
    database: Database | None = None
    """For a database: as much of its tables, keys and dates as could be told."""
