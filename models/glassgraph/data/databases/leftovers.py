"""Naming what is not used of a database, with the option that would bring it back."""

from collections.abc import Iterator

from glassgraph.data.databases import naming
from glassgraph.data.databases.paths import MOST_STEPS, linked_tables
from glassgraph.data.databases.structure import AS_ASKED
from glassgraph.data.databases.workspace import Source
from glassgraph.graph.names import some
from glassgraph.schema import Reading
from glassgraph.schema.databases import Database, DatabaseTable
from glassgraph.schema.reading import LeftOut


def describe_left_out(source: Source, database: Database, reading: Reading, notes: list[str]) -> None:
    """List the unused tables and columns in `reading`, and add a warning for each reason."""
    linked = linked_tables(database)
    parts = [LeftOut(kind="table", name=name, reason=reason) for name, reason in source.left_out.items()]
    for table in database.tables:
        points_in = any(key.table == table.name and key.target in linked for key in database.keys)
        if table.name in linked:
            parts += _columns(database, table)
        elif table.held_back and points_in:
            parts.append(LeftOut(kind="table", name=table.name, reason=table.held_back, option="known"))
        else:
            reason = f"no path of up to {MOST_STEPS} keys through the tables that are read leads there"
            parts.append(LeftOut(kind="table", name=table.name, reason=reason, option="key"))
    reading.left_out += parts

    for reason in dict.fromkeys(part.reason for part in parts):
        same = [part for part in parts if part.reason == reason]
        notes.append(f"Not used ({reason}): {some([part.name for part in same], 30)}.{_remedy(database, same)}")
    for table in map(database.table_named, linked):
        waiting = [own for own in table.columns if own.waits_for and own.kind != "date" and not own.held_back]
        for dates in dict.fromkeys(tuple(column.waits_for) for column in waiting):
            names = [f"{table.name}.{column.name}" for column in waiting if tuple(column.waits_for) == dates]
            notes.append(
                f"Blank until their row's {' and '.join(map(repr, dates))} has passed: {some(names, 30)}. "
                f"If one was there from the start, say so with --known {names[0]!r}."
            )
    if not database.dated:
        notes.append(
            f"The rows of {database.table!r} have no time, so the tables are read as a graph of keys, as they stand. "
            "If each row is judged at a time, name it with --time, so that what came later is kept out."
        )


def _columns(database: Database, table: DatabaseTable) -> Iterator[LeftOut]:
    keys = {key.column for key in database.keys if key.table == table.name}
    keys |= {key.target_column for key in database.keys if key.target == table.name}
    reasons = {"identifier": "identifiers that are no key", "unused": AS_ASKED}
    if table.name != database.table:
        reasons["text"] = "text that differs in most rows"
    for column in table.columns:
        name = f"{table.name}.{column.name}"
        is_name = column.name == table.title and column.kind == "text"
        if column.name == table.id or column.name in keys or is_name or column.carried:
            continue
        if column.held_back:
            option = None if column.held_back == AS_ASKED else "known"
            yield LeftOut(kind="node column", name=name, reason=column.held_back, option=option)
        elif column.kind in reasons:
            yield LeftOut(kind="node column", name=name, reason=reasons[column.kind])


def _remedy(database: Database, parts: list[LeftOut]) -> str:
    first = parts[0]
    if first.option != "known":
        return " Add a key with --key." if first.option == "key" else ""
    remedies = [f"If one was never changed, say so with --known {first.name!r}."]
    tables = [database.table_named(part.name) for part in parts if part.kind == "table"]
    if parents := [parent for table in tables for parent in database.dated_parents(table)]:
        commonest = max(parents, key=parents.count)
        remedies.append(f"If its rows came to be with those that they point to, give --dated-by {commonest!r}.")
    times = [f"{table.name}.{own.name}" for table in tables for own in table.columns if own.can_date]
    if times := [place for place in times if not naming.names_a_birth(place)]:
        remedies.append(f"If a column dates them, name it, as in --time {times[0]!r}.")
    return " " + " ".join(remedies)
