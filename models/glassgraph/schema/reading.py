"""How a user's tables are read: the options that override a guess, and the account of what was done."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field

from glassgraph.schema.databases import Database
from glassgraph.schema.messages import Message, Question
from glassgraph.schema.vocabulary import Result, Split, Task

Role = Literal["id", "name", "label", "split", "source", "target", "ground_truth", "smiles", "group"]
NODE_ROLES: tuple[Role, ...] = ("id", "name", "label", "split", "smiles")
EDGE_ROLES: tuple[Role, ...] = ("source", "target", "ground_truth")
Kind = Literal["number", "boolean", "category", "date", "text"]
Layout = Literal["table", "adjacency-list", "adjacency-matrix"]
Several = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""The values of an option that repeats. A single one needs no list."""
OTHER = "(other)"
"""The category that the rare values of a column share."""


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
    unlabelled: Several | None = None
    """The values of the label that mean "no label", such as -1. Left out: NA, null, unknown and their like."""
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
    features: Several | None = None
    """Use these node and edge columns and no others, even one that looks like an identifier or a copy of the label."""
    ignore: Several = Field(default_factory=list)
    allow: Several = Field(default_factory=list)
    """Columns to keep although they look like a leak of the label. Unlike `features`, it changes no other column."""
    carry: Several = Field(default_factory=list)
    """Columns to store and show, which the model never reads."""
    group: str | None = None
    """Rows that share this column's value stay in one part of a random split. Left out, an id that repeats."""
    categorical: Several = Field(default_factory=list)
    """Columns whose numbers are codes."""
    text: Several = Field(default_factory=list)
    """Node columns of free text. Each word becomes a feature."""
    directed: bool | None = None
    same_ids: bool | None = None
    """Whether an id means the same thing in every table and at both ends of an edge."""
    task: Literal["classification", "regression"] | None = None
    header: bool | None = None
    """Whether the tables begin with a row of column names."""
    layout: Layout | None = None
    """How a file without column names lists the edges: a row for each, each node's neighbours, or a matrix."""
    encoding: str | None = None
    """The text encoding of the files, such as cp1251."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    table: str | None = None
    """Makes the tables a database: the table whose rows are predicted."""
    key: Several = Field(default_factory=list)
    """In a database, `T.COL=U`: a column of table T that points to table U."""
    time: Several = Field(default_factory=list)
    """In a database, `T.COL`: the column that dates the rows of table T."""
    known: Several = Field(default_factory=list)
    """In a database, `T` or `T.COL`: cells that were never changed, so that a dated row may read them."""
    dated_by: Several = Field(default_factory=list)
    """In a database, tables whose date is also that of the undated tables which point to them."""
    zone: str | None = None
    """In a database, the time zone of the dates and times that name none, such as Europe/Berlin or +09:00."""
    edition: Literal[1, 2] = 2
    """The edition of the guesses. The service sets it, so that a stored upload keeps its reading.

    In the first, Neo4j's relationships are undirected, a label `unknown` among words is a class, all tables share
    their ids, and categories are those of the training rows, in their own letter case.
    """

    def with_answer(self, option: str, value: bool | str) -> Self:
        """Return these options with one more value: in place of the option's own, or added to its list."""
        given = getattr(self, option)
        is_list = isinstance(given, list) or option in ("features", "unlabelled")
        return self.model_copy(update={option: [*(given or []), value] if is_list else value})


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
    edition: Literal[1, 2] = 1
    """These four are the options that it was read with. New data is read with them too."""
    label_candidates: list[str] = Field(default_factory=list)
    """If no label was chosen: the columns that could be one."""
    database: Database | None = None
    """For a database: its tables, keys and dates."""

    @property
    def label_advice(self) -> str:
        if not self.label_candidates:
            return "Name its column with --label."
        candidates = ", ".join(map(repr, self.label_candidates[:12]))
        return f"Choose one with --label. The candidates are: {candidates}."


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
