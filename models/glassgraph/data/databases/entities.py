"""The entities of a table that comes alone: the nodes of a table of edges, or the values of one column."""

from glassgraph.data.databases import naming
from glassgraph.data.databases.columns import as_key
from glassgraph.data.databases.workspace import DeclaredKey, Source, Workspace, fetch
from glassgraph.data.tables.ends import ends_without_nodes
from glassgraph.errors import InputError
from glassgraph.graph.names import distinct_names
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import remedy


def with_entities(workspace: Workspace, source: Source, options: ReadOptions) -> ReadOptions:
    """Give a source of one table a table of its entities, and return the options that name that one."""
    (table,) = source.tables
    column = naming.find(options.table or "", table.columns)
    ends = [column] if column else ends_without_nodes(table.sample, options.model_copy(update={"id": None}))
    if ends is None:
        raise InputError(
            f"{table.name!r} comes alone, and its rows are no edges.",
            remedy("Name the column that says whom a row is about", "table"),
        )
    name = "entities" if column else "nodes"
    if options.table and not column and not naming.find(options.table, [table.name]):
        name = options.table
    name = distinct_names([table.name, name])[-1]
    add_entities(workspace, source, name, table.name, list(ends))
    times = [text if naming.split_at_table(text, [table]) else f"{table.name}.{text}" for text in options.time]
    return options.model_copy(update={"table": name, "time": times, "source": None, "target": None, "directed": None})


def add_entities(workspace: Workspace, source: Source, name: str, holder: str, ends: list[str]) -> None:
    """Add the table `name`, with a row for each id that the columns `ends` of the table `holder` hold."""
    table = source.tables[0] if len(source.tables) == 1 else naming.find_table(holder, source.tables)
    table.name = holder
    cells = [as_key(table.sql(naming.find_column(end, table))) for end in ends]
    ids = " UNION ALL ".join(f"SELECT {cell} AS id, rowid AS place FROM {table.relation}" for cell in cells)
    rows = fetch(workspace.connection, f"SELECT id FROM ({ids}) WHERE id IS NOT NULL GROUP BY 1 ORDER BY min(place), 1")
    entities = workspace.add(name, rows.schema, rows.to_batches())
    entities.declared_id = "id"
    source.tables.append(entities)
    source.keys += [DeclaredKey(holder, end, name, "id") for end in ends]
    source.ends = ends
