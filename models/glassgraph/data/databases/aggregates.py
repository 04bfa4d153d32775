"""Working out aggregates with DuckDB. `visible_rows` is the one place that keeps a row from seeing its future."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby

import numpy as np
import pandas as pd

from glassgraph.data.databases.columns import end_of_period
from glassgraph.data.databases.paths import Path, clock_steps, end_of
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import fetch, literal
from glassgraph.schema.databases import Aggregate

_MICROSECONDS_IN_A_DAY = 86_400_000_000
# DuckDB holds the state of every aggregate for every row, so a few at a time bound its memory.
_AT_ONCE = 150


def visible_rows(tables: TypedTables, path: Path, rows: str) -> str:
    """Return a query for the rows at the end of a path that each predicted row may see.

    Every dated row on the way must be known strictly before the predicted row's time. A cell that waits for a
    later date is blank until then, and so is an outcome.

    Args:
        rows: A relation of typed rows of the predicted table.

    Returns:
        The last table's typed columns, with `owner` and `now`, the predicted row's number and time, and `age`, the
        days from the event to then, which is null if the path has no clock.
    """
    joins = []
    for position, step in enumerate(path):
        before, after = f"s{position}", f"s{position + 1}"
        link = tables.link(step.table, step.column)
        condition = f"{before}.{link} = {after}.r" if step.forward else f"{after}.{link} = {before}.r"
        if tables.database.table_named(step.end).is_dated:
            condition += f" AND {after}.known < s0.dated"
        holder = before if step.forward else after
        condition += f" AND {_is_written(tables, step.table, step.column, holder)}"
        joins.append(f"JOIN {tables.relation(step.end)} AS {after} ON {condition}")
    clocks = [f"s{position + 1}.dated" for position in clock_steps(tables.database, path)]
    event = f"greatest({', '.join(clocks)})" if clocks else "NULL::TIMESTAMP"
    last = f"s{len(path)}"
    table = tables.database.table_named(end_of(path, tables.predicted.name))
    cells = [f"{last}.r AS r"]
    for column in table.columns:
        if column.waits_for or column.is_outcome or (column.kind == "date" and column.name != table.time):
            cell = tables.cell(table.name, column.name)
            cells.append(
                f"CASE WHEN {_is_written(tables, table.name, column.name, last)} THEN {last}.{cell} END AS {cell}"
            )
    return (
        f"SELECT {last}.* REPLACE ({', '.join(cells)}), s0.r AS owner, s0.dated AS now, {event} AS event, "
        f"{_days_between(event, 's0.dated')} AS age FROM {rows} AS s0 {' '.join(joins)}"
    )


def _is_written(tables: TypedTables, name: str, column: str, row: str) -> str:
    """Return the condition that a cell of `row` was there at the predicted row's time. A date waits for itself."""
    table = tables.database.table_named(name)
    own = table.column(column)
    conditions = []
    if own.is_outcome:
        after = tables.database.known_after
        if after is None or own.held_back:
            return "false"
        conditions.append(f"{row}.known + to_microseconds({after // timedelta(microseconds=1)}) < s0.dated")
    for date in [own] if own.kind == "date" else map(table.column, own.waits_for):
        passed = end_of_period(f"{row}.{tables.cell(name, date.name)}", date.date_format, date.whole_days)
        conditions.append(f"{passed} < s0.dated")
    return " AND ".join(conditions) or "true"


def window(aggregate: Aggregate) -> str:
    """Return the condition that picks, among the visible rows, those of an aggregate's window."""
    return "true" if aggregate.days is None else f"age <= {aggregate.days}"


def cell_of(tables: TypedTables, aggregate: Aggregate) -> str:
    """Return what the column that an aggregate reads is called among the visible rows."""
    if aggregate.column is None:
        return "age"
    return tables.cell(end_of(aggregate.path, tables.predicted.name), aggregate.column)


def kind_of(tables: TypedTables, aggregate: Aggregate) -> str:
    """Return the kind of the column that an aggregate reads."""
    if aggregate.column is None:
        return "number"
    return tables.database.table_named(end_of(aggregate.path, tables.predicted.name)).column(aggregate.column).kind


def reads_outcome(tables: TypedTables, aggregate: Aggregate) -> bool:
    """Say whether an aggregate reads an outcome. A row whose outcome is not known then has no say."""
    table = tables.database.table_named(end_of(aggregate.path, tables.predicted.name))
    return aggregate.column is not None and table.column(aggregate.column).is_outcome


def is_category(tables: TypedTables, aggregate: Aggregate) -> bool:
    """Say whether an aggregate's values are text. All others are numbers."""
    return aggregate.function == "value" and kind_of(tables, aggregate) not in ("number", "date")


def compute(tables: TypedTables, aggregates: Sequence[Aggregate], rows: str) -> pd.DataFrame:
    """Return a column for each aggregate, and a row for each of `rows`, in the order of their numbers.

    Without any visible row, a count or a total is 0, and everything else is missing.
    """
    numbers = fetch(tables.connection, f"SELECT r FROM {rows} ORDER BY r")[0].to_numpy()
    columns = {}
    for path, group in groupby(aggregates, key=lambda aggregate: aggregate.path):
        same_path = list(group)
        for start in range(0, len(same_path), _AT_ONCE):
            batch = same_path[start : start + _AT_ONCE]
            selected = ", ".join(f"{_expression(tables, own)} AS a{position}" for position, own in enumerate(batch))
            query = f"SELECT owner, {selected} FROM ({visible_rows(tables, path, rows)}) GROUP BY owner"
            found = fetch(tables.connection, query)
            positions = np.searchsorted(numbers, found["owner"].to_numpy())
            for aggregate, values in zip(batch, found.columns[1:], strict=True):
                column = np.full(len(numbers), np.nan, dtype=object if is_category(tables, aggregate) else float)
                column[positions] = values.to_numpy()
                columns[aggregate.name] = np.nan_to_num(column) if aggregate.function in ("count", "sum") else column
    return pd.DataFrame(columns, index=range(len(numbers)))


def _expression(tables: TypedTables, aggregate: Aggregate) -> str:
    cell = cell_of(tables, aggregate)
    if is_category(tables, aggregate):
        return f"any_value({cell})"
    if kind_of(tables, aggregate) == "date":
        return f"any_value({_days_between(cell, 'now')})"

    def within(value: str) -> str:
        return value if aggregate.days is None else f"CASE WHEN {window(aggregate)} THEN {value} END"

    expressions = {
        "value": f"any_value({cell})",
        "count": f"count({within('1')})",
        "sum": f"sum({within(cell)})",
        "mean": f"avg({within(cell)})",
        "min": f"min({within(cell)})",
        "max": f"max({within(cell)})",
        # Of rows with one date, the last in the table is the latest.
        "last": f"arg_max({within(cell)}, epoch_us(event)::HUGEINT * {2**32} + r)",
        "share": f"avg({within(f'({matches(tables, aggregate)})::INTEGER')})",
        "since last": "min(age)",
        "since first": "max(age)",
    }
    return f"({expressions[aggregate.function]})::DOUBLE"


def matches(tables: TypedTables, aggregate: Aggregate) -> str:
    """Return the condition that a row is of a share's category."""
    equals = "=" if reads_outcome(tables, aggregate) else "IS NOT DISTINCT FROM"
    return f"{cell_of(tables, aggregate)} {equals} {literal(aggregate.category or '')}"


def _days_between(earlier: str, later: str) -> str:
    return f"(epoch_us({later}) - epoch_us({earlier})) / {_MICROSECONDS_IN_A_DAY}"
