"""The column that tells a table's rows apart, and the columns that point to other tables.

An option wins over what the database declares, and that over a guess. A guess needs both a name and the values to fit,
or else values that are words and nearly all found.
"""

from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import final

from glassgraph.data.columns.column import ABSENT
from glassgraph.data.columns.names import names_an_id, words_of
from glassgraph.data.databases import naming
from glassgraph.data.databases.columns import as_key
from glassgraph.data.databases.joined_keys import add_joined
from glassgraph.data.databases.workspace import Connection, RawTable, Source, literal, one_row
from glassgraph.data.formats.table import key_of, matches
from glassgraph.data.tables.ids import share_in
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import ForeignKey, Origin
from glassgraph.schema.messages import note, remedy

_LEAST_MATCHED_BY_NAME = 0.5
_LEAST_MATCHED_BY_VALUES = 0.95
_LEAST_DIFFERENT_VALUES = 5
_SELF_REFERENCES = ("parent", "manager", "supervisor", "boss", "reportsto", "referrer", "referredby")


@final
class KeyFinder:
    """Settles ids and keys. What it finds odd is added to the source's notes.

    Args:
        predicted: The table whose rows are predicted, to which `options.id` belongs.
        unused: Tables and columns that may be no key, such as the label.

    Attributes:
        ids: Each table's id column, if it has one.
        parts: The tables and columns that are a part of a key of several.
    """

    def __init__(
        self,
        connection: Connection,
        source: Source,
        options: ReadOptions,
        predicted: RawTable | None,
        unused: Collection[tuple[str, str]],
    ) -> None:
        self._connection = connection
        self._source = source
        self._options = options
        self._unused = unused
        self.ids = {table.name: self._id_of(table, table is predicted) for table in source.tables}
        self.parts: set[tuple[str, str]] = set()

    def keys(self) -> list[ForeignKey]:
        """Return all keys, in the order of their tables and columns."""
        settled = self._declared() | self._given()
        keys = []
        for table in self._source.tables:
            for column in table.columns:
                place = (table.name, column)
                if place in self._unused:
                    continue
                key = settled[place] if place in settled else self._guess(table, column)
                if key is not None:
                    keys.append(key)
        return keys

    # Ids

    def _id_of(self, table: RawTable, is_predicted: bool) -> str | None:
        if is_predicted and self._options.id is not None:
            return self._given_id(table, self._options.id)
        if table.declared_id and self._is_unique(table, table.declared_id):
            return table.declared_id
        columns = [column for column in table.columns if (table.name, column) not in self._unused]
        named = [column for column in columns if _names_own_id(column, table)]
        for column in named:
            if self._is_unique(table, column):
                return column
        if named and table.rows:
            self._source.notes.append(
                f"{f'{table.name}.{named[0]}'!r} repeats or has blanks, so it is no id, and no key can point to it."
            )
        first = table.columns[0]
        if first in columns and _could_be_id(table, first) and self._is_unique(table, first):
            return first
        return None

    def _given_id(self, table: RawTable, wanted: str) -> str | None:
        if not wanted:
            return None
        column = naming.find_column(wanted, table)
        if not self._is_unique(table, column):
            raise InputError(f"{column!r} repeats or has blanks in {table.name!r}, so it cannot be the id.")
        return column

    def _is_unique(self, table: RawTable, column: str, allow_blanks: bool = False) -> bool:
        sample = table.cells(column)
        if sample.distinct < sample.filled:
            return False
        cell = as_key(table.sql(column))
        query = f"SELECT count({cell}), count(DISTINCT {cell}) FROM {table.relation}"
        filled, distinct = one_row(self._connection, query)
        return bool(distinct == (filled if allow_blanks else table.rows))

    # Keys

    def _given(self) -> dict[tuple[str, str], ForeignKey | None]:
        """An option that names no target says that the column is no key."""
        given: dict[tuple[str, str], ForeignKey | None] = {}
        for text in self._options.key:
            start, equals_sign, end = text.rpartition("=")
            if not equals_sign:
                raise InputError(f"A key is written T.COL=U, such as orders.buyer=customers, not {text[:200]!r}.")
            table, wanted = naming.table_and_rest(start, self._source.tables, "T.COL=U")
            column = self._key_column(table, wanted)
            given[table.name, column] = self._given_key(table, column, end) if end else None
        return given

    def _key_column(self, table: RawTable, wanted: str) -> str:
        self._join(table, wanted)
        return naming.find_column(wanted, table)

    def _join(self, table: RawTable, wanted: str) -> None:
        self.parts |= {(table.name, part) for part in add_joined(self._connection, table, wanted)}

    def _given_key(self, table: RawTable, column: str, end: str) -> ForeignKey:
        tables = self._source.tables
        qualified = None if naming.find(end, self.ids) else naming.split_at_table(end, tables)
        target = qualified[0] if qualified else naming.find_table(end, tables)
        target_column = self._key_column(target, qualified[1]) if qualified else self.ids[target.name]
        if target_column is None:
            raise InputError(
                f"No id was found in {target.name!r}. Name the column that the key points to, "
                f"as in {f'{table.name}.{column}={target.name}.COL'!r}."
            )
        if not self._is_unique(target, target_column, allow_blanks=True):
            raise InputError(f"A key cannot point to {f'{target.name}.{target_column}'!r}, since its values repeat.")
        key = self._measured(table, column, target, target_column, "given")
        if not key.matched:
            held = f"It holds {_examples(table, column)}, and the other holds {_examples(target, target_column)}."
            raise InputError(f"{_mismatch(key)} {held}", remedy("Name another column or table", "key"))
        return key

    def _declared(self) -> dict[tuple[str, str], ForeignKey | None]:
        tables = {table.name: table for table in self._source.tables}
        declared: dict[tuple[str, str], ForeignKey | None] = {}
        for key in self._source.keys:
            table = tables[key.table]
            column = self._key_column(table, key.column)
            declared[table.name, column] = None
            target = tables.get(naming.find(key.target, tables) or "")
            target_column = None
            if target is not None:
                self._join(target, key.target_column or "")
                target_column = naming.find(key.target_column or self.ids[target.name] or "", target.columns)
            if target is None or target_column is None or not self._is_unique(target, target_column, allow_blanks=True):
                self._source.notes.append(
                    f"The declared key {f'{table.name}.{column}'!r} is not followed: the table {key.target!r} "
                    "is missing, or has no such id."
                )
                continue
            measured = self._measured(table, column, target, target_column, "declared")
            if measured.matched:
                declared[table.name, column] = measured
            elif table.cells(column).filled:
                self._source.notes.append(f"{_mismatch(measured)} It is not followed.")
        return declared

    def _guess(self, table: RawTable, column: str) -> ForeignKey | None:
        if not len(table.cells(column).known):
            return None
        best_name = max((self._name_fit(table, column, target) for target, _ in self._targets()), default=0)
        least = _LEAST_MATCHED_BY_NAME if best_name else _LEAST_MATCHED_BY_VALUES
        fitting = []
        for target, target_id in self._targets():
            copies_own_id = target is table and table.sample[column].equals(table.sample[target_id])
            if copies_own_id or self._name_fit(table, column, target) != best_name:
                continue
            if not best_name and not self._shares_words(table, column, target, target_id):
                continue
            key = self._measured(table, column, target, target_id, "guessed")
            if key.matched >= least:
                fitting.append((key.matched, target.rows, key))
            elif best_name and target is not table and naming.without_id_word(column) != words_of(column):
                follow = remedy("Follow it", "key", f"{table.name}.{column}={target.name}")
                remedies = [follow] if key.matched else []
                self._source.notes.append(note(f"{_mismatch(key)} It is not followed.", *remedies))
        if not fitting:
            return None
        return max(fitting, key=lambda found: found[:2])[2]

    def _targets(self) -> Iterator[tuple[RawTable, str]]:
        for target in self._source.tables:
            if (target_id := self.ids[target.name]) is not None:
                yield target, target_id

    def _name_fit(self, table: RawTable, column: str, target: RawTable) -> int:
        """Return how strongly a column's name suggests a key to `target`, from 0 to 3."""
        thing = naming.without_id_word(column)
        is_own_id = column == self.ids[table.name]
        if target is table:
            if is_own_id:
                return 0
            if "".join(thing[:1]) in _SELF_REFERENCES or "".join(thing) in _SELF_REFERENCES:
                return 1
        if is_own_id and _names_own_id(column, table):
            return 0
        names = naming.singulars(target.name)
        has_id_word = thing != words_of(column)
        target_id = self.ids[target.name] or ""
        # A column such as `account` may hold anything, so without an id word only its values can make it a key.
        if has_id_word and "".join(thing) in names:
            return 3
        if has_id_word and any("".join(thing[start:]) in names for start in range(len(thing))):
            return 2
        if thing and key_of(column) == key_of(target_id):
            # Of two tables with one id, the smaller points to the larger.
            return int(not is_own_id or (table.rows, target.name) < (target.rows, table.name))
        return int("".join(thing) in names and target is not table)

    def _shares_words(self, table: RawTable, column: str, target: RawTable, target_id: str) -> bool:
        """Small numbers are found among any table's ids, so only words can show a key by themselves."""
        values = table.cells(column).known
        ids = target.cells(target_id)
        if column == self.ids[table.name] or len(values) < _LEAST_DIFFERENT_VALUES:
            return False
        return bool(matches(ids.known[:100], r".*\pL.*").all()) and share_in(ids.known, values) > 0

    def _measured(self, table: RawTable, column: str, target: RawTable, target_id: str, origin: Origin) -> ForeignKey:
        values = f"SELECT {as_key(table.sql(column))} AS value, count(*) AS cells FROM {table.relation} GROUP BY 1"
        ids = f"SELECT {as_key(target.sql(target_id))} AS id FROM {target.relation}"
        (matched,) = one_row(
            self._connection,
            f"SELECT sum(cells) FILTER (id IS NOT NULL) / sum(cells) FROM ({values}) LEFT JOIN ({ids}) ON value = id "
            f"WHERE id IS NOT NULL OR NOT regexp_full_match(value, {literal(ABSENT)}, 'i')",
        )
        return ForeignKey(
            table=table.name,
            column=column,
            target=target.name,
            target_column=target_id,
            origin=origin,
            matched=matched or 0,
        )


def unknown_key(row: str, key: ForeignKey, cell: str) -> InputError:
    """Return the error for a new row whose key points to nothing, so that it would be judged on nothing."""
    return InputError(
        f"The new row {row[:200]!r} has {cell[:200]!r} as its {key.column!r}, and {key.target!r} has no such row. "
        "Correct the key, or score newer tables that hold that row."
    )


def cycle_notes(keys: Iterable[ForeignKey], tables: Collection[str]) -> list[str]:
    """Name a cycle of keys among these tables, if there is one."""
    among = [key for key in keys if key.table in tables and key.target in tables]
    order: TopologicalSorter[str] = TopologicalSorter()
    for key in among:
        order.add(key.target, key.table)
    try:
        order.prepare()
        return []
    except CycleError as error:
        cycle = error.args[1][:-1]
    key = next(key for key in among if (key.table, key.target) == (cycle[-1], cycle[0]))
    text = (
        f"The keys form a cycle: {' → '.join(map(repr, [*cycle, cycle[0]]))}. It is followed for a few steps, not "
        "round and round."
    )
    return [note(text, remedy("Break it", "key", f"{key.table}.{key.column}="))]


def _names_own_id(column: str, table: RawTable) -> bool:
    """Whether a column is called `id`, or after its table, as in `loan_id`."""
    thing = naming.without_id_word(column)
    if not thing:
        return names_an_id(column)
    return thing != words_of(column) and "".join(thing) in naming.singulars(table.name)


def _could_be_id(table: RawTable, column: str) -> bool:
    """Whether a first column is an id if it is unique: by its name, as words, or as a running number."""
    cells = table.cells(column)
    if naming.without_id_word(column) != words_of(column) or cells.share(r"\pL.*") == 1:
        return True
    if cells.share(r"\d{1,15}(\.0)?") < 1:
        return False
    numbers = cells.known.astype(float)
    return bool(numbers.max() - numbers.min() < 2 * table.rows)


def _examples(table: RawTable, column: str) -> str:
    return ", ".join(repr(cell[:40]) for cell in table.cells(column).known[:2]) or "nothing"


def _mismatch(key: ForeignKey) -> str:
    found = f"only {key.matched:.0%} of its cells" if key.matched else "nothing"
    return f"The key {f'{key.table}.{key.column}'!r} matches {found} in {f'{key.target}.{key.target_column}'!r}."
