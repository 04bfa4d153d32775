"""Predicted rows without times: a Graph with a node for each row of each table, and an edge for each key's cell.

The predicted rows come first, and keep their ids and their columns' names. A row of another table is `Album:7`, and its
columns are `Album.Title` and so on. A row of a junction table, which holds two keys and nothing else, is an edge.
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from glassgraph.data.databases import naming
from glassgraph.data.databases.keys import unknown_key
from glassgraph.data.databases.paths import linked_tables
from glassgraph.data.databases.predicted import OwnColumns, own_frame, with_kinds, with_own_reading
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import fetch
from glassgraph.data.tables.frames import graph_of_frames, snapshot_of_frames
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import distinct_names
from glassgraph.schema import Cell, NewEdge, NewNode, Reading
from glassgraph.schema.databases import Database, DatabaseTable, ForeignKey

_MOST_FLAGGED_ROWS = 50
"""The rows of a table this small, such as one of media types, are categories, and get a flag each."""
_LINK = "link"
"""The edge column that names an edge's key, where several keys join the same two tables."""


def key_graph(name: str, tables: TypedTables, own_columns: OwnColumns) -> Graph:
    """Read the linked tables as one graph, in which only the predicted rows have labels."""
    frame, own, own_options = own_columns
    nodes, edges = _frames(tables, frame, own_options.name, tables.database)
    title = _title_column(tables.database)
    whole_options = with_kinds(own_options, nodes.drop(columns=[*frame.columns, title]))
    graph = graph_of_frames(name, nodes, edges, whole_options.model_copy(update={"name": title}))
    return with_own_reading(graph, own)


def key_graph_snapshot(like: Graph, name: str, tables: TypedTables) -> Graph:
    """Read other tables with the encoders of `like`."""
    trained_on = like.reading.database if like.reading else None
    frames = _frames(tables, own_frame(tables, None), None, trained_on or tables.database)
    return snapshot_of_frames(like, name, *frames)


def as_nodes_and_edges(
    graph: Graph, database: Database, rows: Sequence[NewNode]
) -> tuple[list[NewNode], list[NewEdge]]:
    """Turn new rows of the predicted table into nodes of its type, and their keys into edges."""
    keys = {key.column: key for key in database.keys if key.table == database.table}
    new_ids = {str(row.id) for row in rows}
    reading = graph.reading or Reading()
    own_columns = {column.name for column in database.table_named(database.table).columns}
    others: dict[str, Cell] = {
        encoder.column: False if encoder.column.partition(" = ")[0] in _flagged(database) else None
        for encoder in reading.encoders
        if encoder.column not in own_columns
    }
    nodes = []
    edges = []
    for row in rows:
        values = others | {type_column(database): database.table}
        for column, cell in row.values.items():
            key = keys.get(naming.find(column, keys) or "")
            if key is None:
                values[column] = cell
            elif cell is not None:
                target = node_id(database, key.target, str(cell).removesuffix(".0"))
                if key.target_column != database.table_named(key.target).id:
                    raise InputError(
                        f"{column!r} points to {key.target_column!r}, which is not the id of {key.target!r}, so a new "
                        f"row cannot be linked by it. Give an edge to that row's node instead."
                    )
                if target not in graph.node_positions and target not in new_ids:
                    raise unknown_key(str(row.id), key, str(cell))
                link: dict[str, Cell] = {_LINK: _link_name(key)} if reading.edge_encoders else {}
                edges.append(NewEdge(source=row.id, target=target, values=link))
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


def _frames(
    tables: TypedTables,
    own: pd.DataFrame,
    title: str | None,
    trained_on: Database,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the nodes and the edges.

    Args:
        own: The predicted table's frame.
        title: The column that names its rows, if one was chosen.
        trained_on: The database whose sizes say which rows have flags.
    """
    database = tables.database
    keys = tables.keys_among(linked_tables(database))
    linked = [database.table_named(name) for name in linked_tables(database)]
    junctions = [table for table in linked if table is not tables.predicted and _is_junction(table, keys)]
    listed = [table for table in linked if table not in junctions]
    require_within("nodes", sum(table.rows for table in listed), "The graph of keys")
    id_column = str(own.columns[0])
    frames = {}
    flags: list[str] = []
    for table in listed:
        is_predicted = table is tables.predicted
        frame = own.copy() if is_predicted else _other_frame(tables, table, id_column)
        frame[type_column(database)] = table.name
        frame[_title_column(database)] = _titles(tables, table, title if is_predicted else None)
        if table.title and table.name in _flagged(trained_on):
            own_flags = pd.get_dummies(tables.frame(table, [table.title]), prefix=table.name, prefix_sep=" = ")
            frame = frame.join(own_flags)
            flags += list(own_flags.columns)
        frames[table.name] = frame
    nodes = pd.concat(frames.values(), ignore_index=True)
    nodes[flags] = nodes[flags].notna() & nodes[flags].astype(bool)
    return nodes, _edges(tables, keys, {name: frame[id_column] for name, frame in frames.items()})


def _is_junction(table: DatabaseTable, keys: Sequence[ForeignKey]) -> bool:
    has_two_keys = sum(key.table == table.name for key in keys) == 2
    has_values = any(column.carried or column.kind not in ("identifier", "unused") for column in table.columns)
    return has_two_keys and not has_values and all(key.target != table.name for key in keys)


def _flagged(database: Database) -> list[str]:
    """List the small tables whose rows are told apart by a name. A name that repeats is a category already."""
    return [
        table.name
        for table in database.tables
        if table.name != database.table
        and table.rows <= _MOST_FLAGGED_ROWS
        and table.title is not None
        and table.column(table.title).kind == "text"
    ]


def _edges(tables: TypedTables, keys: Sequence[ForeignKey], ids: Mapping[str, "pd.Series[str]"]) -> pd.DataFrame | None:
    """Return an edge for each cell of a key, and for each row of the tables that have no `ids`, the junctions."""

    def joining(table: str, name: str, *ends: tuple[str, str]) -> pd.DataFrame:
        """Each end is a table, and the SQL for the number of its row."""
        (source, source_row), (target, target_row) = ends
        filled = f"{source_row} IS NOT NULL AND {target_row} IS NOT NULL"
        query = f"SELECT {source_row}, {target_row} FROM {tables.relation(table)} WHERE {filled} ORDER BY r"
        sources, targets = (rows.to_numpy() for rows in fetch(tables.connection, query).columns)
        pairs = {"source": ids[source].to_numpy()[sources], "target": ids[target].to_numpy()[targets]}
        joined.append(frozenset((source, target)))
        return pd.DataFrame(pairs).assign(**{_LINK: name})

    joined: list[frozenset[str]] = []
    edges = []
    for table in dict.fromkeys(key.table for key in keys):
        ends = {_link_name(key): (key.target, tables.link(table, key.column)) for key in keys if key.table == table}
        if table in ids:
            edges += [joining(table, name, (table, "r"), end) for name, end in ends.items()]
        else:
            edges.append(joining(table, table, *ends.values()))
    if not edges:
        return None
    frame = pd.concat(edges, ignore_index=True)
    return frame if len(set(joined)) < len(joined) else frame.drop(columns=_LINK)


def _link_name(key: ForeignKey) -> str:
    return f"{key.table}.{key.column}"


def _other_frame(tables: TypedTables, table: DatabaseTable, id_column: str) -> pd.DataFrame:
    names = [column.name for column in table.columns if column.kind in ("number", "category", "date")]
    names = [name for name in names if not table.column(name).held_back]
    frame = tables.frame(table, names).add_prefix(f"{table.name}.")
    frame.insert(0, id_column, node_id(tables.database, table.name, "") + tables.row_ids(table))
    return frame


def _titles(tables: TypedTables, table: DatabaseTable, given: str | None) -> "pd.Series[str]":
    """Name each row with its table, as in "Album Let There Be Rock", or "Invoice 12"."""
    column = given or table.title
    ids = tables.row_ids(table)
    titles = ids if column is None else tables.frame(table, [column])[column].fillna(ids)
    return titles if table is tables.predicted and column else f"{table.name} " + titles
