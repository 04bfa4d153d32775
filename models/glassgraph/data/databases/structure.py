"""Settling what a database's tables mean: their ids, keys, kinds of columns and times."""

from typing import final

from glassgraph.data.databases import naming
from glassgraph.data.databases.columns import ask_unread_date, is_private, known_cells, plain_column, share_matching
from glassgraph.data.databases.hindsight import hold_back
from glassgraph.data.databases.keys import KeyFinder
from glassgraph.data.databases.paths import linked_tables
from glassgraph.data.databases.timing import Timing
from glassgraph.data.databases.workspace import Connection, RawTable, Source
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable, ForeignKey

_TITLES = ("name", "title", "fullname", "lastname", "surname", "label")
_LOOKUP_ROWS = 200
"""In a table this small, the one column beside the id says what each id means."""
AS_ASKED = "empty, or left out as asked"


@final
class Structure:
    """What is decided about a source before any feature is made.

    Attributes:
        database: The decisions. Where a question is open, it holds the first answer, so that it can still be drawn.
        label: The predicted table's column that the option names, if it does.
        allowed: The tables and columns that are kept even if they tell the label.
        questions: What must be asked before the tables can be used.
    """

    def __init__(self, connection: Connection, source: Source, options: ReadOptions) -> None:
        self._connection = connection
        self._source = source
        self._options = options
        self._open: list[tuple[str, AmbiguousInputError]] = []
        self._predicted, self.label = _predicted_and_label(source, options)
        self._codes = naming.columns_named(options.categorical, source.tables)
        self.allowed = naming.columns_named(options.allow, source.tables)
        self._carried = naming.columns_named(options.carry, source.tables)
        self._ignored = naming.columns_named(options.ignore, source.tables)
        self._wanted = None if options.features is None else naming.columns_named(options.features, source.tables)
        self._timing = Timing(connection, source, options)
        self._verbatim = self._columns_with_roles()

        finder = KeyFinder(connection, source, options, self._predicted, self._ignored | self._verbatim)
        keys = finder.keys()
        self._key_parts = finder.parts
        self.database = Database(
            table=self._predicted.name if self._predicted else None,
            tables=[self._table(table, finder.ids[table.name], keys) for table in source.tables],
            keys=keys,
            zone=self._timing.zone,
        )
        self._timing.date_through_keys(self.database)
        self.questions: list[AmbiguousInputError] = []
        if self._predicted is not None:
            self._settle_what_is_read()

    def _settle_what_is_read(self) -> None:
        database = self.database
        # A table that is held back for want of a date is among these, since an answer may date it.
        reached = linked_tables(database)
        of_tables = [*self._open, *self._timing.questions, *(self._timing.choices if database.dated else ())]
        self.questions = [question for table, question in of_tables if table in reached]
        known = naming.columns_named(self._options.known, self._source.tables)
        if database.dated:
            raw = {table.name: table for table in self._source.tables}
            hold_back(self._connection, database, raw, known, self._verbatim | self._split_places())
            self.questions += filter(None, [self._timing.zone_question(database, linked_tables(database))])
        others = [database.table_named(name) for name in linked_tables(database)[1:]]
        database.can_leak = [own.name for own in others if not database.dated or not (own.is_dated or own.held_back)]

    def _split_places(self) -> set[tuple[str, str]]:
        table = self._predicted
        split = table and naming.find(self._options.split or "split", table.columns)
        return {(table.name, split)} if table and split else set()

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
        # An e-mail address is stored as an id only if a key needs it, or the user names it.
        is_guessed = id_column != raw.declared_id and not (raw is self._predicted and self._options.id)
        if id_column and is_guessed and id_column not in identifiers and not naming.names_an_id(id_column):
            id_column = None if is_private(id_column, raw.cells(id_column)) else id_column
        columns = [self._column(raw, name, name == id_column or name in identifiers) for name in raw.columns]
        table = DatabaseTable(name=raw.name, rows=raw.rows, columns=columns, id=id_column)
        table.title = _title_of(table, raw)
        self._timing.date(raw, table)
        for column in columns:
            if raw is self._predicted and (raw.name, column.name) not in self._ignored:
                column.examples = [cell[:80] for cell in raw.cells(column.name).unique()[:4].to_pylist()]
            place = (raw.name, column.name)
            column.carried = place in self._carried
            is_needed = column.name == table.time or place in self._verbatim | self._split_places()
            is_unwanted = column.carried or (self._wanted is not None and place not in self._wanted)
            if is_needed or not is_unwanted or column.kind == "identifier":
                continue
            if column.kind == "date":
                # It stays a date, since other cells may have to wait for it.
                column.held_back = AS_ASKED
            else:
                column.kind = "identifier" if column.carried else "unused"
        return table

    def _column(self, table: RawTable, name: str, is_identifier: bool) -> DatabaseColumn:
        place = (table.name, name)
        if given := self._timing.given_column(table, name):
            return given
        if place in self._verbatim:
            return DatabaseColumn(name=name, kind="text")
        if is_identifier:
            return DatabaseColumn(name=name, kind="identifier")
        if place in self._ignored:
            return DatabaseColumn(name=name, kind="unused")
        if place not in self._codes and (dated := self._timing.guessed_column(table, name)):
            return dated
        if place in self._key_parts and place not in self._codes:
            return DatabaseColumn(name=name, kind="identifier")
        has_other_use = place in self._codes | self._carried | (self._wanted or set())
        if naming.surely_names_a_date(name) and not has_other_use and _holds_figures(table, name):
            self._open.append((table.name, ask_unread_date(table, name)))
        try:
            column = plain_column(table, name, place in self._codes, self._options)
        except AmbiguousInputError as question:
            self._open.append((table.name, question))
            return DatabaseColumn(name=name, kind="number")
        column.can_date = share_matching(known_cells(table, name), r"^((19|20)\d\d|\d{6}|\d{8,10}|\d{13})$") == 1
        return column


def _holds_figures(table: RawTable, name: str) -> bool:
    """Whether cells could be dates at all. Flags and words, as in `logged_on` and `bought_at`, could not."""
    cells = known_cells(table, name).unique()
    is_clock = share_matching(cells, r"^\d\d?:\d\d(:\d\d)?( ?[AP]M)?$") == 1
    return len(cells) > 2 and share_matching(cells, r"\d") > 0.5 and not is_clock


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


def _title_of(table: DatabaseTable, raw: RawTable) -> str | None:
    texts = [column.name for column in table.columns if column.kind in ("text", "category")]
    texts = [name for name in texts if not is_private(name, raw.cells(name))]
    named = [
        name for title in (*_TITLES, *naming.singulars(table.name)) for name in texts if naming.squeezed(name) == title
    ]
    named += [name for name in texts if naming.words(name)[-1:] == ["name"]]
    if len(table.columns) == 2 and table.rows <= _LOOKUP_ROWS:
        named += texts
    return next(iter(named), None)
