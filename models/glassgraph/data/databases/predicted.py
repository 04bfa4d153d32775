"""The predicted table's own columns, which are read as any table of nodes is."""

from dataclasses import replace

import pandas as pd

from glassgraph.data.core.graph import Graph
from glassgraph.data.core.names import distinct_names, some
from glassgraph.data.databases import naming
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.tables.frames import graph_of_frames
from glassgraph.schema import Reading, ReadOptions

_PASSED_ON = ("positive", "unlabelled", "task", "text", "name", "decimal")


def own_frame(tables: TypedTables, split: str | None) -> pd.DataFrame:
    """Return the ids, and then the columns that may be features or have a role.

    Where rows have times, a date is no feature as it stands, since every later row would lie outside its range.
    """
    table = tables.predicted
    kinds = ("number", "category", "text") if tables.database.dated else ("number", "category", "text", "date")
    frame = tables.frame(table, [own.name for own in table.columns if own.kind in kinds or own.name == split])
    id_column = table.id or distinct_names([*frame.columns, "row"])[-1]
    frame.insert(0, id_column, tables.row_ids(table))
    return frame


def read_own_columns(
    name: str,
    tables: TypedTables,
    options: ReadOptions,
    label: str | None,
) -> tuple[pd.DataFrame, Graph, ReadOptions]:
    """Read the predicted table alone, which settles the label and the split.

    Returns:
        Its frame, its graph, and the options under which more columns can be added without changing those.
    """
    table = tables.predicted
    split = _split_column(tables, options)
    frame = own_frame(tables, split)
    if split is None and tables.database.dated:
        split = table.time or distinct_names([*frame.columns, "date"])[-1]
        frame[split] = tables.times(table)
    own_options = ReadOptions(
        **options.model_dump(include=set(_PASSED_ON)),
        label=label or options.label,
        split=split,
        categorical=[own.name for own in table.columns if own.kind == "category" and _is_digits(frame[own.name])],
        directed=False,
    )
    graph = graph_of_frames(name, frame, None, own_options)
    roles = graph.reading.roles if graph.reading else {}
    settled = {role: roles.get(role, "") for role in ("label", "split", "name")}
    return frame, graph, own_options.model_copy(update=settled)


def with_codes(options: ReadOptions, added: pd.DataFrame) -> ReadOptions:
    """Return options under which those `added` columns that are categories of digits are not taken for numbers."""
    texts = added.select_dtypes(exclude=["number", "bool", "datetime"])
    codes = [str(name) for name, cells in texts.items() if _is_digits(cells.astype("string"))]
    return options.model_copy(update={"categorical": [*options.categorical, *codes]})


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
    return replace(graph, warnings=tuple(warnings))


def _split_column(tables: TypedTables, options: ReadOptions) -> str | None:
    """Return the column that was named, or else one that holds train and test."""
    table = tables.predicted
    if options.split is not None:
        return naming.find(options.split, [column.name for column in table.columns]) or options.split
    for column in table.columns:
        if column.kind == "category" and tables.holds(table, column.name, ("train", "training")):
            return column.name if tables.holds(table, column.name, ("test", "testing", "val", "valid")) else None
    return None


def _is_digits(cells: "pd.Series[str]") -> bool:
    return bool(cells.dropna().head(1000).str.fullmatch(r"[\d.]+").all())
