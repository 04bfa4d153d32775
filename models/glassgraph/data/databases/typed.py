"""The tables with typed cells, resolved keys and times, from which every feature and source row is worked out.

Beside a column `c3` for each of the user's, a typed table has:

- `r`, the row's number;
- `k3`, if `c3` is a key: the `r` of the row that it points to;
- in a dated table, `dated`, the row's time, and `known`, the last moment at which it may have come to be.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import final

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from glassgraph.data.columns.column import ABSENT, Column
from glassgraph.data.columns.dates import zones_in
from glassgraph.data.databases.columns import PARSED_KINDS, as_key, end_of_period, parsed_cells
from glassgraph.data.databases.joined_keys import text_of
from glassgraph.data.databases.workspace import Connection, RawTable, as_table, fetch, literal, one_row, registered
from glassgraph.data.formats.table import matches
from glassgraph.errors import InputError
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable, ForeignKey
from glassgraph.schema.messages import remedy

_BATCH_CELLS = 2_000_000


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

    def present(self) -> set[str]:
        """Return the names of the tables that are typed or unpacked."""
        relations = {name for (name,) in self.connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
        return {table.name for table in self.database.tables if self.relation(table.name) in relations}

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
        self._parse(table, raw, notes)
        selected = ["raw.rowid AS r"]
        for column in table.columns:
            cell = self.cell(table.name, column.name)
            value = f"parsed.{cell}" if column.kind in PARSED_KINDS else _as_text(texts[column.name], column)
            selected.append(f"{value} AS {cell}")
        joins = []
        for key_column, rows in targets.items():
            link = self.link(table.name, key_column)
            selected.append(f"to_{link}.r AS {link}")
            joins.append(f"LEFT JOIN ({rows}) AS to_{link} ON to_{link}.id = {as_key(texts[key_column])}")
        times = ""
        if table.time is not None:
            time = self.cell(table.name, table.time)
            known = end_of_period(time, table.column(table.time).date_format, table.whole_days)
            times = f", {time} AS dated, {known} AS known"
        elif table.dated_through and self.database.dated:
            selected += [self._latest(table, time, texts) for time in ("dated", "known")]
        query = f"SELECT {', '.join(selected)} FROM {raw.relation} AS raw POSITIONAL JOIN parsed {' '.join(joins)}"
        self.connection.execute(f"CREATE TEMP TABLE {relation} AS SELECT *{times} FROM ({query}); DROP TABLE parsed")
        self._note_gaps(relation, table, raw, targets, notes)

    def _parse(self, table: DatabaseTable, raw: RawTable, notes: list[str]) -> None:
        """Create the table `parsed`, with the numbers and dates of `raw`, a batch of rows at a time."""
        columns = {self.cell(table.name, own.name): own for own in table.columns if own.kind in PARSED_KINDS}
        types = [f"{cell} {'TIMESTAMP' if own.kind == 'date' else 'DOUBLE'}" for cell, own in columns.items()]
        self.connection.execute(f"CREATE TEMP TABLE parsed ({', '.join(types) or 'nothing INTEGER'})")
        texts = ", ".join(f"{text_of(raw, own.name)} AS {cell}" for cell, own in columns.items())
        lost: Counter[str] = Counter()
        step = _BATCH_CELLS // max(len(columns), 1)
        for start in range(0, raw.rows if columns else 0, step):
            query = f"SELECT {texts} FROM {raw.relation} AS raw WHERE rowid BETWEEN {start} AND {start + step - 1}"
            batch = as_table(table.name, list(columns), fetch(self.connection, query))
            arrays = {}
            for cell, column in columns.items():
                cells = Column(batch, cell)
                if column.names_zones is not None:
                    _require_like_zones(f"{table.name}.{column.name}", cells, column.names_zones)
                values = parsed_cells(cells, column, self.database.zone)
                is_null = pd.isna(values)
                lost[cell] += cells.counts[is_null][~matches(cells.texts[is_null], ABSENT)].sum()
                arrays[cell] = pa.array(values[cells.codes], from_pandas=True)
            with registered(self.connection, pa.table(arrays)) as incoming:
                self.connection.execute(f"INSERT INTO parsed FROM {incoming}")
        for cell, count in (+lost).items():
            place = f"{table.name}.{columns[cell].name}"
            # Only a key is sure to be stored, so no such cell is quoted.
            notes.append(f"Cells of {place!r} that are no {columns[cell].kind} are read as blank: {count:,}.")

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
        """Count the keys that point to no row, and the rows without a time."""
        for name in keys:
            text = text_of(raw, name)
            unlinked = f"SELECT r FROM {relation} WHERE {self.link(table.name, name)} IS NULL"
            lost, example = one_row(
                self.connection,
                f"SELECT count(*), min({text}) FROM {raw.relation} AS raw "
                f"WHERE raw.rowid IN ({unlinked}) AND {_is_filled(text)}",
            )
            if lost:
                place = f"{table.name}.{name}"
                notes.append(
                    f"Cells of {place!r} that point to no row are read as blank: {lost:,}, such as {example[:40]!r}."
                )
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

    def unpack(self, files: Sequence[np.ndarray]) -> None:
        """Create the tables that a graph carries, for all connections to the workspace."""
        for content in files:
            file = parquet.ParquetFile(pa.BufferReader(content.data))
            name = file.schema_arrow.metadata[b"table"].decode()
            with registered(self.connection, file.schema_arrow.empty_table()) as incoming:
                self.connection.execute(f"CREATE TABLE {self.relation(name)} AS FROM {incoming}")
            for group in range(file.num_row_groups):
                with registered(self.connection, file.read_row_group(group)) as incoming:
                    self.connection.execute(f"INSERT INTO {self.relation(name)} FROM {incoming}")


def _is_filled(text: str) -> str:
    return f"({text} IS NOT NULL AND NOT regexp_full_match({text}, {literal(ABSENT)}, 'i'))"


def _as_text(text: str, column: DatabaseColumn) -> str:
    if column.kind == "identifier" or (column.kind == "category" and column.decimal):
        return as_key(text)
    return "NULL::VARCHAR" if column.kind == "unused" else text


def _require_like_zones(place: str, cells: Column, names_zones: bool) -> None:
    """Refuse times that cannot be compared with those of training, since only one of the two names its zones."""
    # A quick test spares the plain times the slow one.
    may_name_zone = cells.matches(r".*:\d\d.*[a-z+-].*")
    if names_zones and (cells.matches(r"\d.*[-/.].*[-/.].*") & ~may_name_zone).any():
        raise InputError(
            f"A time in {place!r} names no zone, and those that were trained on do, so it cannot be compared with "
            "them. Add its zone, as in 2024-03-01 09:30:00+01:00.",
            remedy("Or train again, naming the zone of such times", "zone"),
        )
    if not names_zones and (zones := zones_in(cells.texts[may_name_zone]) - {""}):
        raise InputError(
            f"A time in {place!r} is in the zone {min(zones)}, and those that were trained on name no zone, so it "
            "cannot be compared with them. Write it without a zone, as their clocks would show it.",
            remedy("Or train again, naming their zone", "zone"),
        )
