"""Keys of several columns. Each end gains one column, such as `shop+number`, and is then like any other key."""

from collections.abc import Sequence
from dataclasses import replace

from glassgraph.data.databases import naming
from glassgraph.data.databases.columns import as_key
from glassgraph.data.databases.workspace import Connection, RawTable, as_table, sample_of

JOINER = "+"


def parts_of(table: RawTable, name: str) -> list[str]:
    """Return the columns that a name stands for: itself, the several that it joins, or none if any is missing."""
    if found := naming.find(name, table.columns):
        return [found]
    parts = [naming.find(part, table.columns) or "" for part in name.split(JOINER)]
    return parts if all(parts) else []


def text_of(table: RawTable, name: str) -> str:
    """Return the SQL for a column's text, with the table as `raw`. A column that it lacks is blank."""
    cells = [f"raw.{table.sql(part)}" for part in parts_of(table, name)]
    if len(cells) < 2:
        return next(iter(cells), "(NULL::VARCHAR)")
    # Escaped, so that ("a/b", "c") is not ("a", "b/c").
    escaped = [f"replace(replace({as_key(cell)}, '%', '%25'), '/', '%2F')" for cell in cells]
    return "(" + " || '/' || ".join(escaped) + ")"


def add_joined(connection: Connection, table: RawTable, name: str) -> Sequence[str]:
    """Add the column that a name such as `shop+number` stands for. Return its parts, or none if it joins nothing."""
    parts = parts_of(table, name)
    if len(parts) < 2:
        return []
    text = text_of(table, name)
    table.columns.append(name)
    connection.execute(f"ALTER TABLE {table.relation} ADD COLUMN {table.sql(name)} VARCHAR")
    connection.execute(f"UPDATE {table.relation} AS raw SET {table.sql(name)} = {text}")
    sample = as_table(table.name, table.columns, sample_of(connection, table.relation, table.rows))
    table.sample = replace(table.sample, frame=sample.frame)
    return parts
