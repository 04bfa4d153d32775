"""The way in: from a database to a Graph, or to a description of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from glassgraph.data.core.graph import Graph
from glassgraph.data.core.names import some
from glassgraph.data.databases import naming
from glassgraph.data.databases.features import dated_graph, dated_snapshot
from glassgraph.data.databases.key_graph import key_graph, key_graph_snapshot
from glassgraph.data.databases.keys import cycle_notes
from glassgraph.data.databases.paths import MOST_STEPS, linked_tables, stored_tables
from glassgraph.data.databases.sources import holds_database_file, is_address, read_source
from glassgraph.data.databases.structure import Structure
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import RawTable, Source, temporary_workspace
from glassgraph.data.questions import ask
from glassgraph.errors import GlassgraphError, InputError
from glassgraph.schema import ColumnSample, Preview, Reading, ReadOptions
from glassgraph.schema.databases import Database
from glassgraph.schema.reading import LeftOut

_GRAPH_OPTIONS = {"source", "target", "ground_truth", "directed", "same_ids", "layout", "smiles", "hydrogens"}
_SURVEYED_BYTES = 50 * 2**20
"""Tables that nobody called a database are looked at as one only if that is quick."""


def is_database(sources: Sequence[Any], options: ReadOptions) -> bool:
    """Say whether an option, or the kind of a source, makes the input a database."""
    if options.table or options.key or options.time:
        return True
    return any(isinstance(source, dict) or is_address(source) or holds_database_file(source) for source in sources)


def load_database(sources: Sequence[Any], options: ReadOptions) -> Graph:
    """Read a database for the prediction of one table's rows.

    Args:
        sources: A folder, files, a URL of PostgreSQL, or a dict of DataFrames by the tables' names.
        options: The predicted `table` and its `label`, and any corrections of the guesses.
    """
    if given := options.model_dump(include=_GRAPH_OPTIONS, exclude_defaults=True):
        raise InputError(f"A database's edges are its keys, which --key corrects. Leave out: {', '.join(given)}.")
    with temporary_workspace() as workspace:
        source = read_source(sources, options, _named_tables(options), workspace)
        structure = Structure(workspace.connection, source, options)
        database = structure.database
        if database.table is None:
            raise _ask_for_table(source)
        linked = linked_tables(database)
        for table, question in structure.questions:
            if table in linked:
                raise question
        if not database.table_named(database.table).rows:
            raise InputError(f"The table {database.table!r} has no rows.")

        database.can_leak = _tables_that_can_leak(database, linked)
        notes = [*source.notes, *cycle_notes(database.keys, linked), *_leak_notes(database)]
        tables = TypedTables(workspace.connection, database)
        tables.create({table.name: table for table in source.tables if table.name in linked}, notes)
        if database.dated:
            graph = dated_graph(source.name, tables, options, structure.label, notes)
        else:
            graph = key_graph(source.name, tables, options, structure.label)

    left_out = _left_out(source, database, linked)
    for reason in dict.fromkeys(part.reason for part in left_out):
        notes.append(f"Not used ({reason}): {some([part.name for part in left_out if part.reason == reason], 12)}.")
    reading = graph.reading or Reading()
    reading.left_out += left_out
    reading.encoding = options.encoding
    return _with_database(graph, database, notes)


def load_database_like(like: Graph, sources: Sequence[Any]) -> Graph:
    """Read a newer snapshot with the keys, dates, aggregates and encoders of `like`. Nothing is guessed again."""
    reading = like.reading or Reading()
    if reading.database is None:
        raise InputError(f"The model was trained on the graph {like.name}, and not on a database.")
    database = reading.database.model_copy(deep=True)
    needed = stored_tables(database) if database.dated else linked_tables(database)
    options = ReadOptions(table=database.table, encoding=reading.encoding)
    with temporary_workspace() as workspace:
        source = read_source(sources, options, {name.casefold() for name in needed}, workspace)
        raw = {name: _snapshot_table(source, database, name, needed) for name in needed}
        for name, table in raw.items():
            database.table_named(name).rows = table.rows
        notes: list[str] = []
        tables = TypedTables(workspace.connection, database)
        tables.create(raw, notes)
        snapshot = dated_snapshot if database.dated else key_graph_snapshot
        return _with_database(snapshot(like, source.name, tables), database, notes)


def survey(sources: Sequence[Any], options: ReadOptions) -> Preview | None:
    """Describe what can be known of a database that could not be loaded, so that the options can be corrected.

    Returns:
        A preview with the `database` and the predicted table's columns; or None if the input cannot be read as
        tables, or is not said to be a database and has no key.
    """
    is_declared = is_database(sources, options)
    try:
        with temporary_workspace(math.inf if is_declared else _SURVEYED_BYTES) as workspace:
            source = read_source(sources, options, _named_tables(options), workspace)
            try:
                database = Structure(workspace.connection, source, options).database
            except InputError:
                # An option is wrong, so the guesses are shown without it.
                table = naming.find(options.table or "", [own.name for own in source.tables])
                database = Structure(workspace.connection, source, ReadOptions(table=table)).database
    except GlassgraphError:
        return None
    if not database.keys and not is_declared:
        return None
    if database.table is not None:
        database.can_leak = _tables_that_can_leak(database, linked_tables(database))
    return Preview(database=database, node_columns=predicted_columns(database))


def predicted_columns(database: Database) -> list[ColumnSample]:
    """List the predicted table's columns, among which the label is chosen."""
    predicted = [table for table in database.tables if table.name == database.table]
    return [ColumnSample(name=column.name, examples=column.examples) for table in predicted for column in table.columns]


def _named_tables(options: ReadOptions) -> set[str]:
    """Return, in lower case, whatever in the options could be a table's name."""
    named = {(options.table or "").casefold()}
    for text in (*options.key, *options.time):
        for side in text.casefold().split("="):
            named |= {side, side.rpartition(".")[0]}
    return named


def _ask_for_table(source: Source) -> InputError:
    names = [table.name for table in source.tables]
    text = f"{source.name} is a database. Name the table whose rows to predict with --table: {some(names, 30)}."
    return ask(text, "table", {table.name: f"{table.name}, with {table.rows:,} rows" for table in source.tables})


def _tables_that_can_leak(database: Database, linked: Sequence[str]) -> list[str]:
    others = [table for table in database.tables if table.name in linked and table.name != database.table]
    return [table.name for table in others if table.time is None or not database.dated]


def _leak_notes(database: Database) -> list[str]:
    if not database.dated:
        return [
            f"The rows of {database.table!r} have no time, so the tables are read as a graph of keys, and any of them "
            "can leak what came later. If the rows do have a time, name it with --time."
        ]
    others = [database.table_named(name) for name in database.can_leak]
    notes = []
    if undated := [table.name for table in others if not table.is_dated]:
        notes.append(
            f"Tables without a date are taken as always known, so they can leak the future: {some(undated, 30)}. "
            "Date one with --time, or leave it out with --ignore."
        )
    if inheriting := [table.name for table in others if table.dated_through]:
        notes.append(
            "Tables that take the dates of the rows they point to can leak a row that was added later than those: "
            f"{some(inheriting, 30)}."
        )
    return notes


def _left_out(source: Source, database: Database, linked: Sequence[str]) -> list[LeftOut]:
    parts = [LeftOut(kind="table", name=name, reason=reason) for name, reason in source.left_out.items()]
    for table in database.tables:
        if table.name not in linked:
            reason = f"no path of up to {MOST_STEPS} keys leads there, unless --key adds one"
            parts.append(LeftOut(kind="table", name=table.name, reason=reason, option="key"))
            continue
        keys = {key.column for key in database.keys if key.table == table.name}
        keys |= {key.target_column for key in database.keys if key.target == table.name}
        reasons = {"identifier": "identifiers that are no key", "unused": "empty, or left out as asked"}
        if table.name != database.table:
            reasons["text"] = "text that differs in most rows"
        for column in table.columns:
            if column.kind in reasons and column.name not in (table.id, table.title, *keys):
                name = f"{table.name}.{column.name}"
                parts.append(LeftOut(kind="node column", name=name, reason=reasons[column.kind]))
    return parts


def _snapshot_table(source: Source, database: Database, name: str, needed: Sequence[str]) -> RawTable:
    """Return a table of a snapshot, which must have the columns that the model cannot do without."""
    by_name: Mapping[str, RawTable] = {table.name: table for table in source.tables}
    found = naming.find(name, by_name)
    if found is None:
        raise InputError(
            f"{source.name} lacks the table {name!r}. The model reads {some(needed, 30)}, "
            f"and there are {some(list(by_name), 30)}."
        )
    table = database.table_named(name)
    required = [table.id, table.time]
    required += [key.column for key in database.keys if key.table == name and key.target in needed]
    required += [own.column for own in database.aggregates if own.path and own.path[-1].end == name]
    for column in filter(None, required):
        naming.find_column(column, by_name[found])
    return by_name[found]


def _with_database(graph: Graph, database: Database, notes: Sequence[str]) -> Graph:
    reading = (graph.reading or Reading()).model_copy(update={"database": database})
    return replace(graph, reading=reading, warnings=(*notes, *graph.warnings))
