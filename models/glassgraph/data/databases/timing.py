"""Settling which columns hold dates, in which format and zone, and which of them dates each table."""

from collections.abc import Collection
from typing import final

from glassgraph.data.databases import dates, naming, zones
from glassgraph.data.databases.columns import ask_date_format, date_fits, known_cells, share_matching
from glassgraph.data.databases.workspace import Connection, RawTable, Source, one_row, registered
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable


@final
class Timing:
    """The dates of a source.

    Attributes:
        zone: The zone that the user gave.
        questions: What must be asked before a table can be used, with that table's name.
        choices: The same, for what matters only if the predicted rows are dated.
    """

    def __init__(self, connection: Connection, source: Source, options: ReadOptions) -> None:
        self._connection = connection
        self._source = source
        self._options = options
        self.zone = zones.checked(options.zone) if options.zone else None
        self.questions: list[tuple[str, AmbiguousInputError]] = []
        self.choices: list[tuple[str, AmbiguousInputError]] = []
        self._times = self._given_times()
        self._day_first = self._settled_day_order()

    def given_column(self, table: RawTable, name: str) -> DatabaseColumn | None:
        """Return the column, if an option says that it dates its table."""
        time, date_format = self._times.get(table.name, (None, None))
        return self._given_time_column(table, name, date_format) if name == time else None

    def guessed_column(self, table: RawTable, name: str) -> DatabaseColumn | None:
        """Return the column, if it holds dates. Mere years do if an option takes a column of that name for them."""
        is_named = any(name == time for time, _ in self._times.values()) and "year" in naming.words(name)
        fits = date_fits(self._connection, table, name, is_named)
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
                column.whole_days = self._has_whole_days(raw, column)
        table.whole_days = table.time is not None and table.column(table.time).whole_days

    def zone_question(self, database: Database, names: Collection[str]) -> AmbiguousInputError | None:
        """Ask for the zone if, in these tables, some times name theirs and others do not."""
        places: dict[str, str] = {}
        for raw in (raw for raw in self._source.tables if raw.name in names):
            for column in database.table_named(raw.name).columns:
                is_local = column.kind == "date" and not dates.is_absolute(column.date_format)
                if is_local and not naming.names_a_birth(column.name):
                    for zone in sorted(zones.zones_in(known_cells(raw, column.name))):
                        places.setdefault(zone, f"{raw.name}.{column.name}")
        unsettled = [zone for zone in places if zones.as_option(zone) is None]
        if self.zone or not unsettled or len(places) < 2:
            return None
        other = next(zone for zone in places if zone != unsettled[0])
        lack = f"are in {unsettled[0]}, which stands for several zones" if unsettled[0] else "name no zone"
        offered = [zones.as_option(zone) for zone in (self._source.zone or "", *places, "UTC")]
        answers = {zone: f"They are in {zone}" for zone in offered if zone}
        text = (
            f"The dates in {places[unsettled[0]]!r} {lack}, while those in {places[other]!r} are in "
            f"{other or 'none'}. Say which zone the former are in, as in --zone={next(iter(answers))} "
            "or --zone=Europe/Berlin."
        )
        return ask(text, "zone", answers)

    def _given_times(self) -> dict[str, tuple[str | None, str | None]]:
        """Return by table the column and the format that `--time` gives. `T.` says that T has no time."""
        times: dict[str, tuple[str | None, str | None]] = {}
        for text in self._options.time:
            table, rest = naming.table_and_rest(text, self._source.tables, "--time T.COL")
            wanted, written = rest, ""
            if "=" in rest and not naming.find(rest, table.columns):
                wanted, _, written = rest.partition("=")
            date_format = dates.from_words(written)
            if written and date_format is None:
                raise InputError(f"{written[:200]!r} is no format of dates. Write one such as YYMMDD, or %d.%m.%Y.")
            times[table.name] = (naming.find_column(wanted, table) if wanted else None, date_format)
        return times

    def _given_time_column(self, table: RawTable, name: str, date_format: str | None) -> DatabaseColumn:
        if date_format is not None:
            return DatabaseColumn(name=name, kind="date", date_format=date_format, can_date=True)
        fits = date_fits(self._connection, table, name, is_named=True)
        if not fits and table.rows:
            examples = some([cell[:40] for cell in table.cells(name).unique()[:3].to_pylist()]) or "nothing"
            raise InputError(
                f"{f'{table.name}.{name}'!r} cannot date its table, since it holds {examples}. "
                f"If these are dates, give their format, as in --time {f'{table.name}.{name}=%d.%m.%Y'!r}."
            )
        return self._date_column(table, name, fits or [dates.DateFit(dates.ISO, 0, 0)])

    def _date_column(self, table: RawTable, name: str, fits: list[dates.DateFit]) -> DatabaseColumn:
        fits = dates.narrowed(fits, self._options.day_first)
        if len(fits) > 1 and dates.has_slashes(fits[0].format):
            fits = dates.narrowed(fits, self._day_first)
        if len(fits) > 1:
            self.questions.append((table.name, ask_date_format(table.name, name, fits)))
        return DatabaseColumn(name=name, kind="date", date_format=fits[0].format, can_date=True)

    def _settled_day_order(self) -> bool | None:
        """Whether the day comes first, if a date such as 25/02/2024 shows it, and none shows the opposite."""
        orders = set()
        for table in self._source.tables:
            for name in table.columns:
                if share_matching(table.cells(name)[:100], r"^\d\d?[/-]\d\d?[/-]\d\d") > 0.5:
                    fits = date_fits(self._connection, table, name)
                    if len(fits) == 1:
                        orders.add(dates.is_day_first(fits[0].format))
        return orders.pop() if len(orders) == 1 else None

    def _guessed_time(self, table: DatabaseTable) -> str | None:
        dated = [column.name for column in table.columns if column.kind == "date"]
        candidates = [name for name in dated if not naming.names_a_birth(name) and not naming.names_a_revision(name)]
        candidates = [name for name in candidates if naming.names_the_time_of(name, table.name)] or candidates
        if len(candidates) > 1:
            answers = {f"{table.name}.{name}": f"A row is known from its {name}" for name in candidates}
            text = (
                f"The rows of {table.name!r} could be dated by {some(candidates, 12)}. Choose the one on which "
                f"a row came to be, as in --time {next(iter(answers))!r}."
            )
            self.choices.append((table.name, ask(text, "time", answers)))
        return next(iter(candidates), None)

    def _has_whole_days(self, table: RawTable, column: DatabaseColumn) -> bool:
        is_given = self._times.get(table.name) == (column.name, column.date_format)
        stamp = dates.as_timestamp(
            table.sql(column.name), column.date_format or dates.ISO, self.zone, or_iso=not is_given
        )
        with registered(self._connection, table.sample) as sample:
            query = f"SELECT count(at_), bool_and(at_ = at_::DATE) FROM (SELECT {stamp} AS at_ FROM {sample})"
            parsed, whole = one_row(self._connection, query)
        if table.rows and not parsed:
            raise InputError(
                f"No cell of {f'{table.name}.{column.name}'!r} is a date of the form "
                f"{dates.in_words(column.date_format or dates.ISO)}."
            )
        return bool(whole)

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
                raise InputError(f"{name!r} has no date to give with --dated-by. Name its own with --time.")
        database.dated = database.table is not None and database.table_named(database.table).is_dated


def _is_event(table: DatabaseTable) -> bool:
    """A result happens with its race. But a customer is not to be judged on the day that its agent was hired."""
    return table.time is not None and (table.time_origin == "given" or naming.names_the_time_of(table.time, table.name))
