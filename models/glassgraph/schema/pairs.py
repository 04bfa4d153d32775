"""The account of data whose items are pairs of nodes: edges with a label, or links that may exist."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.databases import AggregateFunction, Database, DatabaseTable
from glassgraph.schema.vocabulary import Cell, Page, Result

MOST_SUGGESTIONS = 1000
Scope = Literal[
    "own",
    "source",
    "target",
    "from source",
    "to source",
    "at source",
    "from target",
    "to target",
    "at target",
    "along",
    "back",
    "common",
]
"""What a column of an edge reads: itself, an end, the edges of an end or between both, or their common neighbours.
Without a direction, the source is the end that had more edges."""


class EdgeAggregate(Result):
    """A column of the edges that is worked out from their ends, or from other edges. See `Aggregate`."""

    name: str
    scope: Scope
    function: AggregateFunction
    column: str | None = None
    category: str | None = None
    """The value of `column` whose share is taken, or whose edges alone are counted."""
    days: int | None = None
    is_outcome: bool = False
    """Whether only those edges count whose outcome is known."""

    @property
    def reads_nodes(self) -> bool:
        return self.scope in ("source", "target")


class EdgeTables(Result):
    """How edges with a label were read."""

    database: Database
    """Its tables are the edges, and then the nodes."""
    ends: tuple[str, str]
    """The columns of the source and the target."""
    directed: bool
    unit: Literal["day", "step"] = "day"
    """Of ages and windows. Times that are plain numbers count steps."""
    aggregates: list[EdgeAggregate] = Field(default_factory=list)

    @property
    def edges(self) -> DatabaseTable:
        return self.database.tables[0]

    @property
    def nodes(self) -> DatabaseTable:
        return self.database.tables[1]

    def table_of(self, aggregate: EdgeAggregate) -> DatabaseTable:
        return self.nodes if aggregate.reads_nodes else self.edges

    def columns_read(self, table: DatabaseTable) -> list[str]:
        """List the columns of a table that the aggregates read."""
        read = {aggregate.column for aggregate in self.aggregates if self.table_of(aggregate).name == table.name}
        return [column.name for column in table.columns if column.name in read]

    def made_from(self, aggregate: EdgeAggregate) -> str:
        """Return `table.column`, or the table whose rows are counted or dated."""
        return ".".join(filter(None, [self.table_of(aggregate).name, aggregate.column]))


class End(Result):
    """A node of the network behind edges or links."""

    id: str
    name: str | None
    values: dict[str, Cell]
    """Those of its columns that a what-if can set."""


class EndPage(Page):
    nodes: list[End]


class Pairing(Result):
    """The network behind the items. Each item is a row of columns that are worked out from it."""

    kind: Literal["edge", "link"]
    nodes: int
    edges: int
    directed: bool
    computed: dict[str, str] = Field(default_factory=dict)
    """The columns that are worked out from the network, each with the name of what it is made from."""
    increasing: list[str] = Field(default_factory=list)
    """For links: the columns of which more may only speak for a link."""
    two_kinds: bool = False
    """For links: whether each joins two kinds of node, such as a customer and a product."""
    roles: tuple[str, str] | None = None
    """For links whose ends differ: what the source and the target are called."""
    possible: int = 0
    """For links: how many pairs could be linked."""
    time: str | None = None
    """The column that dates the edges."""
    recent: float | None = None
    """For dated links: how long one counts as recent, in days or in the numbers of that column."""
    tables: EdgeTables | None = None
    """For edges with a label."""
