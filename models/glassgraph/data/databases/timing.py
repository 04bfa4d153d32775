"""Settling which columns hold dates, in which format and zone, and which of them dates each table."""

from collections.abc import Collection, Mapping
from typing import final

import numpy as np

from glassgraph.data.columns import dates, zones
from glassgraph.data.columns.names import words_of
from glassgraph.data.columns.values import Values, ask_date_format
from glassgraph.data.databases import naming
from glassgraph.data.databases.workspace import RawTable, Source
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable
from glassgraph.schema.messages import Answer, remedy


@final
class Timing:
    """The dates of a source.

    Attributes:
        zone: The zone that the user gave.
        questions: What must be asked before a table can be used, with that table's name.
        choices: The same, for what matters only if the predicted rows are dated.
    """

    def __init__(self, source: Source, samples: Mapping[str, Values], options: ReadOptions) -> None:
        self._samples = samples
        self._source = source
        self._options = options
        self.zone = zones.checked(options.zone) if options.zone else None
        self.questions: list[tuple[str, AmbiguousInputError]] = []
        self.choices: list[tuple[str, AmbiguousInputError]] = []
        self._times = self._given_times()

    def given_column(self, table: RawTable, name: str) -> DatabaseColumn | None:
        """Return the column, if an option says that it dates its table."""
        time, date_format = self._times.get(table.name, (None, None))
        return self._given_time_column(table, name, date_format) if name == time else None

    def guessed_column(self, table: RawTable, name: str) -> DatabaseColumn | None:
        """Return the column, if it holds dates. Mere years do if an option takes a column of that name for them."""
        is_named = any(name == time for time, _ in self._times.values()) and "year" in words_of(name)
        fits = self._samples[table.name].date_fits(table.cells(name), is_named)
        return self._date_column(table, name, fits) if fits else None

    def date(self, raw: RawTable, table: DatabaseTable) -> None:
        """Choose the column that dates a table, and see which of its dates have no time of day."""
        if raw.name in self._times:
            table.time = self._times[raw.name][0]
            table.time_origin = "given"
        elif guessed := self._guessed_time(table):
            table.time = guessed
            table.time_origin = "guessed"
        for column in table.columns:
            if column.kind == "date":
                cells = raw.cells(column.name)
                stamps = dates.timestamps(cells.known, column.date_format or dates.ISO, self.zone)
                column.whole_days = column.date_format != dates.STEPS and not (stamps > stamps.astype("M8[D]")).any()
                if self.zone is None and not dates.is_absolute(column.date_format) and len(cells.known):
                    column.names_zones = "" not in dates.zones_in(cells.known)
        table.whole_days = table.time is not None and table.column(table.time).whole_days

    def zone_question(self, database: Database, names: Collection[str]) -> AmbiguousInputError | None:
        """Ask for the zone if, in these tables, some times name theirs and others do not."""
        places: dict[str, str] = {}
        for raw in (raw for raw in self._source.tables if raw.name in names):
            for column in database.table_named(raw.name).columns:
                is_local = column.kind == "date" and not dates.is_absolute(column.date_format)
                if is_local and not naming.names_a_birth(column.name):
                    for zone in sorted(dates.zones_in(raw.cells(column.name).known)):
                        places.setdefault(zone, f"{raw.name}.{column.name}")
        unsettled = [zone for zone in places if zones.as_option(zone) is None]
        if self.zone or not unsettled or len(places) < 2:
            return None
        other = next(zone for zone in places if zone != unsettled[0])
        lack = f"are in {unsettled[0]}, which stands for several zones" if unsettled[0] else "name no zone"
        offered = [zones.as_option(zone) for zone in (self._source.zone or "", *places, "UTC")]
        answers = {zone: f"The former are in {zone}" for zone in offered if zone}
        text = (
            f"The dates in {places[unsettled[0]]!r} {lack}, while those in {places[other]!r} are in {other or 'none'}."
        )
        return ask(text, "zone", answers)

    def _given_times(self) -> dict[str, tuple[str | None, str | None]]:
        """Return by table the column and the format that `--time` gives. `T.` says that T has no time."""
        times: dict[str, tuple[str | None, str | None]] = {}
        for text in self._options.time:
            table, rest = naming.table_and_rest(text, self._source.tables, "T.COL")
            wanted, written = rest, ""
            if "=" in rest and not naming.find(rest, table.columns):
                wanted, _, written = rest.partition("=")
            date_format = dates.from_words(written)
            if written and date_format is None:
                raise InputError(f"{written[:200]!r} is no format of dates. Write one such as YYMMDD, or %d.%m.%Y.")
            times[table.name] = (naming.find_column(wanted, table) if wanted else None, date_format)
        return times

    def _given_time_column(self, table: RawTable, name: str, date_format: str | None) -> DatabaseColumn:
        cells = table.cells(name)
        place = f"{table.name}.{name}"
        if not table.rows:
            return DatabaseColumn(name=name, kind="date", date_format=date_format or dates.ISO, can_date=True)
        if date_format is None and (fits := self._samples[table.name].date_fits(cells, is_said=True)):
            return self._date_column(table, name, fits)
        if date_format is None and self._options.pair_kind and cells.share(r"-?\d+(\.\d+)?") == 1:
            date_format = dates.STEPS
        if date_format is None:
            text = (
                f"{place!r} cannot date its table, since it holds {some(list(cells.known[:3].str[:40])) or 'nothing'}."
            )
            raise InputError(text, format_remedy(place))
        if np.isnat(dates.in_format(cells.known, date_format)).all():
            raise InputError(f"No cell of {place!r} is a date of the form {dates.in_words(date_format)}.")
        return DatabaseColumn(name=name, kind="date", date_format=date_format, can_date=True)

    def _date_column(self, table: RawTable, name: str, fits: list[dates.DateFit]) -> DatabaseColumn:
        place = f"{table.name}.{name}"
        if len(fits) > 1:
            answers = [Answer(option="time", value=f"{place}={dates.in_words(fit.format)}") for fit in fits]
            self.questions.append((table.name, ask_date_format(place, table.cells(name), fits, answers)))
        are_months = table.cells(name).share(r"\d{4}-\d\d") == 1
        date_format = dates.MONTH if are_months else fits[0].format
        return DatabaseColumn(name=name, kind="date", date_format=date_format, can_date=True)

    def _guessed_time(self, table: DatabaseTable) -> str | None:
        dated = [column.name for column in table.columns if column.kind == "date"]
        candidates = [name for name in dated if not naming.names_a_birth(name) and not naming.names_a_revision(name)]
        candidates = [name for name in candidates if naming.names_the_time_of(name, table.name)] or candidates
        if len(candidates) > 1:
            answers = {f"{table.name}.{name}": f"A row is known from its {name}" for name in candidates}
            text = (
                f"The rows of {table.name!r} could be dated by {some(candidates, 12)}. On which did a row come to be?"
            )
            self.choices.append((table.name, ask(text, "time", answers)))
        return next(iter(candidates), None)

    def date_through_keys(self, database: Database) -> None:
        """Give a table without a time the dates of the rows that it points to, where it came to be with those."""
        parents = {naming.find_table(name, self._source.tables).name for name in self._options.dated_by}
        visited: set[str] = set()
        settled: set[str] = set()

        def settle(table: DatabaseTable) -> None:
            visited.add(table.name)
            inherits = table.time is None and table.time_origin is None
            for key in database.keys if inherits else ():
                if key.table != table.name:
                    continue
                target = database.table_named(key.target)
                if target.name not in visited:
                    settle(target)
                # A table that is visited and not yet settled lies on a cycle, which must give no date to itself.
                may_date = target.name in parents or (table.name == database.table and _is_event(target))
                if target.name in settled and target.is_dated and may_date:
                    table.dated_through.append(key.column)
            settled.add(table.name)

        for table in database.tables:
            if table.name not in visited:
                settle(table)
        for name in sorted(parents):
            if not database.table_named(name).is_dated:
                raise InputError(f"{name!r} has no date to give to other tables.", remedy("Name its own", "time"))
        database.dated = database.table is not None and database.table_named(database.table).is_dated


def format_remedy(place: str) -> Answer:
    """Return the answer for a column whose dates fit no known format."""
    return remedy(f"If these are dates, give their format, as in {f'{place}=%d.%m.%Y'!r},", "time")


def _is_event(table: DatabaseTable) -> bool:
    """A result happens with its race. But a customer is not to be judged on the day that its agent was hired."""
    return table.time is not None and (table.time_origin == "given" or naming.names_the_time_of(table.time, table.name))
