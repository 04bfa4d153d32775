"""A database's columns, as `data.columns` judges and parses them."""

import numpy as np

from glassgraph.data.columns import dates, names
from glassgraph.data.columns.column import NO_VALUE, Column, Numbers
from glassgraph.data.columns.values import Values, quantities
from glassgraph.schema.databases import DatabaseColumn

PARSED_KINDS = ("number", "date")
_LARGEST = 1e30
"""This bound keeps totals finite."""


def plain_column(values: Values, column: Column, is_wanted: bool) -> DatabaseColumn:
    """Judge a column that is no key and no date.

    Args:
        values: Its table's sample.
        column: Its cells there.
        is_wanted: Whether an option names it as a feature or a category, so that it is used whatever it holds.
    """
    name = column.name
    if column.matches(NO_VALUE).all():
        return DatabaseColumn(name=name, kind="unused")
    kind, _, date_format = values.as_feature(column)
    if kind == "number":
        return DatabaseColumn(name=name, kind="number", decimal=values.mark(column), date_format=date_format)
    is_code = column.share(r"\d+(\.0)?") > 0.9
    is_secret = column.distinct > 2 and names.names_a_secret(name)
    if (is_wanted and is_code) or not (column.identifies or (is_secret and not is_wanted)):
        return DatabaseColumn(name=name, kind="category", decimal="." if is_code else None)
    return DatabaseColumn(name=name, kind="identifier" if is_code or is_secret or names.names_an_id(name) else "text")


def parsed_cells(cells: Column, column: DatabaseColumn, zone: str | None) -> Numbers | dates.Stamps:
    """Return [V]: the values of a column of numbers, or its times in `zone`. A misfit is NaN or NaT."""
    if column.kind == "date":
        return dates.timestamps(cells.texts, column.date_format or dates.ISO, zone)
    numbers = quantities(cells, column.decimal or ".", column.date_format)
    return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)


def as_key(cell: str) -> str:
    """Return the SQL that reads the text `cell` as an id. A whole number may have been written as 7.0."""
    is_whole = f"ends_with({cell}, '.0') AND try_cast({cell} AS DOUBLE) IS NOT NULL"
    return f"(CASE WHEN {is_whole} THEN {cell}[:-3] ELSE {cell} END)"


def end_of_period(stamp: str, date_format: str | None, whole_days: bool) -> str:
    """Return the SQL for the last moment that a date may mean: the end of its year, its month or its day."""
    if not whole_days:
        return stamp
    period = {dates.YEAR: "YEAR", "%Y%m": "MONTH", dates.MONTH: "MONTH"}.get(date_format or "", "DAY")
    return f"({stamp}::DATE + INTERVAL 1 {period} - INTERVAL 1 MICROSECOND)"
