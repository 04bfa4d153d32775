"""What names suggest of keys and of the times of rows, and finding the ones that an option means."""

import re
from collections.abc import Collection, Sequence

from glassgraph.data.columns.names import DATE_WORDS, words_of
from glassgraph.data.databases.workspace import RawTable
from glassgraph.data.formats.table import key_of
from glassgraph.errors import InputError, choices

ID_WORDS = ("id", "key", "no", "nr", "num", "number", "code", "uuid", "fk", "pk", "ref")
_BIRTH_WORDS = {"birth", "birthdate", "birthday", "dob", "born", "dateofbirth"}
_PLAIN_TIMES = (
    *("date", "time", "timestamp", "datetime", "ts", "day"),
    *("created", "createdat", "createdon", "createddate"),
)
_SURE_DATE_WORDS = ("date", "datetime", "timestamp", "at", "on", "datum", "fecha")
_SPAN_WORDS = {"to", "days", "since", "until", "per"}
_EDIT_WORDS = {"updated", "update", "modified", "changed", "edited", "revised", "lastupdate", "lastmodified"}
_REVISION_WORDS = {*_EDIT_WORDS, "last", "latest"}
_TALLY_WORDS = {"lifetime", "views", "likes", "upvotes", "downvotes", "downloads", "followers"}
_TABLE_PREFIXES = ("tbl", "dim", "fact", "fct", "stg", "raw")


def singulars(table: str) -> list[str]:
    """List what one row of a table may be called, squeezed, the likeliest first."""
    parts = words_of(table)
    if len(parts) > 1 and parts[0] in _TABLE_PREFIXES:
        parts = parts[1:]
    name = "".join(parts)
    forms = [re.sub(r"ies$", "y", name), re.sub(r"(?<=[sxzh])es$", "", name), re.sub(r"(?<![su])s$", "", name)]
    if name == "people":
        forms.append("person")
    return list(dict.fromkeys([*(form for form in forms if form != name), name]))


def surely_names_a_date(column: str) -> bool:
    """Say whether a name such as `paid_at` or `date_due` leaves no doubt. `sales_to_date` and `lap_time` do."""
    parts = words_of(column)
    is_named = any(word in _SURE_DATE_WORDS for word in parts[-1:]) or parts[:1] == ["date"]
    return is_named and _SPAN_WORDS.isdisjoint(parts) and not names_a_birth(column)


def names_an_edit(column: str) -> bool:
    """Say whether a column dates the last change to any cell of its row, as `updated_at` does."""
    others = set(words_of(column)) - DATE_WORDS - _REVISION_WORDS - {"row", "record", "utc"}
    return not _EDIT_WORDS.isdisjoint(words_of(column)) and not others


def names_a_tally(column: str) -> bool:
    """Say whether a column's name suggests a count that goes on growing."""
    return not _TALLY_WORDS.isdisjoint(words_of(column))


def names_a_birth(column: str) -> bool:
    """Say whether a column holds dates of birth, which do not say when a row became known."""
    return not _BIRTH_WORDS.isdisjoint(words_of(column))


def names_a_revision(column: str) -> bool:
    """Say whether a column holds a date that is overwritten, such as that of the last change or the last login."""
    return not _REVISION_WORDS.isdisjoint(words_of(column))


def names_the_time_of(column: str, table: str) -> bool:
    """Say whether a column is called what the date of an event is, such as `date`, or `order_date` in `orders`."""
    prefixes = ("", "event", *singulars(table))
    return key_of(column) in {prefix + word for prefix in prefixes for word in _PLAIN_TIMES}


def without_id_word(column: str) -> list[str]:
    """Return the words of a key's name that say what it points to: `SupportRepId` gives support and rep."""
    parts = words_of(column)
    if parts and parts[-1] in ID_WORDS:
        return parts[:-1]
    if parts and parts[0] in ("id", "fk"):
        return parts[1:]
    if parts and parts[-1].endswith("id") and len(parts[-1]) > 5:
        return [*parts[:-1], parts[-1].removesuffix("id")]
    return parts


def find(wanted: str, names: Collection[str]) -> str | None:
    """Return the name that is meant: the same one, or else the same in another letter case."""
    if wanted in names:
        return wanted
    return next((name for name in names if name.casefold() == wanted.strip().casefold()), None)


def find_table(wanted: str, tables: Sequence[RawTable]) -> RawTable:
    """Return the table that an option names, or refuse."""
    by_name = {table.name: table for table in tables}
    name = find(wanted, by_name)
    if name is None:
        raise InputError(f"There is no table {wanted[:200]!r}. {choices(wanted, by_name)}")
    return by_name[name]


def find_column(wanted: str, table: RawTable) -> str:
    """Return the column that an option names, or refuse."""
    column = find(wanted, table.columns)
    if column is None:
        raise InputError(f"The table {table.name!r} has no column {wanted[:200]!r}. {choices(wanted, table.columns)}")
    return column


def split_at_table(text: str, tables: Sequence[RawTable]) -> tuple[RawTable, str] | None:
    """Split `T.COL` into its table and the rest. A table's own name may hold a dot."""
    by_name = {table.name: table for table in tables}
    for dot in reversed(list(re.finditer(r"\.", text))):
        name = find(text[: dot.start()], by_name)
        if name is not None:
            return by_name[name], text[dot.end() :]
    return None


def table_and_rest(text: str, tables: Sequence[RawTable], form: str) -> tuple[RawTable, str]:
    """Split an option that must begin with a table and a dot. `form` says how it is written."""
    found = split_at_table(text, tables)
    if found is not None:
        return found
    if "." in text:
        find_table(text.partition(".")[0], tables)
    raise InputError(f"{text[:200]!r} names no table. Write it as {form}.")


def columns_named(names: Sequence[str], tables: Sequence[RawTable]) -> set[tuple[str, str]]:
    """Return the tables and columns that an option lists.

    `T.COL` means one column, a bare `COL` those of that name in every table, and else `T` all of a table's.
    """
    named = set()
    for name in names:
        bare = [(table.name, column) for table in tables if (column := find(name, table.columns))]
        qualified = split_at_table(name, tables)
        whole = [table for table in tables if find(name, [table.name])]
        if bare:
            named.update(bare)
        elif whole:
            named.update((whole[0].name, column) for column in whole[0].columns)
        elif qualified:
            table, rest = qualified
            named.add((table.name, find_column(rest, table)))
        else:
            known = [f"{table.name}.{column}" for table in tables for column in table.columns]
            raise InputError(f"No table has a column {name[:200]!r}. {choices(name, known)}")
    return named
