"""The tables with typed cells, resolved keys and times, from which every feature and source row is worked out.

Beside a column `c3` for each of the user's, a typed table has:

- `r`, the row's number;
- `k3`, if `c3` is a key: the `r` of the row that it points to;
- in a dated table, `dated`, the row's time, and `known`, the last moment at which it may have come to be.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import final

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from torch import Tensor

from glassgraph.data.databases import dates
from glassgraph.data.databases.columns import NO_VALUE, as_key, as_value
from glassgraph.data.databases.joined_keys import text_of
from glassgraph.data.databases.workspace import Connection, RawTable, fetch, literal, one_row, registered
from glassgraph.schema.databases import Database, DatabaseTable, ForeignKey


@final
class TypedTables:
    """A database's typed tables on a connection, and what they and their columns are called in SQL."""

    def __init__(self, connection: Connection, database: Database) -> None:
        self.connection = connection
        self.database = database
        self.predicted = database.table_named(database.table)

    def relation(self, table: str) -> str:
        """Return what a table is called in SQL."""
        return f"t{[own.name for own in self.database.tables].index(table)}"

    def cell(self, table: str, column: str) -> str:
        """Return what a column is called in SQL."""
        return f"c{[own.name for own in self.database.table_named(table).columns].index(column)}"

    def link(self, table: str, column: str) -> str:
        """Return the SQL column that holds the number of the row which a key points to."""
        return self.cell(table, column).replace("c", "k")

    def id_cell(self, table: DatabaseTable) -> str:
        """Return the SQL of a row's id. Without an id column, the rows are numbered from 1."""
        return "(r + 1)::VARCHAR" if table.id is None else self.cell(table.name, table.id)

    def keys_among(self, tables: Collection[str]) -> list[ForeignKey]:
        """List the keys that have both ends among these tables."""
        return [key for key in self.database.keys if key.table in tables and key.target in tables]

    def create(self, raw: Mapping[str, RawTable], notes: list[str]) -> None:
        """Type the `raw` tables, which are dropped then. They must include those that any of them is dated through."""
        created: set[str] = set()

        def create(name: str) -> None:
            table = self.database.table_named(name)
            keys = [key for key in self.keys_among(raw) if key.table == name]
            created.add(name)
            for key in keys:
                if key.column in table.dated_through and key.target not in created:
                    create(key.target)
            targets = {key.column: self._ids(key, raw[key.target]) for key in keys}
            self.create_one(self.relation(name), table, raw[name], targets, notes)

        for name in raw:
            if name not in created:
                create(name)
        for table in raw.values():
            self.connection.execute(f"DROP TABLE {table.relation}")

    def create_one(
        self,
        relation: str,
        table: DatabaseTable,
        raw: RawTable,
        targets: Mapping[str, str],
        notes: list[str],
    ) -> None:
        """Type the rows of `raw` as those of `table`. A column that they lack is blank.

        Args:
            targets: For each key to resolve, a query for the rows that it may point to, as `stored_ids` gives.
        """
        texts = {column.name: text_of(raw, column.name) for column in table.columns}
        selected = ["raw.rowid AS r"]
        for column in table.columns:
            value = as_value(texts[column.name], column, self.database.zone)
            selected.append(f"{value} AS {self.cell(table.name, column.name)}")
        joins = []
        for key_column, rows in targets.items():
            link = self.link(table.name, key_column)
            selected.append(f"to_{link}.r AS {link}")
            joins.append(f"LEFT JOIN ({rows}) AS to_{link} ON to_{link}.id = {as_key(texts[key_column])}")
        times = ""
        if table.time is not None:
            time = self.cell(table.name, table.time)
            known = dates.end_of_period(time, table.column(table.time).date_format, table.whole_days)
            times = f", {time} AS dated, {known} AS known"
        elif table.dated_through and self.database.dated:
            selected += [self._latest(table, time, texts) for time in ("dated", "known")]
        query = f"SELECT {', '.join(selected)} FROM {raw.relation} AS raw {' '.join(joins)}"
        self.connection.execute(f"CREATE TEMP TABLE {relation} AS SELECT *{times} FROM ({query})")
        self._note_gaps(relation, table, raw, targets, notes)

    def stored_ids(self, key: ForeignKey) -> str:
        """Return a query for the typed rows that a key may point to, with the column that it matches as `id`."""
        return f"SELECT *, {self.cell(key.target, key.target_column)} AS id FROM {self.relation(key.target)}"

    def _ids(self, key: ForeignKey, target: RawTable) -> str:
        if key.column in self.database.table_named(key.table).dated_through:
            return self.stored_ids(key)
        return f"SELECT rowid AS r, {as_key(text_of(target, key.target_column))} AS id FROM {target.relation} AS raw"

    def _latest(self, table: DatabaseTable, time: str, texts: Mapping[str, str]) -> str:
        """A row takes the latest time of the rows that it points to. If one of those is not found, it has none."""
        times = {column: f"to_{self.link(table.name, column)}.{time}" for column in table.dated_through}
        lost = " OR ".join(f"({own} IS NULL AND {_is_filled(texts[column])})" for column, own in times.items())
        return f"CASE WHEN NOT ({lost}) THEN greatest({', '.join(times.values())}) END AS {time}"

    def _note_gaps(
        self,
        relation: str,
        table: DatabaseTable,
        raw: RawTable,
        keys: Collection[str],
        notes: list[str],
    ) -> None:
        """Count the cells that typing lost, and the rows without a time."""
        results = {column: self.link(table.name, column) for column in keys}
        for column in table.columns:
            if column.kind in ("number", "date"):
                results[column.name] = self.cell(table.name, column.name)
        for name, result in results.items():
            text = text_of(raw, name)
            lost, example = one_row(
                self.connection,
                f"SELECT count(*), min({text}) FROM {raw.relation} AS raw "
                f"WHERE raw.rowid IN (SELECT r FROM {relation} WHERE {result} IS NULL) AND {_is_filled(text)}",
            )
            if lost:
                problem = "point to no row" if name in keys else f"are no {table.column(name).kind}"
                place = f"{table.name}.{name}"
                # Only a key is sure to be stored, so no other cell is quoted.
                such = f", such as {example[:40]!r}" if name in keys else ""
                notes.append(f"Cells of {place!r} that {problem} are read as blank: {lost:,}{such}.")
        if table.is_dated and self.database.dated:
            (undated,) = one_row(self.connection, f"SELECT count(*) FROM {relation} WHERE dated IS NULL")
            if undated:
                fate = "see no dated row" if table is self.predicted else "are never seen"
                notes.append(f"Rows of {table.name!r} that have no date, and so {fate}: {undated:,}.")

    def frame(self, table: DatabaseTable, columns: Sequence[str]) -> pd.DataFrame:
        """Return some columns of a table, with its rows in their first order."""
        cells = ", ".join(["r", *(self.cell(table.name, column) for column in columns)])
        frame: pd.DataFrame = self._in_order(table, cells).to_pandas()
        return frame.drop(columns="r").set_axis(list(columns), axis="columns")

    def row_ids(self, table: DatabaseTable) -> "pd.Series[str]":
        """Return the ids of a table's rows, in their first order."""
        ids: pd.Series[str] = self._in_order(table, self.id_cell(table))[0].to_pandas()
        return ids

    def times(self, table: DatabaseTable) -> "pd.Series[pd.Timestamp]":
        """Return the times of a dated table's rows, in their first order."""
        times: pd.Series[pd.Timestamp] = self._in_order(table, "dated")[0].to_pandas()
        return times

    def _in_order(self, table: DatabaseTable, cells: str) -> pa.Table:
        return fetch(self.connection, f"SELECT {cells} FROM {self.relation(table.name)} ORDER BY r")

    def holds(self, table: DatabaseTable, column: str, words: Sequence[str]) -> bool:
        """Say whether any cell of a column is one of these words, in any letter case."""
        condition = f"lower({self.cell(table.name, column)}) IN ({', '.join(map(literal, words))})"
        return bool(one_row(self.connection, f"SELECT bool_or({condition}) FROM {self.relation(table.name)}")[0])

    def unpack(self, files: Sequence[Tensor]) -> None:
        """Create the tables that a graph carries, for all connections to the workspace."""
        for content in files:
            file = parquet.ParquetFile(pa.BufferReader(content.numpy().data))
            name = file.schema_arrow.metadata[b"table"].decode()
            with registered(self.connection, file.schema_arrow.empty_table()) as incoming:
                self.connection.execute(f"CREATE TABLE {self.relation(name)} AS FROM {incoming}")
            for group in range(file.num_row_groups):
                with registered(self.connection, file.read_row_group(group)) as incoming:
                    self.connection.execute(f"INSERT INTO {self.relation(name)} FROM {incoming}")


def _is_filled(text: str) -> str:
    return f"({text} IS NOT NULL AND NOT regexp_matches({text}, {literal(NO_VALUE)}))"
