"""A question about the future, as a generated table of dated rows: one for each entity at each cut-off.

That table is then predicted like any other. The rows of past cut-offs have labels, and ids such as `17@2024-06-01`.
Those of the date that is asked about have no label, and the entities' own ids.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, final

import pandas as pd
import pyarrow as pa

from glassgraph.data.databases import periods
from glassgraph.data.databases.outcomes import duration, moment, number_in
from glassgraph.data.databases.paths import REWRITTEN, Path, clock_steps, paths_from
from glassgraph.data.databases.typed import TypedTables
from glassgraph.data.databases.workspace import fetch, one_row, registered
from glassgraph.errors import InputError
from glassgraph.graph.names import distinct_names, some
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import (
    AT,
    LAST_TIME,
    NO,
    YES,
    CutOff,
    Database,
    DatabaseColumn,
    DatabaseTable,
    Forecast,
    ForeignKey,
    Outcome,
    date_words,
    duration_words,
)
from glassgraph.schema.messages import remedy

MOST_ROWS = 5_000_000
_FEWEST_EXAMPLES = 10
_FUNCTIONS = {"count": "count", "sum": "sum", "mean": "avg", "min": "min", "max": "max"}
_OPERATORS = {"=": "=", "!=": "IS DISTINCT FROM", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_ID, _ENTITY, _TIME, _PART, _NAME = "id", "entity", "as of", "cut-off", "name"


def add_table(database: Database, options: ReadOptions) -> None:
    """Make an empty table of cut-offs the predicted one. It points to the table of entities, which was so far."""
    entity = database.table_named(database.table)
    ids = [entity.id, *(key.target_column for key in database.keys if key.target == entity.name)]
    id_column = next(filter(None, ids), None)
    if id_column is None:
        raise InputError(f"No id was found in {entity.name!r}, so no rows can lead to it.", remedy("Name it", "id"))
    carried = [column.name for column in entity.columns if column.carried]
    # A sentence sets the label equal to its class, so the question's own comparison needs the brackets.
    label = f"[{' '.join((options.predict or '').split())} within {options.within}]"
    names = distinct_names([_ID, _ENTITY, _TIME, _PART, _NAME, label, LAST_TIME, *carried])
    kinds: list[Any] = ["identifier", "identifier", "date", "category", "text", "text"]
    columns = [DatabaseColumn(name=name, kind=kind) for name, kind in zip(names, kinds, strict=False)]
    columns += [DatabaseColumn(name=name, kind="identifier", carried=True) for name in names[len(kinds) :]]
    database.table = distinct_names([*(table.name for table in database.tables), "cut-offs"])[-1]
    table = DatabaseTable(name=database.table, rows=0, columns=columns, id=_ID, time=_TIME, is_generated=True)
    database.tables.append(table)
    database.keys.append(
        ForeignKey(table=database.table, column=_ENTITY, target=entity.name, target_column=id_column, origin="given")
    )
    database.dated = True


def forecast_of(database: Database, outcome: Outcome, options: ReadOptions) -> Forecast:
    """Return the question with its durations, and as yet no cut-offs."""
    spans = {name: duration(text, name) for name in ("within", "every", "active") if (text := getattr(options, name))}
    for name in (name for name, span in spans.items() if not span):
        raise InputError("No row lies in a time of no length.", remedy("Give a longer one", name))
    entity = database.table_named(outcome.path[0].target)
    paths = [] if entity.is_dated else paths_from(database, database.table or "")
    witnesses = [path[1].table for path in paths if len(path) == 2 and not path[1].forward]
    return Forecast(
        question=options.predict or "",
        outcome=outcome,
        witnesses=[name for name in dict.fromkeys(witnesses) if database.table_named(name).is_dated],
        **{"every": spans["within"], **spans},
    )


def reading_options(tables: TypedTables, forecast: Forecast, options: ReadOptions) -> ReadOptions:
    """Return the options under which the table of cut-offs is read."""
    has_classes = forecast.outcome.test is not None
    return ReadOptions(
        label=tables.predicted.columns[5].name,
        split=_PART,
        name=_NAME,
        task="classification" if has_classes else "regression",
        positive=YES if has_classes and options.positive is None else options.positive,
    )


@final
class CutOffs:
    """Fills the table of cut-offs, and records in the `forecast` what it holds.

    Args:
        tables: The user's, typed.
        notes: Gains what the user should know.
    """

    def __init__(self, tables: TypedTables, forecast: Forecast, notes: list[str]) -> None:
        self._tables = tables
        self._forecast = forecast
        self._notes = notes
        self._connection = tables.connection
        self._entity = tables.database.table_named(forecast.entity)
        self._create_events()
        # Cut-offs fall at midnight, unless they are hours apart.
        self._step = periods.DAY if min(forecast.within, forecast.every) >= periods.DAY else timedelta(seconds=1)
        self._span = self._covered()

    def for_training(self, options: ReadOptions) -> None:
        """Make the rows of all three parts, and those of the latest date."""
        self._require_matches()
        self._create(periods.schedule(self._forecast, self._span, options), self._latest())
        self._require_examples()

    def for_snapshot(self) -> None:
        """Make the rows of the test's cut-offs and of all later ones, and those of the latest date."""
        first = min(own.date for own in self._forecast.cut_offs if own.part == "test")
        dates = periods.steps_from(first, self._forecast, self._span.end)
        self._create({date: "test" for date in dates if date > self._span.start}, self._latest())

    def for_date(self, date: datetime) -> None:
        """Make the rows of one date alone."""
        latest = self._latest()
        if date > latest:
            silence = f"The data ends before {date_words(latest)}, so all would seem to have been idle since then."
            if date > latest + self._forecast.within:
                raise InputError(silence, remedy("Give newer tables, or an earlier date", "as_of"))
            self._notes.append(silence)
        self._create({}, date)

    def _create_events(self) -> None:
        """List the rows that the question is about, at all times, each with the number of its entity."""
        tables = self._tables
        outcome = self._forecast.outcome
        last = f"s{len(outcome.path)}"
        value = "1"
        if outcome.column is not None:
            cell = f"{last}.{tables.cell(outcome.table, outcome.column)}"
            value = f"CASE WHEN {cell} IS NOT NULL THEN 1 END" if outcome.function == "count" else _as_number(cell)
        condition, parameters = self._where(last)
        clocks = [f"s{position + 1}" for position in clock_steps(tables.database, outcome.path)]
        event, known = (", ".join(f"{row}.{time}" for row in clocks) for time in ("dated", "known"))
        self._connection.execute(
            f"CREATE TEMP TABLE events AS SELECT s1.r AS entity, CASE WHEN {condition} THEN {value} END AS value, "
            f"greatest({event}) AS event, greatest({known}) AS known FROM {self._joined(outcome.path)} "
            f"WHERE {' AND '.join(f'{row}.dated IS NOT NULL' for row in clocks)}",
            parameters,
        )

    def _joined(self, path: Path) -> str:
        joins = [f"{self._tables.relation(self._entity.name)} AS s1"]
        for position, step in enumerate(path[1:], 2):
            link = self._tables.link(step.table, step.column)
            joins.append(
                f"{self._tables.relation(step.table)} AS s{position} ON s{position}.{link} = s{position - 1}.r"
            )
        return " JOIN ".join(joins)

    def _where(self, row: str) -> tuple[str, list[Any]]:
        """Return the question's condition, with its value as a parameter."""
        outcome = self._forecast.outcome
        if outcome.where is None or outcome.where_column is None:
            return "true", []
        kind = self._tables.database.table_named(outcome.table).column(outcome.where_column).kind
        cell = f"{row}.{self._tables.cell(outcome.table, outcome.where_column)}"
        operator = _OPERATORS[outcome.where.operator]
        value = outcome.where.value
        if kind == "date":
            return f"{cell} {operator} ?", [moment(value, "predict")]
        if kind != "number" and outcome.where.operator in ("=", "!="):
            return f"lower({cell}) {operator} lower(?)", [value]
        if (number := number_in(value)) is None:
            raise InputError(f"The question compares {outcome.where_column!r} with {value!r}, which is no number.")
        return f"{_as_number(cell)} {operator} ?", [number]

    def _require_matches(self) -> None:
        outcome = self._forecast.outcome
        if one_row(self._connection, "SELECT count(value) FROM events")[0]:
            return
        column = outcome.where_column or outcome.column or ""
        cell = self._tables.cell(outcome.table, column)
        relation = self._tables.relation(outcome.table)
        query = f"SELECT {cell}::VARCHAR FROM {relation} WHERE {cell} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
        held = [text[:40] for (text,) in self._connection.execute(f"{query} LIMIT 5").fetchall()]
        wanted = f"a number in {outcome.column!r}" if outcome.column else ""
        wanted = " and ".join(filter(None, [wanted, outcome.condition_words]))
        raise InputError(f"No row of {outcome.table!r} has {wanted}. {column!r} holds values such as {some(held)}.")

    def _covered(self) -> periods.Span:
        """The question's table says what is covered, since other tables may have been exported on other days."""
        unit = "day" if self._step == periods.DAY else "second"
        query = f"SELECT date_trunc('{unit}', event)::TIMESTAMP AS time, count(*) FROM events GROUP BY 1 ORDER BY 1"
        rows = fetch(self._connection, query).to_pandas().set_index("time").iloc[:, 0]
        table = self._forecast.outcome.table
        if rows.empty:
            raise InputError(f"No dated row of {table!r} leads to one of {self._entity.name!r}.")
        span = periods.span_of(rows, self._forecast.within)
        if span.strays:
            self._notes.append(
                f"The rows of {table!r} are taken to run from {date_words(span.start)} to {date_words(span.end)}. "
                f"Those dated far outside that time give no label: {span.strays:,}."
            )
        return span

    def _latest(self) -> datetime:
        """Return the first moment at which all the data is known. An entity may be newer than the last event."""
        times = f"SELECT known FROM events UNION ALL SELECT since FROM ({self._entities()})"
        end = self._span.end + self._step
        query = f"SELECT max(known) FROM ({times}) WHERE known < ?"
        (last,) = one_row(self._connection, query, [end + self._span.longest_gap])
        return max(end, pd.Timestamp(last or self._span.end).floor(self._step).to_pydatetime() + self._step)

    def _entities(self) -> str:
        """Return a query for the entities, with `since`. One without a date exists from its first dated row on."""
        tables = self._tables
        relation = tables.relation(self._entity.name)
        if self._entity.is_dated:
            return f"SELECT *, known AS since FROM {relation}"
        signs = ["SELECT entity AS r, known FROM events"]
        for key in tables.keys_among([*self._forecast.witnesses, self._entity.name]):
            is_rewritten = tables.database.table_named(key.table).column(key.column).held_back == REWRITTEN
            if key.target == self._entity.name != key.table and not is_rewritten:
                signs.append(f"SELECT {tables.link(key.table, key.column)}, known FROM {tables.relation(key.table)}")
        first = f"SELECT r, min(known) AS since FROM ({' UNION ALL '.join(signs)}) GROUP BY r"
        return f"FROM {relation} LEFT JOIN ({first}) USING (r)"

    def _values(self, window: str) -> str:
        """Return a query for the question's aggregate over a window, by `entity` and `cut`."""
        function = _FUNCTIONS[self._forecast.outcome.function]
        return (
            f"SELECT entity, cut, {function}(value)::DOUBLE AS value FROM events JOIN dates ON {window} GROUP BY 1, 2"
        )

    def _label(self, value: str) -> str:
        """Return the SQL that turns an aggregate into a label. Of no rows, only a count and a total have one."""
        outcome = self._forecast.outcome
        if outcome.always_answers:
            value = f"coalesce({value}, 0)"
        if outcome.test is None:
            return value
        holds = f"{value} {_OPERATORS[outcome.test.operator]} $bound"
        return f"CASE WHEN {value} IS NULL THEN NULL WHEN {holds} THEN '{YES}' ELSE '{NO}' END"

    def _rows(self) -> str:
        """Return a query for the entities that take part at each date, with their labels."""
        forecast = self._forecast
        exists = "since < cut"
        if not self._entity.is_dated and not forecast.outcome.always_answers:
            # Having a label at all shows that it will be there, so a newcomer's label gives nothing more away.
            exists = f"({exists} OR part IS NOT NULL)"
        recent = self._values("event >= active_from AND known < cut")
        is_active = f"SEMI JOIN ({recent}) USING (entity, cut)" if forecast.active else ""
        coming = self._values("event > cut AND event <= cut + window_length")
        previous = self._values("event >= cut - window_length AND known < cut")
        return (
            f"SELECT pairs.*, CASE WHEN part IS NOT NULL THEN {self._label('coming.value')} END AS label, "
            f"{self._label('previous.value')} AS last_time FROM "
            f"(SELECT *, r AS entity FROM ({self._entities()}) JOIN dates ON {exists}) AS pairs {is_active} "
            f"LEFT JOIN ({coming}) AS coming USING (entity, cut) "
            f"LEFT JOIN ({previous}) AS previous USING (entity, cut) "
            "WHERE part IS NULL OR label IS NOT NULL"
        )

    def _create(self, parts: Mapping[datetime, str], today: datetime) -> None:
        tables = self._tables
        forecast = self._forecast
        cuts = [*parts, today]
        dates = {
            "cut": pa.array(cuts, pa.timestamp("us")),
            "part": pa.array([*parts.values(), None], pa.string()),
            "words": [date_words(cut) for cut in cuts],
            "window_length": [forecast.within] * len(cuts),
            "active_from": [cut - (forecast.active or timedelta()) for cut in cuts],
        }
        with registered(self._connection, pa.table(dates)) as incoming:
            self._connection.execute(f"CREATE TEMP TABLE dates AS FROM {incoming}")
        test = forecast.outcome.test
        bound = {"bound": float(test.value)} if test else {}
        self._connection.execute(f"CREATE TEMP TABLE taking_part AS {self._rows()} LIMIT {MOST_ROWS + 1}", bound)
        self._count(today)

        entity = self._entity
        own_id = tables.cell(entity.name, tables.database.keys[-1].target_column)
        title = tables.cell(entity.name, entity.title) if entity.title else "NULL::VARCHAR"
        carried = [f"{tables.cell(entity.name, column.name)}::VARCHAR" for column in entity.columns if column.carried]
        cells = [
            f"CASE WHEN part IS NULL THEN {own_id} ELSE {own_id} || '{AT}' || words END",
            own_id,
            "cut",
            "part",
            f"CASE WHEN part IS NULL THEN {title} ELSE {title} || ', ' || words END",
            "label",
            "last_time::VARCHAR",
            *carried,
        ]
        selected = ", ".join(f"{cell} AS c{position}" for position, cell in enumerate(cells))
        self._connection.execute(
            f"CREATE TEMP TABLE {tables.relation(tables.predicted.name)} AS "
            f"SELECT row_number() OVER (ORDER BY part IS NOT NULL, cut, entity) - 1 AS r, {selected}, entity AS k1, "
            f"cut AS dated, cut AS known FROM taking_part WHERE {own_id} IS NOT NULL; "
            "DROP TABLE taking_part; DROP TABLE events"
        )

    def _count(self, today: datetime) -> None:
        forecast = self._forecast
        measure = f"count(*) FILTER (label = '{YES}'), NULL" if forecast.outcome.test else "NULL, avg(label)"
        query = f"SELECT cut, part, count(*), {measure} FROM taking_part GROUP BY 1, 2 ORDER BY 1"
        counts = self._connection.execute(query).fetchall()
        self._tables.predicted.rows = sum(rows for _, _, rows, *_ in counts)
        if self._tables.predicted.rows > MOST_ROWS:
            raise InputError(
                f"The entities at all cut-offs make over {MOST_ROWS:,} rows, which is the limit.",
                remedy("Space the cut-offs more widely", "every"),
                remedy("Or ask only about those that were active lately", "active"),
            )
        forecast.cut_offs = [CutOff(**dict(zip(CutOff.model_fields, row, strict=True))) for row in counts if row[1]]
        forecast.as_of = today
        forecast.entities = self._tables.predicted.rows - sum(own.rows for own in forecast.cut_offs)
        if not forecast.entities:
            raise InputError(f"None of {forecast.who} takes part as of {date_words(today)}.")

    def _require_examples(self) -> None:
        forecast = self._forecast
        for part, words in {"train": "training", "val": "validation", "test": "test"}.items():
            own = [cut_off for cut_off in forecast.cut_offs if cut_off.part == part]
            rows = sum(cut_off.rows for cut_off in own)
            positives = sum(cut_off.positives or 0 for cut_off in own)
            rarest = min(positives, rows - positives) if forecast.outcome.test else rows
            if rarest < (_FEWEST_EXAMPLES if part == "train" else 1):
                answers = f", and the answer is yes for {positives:,}" if forecast.outcome.test else ""
                raise InputError(
                    f"{forecast.question!r} within {duration_words(forecast.within)} has too few examples: the {words} "
                    f"cut-offs have {rows:,} rows{answers}. Training needs {_FEWEST_EXAMPLES} of each answer, and the "
                    "other parts one.",
                    remedy("Ask another question", "predict"),
                    remedy("Or give another window", "within"),
                )


def _as_number(cell: str) -> str:
    """A code, such as the id of a status, is stored as text."""
    return f"try_cast({cell} AS DOUBLE)"
