"""Which cells may have been written after their row's date, and so are held back from dated predictions.

A table says when a row came to be, and not when each of its cells did. The signs of a later writing are judged on the
table's sample, without the labels. `--known` overrules them all.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from glassgraph.data.columns.names import words_of
from glassgraph.data.databases import naming
from glassgraph.data.databases.columns import PARSED_KINDS, parsed_cells
from glassgraph.data.databases.paths import REWRITTEN, fans_out, paths_from
from glassgraph.data.databases.workspace import RawTable
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable

UNDATED = "its rows have no date, so they may have come later"
_EDITED = "it describes something that lives on, so it may have been overwritten"
_COUNTER = "it looks like a counter that went on growing"
_FILLED_LATER = "it is filled together with a later date"

_LEAST_LATER = 0.02
"""The share of a column's dates that must lie after their rows' own."""
_FEW_ROWS = 8
_MOST_DEFAULTS = 5
_LEAST_GROWTH = 0.1
"""A counter's rank correlation with its row's age."""
_STANDARD_ERRORS = 3.5


def hold_back(
    database: Database,
    raw: Mapping[str, RawTable],
    known: Collection[tuple[str, str]],
    exempt: Collection[tuple[str, str]],
) -> None:
    """Set `held_back` and `waits_for` throughout a database whose predicted rows are dated.

    Args:
        raw: The tables by name.
        known: The tables and columns that the user vouches for.
        exempt: The predicted table's columns that have a role, such as the label.
    """
    edited = _edited_tables(database)
    predicted = database.table_named(database.table)
    latest = pd.NaT
    if predicted.time is not None and not predicted.is_generated:
        latest = _typed_sample(database, predicted, raw[predicted.name])[predicted.time].max()
    for table in (table for table in database.tables if not table.is_generated):
        if not table.is_dated and all(name != table.name for name, _ in known):
            table.held_back = UNDATED
        for column in table.columns:
            is_overwritten = column.kind == "date" and naming.names_a_revision(column.name)
            if is_overwritten and column.name != table.time and (table.name, column.name) not in known:
                column.waits_for = [column.name]
        doubted = [
            column
            for column in table.columns
            if (table.name, column.name) not in (*known, *exempt) and _is_readable(database, table, column)
        ]
        dates = [column.name for column in table.columns if column.kind == "date" and column.name != table.time]
        revisions = [name for name in dates if naming.names_an_edit(name) and table.name != database.table]
        if revisions:
            for column in doubted:
                column.waits_for = revisions[:1]
        elif table.name in edited or not table.is_dated:
            for column in doubted:
                column.held_back = _EDITED if table.name in edited else UNDATED
        if table.time is not None and doubted:
            sample = _typed_sample(database, table, raw[table.name])
            # Rows that no prediction can see have no say.
            if table.name != database.table and pd.notna(latest):
                sample = sample[sample[table.time] < latest]
            _judge_by_values(table, sample, doubted, is_predicted=table.name == database.table)
        # A key ties a row to the others, which an edit seldom undoes. It is followed, and not read as a category.
        for column in doubted:
            if column.kind == "identifier" and revisions:
                column.waits_for = [name for name in column.waits_for if name not in revisions]
                column.held_back = _EDITED if table.name in edited else None
            if column.kind == "identifier" and naming.names_a_revision(column.name) and table is not predicted:
                column.held_back = REWRITTEN


def _is_readable(database: Database, table: DatabaseTable, column: DatabaseColumn) -> bool:
    if column.kind == "text":
        return column.name == table.title or table.name == database.table
    is_key = database.key_of(table.name, column.name) is not None
    return column.kind in ("number", "category") or (is_key and column.name != table.id)


def _edited_tables(database: Database) -> set[str]:
    """Tell accounts from transactions: they are only pointed to, or have more dated rows pointing to them than rows."""
    paths = paths_from(database, database.table or "")[1:]
    events = {path[-1].end for path in paths if not path[-1].forward}
    edited = {path[-1].end for path in paths if not fans_out(path) or path[-1].end not in events}
    for key in database.keys:
        holder = database.table_named(key.table)
        if holder.time is not None and holder.rows > database.table_named(key.target).rows:
            edited.add(key.target)
    return edited - {database.table}


def _typed_sample(database: Database, table: DatabaseTable, raw: RawTable) -> pd.DataFrame:
    frame = raw.sample.frame.copy()
    for column in table.columns:
        if column.kind in PARSED_KINDS:
            cells = raw.cells(column.name)
            frame[column.name] = parsed_cells(cells, column, database.zone)[cells.codes]
    return frame


def _judge_by_values(
    table: DatabaseTable, sample: pd.DataFrame, doubted: list[DatabaseColumn], is_predicted: bool
) -> None:
    times = sample[table.time or ""]
    for date in (own.name for own in table.columns if own.kind == "date" and not naming.names_an_edit(own.name)):
        is_blank = sample[date].isna()
        if (sample[date] > times).sum() <= _LEAST_LATER * (~is_blank).sum():
            continue
        # Where nearly every row has the date, nothing shows which cells came with it, so all wait for it.
        all_wait = is_blank.sum() < _FEW_ROWS and not is_predicted and not naming.names_a_revision(date)
        for column in doubted:
            is_key = column.kind == "identifier"
            if (all_wait and not is_key) or _changes_with(sample[column.name], is_blank):
                if is_predicted and not is_key:
                    column.held_back = _FILLED_LATER
                else:
                    column.waits_for.append(date)

    numbers = [column for column in doubted if column.kind == "number" and not column.held_back]
    counts = [column for column in numbers if not (sample[column.name].dropna() % 1).any()]
    growing = [own for own in counts if _grows_with_age(sample[own.name], times) and not _is_scale(sample[own.name])]
    for column in counts:
        is_named = naming.names_a_tally(column.name) or (growing and "count" in words_of(column.name))
        # A date of revision says when the counter stood at this value.
        if (column in growing or is_named) and not any(map(naming.names_an_edit, column.waits_for)):
            column.held_back = _COUNTER


def _changes_with(cells: "pd.Series[str]", is_blank: "pd.Series[bool]") -> bool:
    """Whether cells keep to a few defaults, such as blank, 0 or "open", until a date is filled, and then leave them."""
    values = pd.Series(pd.factorize(cells)[0], cells.index)
    shares = values[is_blank].value_counts(normalize=True).head(_MOST_DEFAULTS)
    is_other = ~values.isin(shares.index[shares > 0.02])
    before = is_other[is_blank].mean()
    after = is_other[~is_blank].mean()
    return bool(before <= after / 20 and after * is_blank.sum() >= _FEW_ROWS - 1)


def _is_scale(cells: "pd.Series[float]") -> bool:
    """Whether numbers keep to a scale such as -10 to 10, with many at both its ends. A tally of votes thins out."""
    ends = cells.value_counts().sort_index()
    return bool(ends.index[0] < 0 < ends.index[-1] and ends.iloc[[0, -1]].min() >= max(_FEW_ROWS, 0.01 * ends.sum()))


def _grows_with_age(cells: "pd.Series[float]", times: "pd.Series[pd.Timestamp]") -> bool:
    ranks = pd.concat([cells, times], axis="columns").dropna().rank()
    if len(ranks) < _FEW_ROWS or ranks.nunique().min() < 2:
        return False
    growth = -ranks.iloc[:, 0].corr(ranks.iloc[:, 1])
    return bool(growth > max(_LEAST_GROWTH, _STANDARD_ERRORS / np.sqrt(len(ranks))))
