"""Questions to the tables that a model carries: the rows behind a feature, and the features of a new row."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import final
from weakref import WeakKeyDictionary

import pyarrow as pa

from glassgraph.data.databases import aggregates, naming
from glassgraph.data.databases.keys import unknown_key
from glassgraph.data.databases.paths import clock_steps, end_of, stored_tables
from glassgraph.data.databases.storing import kept_columns
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import Workspace, literal, one_row, store_as_text
from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.graph.graph import Graph
from glassgraph.schema import NewNode, Reading, Reason
from glassgraph.schema.databases import Aggregate, DatabaseTable, ForeignKey, SourceRows, as_cell

ROWS_IN_A_REASON = 5
MOST_ROWS = 100_000
"""Of one answer."""

_workspaces: WeakKeyDictionary[Graph, Workspace] = WeakKeyDictionary()
_opening = threading.Lock()


@contextmanager
def carried_tables(graph: Graph) -> Iterator["CarriedTables"]:
    """Yield a graph's tables on a connection of this caller's own. They are unpacked at the first question."""
    database = graph.reading.database if graph.reading else None
    if database is None or not graph.source_tables:
        raise InputError(f"{graph.name} is no database with dated rows, so its features have no source rows.")
    with _opening:
        if graph not in _workspaces:
            workspace = Workspace()
            TypedTables(workspace.connection, database).unpack(graph.source_tables)
            _workspaces[graph] = workspace
        connection = _workspaces[graph].connection.cursor()
    with connection:
        yield CarriedTables(graph, TypedTables(connection, database))


@final
class CarriedTables:
    """The tables behind a graph's features. Rows that are added last only as long as this object."""

    def __init__(self, graph: Graph, tables: TypedTables) -> None:
        self._graph = graph
        self.tables = tables
        self._reading = graph.reading or Reading()
        self._aggregates = {aggregate.name: aggregate for aggregate in tables.database.aggregates}
        self._new_rows: dict[str, int] = {}
        self._given: set[tuple[str, str]] = set()

    def attach(self, node: str, reasons: Sequence[Reason]) -> None:
        """Give each reason that names an aggregate the first of its rows."""
        for reason in reasons:
            if reason.column in self._aggregates and (node, reason.column) not in self._given:
                reason.rows = self.source_rows(node, reason.column, 0, ROWS_IN_A_REASON)

    def source_rows(self, node: str, column: str, offset: int, limit: int) -> SourceRows:
        """Return some of the rows that a column of a predicted row was worked out from. For its own, that is itself."""
        tables = self.tables
        aggregate = self._aggregate_of(column)
        table = tables.database.table_named(end_of(aggregate.path, tables.predicted.name))
        shown = self._shown_columns(table, aggregate)
        visible = aggregates.visible_rows(tables, aggregate.path, self._row(node))
        counted = f"SELECT * FROM ({visible}) WHERE {self._counts(aggregate)}"
        found = tables.connection.execute(
            f"SELECT count(*) OVER (), {', '.join(shown.values())} FROM ({counted}) "
            f"ORDER BY {self._order(aggregate)} LIMIT {limit:d} OFFSET {offset:d}"
        ).fetchall()
        total = found[0][0] if found else 0
        if offset and not found:
            total = self.source_rows(node, column, 0, 1).total
        return SourceRows(
            node=node,
            column=column,
            table=table.name,
            total=total,
            offset=offset,
            columns=list(shown),
            rows=[[as_cell(value) for value in row[1:]] for row in found],
            value_column=aggregate.column,
            waiting_columns=[
                one.name for one in table.columns if (one.waits_for or one.is_outcome) and one.name in shown
            ],
        )

    def add(self, nodes: Sequence[NewNode], notes: list[str]) -> list[NewNode]:
        """Add rows to the predicted table, and return them with their aggregates in place of their keys and dates."""
        tables = self.tables
        table = tables.predicted
        relation = tables.relation(table.name)
        rows = [self._as_row(node) for node in nodes]
        given = dict.fromkeys(name for row in rows for name in row) or [table.columns[0].name]
        texts = pa.Table.from_pylist(rows, pa.schema([(name, pa.string()) for name in given]))
        raw = store_as_text(tables.connection, "raw_new", table.name, texts.schema, texts.to_batches())
        keys = [key for key in tables.keys_among(tables.present()) if key.table == table.name]
        tables.create_one("typed_new", table, raw, {key.column: tables.stored_ids(key) for key in keys}, notes)
        # The view hides the stored table from this connection alone, so that new rows see each other too.
        tables.connection.execute(
            f"CREATE TEMP VIEW new_rows AS SELECT * REPLACE (r + {table.rows} AS r) FROM typed_new; "
            f"CREATE TEMP VIEW {relation} AS FROM memory.main.{relation} UNION ALL BY NAME FROM new_rows"
        )
        self._new_rows = {str(node.id): table.rows + position for position, node in enumerate(nodes)}
        self._given = {(str(node.id), column) for node in nodes for column in node.values}
        for key in keys:
            self._require_key(nodes, key, notes)
        self._require_times(nodes)

        values = aggregates.compute(tables, tables.database.aggregates, "new_rows").astype(object)
        computed = values.where(values.notna(), None).to_dict("index")
        read = {encoder.column for encoder in self._reading.encoders}
        spent = [column.name for column in table.columns if column.name not in read]
        completed = []
        for position, node in enumerate(nodes):
            own = {column: cell for column, cell in node.values.items() if not naming.find(column, spent)}
            worked_out = {str(name): cell for name, cell in computed[position].items() if name in read}
            completed.append(node.model_copy(update={"values": worked_out | own}))
        return completed

    def _as_row(self, node: NewNode) -> dict[str, str | None]:
        table = self.tables.predicted
        row: dict[str, str | None] = {table.id: str(node.id)} if table.id else {}
        for given, cell in node.values.items():
            name = naming.find(given, [column.name for column in table.columns])
            if name is None or cell is None:
                continue
            row[name] = str(cell)
            if isinstance(cell, float) and table.column(name).decimal == ",":
                row[name] = str(cell).replace(".", ",")
        return row

    def _require_key(self, nodes: Sequence[NewNode], key: ForeignKey, notes: list[str]) -> None:
        """A key must point to a row. It may be blank if a stored row's is, or if the aggregates are given."""
        tables = self.tables
        cell = tables.cell(key.table, key.column)
        query = f"SELECT r, {cell} FROM typed_new WHERE {tables.link(key.table, key.column)} IS NULL ORDER BY r"
        unlinked = tables.connection.execute(query).fetchall()
        if not unlinked:
            return
        stored = f"memory.main.{tables.relation(key.table)}"
        (may_be_blank,) = one_row(tables.connection, f"SELECT count({cell}) < count(*) FROM {stored}")
        is_read = key.target in stored_tables(tables.database)
        for position, value in unlinked:
            node = nodes[position]
            if value is not None:
                raise unknown_key(str(node.id), key, value)
            if is_read and not may_be_blank and self._aggregates.keys().isdisjoint(node.values):
                raise InputError(f"The new row {str(node.id)[:200]!r} needs its key {key.column!r}.")
        if is_read:
            notes.append(f"New rows without {key.column!r} see nothing of {key.target!r}: {len(unlinked):,}.")

    def _require_times(self, nodes: Sequence[NewNode]) -> None:
        """A row whose aggregates are given needs no time. Any other would be judged on nothing."""
        table = self.tables.predicted
        for (position,) in self.tables.connection.execute("SELECT r FROM typed_new WHERE dated IS NULL").fetchall():
            node = nodes[position]
            if self._aggregates.keys().isdisjoint(node.values):
                needed = f"a date in {table.time!r}" if table.time else f"a known {table.dated_through[0]!r} to date it"
                raise InputError(f"The new row {str(node.id)[:200]!r} needs {needed}, since it sees what came before.")

    def _aggregate_of(self, column: str) -> Aggregate:
        """A category's flag, such as `kind = shop`, stands for its column."""
        for encoder in self._reading.encoders:
            if column == encoder.column or column in encoder.features:
                own = Aggregate(name=encoder.column, path=[], function="value", column=encoder.column)
                return self._aggregates.get(encoder.column, own)
        known = [encoder.column for encoder in self._reading.encoders]
        raise NotFoundError(f"The model reads no column {column[:200]!r}. {choices(column, known)}")

    def _row(self, node: str) -> str:
        """Return a query for one predicted row."""
        table = self.tables.predicted
        if node in self._new_rows:
            condition = f"r = {self._new_rows[node]}"
        else:
            own_id = self._graph.ids[self._graph.node_position(node)]
            condition = f"{self.tables.id_cell(table)} = {literal(own_id)}"
        return f"(FROM {self.tables.relation(table.name)} WHERE {condition})"

    def _shown_columns(self, table: DatabaseTable, aggregate: Aggregate) -> dict[str, str]:
        """Return by name the SQL of the columns that may be shown. A label is among them only if it is read."""
        tables = self.tables
        shown = {name: tables.cell(table.name, name) for name in kept_columns(tables.database, table, self._reading)}
        if table.time is None and clock_steps(tables.database, aggregate.path):
            shown["(dated)"] = "event"
        return shown

    def _counts(self, aggregate: Aggregate) -> str:
        """Return the condition that a visible row enters an aggregate. A blank number does not."""
        condition = aggregates.window(aggregate)
        if aggregate.function in ("sum", "mean", "min", "max", "last") or aggregates.reads_outcome(
            self.tables, aggregate
        ):
            condition += f" AND {aggregates.cell_of(self.tables, aggregate)} IS NOT NULL"
        return condition

    def _order(self, aggregate: Aggregate) -> str:
        cell = aggregates.cell_of(self.tables, aggregate)
        deciding = {
            "min": [cell],
            "max": [f"{cell} DESC"],
            "since first": ["event"],
        }.get(aggregate.function, [])
        if aggregate.function == "share":
            deciding = [f"({aggregates.matches(self.tables, aggregate)}) DESC"]
        return ", ".join([*deciding, "event DESC", "r DESC"])
