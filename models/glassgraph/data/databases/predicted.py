"""The predicted table's own columns, which are read as any table of nodes is."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from glassgraph.data.columns.dates import STEPS
from glassgraph.data.columns.values import Values
from glassgraph.data.databases import naming, periods
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import registered
from glassgraph.data.formats.table import Table, as_text
from glassgraph.data.tables.frames import graph_of_frames
from glassgraph.data.tables.labels import labels_like
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import distinct_names, some
from glassgraph.schema import SPLITS, DatabaseTable, Reading, ReadOptions
from glassgraph.schema.messages import as_message, remedy

Places = Collection[tuple[str, str]]
"""Pairs of a table and one of its columns."""

_PASSED_ON = ("positive", "unlabelled", "task", "text", "name", "decimal", "merge_labels")


class OwnColumns(NamedTuple):
    """The predicted table alone, with the options under which columns can be added without changing its reading."""

    frame: pd.DataFrame
    graph: Graph
    options: ReadOptions


def own_frame(tables: TypedTables, split: str | None) -> pd.DataFrame:
    """Return the ids, and then the columns that may be features or have a role.

    Where rows have times, a date is no feature as it stands, since every later row would lie outside its range.
    """
    table = tables.predicted
    kinds = ("number", "category", "text") if tables.database.dated else ("number", "category", "text", "date")
    read = [
        own.name
        for own in table.columns
        if (own.kind in kinds and not own.held_back and not own.is_outcome)
        or own.name in (split, tables.database.label)
    ]
    frame = tables.frame(table, read)
    id_column = table.id or distinct_names([*frame.columns, "row"])[-1]
    frame.insert(0, id_column, tables.row_ids(table))
    return frame


def read_own_columns(
    name: str,
    tables: TypedTables,
    options: ReadOptions,
    label: str | None,
    allowed: Places,
) -> OwnColumns:
    """Read the predicted table alone, which settles the label and the split.

    Args:
        allowed: The tables and columns that are kept even if they tell the label.
    """
    table = tables.predicted
    split = _split_column(tables, options)
    frame = own_frame(tables, split)
    judged = [own.name for own in table.columns if own.kind in ("category", "number") and own.name in frame]
    own_options = ReadOptions(
        **options.model_dump(include=set(_PASSED_ON)),
        label=label or options.label,
        split=split or "",
        allow=[column for table_name, column in allowed if table_name == table.name and column in frame],
        group="",
        directed=False,
    )
    own_options = with_kinds(own_options, frame[judged])
    graph = graph_of_frames(name, frame, None, own_options)
    if split is None and tables.database.dated and graph.arrays.labelled.any():
        graph, own_options = _split_by_time(graph, tables, frame, own_options)
    if (options.within or options.val_from or options.test_from) and graph.arrays.labelled.any():
        graph, own_options = _with_windows_apart(graph, tables, frame, own_options, options, is_given=bool(split))
    if not own_options.split and graph.arrays.labelled.any():
        graph, own_options = _split_by_groups(graph, tables, frame, own_options, options.group)
    elif options.group:
        raise InputError(
            "Only a random split can keep groups together, and these rows are split by dates or by a column."
        )
    roles = graph.reading.roles if graph.reading else {}
    settled = {role: roles.get(role, "") for role in ("label", "split", "name")}
    if tables.database.known_after is not None and settled["label"]:
        tables.database.label = settled["label"]
        column = table.column(settled["label"])
        column.is_outcome = True
        column.kind = "category" if graph.classes else "number"
        column.decimal = None if graph.classes else (graph.reading or Reading()).decimal
        _write_labels(tables, graph.classes, graph.arrays.y)
    return OwnColumns(frame, graph, own_options.model_copy(update=settled))


def read_labels_like(tables: TypedTables, like: Graph) -> None:
    """Spell the labels of new tables as the classes of `like`, if later rows read them."""
    if label := tables.database.label:
        cells = Table(tables.predicted.name, tables.frame(tables.predicted, [label]).apply(as_text).fillna(""))
        y = labels_like(Values(cells, ReadOptions(), [], like.reading), like)
        assert y is not None
        _write_labels(tables, like.classes, y)


def _write_labels(tables: TypedTables, classes: Sequence[str], y: np.ndarray) -> None:
    """Put the labels `y` in place of their cells, so that aggregates take the same rows for unlabelled."""
    if classes:
        labels = pa.array(classes).take(pa.array(y, mask=y < 0))
    else:
        # By way of text, 0.1 in single precision stays 0.1.
        labels = pa.array(y.astype(np.float32), from_pandas=True).cast(pa.string()).cast(pa.float64())
    relation = tables.relation(tables.predicted.name)
    cell = tables.cell(tables.predicted.name, tables.database.label or "")
    with registered(tables.connection, pa.table({"r": np.arange(len(y)), "label": labels})) as incoming:
        tables.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {relation} AS "
            f"SELECT own.* REPLACE (label AS {cell}) FROM {relation} AS own JOIN {incoming} USING (r)"
        )


def complete_reading(graph: Graph, table: DatabaseTable, options: ReadOptions) -> None:
    """Record what new data is read with. A new row's own cells go to the encoders as they are written."""
    reading = graph.reading or Reading()
    formats = {column.name: column.date_format for column in table.columns}
    for encoder in reading.encoders:
        encoder.date_format = formats.get(encoder.column) or encoder.date_format
    reading.encoding = options.encoding
    reading.carried = list(graph.carried)


def _split_by_time(
    graph: Graph, tables: TypedTables, frame: pd.DataFrame, options: ReadOptions
) -> tuple[Graph, ReadOptions]:
    """Read the frame again, with a column added to it that splits the labelled rows of `graph` by their times."""
    times = tables.times(tables.predicted)
    labelled_ids = [graph.ids[item] for item in graph.arrays.labelled.nonzero()[0].tolist()]
    known = times[frame.iloc[:, 0].isin(labelled_ids)].dropna()
    latest_two = known.drop_duplicates().nlargest(2).tolist()
    if len(latest_two) < 2:
        note = "The labelled rows do not differ in time, so they are split at random."
        return graph.replace(warnings=(*graph.warnings, note)), options

    column = tables.predicted.time or distinct_names([*frame.columns, "date"])[-1]
    notes = []
    frame[column] = times
    # The usual split tests the latest fifth, and keeps equal dates together.
    is_last_tested = known.sort_values().iloc[int(0.8 * (len(known) - 1))] == latest_two[0]
    if tables.predicted.time and tables.predicted.column(column).date_format == STEPS:
        steps = (known - pd.Timestamp(0)).dt.total_seconds()
        last = (
            steps.drop_duplicates().nlargest(3).iloc[[-1, 1]] if is_last_tested else steps.quantile([0.6, 0.8], "lower")
        )
        frame[column] = pd.Series(np.array(SPLITS)[last.searchsorted(steps)], steps.index)
        training, validation = (f"{step:.10g}" for step in last)
        notes.append(f"Split by {column!r}: training up to {training}, validation up to {validation}, test after that.")
    elif is_last_tested:
        parts = pd.Series("train", times.index).mask(times == latest_two[0], "test")
        if known.min() < latest_two[1]:
            parts[times == latest_two[1]] = "val"
        frame[column] = parts.where(times.index.isin(known.index))
        notes.append(f"Split by {column!r}: the rows of its last date, {latest_two[0].date()}, are tested.")
    options = options.model_copy(update={"split": column})
    graph = graph_of_frames(graph.name, frame, None, options)
    return graph.replace(warnings=(*graph.warnings, *notes)), options


def _with_windows_apart(
    graph: Graph,
    tables: TypedTables,
    frame: pd.DataFrame,
    own_options: ReadOptions,
    options: ReadOptions,
    is_given: bool,
) -> tuple[Graph, ReadOptions]:
    """Read the frame again, without those rows in its parts whose labels look into a later part."""
    if not tables.database.dated:
        text = f"The rows of {tables.predicted.name!r} have no date, so they have no window and no order in time."
        raise InputError(text, remedy("Name their date", "time"), remedy("Or ask about their future", "predict"))
    known = {graph.ids[row]: part for part in ("train", "val", "test") for row in graph.arrays.rows(part).tolist()}
    before = frame.iloc[:, 0].map(known).dropna().astype(object)
    parts = periods.separated(before, tables.times(tables.predicted)[before.index], options, is_given)
    column = own_options.split or distinct_names([*frame.columns, "date"])[-1]
    frame[column] = parts
    own_options = own_options.model_copy(update={"split": column})
    graph = graph_of_frames(graph.name, frame, None, own_options)
    notes = [f"Rows whose window reaches into a later part of the split are in none: {parts.isna().sum():,}."]
    return graph.replace(warnings=(*graph.warnings, *(notes if parts.isna().any() else ()))), own_options


def _split_by_groups(
    graph: Graph, tables: TypedTables, frame: pd.DataFrame, options: ReadOptions, group: str | None
) -> tuple[Graph, ReadOptions]:
    """Let the keys, which the frame lacks, have a say in a random split. If one has, the frame gains a split column."""
    table = tables.predicted
    keys = [own.name for own in table.columns if own.kind == "identifier" and own.name != table.id]
    with_keys = pd.concat([frame, tables.frame(table, keys)], axis="columns")
    grouped = graph_of_frames(graph.name, with_keys, None, options.model_copy(update={"ignore": keys, "group": group}))
    group = (grouped.reading or Reading()).roles.get("group")
    if group is None:
        return graph, options
    column = distinct_names([*with_keys.columns, f"split by {group}"])[-1]
    parts = {grouped.ids[row]: part for part in ("train", "val", "test") for row in grouped.arrays.rows(part).tolist()}
    frame[column] = frame.iloc[:, 0].map(parts)
    options = options.model_copy(update={"split": column})
    graph = graph_of_frames(graph.name, frame, None, options)
    notes = [note for note in grouped.warnings if any(own.option == "group" for own in as_message(note).candidates)]
    return graph.replace(warnings=(*graph.warnings, *notes)), options


def with_kinds(options: ReadOptions, typed: pd.DataFrame) -> ReadOptions:
    """Return options under which these columns are not judged again: their numbers are numbers, and digits codes."""
    numbers = typed.select_dtypes("number").columns
    texts = typed.select_dtypes(exclude=["number", "bool", "datetime"]).astype("string")
    codes = [name for name, cells in texts.items() if cells.dropna().head(1000).str.fullmatch(r"[\d.]+").all()]
    return options.model_copy(
        update={"categorical": [*options.categorical, *codes], "numeric": [*options.numeric, *numbers]}
    )


def with_own_reading(graph: Graph, own: Graph) -> Graph:
    """Give a graph that has more columns than the predicted table's `own` that one's warnings and candidate labels.

    Cells that cannot exist, such as the mean of no rows, are not to be warned of as missing.
    """
    reading = graph.reading or Reading()
    own_reading = own.reading or Reading()
    reading.label_candidates = own_reading.label_candidates
    own_columns = {encoder.column for encoder in own_reading.encoders}
    for encoder in reading.encoders:
        # Among the rows of other tables, the predicted table's columns are blank too.
        encoder.blanks_expected = encoder.column not in own_columns or graph.num_nodes > own.num_nodes
    unused = {column: reason for column, reason in reading.unused.items() if column not in own_reading.unused}
    warnings = list(own.warnings)
    for reason in dict.fromkeys(unused.values()):
        columns = [column for column in unused if unused[column] == reason]
        warnings.append(f"Not used as features ({reason}): {some(columns, 12)}.")
    return graph.replace(warnings=tuple(warnings))


def _split_column(tables: TypedTables, options: ReadOptions) -> str | None:
    """Return the column that was named, or else one that holds train and test."""
    table = tables.predicted
    if options.split is not None:
        return naming.find(options.split, [column.name for column in table.columns]) or options.split
    for column in table.columns:
        if column.kind == "category" and tables.holds(table, column.name, ("train", "training")):
            return column.name if tables.holds(table, column.name, ("test", "testing", "val", "valid")) else None
    return None
