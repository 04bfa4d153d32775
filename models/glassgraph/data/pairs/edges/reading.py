"""From a table of edges with a label, and perhaps one of nodes, to a Graph with a row for each edge.

Such tables are a database, in which each edge has two keys to the nodes. So its readers settle what the columns are,
which one dates the edges, and which cells may have been written later.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from glassgraph.data.columns import names
from glassgraph.data.columns.column import ABSENT
from glassgraph.data.columns.dates import STEPS
from glassgraph.data.databases import features, naming
from glassgraph.data.databases.columns import end_of_period
from glassgraph.data.databases.leftovers import describe_left_out
from glassgraph.data.databases.predicted import (
    OwnColumns,
    complete_reading,
    own_frame,
    read_labels_like,
    read_own_columns,
)
from glassgraph.data.databases.structure import Structure
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import DeclaredKey, RawTable, Source, Workspace, fetch, temporary_workspace
from glassgraph.data.formats.table import Table, as_text, matches
from glassgraph.data.pairs.edges.features import chosen_aggregates
from glassgraph.data.pairs.edges.history import History, cell_column, known_column
from glassgraph.data.pairs.edges.tables import edges_and_nodes, given_edge_id, node_places, tables_of
from glassgraph.data.pairs.network import as_pairs
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.tables.frames import graph_of_frames, snapshot_of_frames
from glassgraph.data.tables.joining import join
from glassgraph.data.tables.leftovers import record_left_out
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import distinct_names, some
from glassgraph.graph.splits import stratified_split
from glassgraph.schema import SPLITS, Database, DatabaseTable, EdgeTables, Pairing, Reading, ReadOptions
from glassgraph.schema.messages import Answer, note, remedy

_UNFIT_OPTIONS = {"predict", "active", "every", "key", "dated_by", "ground_truth", "smiles", "hydrogens"}
_REVISED = "its row was revised later"


def read_edges(name: str, found: Graph | list[Table], options: ReadOptions) -> Graph:
    """Read tables for the prediction of a column of the edges."""
    if given := options.model_dump(include=_UNFIT_OPTIONS, exclude_defaults=True):
        raise InputError(f"The label of edges is a column of their table. Leave out: {', '.join(given)}.")
    notes: list[str] = []
    found = tables_of(name, found)
    edge_id = given_edge_id(found, options)
    joined = join(found, options.model_copy(update={"label": None} | ({"id": None} if edge_id else {})))
    edges, nodes = edges_and_nodes(joined, edge_id, notes)
    if options.table and not naming.find(options.table, [edges.name]):
        raise InputError(f"The edges are those of {edges.name!r}, and not of {options.table!r}. Give that table alone.")
    # A list of rows keeps its direction unless the user, or a format that knows, says otherwise.
    is_directed = not any(table.ends and table.directed is False for table in found)
    with temporary_workspace() as workspace:
        source = Source(name, [_added(workspace, edges), _added(workspace, nodes)])
        source.keys = [DeclaredKey(edges.name, end, nodes.name, nodes.key) for end in edges.ends or ()]
        source.tables[1].declared_id = nodes.key
        own_options = _as_for_a_database(options, edges, nodes, found)
        structure = _settled(workspace, source, own_options)
        typed = TypedTables(workspace.connection, structure.database)
        notes += source.notes
        typed.create({table.name: table for table in source.tables}, notes)
        tables = EdgeTables(
            database=structure.database,
            ends=edges.ends or ("", ""),
            unit="step" if _counts_steps(structure.database) else "day",
            directed=is_directed if options.directed is None else options.directed,
        )
        title = nodes.column(options.name) if options.name else tables.nodes.title
        tables.nodes.title = title if options.name or (title and nodes[title].nunique() > len(nodes) / 2) else None
        own = _own_columns(name, typed, own_options, structure)
        history = _history(tables, typed)
        if not own.options.split and own.graph.arrays.labelled.any():
            own = _with_pairs_together(own, history, notes)
        tables.aggregates = chosen_aggregates(history, own, notes)
        values = history.compute(tables.aggregates, np.arange(len(edges)))
        # What other edges tell is no leak. A cell of an end may be one.
        of_nodes = [one for one in tables.aggregates if one.reads_nodes]
        doubted = {
            one.name: tables.made_from(one) for one in of_nodes if (nodes.name, one.column) not in structure.allowed
        }
        graph = features.with_aggregates(name, own, values, doubted).replace(carried=_carried(typed, history))

    reading = graph.reading or Reading()
    record_left_out(joined.left_out, reading, notes)
    describe_left_out(source, tables.database, reading, notes)
    complete_reading(graph, tables.edges, options)
    reading.layout, reading.same_ids = options.layout, options.same_ids
    if not tables.database.dated:
        text = "The edges have no date, so each is judged beside all the others, with whatever came later."
        notes.append(note(text, remedy("If a column dates them, name it", "time")))
    return _as_edges(graph, history, notes)


def read_edges_like(like: Graph, name: str, found: Graph | list[Table]) -> Graph:
    """Read later tables with the columns, aggregates and encoders of `like`. Nothing is guessed again."""
    reading = like.reading or Reading()
    assert reading.pairs is not None
    assert reading.pairs.tables is not None
    tables = reading.pairs.tables.model_copy(deep=True)
    found = tables_of(name, found)
    roles = {"source": tables.ends[0], "target": tables.ends[1]}
    kept = {role: column for role, column in roles.items() if any(table.find(column) for table in found)}
    joined = join(found, ReadOptions.model_validate(kept | {"same_ids": reading.same_ids}))
    notes: list[str] = []
    edges, nodes = edges_and_nodes(
        joined, None if joined.edges is None else joined.edges.find(tables.edges.id or ""), notes
    )
    edges = _renamed(edges, dict(zip([edges.key, *(edges.ends or ())], [tables.edges.id, *tables.ends], strict=True)))
    nodes = _renamed(nodes, {nodes.key: tables.nodes.id})
    for table, described in ((edges, tables.edges), (nodes, tables.nodes)):
        needed = filter(None, [described.time, *tables.columns_read(described)])
        if lacking := [column for column in needed if not naming.find(column, table.columns)]:
            raise InputError(f"The model reads {some(lacking)} of {described.name!r}, which {name} lacks.")
        described.rows = len(table)
    with temporary_workspace() as workspace:
        typed = TypedTables(workspace.connection, tables.database)
        typed.create({tables.edges.name: _added(workspace, edges), tables.nodes.name: _added(workspace, nodes)}, notes)
        frame = own_frame(typed, None)
        read_labels_like(typed, like)
        history = _history(tables, typed)
        values = history.compute(tables.aggregates, np.arange(len(edges)))
        graph = snapshot_of_frames(like, name, pd.concat([frame, values], axis="columns"), None)
        graph = graph.replace(carried=_carried(typed, history))
    return _as_edges(graph, history, notes)


def typed_rows(like: Graph, tables: EdgeTables, table: DatabaseTable, rows: Table) -> pd.DataFrame:
    """Read some edges or nodes of a request as those of training were, and return them as a `History` takes them."""
    with temporary_workspace() as workspace:
        typed = TypedTables(workspace.connection, tables.database)
        typed.create({table.name: _added(workspace, rows)}, [])
        if table.name == tables.edges.name:
            read_labels_like(typed, like)
        frame = _frame(tables, typed, table)
    for column in (column for column in table.columns if cell_column(column.name) in frame):
        is_lost = frame[cell_column(column.name)].isna().to_numpy() & ~matches(rows[column.name], ABSENT)
        if is_lost.any():
            wanted = "class" if column.kind == "category" else column.kind
            raise InputError(f"{rows[column.name][is_lost].iloc[0][:200]!r} in {column.name!r} is no {wanted}.")
    return frame


def _renamed(table: Table, titles: dict[str | None, str | None]) -> Table:
    return replace(table, frame=table.frame.rename(columns=titles))


def _added(workspace: Workspace, table: Table) -> RawTable:
    """Store a table as text, with what its format says of decimal marks and nulls."""
    texts = pa.table([pa.array(as_text(table.frame[column])) for column in table.columns], table.columns)
    raw = workspace.add(table.name, texts.schema, texts.to_batches())
    raw.sample = replace(raw.sample, decimal=table.decimal, typed=table.typed)
    return raw


def _as_for_a_database(options: ReadOptions, edges: Table, nodes: Table, found: list[Table]) -> ReadOptions:
    """A bare column dates the edges. A node lives on, so it has no date that could hide it."""
    times = [text if text.startswith(f"{edges.name}.") else f"{edges.name}.{text}" for text in options.time]
    label = options.label and edges.column(options.label.removeprefix(f"{edges.name}."))
    if label in (edges.key, *(edges.ends or ())):
        raise InputError(f"{label!r} says which edge a row is, so it cannot be the label.")
    update = {"table": edges.name, "label": label, "id": edges.key, "name": "", "time": [*times, f"{nodes.name}."]}
    known = [place for text in options.known for place in node_places(text, nodes, found)]
    return options.model_copy(update=update | {"group": options.group or "", "known": known})


def _settled(workspace: Workspace, source: Source, options: ReadOptions) -> Structure:
    structure = Structure(workspace.connection, source, options)
    if structure.questions:
        raise AmbiguousInputError(*(question for error in structure.questions for question in error.questions))
    edges, nodes = structure.database.tables
    for column in (column for column in nodes.columns if column.name == names.NODE_TYPE):
        column.held_back = None
    # Only the ends are followed. Any other column that holds ids of nodes or edges is left out as an identifier.
    structure.database.keys = [key for key in structure.database.keys if key.origin == "declared"]
    # That such a cell is blank until its revision would itself be news of the future.
    for column in (*edges.columns, *nodes.columns):
        if column.waits_for:
            column.held_back = column.held_back or _REVISED
    if _counts_steps(structure.database):
        if structure.database.known_after or options.within or options.val_from or options.test_from:
            raise InputError(
                f"{edges.time!r} holds plain numbers, which put the edges in order but are no dates or durations.",
                remedy("Let each label be known from the next step on", "known_after", "0s"),
            )
        for column in (*edges.columns, *nodes.columns):
            if column.kind == "date" and column.name != edges.time:
                column.held_back = f"a date cannot be compared with {edges.time!r}"
    return structure


def _counts_steps(database: Database) -> bool:
    edges = database.tables[0]
    return edges.time is not None and edges.column(edges.time).date_format == STEPS


def _own_columns(name: str, typed: TypedTables, options: ReadOptions, structure: Structure) -> OwnColumns:
    """A column that tells the label of its own edge may still be read in earlier ones."""
    try:
        return read_own_columns(name, typed, options, structure.label, structure.allowed)
    except AmbiguousInputError as error:
        for question in error.questions:
            if question.option == "ignore" and typed.database.dated:
                column = question.candidates[0].value
                meaning = f"{column} is known with the label, so only later edges may read it"
                question.candidates.append(Answer(option="outcome", value=column, description=meaning))
        raise


def _with_pairs_together(own: OwnColumns, history: History, notes: list[str]) -> OwnColumns:
    """An edge that is listed twice, or in both directions, must not be both trained and tested on."""
    low, high = np.sort(history.ends, axis=0)
    pairs = low * len(history.nodes) + high
    if len(np.unique(pairs)) < len(pairs):
        notes.append("Edges between the same two nodes stay in one part of the split.")
    column = distinct_names([*own.frame.columns, "split by pair"])[-1]
    frame = own.frame.assign(**{column: np.array(SPLITS)[stratified_split(own.graph.arrays.y, groups=pairs)]})
    options = own.options.model_copy(update={"split": column})
    return OwnColumns(frame, graph_of_frames(own.graph.name, frame, None, options), options)


def _history(tables: EdgeTables, typed: TypedTables) -> History:
    return History(tables, _frame(tables, typed, tables.edges), _frame(tables, typed, tables.nodes))


def _frame(tables: EdgeTables, typed: TypedTables, table: DatabaseTable) -> pd.DataFrame:
    """Return a typed table with the columns that a `History` takes."""
    cells = {"id": typed.id_cell(table)}
    if table.name == tables.edges.name:
        cells |= {
            end: typed.cell(table.name, name) for end, name in zip(("source", "target"), tables.ends, strict=True)
        }
        cells |= {"dated": "dated", "known": "known"} if table.time else {}
    elif table.title:
        cells["name"] = typed.cell(table.name, table.title)
    for column in table.columns:
        cell = typed.cell(table.name, column.name)
        if column.kind in ("number", "category", "date"):
            cells[cell_column(column.name)] = cell
        if column.kind == "date":
            cells[known_column(column.name)] = end_of_period(cell, column.date_format, column.whole_days)
    selected = ", ".join(f"{cell} AS v{position}" for position, cell in enumerate(cells.values()))
    rows = fetch(typed.connection, f"SELECT {selected} FROM {typed.relation(table.name)} ORDER BY r")
    frame: pd.DataFrame = rows.to_pandas()
    return frame.set_axis(list(cells), axis="columns")


def _carried(typed: TypedTables, history: History) -> dict[str, tuple[str, ...]]:
    """Return the columns that are stored and never read. One of the nodes comes for each end, as in `payer.region`."""
    tables = history.tables
    places = [(tables.edges, "", np.arange(len(history.edges)))]
    places += [(tables.nodes, f"{end}.", rows) for end, rows in zip(tables.ends, history.ends, strict=True)]
    return {
        prefix + column.name: tuple(typed.frame(table, [column.name]).iloc[rows, 0].astype("string").fillna(""))
        for table, prefix, rows in places
        for column in table.columns
        if column.carried
    }


def _as_edges(graph: Graph, history: History, notes: list[str]) -> Graph:
    """Name each row by its ends, and let the graph carry only those cells that its aggregates read."""
    tables = history.tables
    frames = {}
    for title, frame, table in (("edges", history.edges, tables.edges), ("nodes", history.nodes, tables.nodes)):
        read = [form(column) for column in tables.columns_read(table) for form in (cell_column, known_column)]
        frames[title] = frame.filter(["id", "name", "source", "target", "dated", "known", *read])
    shown = history.nodes.get("name", history.nodes["id"]).fillna(history.nodes["id"]).array
    called = pd.Series(shown[history.ends[0]]) + (" → " if tables.directed else " – ") + shown[history.ends[1]]
    pairing = Pairing(
        kind="edge",
        nodes=len(history.nodes),
        edges=len(history.edges),
        directed=tables.directed,
        computed={one.name: tables.made_from(one) for one in tables.aggregates},
        tables=tables,
    )
    graph = graph.replace(names=tuple(called.tolist()), warnings=(*notes, *graph.warnings))
    return as_pairs(graph, pairing, frames)
