"""Predicted rows that have times: a Graph without edges, whose features are the own columns and aggregates."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from glassgraph.data.databases import naming, screening
from glassgraph.data.databases.aggregates import compute, visible_rows
from glassgraph.data.databases.candidates import candidates
from glassgraph.data.databases.paths import clock_steps, end_of, paths_from
from glassgraph.data.databases.predicted import (
    OwnColumns,
    Places,
    own_frame,
    read_labels_like,
    with_kinds,
    with_own_reading,
)
from glassgraph.data.databases.storing import with_source_tables
from glassgraph.data.databases.structure import renamed
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import fetch, registered
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.tables.frames import graph_of_frames, snapshot_of_frames
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import Reading
from glassgraph.schema.databases import Aggregate, Database

_FEWEST_LATE_ROWS = 4000
_CALENDAR_CORRELATION = 0.95
_FEW_ROWS = 10
_STANDARD_ERRORS = 2.5
_TELLING_BLANKS = "whether its row was revised later tells of the label"


def dated_graph(name: str, tables: TypedTables, own_columns: OwnColumns, allowed: Places, notes: list[str]) -> Graph:
    """Choose the aggregates, which are added to the database's description, and work them out for every row."""
    database = tables.database
    database.aggregates = _chosen_aggregates(tables, own_columns.frame, own_columns.graph, notes)
    # An aggregate of earlier events is kept even if it tells the label, since it came first.
    places = {own.name: _place_of(database, own) for own in database.aggregates if not clock_steps(database, own.path)}
    doubted = {name: ".".join(place) for name, place in places.items() if place not in allowed}
    graph = with_aggregates(name, own_columns, _aggregates(tables), doubted)
    return with_source_tables(graph, tables, graph.reading)


def dated_snapshot(like: Graph, name: str, tables: TypedTables) -> Graph:
    """Work out the aggregates of `like` on other tables."""
    frame = own_frame(tables, None)
    read_labels_like(tables, like)
    graph = snapshot_of_frames(like, name, pd.concat([frame, _aggregates(tables)], axis="columns"), None)
    return with_source_tables(graph, tables, like.reading)


def _aggregates(tables: TypedTables) -> pd.DataFrame:
    return compute(tables, tables.database.aggregates, tables.relation(tables.predicted.name))


def with_aggregates(name: str, own: OwnColumns, values: pd.DataFrame, doubted: Mapping[str, str]) -> Graph:
    """Encode the predicted rows' own columns and the `values` of their aggregates.

    Args:
        doubted: The aggregates that are asked about if they tell the label, each with the column that it reads.
    """
    kept = [column for column in values.columns if column not in doubted]
    options = with_kinds(own.options, values).model_copy(update={"allow": [*own.options.allow, *kept]})
    try:
        graph = graph_of_frames(name, pd.concat([own.frame, values], axis="columns"), None, options)
    except AmbiguousInputError as error:
        # The options know no aggregate, but the column that it reads.
        questions = {}
        for question in error.questions:
            column = str(question.candidates[0].value)
            place = doubted.get(column, column)
            questions[place] = renamed(question, column, place)
        raise AmbiguousInputError(*questions.values()) from None
    graph = with_own_reading(graph, own.graph)
    _zero_blanks(graph, set(values.columns))
    return graph


def _place_of(database: Database, aggregate: Aggregate) -> tuple[str, str]:
    """Return the table and the column that an aggregate reads. A count reads the key that leads to its rows."""
    if aggregate.column is None:
        return aggregate.path[-1].table, aggregate.path[-1].column
    return end_of(aggregate.path, database.table or ""), aggregate.column


def _zero_blanks(graph: Graph, columns: Collection[str]) -> None:
    """Let 0 stand in the blank cells of these columns. The training mean would carry a trace of later rows."""
    x, missing = graph.arrays.x, graph.arrays.missing
    if missing is None or not isinstance(x, np.ndarray):
        return
    features = []
    for encoder in (graph.reading or Reading()).encoders:
        if encoder.column in columns and encoder.fill is not None:
            encoder.fill = 0
            features.append(graph.features.index(encoder.features[0]))
    rows, blank = missing[:, np.isin(missing[1], features)]
    x[rows, blank] = 0


def _chosen_aggregates(tables: TypedTables, frame: pd.DataFrame, own: Graph, notes: list[str]) -> list[Aggregate]:
    """All candidates are worked out for a sample of the training rows only."""
    items = own.arrays.rows("train")
    is_labelled = len(items) > 0
    if not is_labelled:
        items = np.arange(own.num_nodes)
    if tables.predicted.is_generated:
        # The rows are in the order of their cut-offs, and what helped lately is likelier to help next.
        items = items[-max(len(items) // 2, _FEWEST_LATE_ROWS) :]
    items = screening.sampled(items)
    numbers = pd.Index(frame.iloc[:, 0]).get_indexer(pd.Index([own.ids[item] for item in items]))
    with registered(tables.connection, pa.table({"r": numbers})) as chosen:
        predicted = tables.relation(tables.predicted.name)
        tables.connection.execute(f"CREATE TEMP TABLE training AS FROM {predicted} SEMI JOIN {chosen} USING (r)")

    # A column that was found to be a copy of the label has no encoder, so it is not read in other rows either.
    own_columns = [encoder.column for encoder in (own.reading or Reading()).encoders]
    paths = paths_from(tables.database, tables.predicted.name)
    found = candidates(tables, paths, "training", own_columns, notes)
    if is_labelled:
        found = _without_telling_blanks(tables, found, pd.Series(own.arrays.y[items], numbers), notes)
    values = compute(tables, found, "training")
    values = values[screening.informative(values)]
    useful = set(values.columns)
    _note_unseen(tables, [aggregate for aggregate in found if aggregate.name in useful], notes)

    given = frame[own_columns].iloc[numbers].reset_index(drop=True)
    kept = screening.chosen(values, given, own.arrays.y[items] if is_labelled else None, notes)
    _note_calendars(values[kept], tables.times(tables.predicted).iloc[np.sort(numbers)], notes)
    return [aggregate for aggregate in found if aggregate.name in kept]


def _without_telling_blanks(
    tables: TypedTables, found: list[Aggregate], y: "pd.Series[float]", notes: list[str]
) -> list[Aggregate]:
    """A cell that waits for its row's last revision is blank where one was still to come, which is news of the future.

    Such cells are read only if those blanks say nothing of the training labels `y`, which are indexed by row.
    """
    targets = y.to_frame() if y.dtype.kind == "f" else pd.get_dummies(y, dtype=float)
    tells: dict[str, bool] = {}
    kept = []
    for aggregate in found:
        table = tables.database.table_named(end_of(aggregate.path, tables.predicted.name))
        column = table.column(aggregate.column) if aggregate.column else None
        dates = column.waits_for if column else []
        revision = next((date for date in dates if naming.names_a_revision(date)), None)
        if column is None or revision is None:
            kept.append(aggregate)
            continue
        rows = visible_rows(tables, aggregate.path, "training")
        query = f"SELECT owner, avg(({tables.cell(table.name, revision)} IS NULL)::INT) FROM ({rows}) GROUP BY 1"
        if query not in tells:
            blanks = fetch(tables.connection, query).to_pandas().set_index("owner").iloc[:, 0]
            with np.errstate(invalid="ignore", divide="ignore"):
                likeness = targets.corrwith(blanks).abs().max() if blanks.nunique() > 1 else 0
            tells[query] = likeness * np.sqrt(len(blanks)) > _STANDARD_ERRORS
        if tells[query]:
            column.held_back = _TELLING_BLANKS
        else:
            kept.append(aggregate)
    return [own for own in kept if not _is_held_back(tables, own)]


def _is_held_back(tables: TypedTables, aggregate: Aggregate) -> bool:
    table = tables.database.table_named(end_of(aggregate.path, tables.predicted.name))
    return aggregate.column is not None and table.column(aggregate.column).held_back == _TELLING_BLANKS


def _note_calendars(values: pd.DataFrame, times: "pd.Series[pd.Timestamp]", notes: list[str]) -> None:
    """An aggregate such as the age of a town's oldest account only tells the date, though it reads like a reason."""
    ranks = values.select_dtypes("number").rank()
    time_ranks = times.reset_index(drop=True).rank()
    if time_ranks.nunique() < 2:
        return
    with np.errstate(invalid="ignore", divide="ignore"):
        likeness = {str(name): abs(own.corr(time_ranks, min_periods=_FEW_ROWS)) for name, own in ranks.items()}
    if calendars := [name for name, own in likeness.items() if own > _CALENDAR_CORRELATION]:
        notes.append(f"Aggregates that mostly follow the calendar, and so stand for a row's date: {some(calendars)}.")


def _note_unseen(tables: TypedTables, useful: list[Aggregate], notes: list[str]) -> None:
    seen = {tables.predicted.name} | {step.end for aggregate in useful for step in aggregate.path}
    reached = {path[-1].end for path in paths_from(tables.database, tables.predicted.name)[1:]}
    dated = sorted(name for name in reached - seen if tables.database.table_named(name).is_dated)
    if dated:
        text = (
            "Tables that give no feature, as the training rows see none of their rows, or all see the same: "
            f"{some(dated, 12)}."
        )
        advice = (
            f"A row sees only what is dated strictly before it, so the rows of {tables.predicted.name!r} should be "
            "dated by the day on which they are judged."
        )
        notes.append(text if tables.predicted.is_generated else f"{text} {advice}")
