"""A database as it was read: its tables, keys and dates, the features made from them, and the rows behind one."""

from typing import Literal, NamedTuple

from pydantic import Field

from glassgraph.schema.vocabulary import Cell, Result

ColumnKind = Literal["number", "category", "date", "identifier", "text", "unused"]
Origin = Literal["declared", "guessed", "given"]
"""Who says so: the database itself, glassgraph's guess, or an option."""
AggregateFunction = Literal["count", "sum", "mean", "min", "max", "last", "share", "since last", "since first", "value"]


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
    zone: str | None = None
    """The time zone in which all times are held, and those that name none are read. Null is UTC."""
    aggregates: list[Aggregate] = Field(default_factory=list)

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
