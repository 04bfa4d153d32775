"""What a column's cells mean. Text is parsed once for each distinct value, into a float or NaN."""

import re
import unicodedata
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, final

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from glassgraph.data.formats.table import Flags, Positions, Table, as_text, is_blank, key_of, matches
from glassgraph.data.questions import ask
from glassgraph.errors import InputError
from glassgraph.schema import Kind, Reading, ReadOptions

Numbers = NDArray[np.float64]
NO_VALUE = r"|na|n/a|nan|null|\?|#n/a|<na>|\\n"
_NO_NUMBER = rf"{NO_VALUE}|nat|none|nil|missing|unknown|[-–—]+|\.|#[a-z/0]+[!?]?|[+-]?inf(inity)?"
_TRUE = r"true|t|yes|y|wahr|vrai|ja|oui|1|1\.0"
_FALSE = r"false|f|no|n|falsch|faux|nein|non|0|0\.0"
# The numbers that can be written with each decimal mark.
_STYLES = {
    ".": r"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?)(e[+-]?\d+)?",
    ",": r"[+-]?(\d+(,\d+)?|,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)(e[+-]?\d+)?",
}
_ORNAMENTS = {
    "^\u2212": "-",
    r"^(\d[\d.,]*)-$": r"-\1",
    r"^\((.*\d.*)\)$": r"-\1",
    "^([+-]?)[$€£¥][ \u00a0]?|[ \u00a0]?[$€£¥%]$": r"\1",
    "(\\d)[ \u00a0\u202f'’](\\d\\d\\d)": r"\1\2",
    "(\\d\\d\\d)[ \u00a0\u202f'’](\\d\\d\\d)": r"\1\2",
}
_WIDE_DIGITS = {wide: wide - 0xFEE0 for wide in range(0xFF0B, 0xFF1A)}
_SHORT_DATE = r"(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d{2})([ T].*)?"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = rf"{_SHORT_DATE}|\d{{4}}[/.-]\d\d?[/.-]\d\d?([ T].*)?|\d{{4}}-\d\d|(\d\d?[ -])?{_MONTH}\.?[ -]\d.*\d"
# A column with a few stray words among its numbers is still one of numbers.
_MOSTLY = 0.9


def folded(text: str) -> str:
    """Return a text in the form in which its spellings are alike, whatever their letter case or width."""
    return unicodedata.normalize("NFKC", text).casefold()


def as_it_looks(texts: pd.Series) -> pd.Series:
    """An accented letter, and a space, can be saved in two ways, which look alike and mean the same."""
    return texts.str.normalize("NFC").str.replace("\u00a0", " ")


@final
class Column:
    """A column of a table, as its V distinct `values` and the `codes` [rows] that point into them."""

    def __init__(self, table: Table, name: str) -> None:
        self.table = table
        self.name = table.column(name)
        self.key = key_of(self.name)
        codes, distinct = pd.factorize(table[name], use_na_sentinel=False)
        if distinct.dtype == "str" and not distinct.str.isascii().all():
            merged, distinct = pd.factorize(as_it_looks(pd.Series(distinct)))
            codes = merged[codes]
        self.codes: Positions = codes
        self.values = pd.Series(distinct)
        self.counts = np.bincount(codes, minlength=len(distinct))
        self.blank = is_blank(self.values)
        self.filled = int(self.counts[~self.blank].sum())
        self.distinct = int((~self.blank).sum())
        self.is_text = distinct.dtype == "str"

    @cached_property
    def texts(self) -> pd.Series:
        """[V]."""
        return as_text(self.values)

    def matches(self, pattern: str) -> Flags:
        """Return [V]: the values whose whole text fits a regular expression, in any letter case."""
        return matches(self.texts, pattern)

    def first(self, among: Flags) -> str:
        """Quote the first cell that holds one of these values [V], with its place."""
        row = np.argmax(among[self.codes])
        return f"{self.texts.iloc[self.codes[row]][:60]!r} ({self.table.place(row)})"

    def looked_up(self, known: Mapping[str, int]) -> Positions:
        """Return [V]: the number that `known` gives each value, or else another spelling of it, or else -1."""
        # pandas saves whole numbers with a gap among them as 1.0, 2.0 and so on.
        alike = {folded(text).removesuffix(".0"): number for text, number in known.items()}
        found = (known.get(text, alike.get(folded(text).removesuffix(".0"), -1)) for text in self.texts.tolist())
        return np.fromiter(found, dtype=np.int64)

    def spellings(self, counts: Positions, merge: bool) -> pd.DataFrame:
        """Return the filled values as `text` and `count`, the commonest first, given `counts` [V].

        With `merge`, values that differ only in letter case are one, under the commonest spelling.
        """
        found = pd.DataFrame({"text": self.texts, "count": counts})[~self.blank]
        found = found.sort_values(["count", "text"], ascending=[False, True])
        alike = found["text"].map(folded)
        if not merge or alike.is_unique:
            return found
        merged = found.groupby(alike.to_numpy()).agg({"text": "first", "count": "sum"})
        return merged.sort_values(["count", "text"], ascending=[False, True])

    def booleans(self) -> Numbers:
        return np.select([self.matches(_TRUE), self.matches(_FALSE)], [1.0, 0.0], np.nan)

    @cached_property
    def bare(self) -> pd.Series:
        """[V], without currency and percent signs or spaces between thousands, and with a plain minus."""
        texts = self.texts
        if not self.matches(r"([\d.,e+-]*[\d.,])?|[a-z_].*").all():
            texts = texts.str.translate(_WIDE_DIGITS) if self.matches(".*[\uff10-\uff19].*").any() else texts
            for pattern, replacement in _ORNAMENTS.items():
                texts = texts.str.replace(pattern, replacement, regex=True)
        return texts

    @cached_property
    def styles(self) -> dict[str, Flags]:
        """For each decimal mark, the values [V] that are numbers with it."""
        return {mark: matches(self.bare, style) for mark, style in _STYLES.items()}

    @cached_property
    def absent(self) -> Flags:
        """[V]: what people write where they have no number."""
        return self.matches(_NO_NUMBER)

    def is_mostly(self, fitting: Flags) -> bool:
        """A few categories of which one happens to fit, such as F beside M, are not enough."""
        is_enough = self.counts[fitting].sum() >= max(_MOSTLY * self.counts[~self.absent].sum(), 1)
        return bool(is_enough and ((fitting | self.absent).all() or fitting.sum() > 2))


class Parsed(NamedTuple):
    """A column's kind and, unless it is a category, a number [V] for each value. Dates are days since 1970."""

    kind: Kind
    numbers: Numbers | None


@final
class Values:
    """Reads the columns of one table, whose habits settle what a single value leaves open.

    Args:
        table: The table.
        options: The user's choices.
        notes: Gains the warnings.
        earlier: What the tables that were read before have settled.
        strict: Whether `read_as` refuses a cell that does not fit. Otherwise such a cell is missing.

    Attributes:
        decimal: The decimal mark, once it is settled. `day_first` is the same for dates.
    """

    def __init__(
        self, table: Table, options: ReadOptions, notes: list[str], earlier: Reading | None = None, strict: bool = False
    ) -> None:
        self.table = table
        self.options = options
        self.notes = notes
        self.earlier = earlier or Reading()
        self.strict = strict
        self.decimal = options.decimal
        self.day_first = options.day_first
        self.columns = {name: Column(table, name) for name in table.columns}
        self._parsed: dict[Column, Parsed] = {}

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.table.column(name)]

    def parsed(self, column: Column) -> Parsed:
        if column not in self._parsed:
            self._parsed[column] = self._guessed(column) if column.is_text else _by_dtype(column.values)
        return self._parsed[column]

    def read_as(self, column: Column, kind: Kind) -> Numbers:
        """Return a number [V] for each value, whatever this table's cells alone would suggest.

        Only this warns of the cells that do not fit, so that no warning quotes a column that is not read.
        """
        known = self._parsed.get(column) or _by_dtype(column.values)
        if known.kind == kind and known.numbers is not None:
            return self._without_strays(column, kind, known.numbers) if column.is_text else known.numbers
        if kind == "boolean":
            return self._without_strays(column, kind, column.booleans())
        return self._without_strays(column, kind, self._dates(column) if kind == "date" else self.numbers(column))

    def numbers(self, column: Column) -> Numbers:
        """Return [V]: the values that are numbers, and NaN for the others."""
        mark = self.options.decimal or self._mark(column)
        digits = column.bare.str.replace("," if mark == "." else ".", "").str.replace(",", ".").str.lstrip("+")
        return np.asarray(pa.array(digits.where(column.styles[mark])).cast(pa.float64()))

    def _guessed(self, column: Column) -> Parsed:
        # A leading zero marks a code, such as a postcode.
        if column.is_mostly(column.styles["."] | column.styles[","]) and not matches(column.bare, r"0\d+").any():
            guess: tuple[Kind, Numbers] = ("number", self.numbers(column))
        elif column.is_mostly(column.matches(DATE)):
            guess = ("date", self._dates(column))
        else:
            guess = ("boolean", column.booleans())
        kind, numbers = guess
        if not column.is_mostly(np.isfinite(numbers)):
            return Parsed("category", None)
        return Parsed(kind, np.where(np.isfinite(numbers), numbers, np.nan))

    def _without_strays(self, column: Column, kind: Kind, numbers: Numbers) -> Numbers:
        is_stray = ~np.isfinite(numbers) & ~column.absent
        if is_stray.any():
            first = column.first(is_stray)
            if self.strict:
                raise InputError(f"{column.name!r} must be a {kind}, or null if it is missing, and not {first}.")
            count = column.counts[is_stray].sum()
            note = f"Cells of {column.name!r} that are no {kind} are read as missing: {count:,}, first {first}."
            if note not in self.notes:
                self.notes.append(note)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _mark(self, column: Column) -> str:
        point, comma = _proofs(column)
        if point.any() and comma.any():
            raise _which_mark(f"{column.name!r} has both {column.first(point)} and {column.first(comma)}.")
        if point.any() or comma.any():
            self.decimal = "." if point.any() else ","
            return self.decimal
        is_unclear = column.styles["."] & matches(column.bare, ".*[.,].*")
        if not is_unclear.any():
            return "."

        # 1.234 and 1,234 could each be either, so the other columns decide, and then the file's format.
        usual = self.table.decimal
        if not matches(column.bare, ".*,.*").any():
            by_format = None if usual == "," else "."
        elif usual == "." and matches(column.bare, r"[+-]?\d+,\d+").all():
            by_format = None
        else:
            by_format = usual
        mark = self._habit or by_format or self.earlier.decimal
        if mark is None:
            raise _which_mark(f"In {column.name!r}, {column.first(is_unclear)} could be thousands or a fraction.")
        return mark

    @cached_property
    def _habit(self) -> str | None:
        """The decimal mark that the table's numbers prove, if they prove just one."""
        marks = set()
        for column in self.columns.values():
            if column.is_text and column.is_mostly(column.styles["."] | column.styles[","]):
                marks |= {mark for mark, proof in zip(".,", _proofs(column), strict=True) if proof.any()}
        return marks.pop() if len(marks) == 1 else None

    def _dates(self, column: Column) -> Numbers:
        texts = column.texts.where(column.matches(DATE))
        is_short = column.matches(_SHORT_DATE)
        if is_short.any():
            parts = texts[is_short].str.extract(f"^{_SHORT_DATE}$", flags=re.IGNORECASE | re.DOTALL).fillna("")
            first, separator, second, year, time = (parts[position] for position in range(5))
            is_day_first = self._day_first(column, is_short, first.astype(int), second.astype(int), separator)
            day, month = (first, second) if is_day_first else (second, first)
            century = np.select([year.str.len() == 4, year.astype(int) < 69], ["", "20"], "19")
            texts[is_short] = century + year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + time
        with warnings.catch_warnings(action="ignore"):
            return _days(pd.to_datetime(texts, format="mixed", errors="coerce", utc=True).dt.tz_localize(None))

    def _day_first(self, column: Column, among: Flags, first: pd.Series, second: pd.Series, mark: pd.Series) -> bool:
        if self.options.day_first is not None:
            return self.options.day_first
        first_is_day = bool((first > 12).any())
        second_is_day = bool((second > 12).any())
        if first_is_day != second_is_day:
            self.day_first = first_is_day
            return first_is_day
        if self.earlier.day_first is not None:
            return self.earlier.day_first
        if ((mark == ".") | (first == second)).all():
            return not second_is_day
        text = (
            f"In {column.name!r}, it is not clear whether the day or the month comes first in {column.first(among)}. "
            "Say which, with --day-first or --month-first."
        )
        raise ask(text, "day_first", {True: "01/02/2024 is in February", False: "01/02/2024 is in January"})


def _by_dtype(values: pd.Series) -> Parsed:
    if values.dtype.kind == "M":
        return Parsed("date", _days(values))
    if values.dtype.kind not in "bif":
        return Parsed("category", None)
    numbers = values.to_numpy(dtype=np.float64)
    return Parsed("boolean" if values.dtype.kind == "b" else "number", np.where(np.isinf(numbers), np.nan, numbers))


def _days(times: pd.Series) -> Numbers:
    return (times - pd.Timestamp(0, unit="s")).dt.total_seconds().to_numpy(dtype=np.float64) / 86400


def _proofs(column: Column) -> tuple[Flags, Flags]:
    """Return the values [V] that are numbers only with a decimal point, and those that are only with a comma."""
    return column.styles["."] & ~column.styles[","], column.styles[","] & ~column.styles["."]


def _which_mark(cause: str) -> InputError:
    text = f"{cause} Say which is the decimal mark, with --decimal . or --decimal ,"
    return ask(text, "decimal", {".": "1.234 is a little over one", ",": "1,234 is a little over one"})
