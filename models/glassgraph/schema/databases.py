"""A database as it was read: its tables, keys and dates, the features made from them, and the rows behind one."""

import math
from datetime import datetime, time, timedelta
from typing import Any, Literal, NamedTuple, get_args

from pydantic import Field

from glassgraph.schema.vocabulary import Cell, Result, Split

ColumnKind = Literal["number", "category", "date", "identifier", "text", "unused"]
Origin = Literal["declared", "guessed", "given"]
"""Who says so: the database itself, glassgraph's guess, or an option."""
AggregateFunction = Literal["count", "sum", "mean", "min", "max", "last", "share", "since last", "since first", "value"]
OutcomeFunction = Literal["count", "sum", "mean", "min", "max"]
Operator = Literal["=", "!=", "<", "<=", ">", ">="]
OUTCOME_FUNCTIONS = dict(zip(get_args(OutcomeFunction), ("number", "total", "mean", "lowest", "highest"), strict=True))
COMPARISONS = dict(zip(get_args(Operator), ("", "other than", "under", "at most", "over", "at least"), strict=True))
"""What a sentence calls each function, and each operator."""
YES, NO = "yes", "no"
AT = "@"
"""Stands between an entity's id and a past cut-off, in the id of that row."""
LAST_TIME = "last time"
"""The carried column that holds a question's answer for the window before a cut-off."""


class DatabaseColumn(Result):
    name: str
    kind: ColumnKind
    """`text` is different in most rows, like a name. An `unused` column is empty, or was left out as asked."""
    date_format: str | None = None
    """How its dates are written: as `strptime` takes it, or `iso`. For numbers, `duration` if they count seconds."""
    names_zones: bool | None = None
    """Whether its times named their zones. New ones must do alike. Null if a zone was given, so that either will do."""
    decimal: Literal[".", ","] | None = None
    """For numbers that are written as text: their decimal mark. In a category that has one, 7.0 is the code 7."""
    examples: list[str] = Field(default_factory=list, exclude=True, repr=False)
    """A few values of the predicted table, for a preview. They are never stored."""
    whole_days: bool = False
    """Whether its dates have no time of day."""
    held_back: str | None = None
    """Why no dated row reads it. A key that is held back is followed, but is no category."""
    waits_for: list[str] = Field(default_factory=list)
    """The dates in the same row that must have passed. Until then the cell is blank."""
    is_outcome: bool = False
    """Whether it is known only with the label, and so is blank until `Database.known_after` has passed."""
    carried: bool = False
    """Whether it is stored and shown although the model does not read it."""
    can_date: bool = False
    """Whether its values could be read as dates, so that it could date the table."""


class DatabaseTable(Result):
    name: str
    rows: int
    columns: list[DatabaseColumn]
    id: str | None = None
    """The column that tells its rows apart."""
    title: str | None = None
    """The column that says what to call a row."""
    time: str | None = None
    """The column that dates its rows."""
    time_origin: Origin | None = None
    whole_days: bool = False
    """Whether its dates have no time of day. Then a row is known only once its day is over."""
    dated_through: list[str] = Field(default_factory=list)
    """For a table without a `time`: the keys to dated tables. A row takes the latest date of the rows it points to."""
    held_back: str | None = None
    """Why no dated row sees the rows of this table that point to another."""
    is_generated: bool = False
    """Whether it is the table of a question's cut-offs, from which no feature is read."""

    @property
    def is_dated(self) -> bool:
        return self.time is not None or bool(self.dated_through)

    def column(self, name: str) -> DatabaseColumn:
        return next(column for column in self.columns if column.name == name)


class ForeignKey(Result):
    """A column whose values name rows of a table."""

    table: str
    column: str
    target: str
    target_column: str
    origin: Origin
    matched: float = 1
    """The share of the column's filled cells that name a row of `target`."""


class KeyStep(Result):
    """One move along a key, which is the `column` of `table` and points to `target`."""

    table: str
    column: str
    target: str
    forward: bool
    """True from a row to the one that it points to; false from a row to the many that point to it."""

    @property
    def end(self) -> str:
        """The table that the move leads to."""
        return self.target if self.forward else self.table


class Aggregate(Result):
    """A feature of the predicted rows that is worked out from the rows which a path of keys leads to."""

    name: str
    """In words, such as "lowest balance of its account's transactions in the last 90 days"."""
    path: list[KeyStep]
    function: AggregateFunction
    """`value` reads the one row that a path of forward steps leads to."""
    column: str | None = None
    category: str | None = None
    """For `share`: the value of `column` whose share of the rows is taken."""
    days: int | None = None
    """The window: only rows dated at most this many days before the predicted row. Null takes all before it."""


def date_words(moment: datetime) -> str:
    """Write a date, with its time of day if it has one."""
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat()


def as_cell(value: Any) -> Cell:
    """Return a typed value as a table shows it."""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    cell: Cell = value
    return cell


def duration_words(span: timedelta) -> str:
    """Write a duration in its largest whole unit, as in "90 days"."""
    seconds = round(span.total_seconds())
    unit, size = next(pair for pair in (("day", 86_400), ("hour", 3600), ("second", 1)) if not seconds % pair[1])
    return f"1 {unit}" if seconds == size else f"{seconds // size:,} {unit}s"


class Comparison(Result):
    operator: Operator
    value: str

    @property
    def words(self) -> str:
        return f"{COMPARISONS[self.operator]} {self.value}".strip()


class Outcome(Result):
    """What a question about the future asks of the rows that lead to an entity."""

    function: OutcomeFunction
    path: list[KeyStep]
    """From a cut-off to its entity, and on to those rows."""
    column: str | None = None
    where_column: str | None = None
    where: Comparison | None = None
    test: Comparison | None = None
    """What makes the answer yes. Without one, the answer is the number itself."""

    @property
    def table(self) -> str:
        return self.path[-1].end

    @property
    def always_answers(self) -> bool:
        """Whether a window without rows has a value too."""
        return self.function in ("count", "sum")

    @property
    def condition_words(self) -> str:
        return f"{self.where_column} {self.where.words}" if self.where else ""


class CutOff(Result):
    """A past date at which the question is asked of each entity, and has its answer."""

    date: datetime
    part: Split
    rows: int
    positives: int | None = None
    """How often the answer is yes."""
    mean: float | None = None
    """Of the answers, if they are numbers."""


class Forecast(Result):
    """A question about the future of each row of a table, the entities."""

    question: str
    """As it was written."""
    words: str = ""
    """The same as a sentence."""
    outcome: Outcome
    within: timedelta
    """The window: the rows dated after a cut-off, and at most so long after it, give the answer."""
    every: timedelta
    active: timedelta | None = None
    """If given, an entity takes part only if it has a row of the question's table in so long before the cut-off."""
    witnesses: list[str] = Field(default_factory=list)
    """For entities without a date: the tables whose rows show that one exists."""
    ends: list[str] = Field(default_factory=list)
    """For a table that came alone: the columns whose values are the entities."""
    cut_offs: list[CutOff] = Field(default_factory=list)
    as_of: datetime = datetime.min
    """The date that the answers under the entities' own ids are about. They see what is dated before it."""
    entities: int = 0
    """How many take part then."""

    @property
    def entity(self) -> str:
        """The name of the entities' table."""
        return self.outcome.path[0].target

    @property
    def who(self) -> str:
        """Say which entities take part."""
        if self.active is None:
            return f"the {self.entity}"
        return f"the {self.entity} with {self.outcome.table} in the last {duration_words(self.active)}"

    @property
    def answers_words(self) -> str:
        return f"Answers are as of {date_words(self.as_of)}, for {self.entities:,} of {self.who}."

    def date_of(self, row: str, is_past: bool) -> str:
        """Return the date of the row with this id. One of a past cut-off has a label."""
        return row.rpartition(AT)[2] if is_past else date_words(self.as_of)

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the columns' titles, and a row of text for each cut-off."""
        rows = []
        for own in self.cut_offs:
            answers = (
                f"{own.mean:,.4g}" if own.positives is None else f"{own.positives:,} ({own.positives / own.rows:.0%})"
            )
            rows.append([date_words(own.date), own.part, f"{own.rows:,}", answers])
        return ["Cut-off", "Part", "Rows", "Yes" if self.outcome.test else "Mean"], rows


class Branch(NamedTuple):
    """A table, with those that are first reached from it."""

    table: DatabaseTable
    branches: list["Branch"]


class Database(Result):
    """What was decided about a database. It never holds an address or a password."""

    table: str | None = None
    """The table whose rows are predicted. In a preview it is null until one is chosen."""
    tables: list[DatabaseTable]
    keys: list[ForeignKey]
    dated: bool = False
    """Whether the predicted rows have times. Then they are read with `aggregates`; otherwise as a graph of keys."""
    can_leak: list[str] = Field(default_factory=list)
    """The tables that are read without regard to time: all in a graph of keys, and else undated ones under `known`."""
    known: list[str] = Field(default_factory=list)
    """What the user vouched was never changed."""
    known_after: timedelta | None = None
    """How long after its row's date an outcome may be read. Null is never."""
    label: str | None = None
    """The predicted table's label, if later rows may read it. It is then an outcome."""
    zone: str | None = None
    """The time zone in which all times are held, and those that name none are read. Null is UTC."""
    aggregates: list[Aggregate] = Field(default_factory=list)
    forecast: Forecast | None = None
    """For a question about the future. The predicted `table` is then a generated one, of entities at cut-offs."""

    @property
    def outcome_words(self) -> str:
        """What ends the name of an aggregate of outcomes, if the latest rows have no say in it."""
        return " (where known)" if self.known_after else ""

    def as_given(self) -> "Database":
        """Return the user's own tables, without one of cut-offs. The table of entities is then the predicted one."""
        if self.forecast is None or self.table == self.forecast.entity:
            return self
        tables = [table for table in self.tables if table.name != self.table]
        keys = [key for key in self.keys if key.table != self.table]
        return self.model_copy(update={"table": self.forecast.entity, "tables": tables, "keys": keys})

    def table_named(self, name: str | None) -> DatabaseTable:
        return next(table for table in self.tables if table.name == name)

    def key_of(self, table: str, column: str) -> ForeignKey | None:
        """Return the key that a column is, if it is one."""
        return next((key for key in self.keys if (key.table, key.column) == (table, column)), None)

    def dated_parents(self, table: DatabaseTable) -> list[str]:
        """List the dated tables that a table points to, any of which could give it a date."""
        targets = dict.fromkeys(key.target for key in self.keys if key.table == table.name)
        return [name for name in targets if self.table_named(name).is_dated]

    def branches(self) -> list[Branch]:
        """Arrange the tables as trees along their keys. The first grows from the predicted table, if there is one."""
        ends = [name for key in self.keys for name in (key.table, key.target)]
        order = sorted(self.tables, key=lambda table: (table.name != self.table, -ends.count(table.name)))
        waiting = {table.name: table for table in order}
        roots = []
        while waiting:
            roots.append(Branch(waiting.pop(next(iter(waiting))), []))
            grown = [roots[-1]]
            for branch in grown:
                near = [key.target for key in self.keys if key.table == branch.table.name]
                near += [key.table for key in self.keys if key.target == branch.table.name]
                branch.branches.extend(Branch(waiting.pop(name), []) for name in near if name in waiting)
                grown += branch.branches
        return roots

    def dating_words(self, table: DatabaseTable) -> str:
        """Say in a few words what dates a table's rows."""
        if table.time is not None:
            return f"dated by {table.time}"
        words = f"dated through {', '.join(table.dated_through)}" if table.dated_through else "no date"
        if self.dated and not table.is_dated:
            return f"{words}, taken as known" if table.name in self.can_leak else words
        return f"{words}, can leak" if table.name in self.can_leak else words


class SourceRows(Result):
    """The rows of a database that one feature of one predicted row was worked out from."""

    node: str
    column: str
    """The feature, as a reason names it."""
    table: str
    total: int
    """How many rows there are, of which `rows` holds those from `offset` on."""
    offset: int = 0
    columns: list[str]
    rows: list[list[Cell]]
    """A cell for each of `columns`. The row that decides a lowest or highest value is first; otherwise the latest."""
    value_column: str | None = None
    """The one of `columns` that the feature reads."""
    waiting_columns: list[str] = Field(default_factory=list)
    """Those of `columns` in which null is a value that was not yet known on the predicted row's date."""

    def shown_rows(self) -> list[list[Cell]]:
        """Return the rows with words in place of what was not yet known."""
        blanks = ["not yet known" if column in self.waiting_columns else None for column in self.columns]
        return [[blank if cell is None else cell for cell, blank in zip(row, blanks, strict=True)] for row in self.rows]
