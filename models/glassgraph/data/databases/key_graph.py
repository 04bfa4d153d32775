"""Predicted rows without times: a Graph with a node for each row of each table, and an edge for each key's cell.

The predicted rows come first, and keep their ids and their columns' names. A row of another table is `Album:7`, and its
columns are `Album.Title` and so on.
"""

from collections.abc import Sequence

import pandas as pd

from glassgraph.data.core.graph import Graph
from glassgraph.data.core.limits import require_within
from glassgraph.data.core.names import distinct_names
from glassgraph.data.databases import naming
from glassgraph.data.databases.paths import linked_tables
from glassgraph.data.databases.predicted import own_frame, read_own_columns
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import fetch
from glassgraph.data.tables.frames import graph_of_frames, snapshot_of_frames
from glassgraph.schema import Cell, NewEdge, NewNode, ReadOptions
from glassgraph.schema.databases import Database, DatabaseTable


def key_graph(name: str, tables: TypedTables, options: ReadOptions, label: str | None) -> Graph:
    frame, own, own_options = read_own_columns(name, tables, options, label)
    nodes, edges = _frames(tables, frame, own_options.name)
    graph = graph_of_frames(name, nodes, edges, own_options.model_copy(update={"name": _title_column(tables.database)}))
    if graph.reading and own.reading:
        graph.reading.label_candidates = own.reading.label_candidates
    return graph


def key_graph_snapshot(like: Graph, name: str, tables: TypedTables) -> Graph:
    return snapshot_of_frames(like, name, *_frames(tables, own_frame(tables, None), None))


def as_nodes_and_edges(
    graph: Graph,
    database: Database,
    rows: Sequence[NewNode],
    notes: list[str],
) -> tuple[list[NewNode], list[NewEdge]]:
    """Turn new rows of the predicted table into nodes of its type, and their keys into edges."""
    keys = {key.column: key for key in database.keys if key.table == database.table}
    new_ids = {str(row.id) for row in rows}
    nodes = []
    edges = []
    for row in rows:
        values: dict[str, Cell] = {type_column(database): database.table}
        for column, cell in row.values.items():
            key = keys.get(naming.find(column, keys) or "")
            if key is None:
                values[column] = cell
            elif cell is not None:
                target = node_id(database, key.target, str(cell).removesuffix(".0"))
                is_known = target in graph.node_positions or target in new_ids
                if is_known and key.target_column == database.table_named(key.target).id:
                    edges.append(NewEdge(source=row.id, target=target))
                else:
                    notes.append(f"The {column!r} of the new row {row.id!r} is no id of a row of {key.target!r}.")
        nodes.append(row.model_copy(update={"values": values}))
    return nodes, edges


def node_id(database: Database, table: str, row_id: str) -> str:
    """Return the id of a row's node."""
    return row_id if table == database.table else f"{table}:{row_id}"


def type_column(database: Database) -> str:
    """Return the name of the column that says which table a node is from."""
    return _unused_name(database, "table")


def _title_column(database: Database) -> str:
    return _unused_name(database, "row name")


def _unused_name(database: Database, wanted: str) -> str:
    return distinct_names([*(column.name for column in database.table_named(database.table).columns), wanted])[-1]


def _frames(tables: TypedTables, own: pd.DataFrame, title: str | None) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the nodes and the edges, given the predicted table's frame and the column that names its rows."""
    database = tables.database
    linked = [database.table_named(name) for name in linked_tables(database)]
    require_within("nodes", sum(table.rows for table in linked), "The graph of keys")
    id_column = str(own.columns[0])
    frames = {}
    for table in linked:
        is_predicted = table is tables.predicted
        frame = own.copy() if is_predicted else _other_frame(tables, table, id_column)
        frame[type_column(database)] = table.name
        frame[_title_column(database)] = _titles(tables, table, title if is_predicted else None)
        frames[table.name] = frame

    edges = []
    for key in tables.keys_among(frames):
        link = tables.link(key.table, key.column)
        pairs = fetch(tables.connection, f"SELECT r, {link} FROM {tables.relation(key.table)} WHERE {link} IS NOT NULL")
        sources = frames[key.table][id_column].to_numpy()[pairs[0].to_numpy()]
        targets = frames[key.target][id_column].to_numpy()[pairs[1].to_numpy()]
        edges.append(pd.DataFrame({"source": sources, "target": targets}))
    nodes = pd.concat(frames.values(), ignore_index=True)
    return nodes, pd.concat(edges, ignore_index=True) if edges else None


def _other_frame(tables: TypedTables, table: DatabaseTable, id_column: str) -> pd.DataFrame:
    names = [column.name for column in table.columns if column.kind in ("number", "category", "date")]
    frame = tables.frame(table, names).add_prefix(f"{table.name}.")
    frame.insert(0, id_column, node_id(tables.database, table.name, "") + tables.row_ids(table))
    return frame


def _titles(tables: TypedTables, table: DatabaseTable, given: str | None) -> "pd.Series[str]":
    """Name each row with its table, as in "Album Let There Be Rock", or "Invoice 12"."""
    column = given or table.title
    ids = tables.row_ids(table)
    titles = ids if column is None else tables.frame(table, [column])[column].fillna(ids)
    return titles if table is tables.predicted and column else f"{table.name} " + titles
