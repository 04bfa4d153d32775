"""What a model keeps of its tables: ids, names, keys, dates, and the columns that it reads or is told to carry."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from glassgraph.data.columns.column import Column
from glassgraph.data.databases.paths import columns_read, pointed_to, stored_tables
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import temporary_workspace
from glassgraph.data.formats.table import from_frame
from glassgraph.graph.graph import Graph
from glassgraph.schema import Reading
from glassgraph.schema.databases import Database, DatabaseTable


def kept_columns(database: Database, table: DatabaseTable, reading: Reading) -> list[str]:
    """List the columns of a table that may be stored and shown, in their order."""
    kept = {table.id, table.title, table.time}
    kept |= {key.column for key in database.keys if key.table == table.name}
    kept |= {key.target_column for key in database.keys if key.target == table.name}
    kept |= set(columns_read(database, table.name))
    kept |= {column.name for column in table.columns if column.carried}
    if table.name == database.table:
        kept |= {encoder.column for encoder in reading.encoders} | {reading.roles.get("name")}
    kept |= {date for column in table.columns if column.name in kept for date in column.waits_for}
    return [column.name for column in table.columns if column.name in kept]


def with_source_tables(graph: Graph, tables: TypedTables, reading: Reading | None) -> Graph:
    """Give a graph the tables that its aggregates read, as Parquet files. The other columns are blank in them."""
    database = tables.database
    stored = sorted(stored_tables(database))
    files = []
    for table in map(database.table_named, sorted({*stored, *pointed_to(database)} & tables.present())):
        # Of a table that no aggregate reads, the ids are enough to refuse a new row's unknown key.
        ids = [key.target_column for key in database.keys if (key.table, key.target) == (database.table, table.name)]
        kept = kept_columns(database, table, reading or Reading()) if table.name in stored else ids
        blanked = [tables.cell(table.name, column.name) for column in table.columns if column.name not in kept]
        blanks = ", ".join(f"CASE WHEN false THEN {cell} END AS {cell}" for cell in blanked) or "r AS r"
        rows = tables.connection.sql(f"SELECT * REPLACE ({blanks}) FROM {tables.relation(table.name)} ORDER BY r")
        # A snapshot reads the stored tables alone, and so has no links to others.
        outward = [key for key in database.keys if key.table == table.name and not {key.table, key.target} <= {*stored}]
        links = {tables.link(table.name, key.column) for key in outward}
        rows = rows.select(", ".join(column for column in rows.columns if column not in links))
        batches = pa.RecordBatchReader.from_stream(rows)
        sink = pa.BufferOutputStream()
        schema = batches.schema.with_metadata({"table": table.name})
        with parquet.ParquetWriter(sink, schema, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(batch)
        files.append(np.frombuffer(bytearray(sink.getvalue()), dtype=np.uint8))
    return graph.replace(source_tables=tuple(files))


def without_unused_cells(graph: Graph) -> Graph:
    """Blank the unused columns of a graph whose source tables were stored whole."""
    database = graph.reading.database if graph.reading else None
    if database is None or not graph.source_tables:
        return graph
    with temporary_workspace() as workspace:
        tables = TypedTables(workspace.connection, database)
        tables.unpack(graph.source_tables)
        for table in map(database.table_named, stored_tables(database)):
            if table.title and Column(from_frame(tables.frame(table, [table.title]), ""), table.title).is_private:
                table.title = None
        return with_source_tables(graph, tables, graph.reading)
