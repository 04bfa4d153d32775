"""The aggregates that could be features: every function of every column along every path, over every window."""

from collections.abc import Collection, Iterator
from typing import Any

from glassgraph.data.databases import naming
from glassgraph.data.databases.aggregates import visible_rows
from glassgraph.data.databases.paths import Path, aggregate_words, clock_steps, end_of, fans_out, most_steps, path_words
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import one_row
from glassgraph.graph.names import distinct_names, some
from glassgraph.schema.databases import Aggregate, AggregateFunction, DatabaseColumn, DatabaseTable

WINDOWS = (None, 365, 90, 30, 7)
"""In days. None takes all that came before."""
MOST_CANDIDATES = 2000
_MOST_CATEGORIES = 8
_LEAST_SHARE = 0.02
"""Of the training rows, so many must see a category. Among all events it may be rare, as a penalty is."""
_LOOKUP_ROWS = 200
"""A table of at most this many rows, such as one of statuses, is read as a list of categories."""
_FEW_NAMES = 30
_PAIRS_PER_ROW = 30
_FEW_PAIRS = 20_000_000


def candidates(
    tables: TypedTables,
    paths: list[Path],
    rows: str,
    own_columns: Collection[str],
    notes: list[str],
) -> list[Aggregate]:
    """List the candidates, those of short paths and long windows first.

    Args:
        rows: A relation of training rows. Only what they can see decides which categories get a share.
        own_columns: The predicted table's columns that may be read in its other rows, beside its outcomes.
    """
    database = tables.database
    most_pairs = max(_FEW_PAIRS, _PAIRS_PER_ROW * sum(table.rows for table in database.tables))
    found: list[Aggregate] = []
    too_wide = []
    too_many = []
    for path in paths:
        table = database.table_named(end_of(path, tables.predicted.name))
        columns = table.columns
        if table is tables.predicted:
            columns = [column for column in columns if column.name in own_columns or column.is_outcome]
        columns = [column for column in columns if not column.held_back]
        if len(found) >= MOST_CANDIDATES:
            too_many.append(path_words(database, path))
        elif not fans_out(path):
            found += _values(tables, path, table, columns)
        elif _pairs(tables, path) > most_pairs:
            too_wide.append(path_words(database, path))
        else:
            found += _summaries(tables, path, table, columns, rows)
    if too_wide:
        notes.append(f"Not followed, since each leads to a large part of the database: {some(too_wide)}.")
    if too_many:
        notes.append(f"Not followed, since nearer tables give {len(found):,} aggregates already: {some(too_many)}.")

    taken = [column.name for column in tables.predicted.columns]
    names = distinct_names([*taken, *(aggregate.name for aggregate in found)])[len(taken) :]
    for aggregate, name in zip(found, names, strict=True):
        aggregate.name = name
    return found


def _named(tables: TypedTables, path: Path, function: AggregateFunction, words: str = "", **fields: Any) -> Aggregate:
    aggregate = Aggregate(name="", path=list(path), function=function, **fields)
    aggregate.name = aggregate_words(tables.database, aggregate, words)
    return aggregate


def _values(tables: TypedTables, path: Path, table: DatabaseTable, columns: list[DatabaseColumn]) -> list[Aggregate]:
    """The columns of the one row that a path leads to. Of the predicted row itself, only dates need working out."""
    if not path:
        names = [column.name for column in table.columns if column.kind == "date" and column.name != table.time]
        return [_named(tables, path, "value", column=name) for name in names]
    names = [column.name for column in columns if column.kind in ("number", "category", "date")]
    if table.title and table.title not in names and table.rows <= _LOOKUP_ROWS and table is not tables.predicted:
        title = table.column(table.title)
        # A name that differs in every row only puts the predicted row's own key into words.
        is_own_key = len(path) == 1 and title.kind == "text" and not tables.predicted.is_generated
        if not title.held_back or (is_own_key and table.rows <= _FEW_NAMES):
            names.append(table.title)
    return [_named(tables, path, "value", column=name) for name in names]


def _summaries(
    tables: TypedTables,
    path: Path,
    table: DatabaseTable,
    columns: list[DatabaseColumn],
    rows: str,
) -> Iterator[Aggregate]:
    has_clock = bool(clock_steps(tables.database, path))
    # A last step forward leads to as many rows as the path before it.
    is_counted = not path[-1].forward
    numbers = [column.name for column in columns if column.kind == "number"]
    categories = [found for column in columns for found in _categories(tables, path, table, column, rows)]
    if has_clock:
        yield from (_named(tables, path, "last", column=name) for name in numbers)
    if has_clock and is_counted:
        yield _named(tables, path, "since last")
        yield _named(tables, path, "since first")
    functions: tuple[AggregateFunction, ...] = ("mean", "min", "max", "sum")
    for days in WINDOWS if has_clock else (None,):
        if is_counted:
            yield _named(tables, path, "count", days=days)
        for name in numbers:
            yield from (_named(tables, path, function, column=name, days=days) for function in functions)
        for name, category, words in categories:
            yield _named(tables, path, "share", words, column=name, category=category, days=days)


def _categories(
    tables: TypedTables,
    path: Path,
    table: DatabaseTable,
    column: DatabaseColumn,
    rows: str,
) -> list[tuple[str, str, str]]:
    """Return a column's name with each of its common values, and what to call that, as in "status = Finished"."""
    key = tables.database.key_of(table.name, column.name)
    is_way_in = not path[-1].forward and column.name == path[-1].column
    is_followed = not is_way_in and len(path) < most_steps(tables.database)
    target = tables.database.table_named(key.target) if key and is_followed else None
    is_lookup = target is not None and target.rows <= _LOOKUP_ROWS and not target.is_dated
    if column.kind != "category" and not is_lookup:
        return []
    cell = tables.cell(table.name, column.name)
    common = tables.connection.execute(
        f"SELECT {cell}, count(*) AS cells FROM ({visible_rows(tables, path, rows)}) WHERE {cell} IS NOT NULL "
        f"GROUP BY 1 HAVING count(DISTINCT owner) >= {_LEAST_SHARE} * (SELECT count(*) FROM {rows}) "
        f"ORDER BY cells DESC, 1 LIMIT {_MOST_CATEGORIES}"
    ).fetchall()
    if key is None or target is None or target.title is None:
        return [(column.name, value, f"{column.name} = {value}") for value, _ in common]
    query = f"SELECT id, {tables.cell(target.name, target.title)} FROM ({tables.stored_ids(key)})"
    titles = dict(tables.connection.execute(query).fetchall())
    thing = " ".join(naming.without_id_word(column.name)) or target.name
    return [(column.name, value, f"{thing} = {titles.get(value) or value}") for value, _ in common]


def _pairs(tables: TypedTables, path: Path) -> float:
    """Count the pairs of a predicted row and a row that a path leads to, at any time, without listing them."""
    reached = f"SELECT r, 1.0::DOUBLE AS ways FROM {tables.relation(tables.predicted.name)}"
    for step in path:
        holder = tables.relation(step.table)
        link = tables.link(step.table, step.column)
        if step.forward:
            reached = f"SELECT {link} AS r, sum(ways) AS ways FROM ({reached}) JOIN {holder} USING (r) GROUP BY {link}"
        else:
            reached = f"SELECT own.r, ways FROM ({reached}) AS before JOIN {holder} AS own ON own.{link} = before.r"
    (pairs,) = one_row(tables.connection, f"SELECT sum(ways) FROM ({reached})")
    return float(pairs or 0)
