"""The columns that an edge could get from its ends and from other edges, what they are called, and which are kept."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glassgraph.data.databases import screening
from glassgraph.data.databases.candidates import WINDOWS
from glassgraph.data.databases.paths import measure_words
from glassgraph.data.databases.predicted import OwnColumns
from glassgraph.data.pairs.edges.history import History, cell_column
from glassgraph.graph.names import distinct_names
from glassgraph.schema import AggregateFunction, DatabaseColumn, EdgeAggregate, Reading, Scope

_DIRECTED: dict[Scope, str] = {
    "source": "its source",
    "target": "its target",
    "from source": "from its source",
    "to source": "to its source",
    "from target": "from its target",
    "to target": "to its target",
    "along": "from its source to its target",
    "back": "from its target to its source",
}
_UNDIRECTED: dict[Scope, str] = {
    "source": "its busier end",
    "target": "its quieter end",
    "at source": "at its busier end",
    "at target": "at its quieter end",
    "along": "between its ends",
}
_MOST_CATEGORIES = 8
_FEWEST_OF_A_CLASS = 500
_MOST_COLUMNS = 20
"""Of the edge table, whose cells in other edges are read."""


def chosen_aggregates(history: History, own: OwnColumns, notes: list[str]) -> list[EdgeAggregate]:
    """Return the columns of the ends, and those aggregates of other edges that help on the training rows."""
    labelled = own.graph.arrays.rows("train")
    training = screening.sampled(labelled if len(labelled) else np.arange(len(history.edges)))
    if own.graph.classes and len(labelled):
        # A sample of many edges may hold too few of a rare class to choose by.
        shuffled = np.random.RandomState(0).permutation(labelled)
        sizes = np.bincount(own.graph.arrays.y[training], minlength=len(own.graph.classes))
        extra = pd.Series(shuffled).groupby(own.graph.arrays.y[shuffled]).head(_FEWEST_OF_A_CLASS).to_numpy()
        training = np.union1d(training, extra[sizes[own.graph.arrays.y[extra]] < _FEWEST_OF_A_CLASS][: len(training)])
    read = [encoder.column for encoder in (own.graph.reading or Reading()).encoders]
    columns = list(_cells(history))
    # Where the ends are of two kinds, each lacks the columns of the other.
    varied = history.compute(columns, np.arange(len(history.edges))).nunique(dropna=False) > 1
    columns = [column for column in columns if varied[column.name] or not column.reads_nodes]
    found = list(_summaries(history, read, training))
    taken = [column.name for column in history.tables.edges.columns]
    names = distinct_names([*taken, *(one.name for one in (*columns, *found))])[len(taken) :]
    for aggregate, name in zip((*columns, *found), names, strict=True):
        aggregate.name = name

    given = pd.concat(
        [own.frame[read].iloc[training].reset_index(drop=True), history.compute(columns, training)], axis="columns"
    )
    values = history.compute(found, training)
    y = own.graph.arrays.y[training] if len(labelled) else None
    kept = screening.chosen(values[screening.informative(values)], given, y, notes)
    return [*columns, *(aggregate for aggregate in found if aggregate.name in kept)]


def _cells(history: History) -> Iterator[EdgeAggregate]:
    """The ends' columns; and the edge's further dates, which enter as ages."""
    tables = history.tables
    is_dated = tables.database.dated
    for column in tables.edges.columns if is_dated else ():
        if column.kind == "date" and column.name != tables.edges.time and _is_read(column) and not column.is_outcome:
            yield EdgeAggregate(name=f"days since its {column.name}", scope="own", function="value", column=column.name)
    scopes: tuple[Scope, ...] = ("source", "target")
    for scope in scopes:
        for column in filter(_is_read, tables.nodes.columns):
            name = f"{(_DIRECTED if tables.directed else _UNDIRECTED)[scope]}'s {column.name}"
            if column.kind == "date":
                name = f"days since {name}" if is_dated else f"{name} (year)"
            yield EdgeAggregate(name=name, scope=scope, function="value", column=column.name)


def _is_read(column: DatabaseColumn) -> bool:
    return column.kind in ("number", "category", "date") and not column.held_back


def _summaries(history: History, own_columns: Collection[str], training: np.ndarray) -> Iterator[EdgeAggregate]:
    """Every function of every column over every window, for the edges of each end and of the pair."""
    tables = history.tables
    is_dated = tables.database.dated
    columns = [column for column in tables.edges.columns if column.is_outcome and _is_read(column)]
    columns += [column for column in tables.edges.columns if column.name in own_columns and _is_read(column)]
    measures: list[dict[str, Any]] = [{"function": "count"}]
    measures += [{"function": "since last"}, {"function": "since first"}] if is_dated else []
    for column in columns[:_MOST_COLUMNS]:
        measures += _measures(history, column, training)

    yield EdgeAggregate(name="number of neighbours that its ends have in common", scope="common", function="count")
    for scope, words in (_DIRECTED if tables.directed else _UNDIRECTED).items():
        rows = f"{'earlier' if is_dated else 'other'} edges {words}"
        for measure in measures if scope not in ("source", "target") else ():
            has_windows = is_dated and measure["function"] in ("count", "sum", "mean", "share")
            for days in (*WINDOWS, 1) if has_windows else (None,):
                aggregate = EdgeAggregate(name="", scope=scope, days=days, **measure)
                category = aggregate.category and f"{aggregate.column} = {aggregate.category}"
                aggregate.name = measure_words(aggregate.function, rows, aggregate.column, category, days, tables.unit)
                aggregate.name += tables.database.outcome_words if aggregate.is_outcome else ""
                yield aggregate


def _measures(history: History, column: DatabaseColumn, training: np.ndarray) -> list[dict[str, Any]]:
    cells = history.edges[cell_column(column.name)]
    is_dated = history.tables.database.dated
    reads = {"column": column.name, "is_outcome": column.is_outcome}
    functions: Sequence[AggregateFunction]
    if cells.dtype.kind == "f":
        functions = ("mean", "sum", "last", "min", "max") if is_dated else ("mean", "sum")
        return [{"function": function, **reads} for function in functions]
    if column.kind == "date":
        return []
    common = cells.iloc[training].value_counts().index[:_MOST_CATEGORIES]
    # Of two values, the rarer says it all.
    common = common[1:] if len(common) == 2 else common
    functions = ("share", "count", "since last") if column.is_outcome else ("share",)
    return [{"function": function, "category": value, **reads} for value in common for function in functions]
