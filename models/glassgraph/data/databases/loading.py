"""The way in: from a database to a Graph, or to a description of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from glassgraph.data.databases import cut_offs, naming, outcomes
from glassgraph.data.databases.entities import add_entities, with_entities
from glassgraph.data.databases.features import dated_graph, dated_snapshot
from glassgraph.data.databases.joined_keys import JOINER
from glassgraph.data.databases.key_graph import key_graph, key_graph_snapshot, node_id
from glassgraph.data.databases.keys import cycle_notes
from glassgraph.data.databases.leftovers import describe_left_out
from glassgraph.data.databases.paths import columns_read, linked_tables, pointed_to, stored_tables
from glassgraph.data.databases.predicted import complete_reading, read_own_columns
from glassgraph.data.databases.rows import carried_tables
from glassgraph.data.databases.sources import holds_database_file, is_address, read_source
from glassgraph.data.databases.structure import Structure
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import RawTable, Source, Workspace, as_table, fetch, temporary_workspace
from glassgraph.data.formats.table import Table
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.data.tables.ends import refuse_label_of_edges, sure_ends
from glassgraph.errors import GlassgraphError, InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import ColumnSample, Preview, Reading, ReadOptions
from glassgraph.schema.databases import Database
from glassgraph.schema.messages import note, remedy

_GRAPH_OPTIONS = {"source", "target", "ground_truth", "directed", "same_ids", "layout", "smiles", "hydrogens"}
_OF_A_QUESTION = {"predict", "active", "every"}
_DATABASE_OPTIONS = {
    "table",
    "key",
    "time",
    "known",
    "outcome",
    "known_after",
    "dated_by",
    "within",
    "val_from",
    "test_from",
    *_OF_A_QUESTION,
}
_OF_A_LABEL = {"label", "outcome", "known_after", "task", "split", "group", "text", "unlabelled", "merge_labels"}
_SURVEYED_BYTES = 50 * 2**20
"""Tables that nobody called a database are looked at as one only if that is quick."""


def is_database(sources: Sequence[Any], options: ReadOptions) -> bool:
    """Say whether an option, or the kind of a source, makes the input a database."""
    if options.pair_kind:
        return False
    if options.model_dump(include=_DATABASE_OPTIONS, exclude_defaults=True):
        return True
    return any(isinstance(source, dict) or is_address(source) or holds_database_file(source) for source in sources)


def load_database(sources: Sequence[Any], options: ReadOptions) -> Graph:
    """Read a database for the prediction of one table's rows.

    Args:
        sources: A folder, files, a URL of PostgreSQL, or a dict of DataFrames by the tables' names.
        options: The predicted `table` and its `label`, and any corrections of the guesses.
    """
    _check_question(options)
    with temporary_workspace() as workspace:
        source, options = _read(sources, options, workspace)
        if not options.table and (
            options.known_after or options.outcome or any("." not in one for one in options.time)
        ):
            for table in source.tables:
                refuse_label_of_edges(table.sample if sure_ends(table.sample, options) else None, options)
        if given := options.model_dump(include=_GRAPH_OPTIONS, exclude_defaults=True):
            raise InputError(
                f"A database's edges are its keys. Leave out: {', '.join(given)}.", remedy("Correct a key", "key")
            )
        structure = Structure(workspace.connection, source, options)
        database = structure.database
        if database.table is None:
            raise _ask_for_table(source)
        linked = linked_tables(database)
        if structure.questions:
            raise AmbiguousInputError(*(question for error in structure.questions for question in error.questions))
        asked = database.as_given().table
        if not database.table_named(asked).rows:
            raise InputError(f"The table {asked!r} has no rows.")

        notes = [*source.notes, *cycle_notes(database.keys, linked)]
        tables = TypedTables(workspace.connection, database)
        tables.create({table.name: table for table in source.tables if table.name in linked}, notes)
        own_options = options
        if database.forecast:
            cut_offs.CutOffs(tables, database.forecast, notes).for_training(options)
            own_options = cut_offs.reading_options(tables, database.forecast, options)
        own = read_own_columns(source.name, tables, own_options, structure.label, structure.allowed)
        if database.dated:
            graph = dated_graph(source.name, tables, own, structure.allowed, notes)
        else:
            graph = key_graph(source.name, tables, own)
        graph = _with_carried(graph, tables)

    reading = graph.reading or Reading()
    describe_left_out(source, database, reading, notes)
    if not database.dated:
        text = (
            f"The rows of {database.table!r} have no time, so the tables are read as a graph of keys, as they stand, "
            "with whatever came later."
        )
        notes.append(note(text, remedy("If each row is judged at a time, name it", "time")))
    complete_reading(graph, tables.predicted, options)
    return _with_database(graph, database, notes)


def database_tables(sources: Sequence[Any], options: ReadOptions) -> list[Table]:
    """Return the tables of a server or a database file, to be read as a graph's. Any other source has none."""
    if not any(is_address(source) or holds_database_file(source) for source in sources):
        return []
    with temporary_workspace() as workspace:
        source = read_source(sources, options, {(options.table or "").casefold()}, workspace)
        cells = [fetch(workspace.connection, f"FROM {table.relation} ORDER BY rowid") for table in source.tables]
    tables = [as_table(raw.name, raw.columns, rows) for raw, rows in zip(source.tables, cells, strict=True)]
    return [replace(table, unit="row") for table in tables]


def load_database_like(like: Graph, sources: Sequence[Any]) -> Graph:
    """Read a newer snapshot with the keys, dates, aggregates and encoders of `like`. Nothing is guessed again."""
    reading = like.reading or Reading()
    if reading.database is None:
        raise InputError(f"The model was trained on the graph {like.name}, and not on a database.")
    database = reading.database.model_copy(deep=True)
    needed = stored_tables(database) if database.dated else linked_tables(database)
    options = ReadOptions(table=database.as_given().table, encoding=reading.encoding)
    with temporary_workspace() as workspace:
        source = read_source(sources, options, {name.casefold() for name in needed}, workspace)
        forecast = database.forecast
        if forecast and forecast.ends:
            add_entities(workspace, source, forecast.entity, forecast.outcome.table, forecast.ends)
        needed = [name for name in needed if not database.table_named(name).is_generated]
        raw = {name: _snapshot_table(source, database, name, needed) for name in needed}
        # These only vouch for the keys of new rows, so a snapshot may lack them.
        raw = {own.name: own for own in source.tables if own.name in pointed_to(database)} | raw
        for name, table in raw.items():
            database.table_named(name).rows = table.rows
        notes: list[str] = []
        tables = TypedTables(workspace.connection, database)
        tables.create(raw, notes)
        if forecast:
            cut_offs.CutOffs(tables, forecast, notes).for_snapshot()
        snapshot = dated_snapshot if database.dated else key_graph_snapshot
        return _with_database(_with_carried(snapshot(like, source.name, tables), tables), database, notes)


def load_as_of(like: Graph, date: str) -> Graph:
    """Return a question's entities as of a date, from the tables that the graph `like` carries."""
    with carried_tables(like) as carried:
        database = carried.tables.database.model_copy(deep=True)
        assert database.forecast is not None
        # The new table of cut-offs hides the stored one from this connection alone.
        tables = TypedTables(carried.tables.connection, database)
        notes: list[str] = []
        cut_offs.CutOffs(tables, database.forecast, notes).for_date(outcomes.moment(date, "as_of"))
        return _with_database(_with_carried(dated_snapshot(like, like.name, tables), tables), database, notes)


def survey(sources: Sequence[Any], options: ReadOptions) -> Preview | None:
    """Describe what can be known of a database that could not be loaded, so that the options can be corrected.

    Returns:
        A preview with the `database` and the predicted table's columns; or None if the input cannot be read as
        tables, or is not said to be a database and has no key.
    """
    is_declared = is_database(sources, options)
    try:
        with temporary_workspace(math.inf if is_declared else _SURVEYED_BYTES) as workspace:
            source, options = _read(sources, options, workspace)
            try:
                database = Structure(
                    workspace.connection, source, options.model_copy(update={"predict": None})
                ).database
            except InputError:
                # An option is wrong, so the guesses are shown without it.
                table = naming.find(options.table or "", [own.name for own in source.tables])
                database = Structure(workspace.connection, source, ReadOptions(table=table)).database
    except GlassgraphError:
        return None
    if not database.keys and not is_declared:
        return None
    return Preview(database=database, node_columns=predicted_columns(database))


def predicted_columns(database: Database) -> list[ColumnSample]:
    """List the predicted table's columns, among which the label is chosen."""
    predicted = [table for table in database.tables if table.name == database.table]
    return [ColumnSample(name=column.name, examples=column.examples) for table in predicted for column in table.columns]


def _check_question(options: ReadOptions) -> None:
    """Refuse what is wrong with a question about the future whatever the tables hold."""
    if not options.predict:
        if options.active or options.every:
            raise InputError("Only a question about the future has cut-offs.", remedy("Ask one", "predict"))
        return
    outcomes.parse(options.predict)
    if given := options.model_dump(include=_OF_A_LABEL, exclude_defaults=True):
        raise InputError(f"A question about the future makes its own labels and parts. Leave out: {', '.join(given)}.")
    if not options.within:
        raise InputError("A question about the future needs a window.", remedy("Say how far ahead", "within", "90d"))


def _read(sources: Sequence[Any], options: ReadOptions, workspace: Workspace) -> tuple[Source, ReadOptions]:
    source = read_source(sources, options, _named_tables(options), workspace)
    if options.predict and len(source.tables) == 1:
        options = with_entities(workspace, source, options)
    return source, options


def _named_tables(options: ReadOptions) -> set[str]:
    """Return, in lower case, whatever in the options could be a table's name."""
    named = {(options.table or "").casefold()}
    asked = [outcomes.parse(options.predict).subject] if options.predict else []
    for text in (*options.key, *options.time, *options.known, *options.dated_by, *asked):
        for side in text.casefold().split("="):
            named |= {side, side.rpartition(".")[0]}
    return named


def _ask_for_table(source: Source) -> InputError:
    text = f"{source.name} is a database. Name the table whose rows to predict."
    return ask(text, "table", {table.name: f"{table.rows:,} rows" for table in source.tables})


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
    required += [own for own in columns_read(database, name) if name != database.table or table.column(own).is_outcome]
    required += [date for column in table.columns if column.name in required for date in column.waits_for]
    for column in filter(None, required):
        for part in [column] if naming.find(column, by_name[found].columns) else column.split(JOINER):
            naming.find_column(part, by_name[found])
    return by_name[found]


def _with_carried(graph: Graph, tables: TypedTables) -> Graph:
    """Give a graph's nodes the columns that are stored and never read."""
    database = tables.database
    carried = {}
    for table in [tables.predicted] if database.dated else map(database.table_named, linked_tables(database)):
        for name in (column.name for column in table.columns if column.carried):
            ids = node_id(database, table.name, "") + tables.row_ids(table)
            cells = tables.frame(table, [name])[name].set_axis(ids).reindex(list(graph.ids)).astype("string")
            carried[name if table is tables.predicted else f"{table.name}.{name}"] = tuple(cells.fillna(""))
    return graph.replace(carried=carried)


def _with_database(graph: Graph, database: Database, notes: Sequence[str]) -> Graph:
    reading = (graph.reading or Reading()).model_copy(update={"database": database})
    return graph.replace(reading=reading, warnings=(*notes, *graph.warnings))
