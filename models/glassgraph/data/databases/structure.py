"""Settling what a database's tables mean: their ids, keys, kinds of columns and times."""

from typing import final

from glassgraph.data.core.names import some
from glassgraph.data.databases import dates, naming
from glassgraph.data.databases.columns import ask_date_format, date_fits, known_cells, plain_column, share_matching
from glassgraph.data.databases.keys import KeyFinder
from glassgraph.data.databases.workspace import Connection, RawTable, Source, one_row, registered
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable, ForeignKey

_TITLES = ("name", "title", "fullname", "lastname", "surname", "label")


@final
class Structure:
    """What is decided about a source before any feature is made.

    Attributes:
        database: The decisions. Where a question is open, it holds the first answer, so that it can still be drawn.
        label: The predicted table's column that the option names, if it does.
        questions: What must be asked before a table can be used, with that table's name.
    """

    def __init__(self, connection: Connection, source: Source, options: ReadOptions) -> None:
        self._connection = connection
        self._source = source
        self._options = options
        self.questions: list[tuple[str, AmbiguousInputError]] = []
        self._choices_of_time: list[tuple[str, AmbiguousInputError]] = []
        self._predicted, self.label = _predicted_and_label(source, options)
        self._codes = naming.columns_named(options.categorical, source.tables)
        self._ignored = naming.columns_named(options.ignore, source.tables)
        self._wanted = None if options.features is None else naming.columns_named(options.features, source.tables)
        self._times = self._given_times()
        self._verbatim = self._columns_with_roles()

        finder = KeyFinder(connection, source, options, self._predicted, self._ignored | self._verbatim)
        keys = finder.keys()
        self._day_first = self._settled_day_order()
        self.database = Database(
            table=self._predicted.name if self._predicted else None,
            tables=[self._table(table, finder.ids[table.name], keys) for table in source.tables],
            keys=keys,
        )
        self._date_through_keys()
        if self.database.dated:
            self.questions += self._choices_of_time

    def _columns_with_roles(self) -> set[tuple[str, str]]:
        """The columns that are passed on as they were written. A label that is a key must not be followed as one."""
        table = self._predicted
        if table is None:
            return set()
        named = [self.label, self._options.name, *self._options.text]
        return {(table.name, naming.find_column(column, table)) for column in named if column}

    def _table(self, raw: RawTable, id_column: str | None, keys: list[ForeignKey]) -> DatabaseTable:
        identifiers = {key.column for key in keys if key.table == raw.name}
        identifiers |= {key.target_column for key in keys if key.target == raw.name}
        columns = [self._column(raw, name, name == id_column or name in identifiers) for name in raw.columns]
        table = DatabaseTable(name=raw.name, rows=raw.rows, columns=columns, id=id_column)
        table.title = _title_of(table)
        if raw.name in self._times:
            table.time = self._times[raw.name][0]
            table.time_origin = "given"
        elif guessed := self._guessed_time(table):
            table.time = guessed
            table.time_origin = "guessed"
        if table.time is not None:
            table.whole_days = self._has_whole_days(raw, table.column(table.time))
        for column in columns:
            if raw is self._predicted and (raw.name, column.name) not in self._ignored:
                column.examples = [cell[:80] for cell in raw.cells(column.name).unique()[:4].to_pylist()]
            is_needed = column.name == table.time or (raw.name, column.name) in self._verbatim
            is_unwanted = self._wanted is not None and (raw.name, column.name) not in self._wanted
            is_split = raw is self._predicted and naming.find(self._options.split or "split", [column.name])
            if is_unwanted and column.kind != "identifier" and not is_needed and not is_split:
                column.kind = "unused"
        return table

    def _column(self, table: RawTable, name: str, is_identifier: bool) -> DatabaseColumn:
        place = (table.name, name)
        time, given_format = self._times.get(table.name, (None, None))
        if name == time:
            return self._given_time_column(table, name, given_format)
        if place in self._verbatim:
            return DatabaseColumn(name=name, kind="text")
        if is_identifier:
            return DatabaseColumn(name=name, kind="identifier")
        if place in self._ignored:
            return DatabaseColumn(name=name, kind="unused")
        if place not in self._codes and (fits := date_fits(self._connection, table, name)):
            return self._date_column(table, name, fits)
        try:
            column = plain_column(table, name, place in self._codes, self._options)
        except AmbiguousInputError as question:
            self.questions.append((table.name, question))
            return DatabaseColumn(name=name, kind="number")
        column.can_date = share_matching(known_cells(table, name), r"^((19|20)\d\d|\d{6}|\d{8,10}|\d{13})$") == 1
        return column

    # Times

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
                f"The rows of {table.name!r} could be dated by {some(candidates, 12)}. Choose the one from which all "
                f"of a row is known, as in --time {next(iter(answers))!r}."
            )
            self._choices_of_time.append((table.name, ask(text, "time", answers)))
        return next(iter(candidates), None)

    def _has_whole_days(self, table: RawTable, column: DatabaseColumn) -> bool:
        stamp = dates.as_timestamp(table.sql(column.name), column.date_format or dates.ISO)
        with registered(self._connection, table.sample) as sample:
            query = f"SELECT count(at_), bool_and(at_ = at_::DATE) FROM (SELECT {stamp} AS at_ FROM {sample})"
            parsed, whole = one_row(self._connection, query)
        if table.rows and not parsed:
            raise InputError(
                f"No cell of {f'{table.name}.{column.name}'!r} is a date of the form "
                f"{dates.in_words(column.date_format or dates.ISO)}."
            )
        return bool(whole)

    def _date_through_keys(self) -> None:
        """Give each table without a time the dates of the rows that it points to."""
        database = self.database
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
                if target.name in settled and target.is_dated and self._may_date(table, target):
                    table.dated_through.append(key.column)
            settled.add(table.name)

        for table in database.tables:
            if table.name not in visited:
                settle(table)
        database.dated = database.table is not None and database.table_named(database.table).is_dated

    def _may_date(self, table: DatabaseTable, target: DatabaseTable) -> bool:
        """A result happens with its race. But a customer is not to be judged on the day that its agent was hired."""
        if table.name != self.database.table:
            return True
        if target.time is None:
            return False
        return target.time_origin == "given" or naming.names_the_time_of(target.time, target.name)


def _predicted_and_label(source: Source, options: ReadOptions) -> tuple[RawTable | None, str | None]:
    """Without `--table`, a label that only one table has says which is predicted. It may be written as `T.COL`."""
    tables = source.tables
    table = naming.find_table(options.table, tables) if options.table else None
    if table is None and len(tables) == 1:
        table = tables[0]
    if not options.label:
        return table, None
    owners = [own for own in ([table] if table else tables) if naming.find(options.label, own.columns)]
    if len(owners) == 1:
        return owners[0], naming.find_column(options.label, owners[0])
    qualified = naming.split_at_table(options.label, [table] if table else tables)
    if qualified and not owners:
        return qualified[0], naming.find_column(qualified[1], qualified[0])
    return table, naming.find_column(options.label, table) if table else None


def _title_of(table: DatabaseTable) -> str | None:
    texts = [column.name for column in table.columns if column.kind in ("text", "category")]
    named = [
        name for title in (*_TITLES, *naming.singulars(table.name)) for name in texts if naming.squeezed(name) == title
    ]
    named += [name for name in texts if naming.words(name)[-1:] == ["name"] or len(table.columns) == 2]
    return next(iter(named), None)
