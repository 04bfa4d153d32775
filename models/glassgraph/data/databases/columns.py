"""What kind of thing each column holds, judged from a sample of its cells, and the SQL that reads it so."""

import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.columns.names import names_a_secret
from glassgraph.data.databases import dates, naming
from glassgraph.data.databases.workspace import Connection, RawTable, literal
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.data.tables.roles import PRIVATE
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import DatabaseColumn

NO_VALUE = r"(?i)^(null|none|na|n/a|#n/a|nan|nat|\?|-|\.|0000-00-00.*)$"
"""What people write in a missing cell of numbers, dates or keys."""
_NUMBERS = {
    ".": r"^[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}([,'\pZ]\d{3})+(\.\d+)?)([eE][+-]?\d+)?$",
    ",": r"^[+-]?(\d+,?\d*|[1-9]\d{0,2}([.'\pZ]\d{3})+(,\d+)?)([eE][+-]?\d+)?$",
}
_LEAST_NUMERIC = 0.98
_FEW_VALUES = 10


def share_matching(cells: pa.Array, pattern: str) -> float:
    """Return the share of the cells in which a regular expression is found."""
    return float(pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0)


def known_cells(table: RawTable, column: str) -> pa.ChunkedArray:
    """Return the sample's cells that hold a value."""
    cells = table.cells(column)
    return cells.filter(pc.invert(pc.match_substring_regex(cells, NO_VALUE)))


def is_private(name: str, cells: pa.ChunkedArray) -> bool:
    """Say whether a column holds e-mail addresses, IBANs, hashes or their like, which must not name a row."""
    return names_a_secret(name) or bool(
        cells.drop_null()[:200].to_pandas().str.fullmatch(PRIVATE, case=False).mean() > 0.2
    )


def date_fits(connection: Connection, table: RawTable, column: str, is_named: bool = False) -> list[dates.DateFit]:
    """List the formats that read a column as dates. Mere digits count if its name, or an option, says it is one."""
    cells = known_cells(table, column).unique()
    if not len(cells):
        return []
    return dates.fitting_formats(connection, cells, digits=is_named or naming.names_a_date(column), years=is_named)


def ask_date_format(table: str, column: str, fits: list[dates.DateFit]) -> AmbiguousInputError:
    """Return the question for a column whose dates fit several formats."""
    formats = [dates.in_words(fit.format) for fit in fits]
    problem = f"The dates in {f'{table}.{column}'!r} could be {' or '.join(formats)}."
    if all(dates.has_slashes(fit.format) for fit in fits):
        candidates = {True: "The day comes first", False: "The month comes first"}
        return ask(f"{problem} Say which with --day-first or --month-first.", "day_first", candidates)
    answers = {f"{table}.{column}={own}": own for own in formats}
    return ask(f"{problem} Say which, as in --time {next(iter(answers))!r}.", "time", answers)


def ask_unread_date(table: RawTable, column: str) -> AmbiguousInputError:
    """Return the question for a column that is named like a date, and fits no format."""
    place = f"{table.name}.{column}"
    text = (
        f"{place!r} is named like a date, but cells such as {known_cells(table, column)[0].as_py()[:40]!r} are not "
        f"read as one. Give their format, as in --time {f'{place}=%d.%m.%Y'!r}, "
        f"or leave it out with --ignore {place!r}."
    )
    return ask(text, "ignore", {place: f"Leave out {place}"})


def plain_column(table: RawTable, name: str, is_code: bool, options: ReadOptions) -> DatabaseColumn:
    """Judge a column that is no key and no date.

    Args:
        is_code: Whether the user said that its numbers are codes.
    """
    cells = known_cells(table, name)
    if not len(cells):
        return DatabaseColumn(name=name, kind="unused")
    if is_code:
        return DatabaseColumn(name=name, kind="category", decimal=".")
    shares = {mark: share_matching(cells, pattern) for mark, pattern in _NUMBERS.items()}
    is_numeric = max(shares.values()) >= _LEAST_NUMERIC
    if is_numeric and not _holds_codes(name, cells):
        if options.decimal is None and shares["."] == shares[","] and share_matching(cells, ","):
            example = cells.filter(pc.match_substring(cells, ","))[0].as_py()
            raise ask(
                f"In {f'{table.name}.{name}'!r}, the comma in {example!r} could be a decimal mark or part the "
                "thousands. Say which is the decimal mark with --decimal.",
                "decimal",
                {".": "The point is the decimal mark", ",": "The comma is the decimal mark"},
            )
        # A database's own numbers have a point, whatever the option says of those in text.
        uses_comma = shares[","] > shares["."] or (shares[","] == shares["."] and options.decimal == ",")
        return DatabaseColumn(name=name, kind="number", decimal="," if uses_comma else ".")
    distinct = len(cells.unique())
    if distinct > 2 and names_a_secret(name) and options.features is None:
        return DatabaseColumn(name=name, kind="identifier")
    if 2 * distinct <= len(cells) or (distinct <= _FEW_VALUES and distinct < len(cells)):
        return DatabaseColumn(name=name, kind="category", decimal="." if is_numeric else None)
    return DatabaseColumn(name=name, kind="identifier" if is_numeric or naming.names_an_id(name) else "text")


def _holds_codes(name: str, cells: pa.ChunkedArray) -> bool:
    """Whether digits stand for things, such as a postcode or an account's number, rather than for amounts."""
    if naming.names_a_code(name):
        return True
    names_a_number = not {"account", "number", "no", "nr"}.isdisjoint(naming.words(name))
    return names_a_number and share_matching(cells.unique(), r"^\d{6,}(\.0)?$") > 0.95


def as_key(cell: str) -> str:
    """Return the SQL that reads the text `cell` as an id. A whole number may have been written as 7.0."""
    is_whole = f"ends_with({cell}, '.0') AND try_cast({cell} AS DOUBLE) IS NOT NULL"
    return f"(CASE WHEN {is_whole} THEN {cell}[:-3] ELSE {cell} END)"


def as_value(cell: str, column: DatabaseColumn, zone: str | None) -> str:
    """Return the SQL that reads the text `cell` as its column's kind, and a time in `zone`. A misfit gives null."""
    if column.kind == "date":
        return dates.as_timestamp(cell, column.date_format or dates.ISO, zone)
    if column.kind == "identifier" or (column.kind == "category" and column.decimal):
        return as_key(cell)
    if column.kind == "unused":
        return "NULL::VARCHAR"
    if column.kind != "number":
        return cell
    decimal = column.decimal or "."
    thousands = "," if decimal == "." else "."
    digits = rf"regexp_replace({cell}, '[{thousands}''\pZ]', '', 'g')"
    number = f"try_cast(replace({digits}, '{decimal}', '.') AS DOUBLE)"
    # The bound keeps totals finite.
    return f"CASE WHEN regexp_matches({cell}, {literal(_NUMBERS[decimal])}) AND abs({number}) < 1e30 THEN {number} END"
