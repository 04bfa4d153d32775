"""Settling what a database's tables mean: their ids, keys, kinds of columns and times."""

from typing import final

from glassgraph.data.columns.column import Column
from glassgraph.data.columns.dates import shown_day_order
from glassgraph.data.columns.names import names_an_id, words_of
from glassgraph.data.columns.values import Values
from glassgraph.data.databases import cut_offs, naming, outcomes
from glassgraph.data.databases.columns import plain_column
from glassgraph.data.databases.hindsight import hold_back
from glassgraph.data.databases.keys import KeyFinder
from glassgraph.data.databases.paths import linked_tables, question_words
from glassgraph.data.databases.timing import Timing, format_remedy
from glassgraph.data.databases.workspace import Connection, RawTable, Source
from glassgraph.data.formats.table import key_of
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.errors import InputError
from glassgraph.schema import Reading, ReadOptions
from glassgraph.schema.databases import Database, DatabaseColumn, DatabaseTable, ForeignKey
from glassgraph.schema.messages import Answer, Question, note, remedy

_TITLES = ("name", "title", "fullname", "lastname", "surname", "label")
_LOOKUP_ROWS = 200
"""In a table this small, the one column beside the id says what each id means."""
_LEAST_DATED = 0.95
AS_ASKED = "empty, or left out as asked"
NEVER_KNOWN = "it is known only with the label"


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
        self._open = list(source.questions)
        self._predicted, self.label = _predicted_and_label(source, options)
        self._codes = naming.columns_named(options.categorical, source.tables)
        self.allowed = naming.columns_named(options.allow, source.tables)
        self._carried = naming.columns_named(options.carry, source.tables)
        self._outcomes = naming.columns_named(options.outcome, source.tables)
        self._ignored = naming.columns_named(options.ignore, source.tables)
        self._wanted = None if options.features is None else naming.columns_named(options.features, source.tables)
        self._samples = _samples(source, options)
        self._timing = Timing(source, self._samples, options)
        self._verbatim = self._columns_with_roles()

        finder = KeyFinder(connection, source, options, self._predicted, self._ignored | self._verbatim)
        keys = finder.keys()
        self._key_parts = finder.parts
        self.database = Database(
            table=self._predicted.name if self._predicted else None,
            tables=[self._table(table, finder.ids[table.name], keys) for table in source.tables],
            keys=keys,
            known=list(options.known),
            known_after=outcomes.duration(options.known_after, "known_after") if options.known_after else None,
            zone=self._timing.zone,
        )
        self._timing.date_through_keys(self.database)
        self.questions: list[AmbiguousInputError] = []
        if self._predicted is not None and options.predict:
            self._settle_question(self._predicted, options.predict)
        elif self._predicted is not None:
            self._settle_what_is_read()

    def _settle_question(self, entities: RawTable, text: str) -> None:
        database = self.database
        table = database.table_named(entities.name)
        if self._options.name:
            table.title = naming.find_column(self._options.name, entities)
        # A date that many lack, such as that of leaving, is not when they came to be.
        is_patchy = table.time and entities.cells(table.time).filled < _LEAST_DATED * len(entities.sample)
        if is_patchy and table.time_origin == "guessed":
            table.time = table.time_origin = None
        cut_offs.add_table(database, self._options)
        # An entity has no label, so none of its cells is exempt from being held back.
        self._verbatim = set()
        self._settle_what_is_read()
        if self.questions:
            return
        ends = self._source.ends
        # An edge leads to its target.
        outcome = outcomes.resolved(text, database, self._source.tables, usual_key=next(reversed(ends), None))
        database.forecast = cut_offs.forecast_of(database, outcome, self._options)
        database.forecast.ends = ends
        database.forecast.words = question_words(database, database.forecast)
        if len(ends) > 1 and outcomes.parse(text).key is None:
            other = remedy("For those that leave it, ask", "predict", outcomes.with_key(text, ends[0]))
            self._source.notes.append(note(f"The question is about the edges whose {ends[1]!r} a node is.", other))

    def _settle_what_is_read(self) -> None:
        database = self.database
        # A table that is held back for want of a date is among these, since an answer may date it.
        reached = linked_tables(database)
        of_tables = [*self._open, *self._timing.questions, *(self._timing.choices if database.dated else ())]
        self.questions = [question for table, question in of_tables if table in reached]
        known = naming.columns_named(self._options.known, self._source.tables)
        if database.dated:
            raw = {table.name: table for table in self._source.tables}
            hold_back(database, raw, known, self._verbatim | self._split_places() | self._outcomes)
            self.questions += filter(None, [self._timing.zone_question(database, linked_tables(database))])
        elif database.known_after is not None:
            text = f"The rows of {database.table!r} have no date, so no label of theirs is known before another."
            raise InputError(text, remedy("Name their date", "time"))
        self._hold_outcomes()
        others = [database.table_named(name) for name in linked_tables(database)[1:]]
        database.can_leak = [own.name for own in others if not database.dated or not (own.is_dated or own.held_back)]

    def _hold_outcomes(self) -> None:
        """An outcome waits. Without a time to wait for, it is never read. The label is marked once it has been read."""
        for name, column_name in self._outcomes - {(self.database.table, self.label)}:
            table = self.database.table_named(name)
            if column_name in (table.time, table.id):
                raise InputError(f"{column_name!r} names or dates the rows of {name!r}, so it cannot be an outcome.")
            column = table.column(column_name)
            column.is_outcome = True
            if self.database.known_after is None or not table.is_dated:
                column.held_back = NEVER_KNOWN
                column.kind = "date" if column.kind == "date" else "unused"

    def _split_places(self) -> set[tuple[str, str]]:
        table = None if self._options.predict else self._predicted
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
        if id_column and is_guessed and id_column not in identifiers and not names_an_id(id_column):
            id_column = None if raw.cells(id_column).is_private else id_column
        columns = [self._column(raw, name, name == id_column or name in identifiers) for name in raw.columns]
        table = DatabaseTable(name=raw.name, rows=raw.rows, columns=columns, id=id_column)
        table.title = _title_of(table, raw)
        self._timing.date(raw, table)
        for column in columns:
            if raw is self._predicted and (raw.name, column.name) not in self._ignored:
                column.examples = list(raw.cells(column.name).known[:4].str[:80])
            place = (raw.name, column.name)
            column.carried = place in self._carried
            is_needed = column.name == table.time or place in self._verbatim | self._split_places()
            is_unwanted = column.carried or (self._wanted is not None and place not in self._wanted | self._outcomes)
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
        return self._plain_column(table, name)

    def _plain_column(self, table: RawTable, name: str) -> DatabaseColumn:
        place = (table.name, name)
        cells = table.cells(name)
        is_wanted = place in self._codes | (self._wanted or set())
        try:
            column = plain_column(self._samples[table.name], cells, is_wanted)
        except AmbiguousInputError as error:
            if place not in self._carried and (is_wanted or self._wanted is None):
                questions = (renamed(question, name, ".".join(place)) for question in error.questions)
                self._open.append((table.name, AmbiguousInputError(*questions)))
            return DatabaseColumn(name=name, kind="number")
        # Flags and words, as in `logged_on` and `bought_at`, could not be dates, and neither could times of day.
        has_figures = len(cells.known) > 2 and cells.share(r".*\d.*") > 0.5 and not column.date_format
        is_spoken_for = is_wanted or place in self._carried or name in self._samples[table.name].options.numeric
        if naming.surely_names_a_date(name) and has_figures and not is_spoken_for:
            self._open.append((table.name, _ask_unread_date(".".join(place), cells)))
        column.can_date = cells.share(r"(19|20)\d\d|\d{6}|\d{8,10}|\d{13}") == 1
        return column


def renamed(question: Question, column: str, place: str) -> Question:
    """Return a question about a `column` as one about its `place`, which is what a database's options call it."""
    candidates = [
        own.model_copy(update={"value": place, "description": own.description.replace(column, place)})
        if own.value == column
        else own
        for own in question.candidates
    ]
    text = question.text.replace(repr(column), repr(place))
    return question.model_copy(update={"text": text, "candidates": candidates})


def _samples(source: Source, options: ReadOptions) -> dict[str, Values]:
    """Return each table's sample, under the options that concern it. One table's dates settle the others' order."""
    settled = Reading(day_first=shown_day_order([raw.cells(name) for raw in source.tables for name in raw.columns]))
    named = {
        option: naming.columns_named(getattr(options, option), source.tables) for option in ("categorical", "numeric")
    }
    samples = {}
    for raw in source.tables:
        own = {option: [name for table, name in places if table == raw.name] for option, places in named.items()}
        samples[raw.name] = Values(raw.sample, options.model_copy(update=own), [], settled)
    return samples


def _ask_unread_date(place: str, cells: Column) -> AmbiguousInputError:
    text = f"{place!r} is named like a date, but cells such as {cells.known.iloc[0][:40]!r} are not read as one."
    answers = [Answer(option="ignore", value=place, description="Leave it out"), format_remedy(place)]
    return AmbiguousInputError(Question(text=text, option="ignore", candidates=answers))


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
    texts = [name for name in texts if not raw.cells(name).is_private]
    named = [name for title in (*_TITLES, *naming.singulars(table.name)) for name in texts if key_of(name) == title]
    named += [name for name in texts if words_of(name)[-1:] == ["name"]]
    if len(table.columns) == 2 and table.rows <= _LOOKUP_ROWS:
        named += texts
    return next(iter(named), None)
