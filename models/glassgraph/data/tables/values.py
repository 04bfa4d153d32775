"""What a column's text means. Each parser gives a float for each distinct value, NaN where there is none."""

import re
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import final

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glassgraph.data.formats.table import Column, Flags, Table
from glassgraph.errors import InputError
from glassgraph.schema import Kind, Reading, ReadOptions

Numbers = NDArray[np.float64]
NO_VALUE = r"^(|na|n/a|nan|null|\?|#n/a|<na>|\\n)$"
_NO_NUMBER = r"^(|na|n/a|nan|nat|null|none|nil|missing|unknown|\?|[-–—]+|\.|#[a-z/0]+[!?]?|<na>|\\n|[+-]?inf(inity)?)$"
_TRUE, _FALSE = r"^(true|t|yes|y|wahr|vrai|ja|oui|1|1\.0)$", r"^(false|f|no|n|falsch|faux|nein|non|0|0\.0)$"
_EXPONENT = r"(e[+-]?\d+)?$"
_STYLES = {
    ".": rf"^[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?){_EXPONENT}",
    ",": rf"^[+-]?(\d+(,\d+)?|,\d+|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?){_EXPONENT}",
}
_SHORT_DATE = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d{2})([ T].*)?$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_PLAIN_DATE = rf"^\d{{4}}[/.-]\d{{1,2}}[/.-]\d{{1,2}}([ T].*)?$|^\d{{4}}-\d\d$|^(\d{{1,2}}[ -])?{_MONTH}\.?[ -]\d.*\d$"
# A column with a few stray words among its numbers is still one of numbers.
_MOSTLY = 0.9


@final
class Values:
    """Reads the columns of one table, whose habits settle what a single value leaves open.

    Attributes:
        decimal, day_first: what has been settled so far, beginning with what `earlier` tables settled.
        strict: whether `read_as` refuses a cell that does not fit.
    """

    def __init__(
        self, table: Table, options: ReadOptions, notes: list[str], earlier: Reading | None = None, strict: bool = False
    ) -> None:
        self.table, self.options, self.notes, self.strict = table, options, notes, strict
        self.earlier = earlier or Reading()
        self.decimal, self.day_first = options.decimal, options.day_first
        self._known: dict[Column, tuple[Kind, Numbers | None]] = {}

    def parsed(self, column: Column) -> tuple[Kind, Numbers | None]:
        """Its kind, and unless it is a category, a number for each value. A date is in days since 1970."""
        if column not in self._known:
            self._known[column] = self._parsed(column)
        return self._known[column]

    def _parsed(self, column: Column) -> tuple[Kind, Numbers | None]:
        if column.matches(r"^-?(0|[1-9]\d*)$").all():
            return "number", pc.cast(column.values, pa.float64()).to_numpy()
        absent = column.matches(_NO_NUMBER)
        parsers: dict[Kind, Callable[[Column], Numbers | None]] = {
            "number": self._numbers,
            "boolean": booleans,
            "date": self._dates,
        }
        for kind, parse in parsers.items():
            if (numbers := parse(column)) is not None and _mostly(column, np.isfinite(numbers), absent):
                return kind, self._without_strays(column, kind, numbers)
        return "category", None

    def read_as(self, column: Column, kind: Kind) -> Numbers:
        """A number for each value, whatever this table's cells alone would suggest."""
        if (known := self._known.get(column)) and known[0] == kind and known[1] is not None:
            return known[1]
        parse = self._dates if kind == "date" else self._numbers
        numbers = booleans(column) if kind == "boolean" else parse(column, forced=True)
        return self._without_strays(column, kind, np.full(len(column.values), np.nan) if numbers is None else numbers)

    def _without_strays(self, column: Column, kind: Kind, numbers: Numbers) -> Numbers:
        if (stray := ~np.isfinite(numbers) & ~column.matches(_NO_NUMBER)).any():
            count, where = column.counts[stray].sum(), self.first(column, stray)
            if self.strict:
                raise InputError(f"{column.name!r} must be a {kind}, or null if it is missing, and not {where}.")
            self.notes.append(
                f"Cells of {column.name!r} that are no {kind} are read as missing: {count:,}, first {where}."
            )
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def first(self, column: Column, among: Flags) -> str:
        row = np.argmax(among[column.codes])
        return f"{column.texts([row])[0][:60]!r} ({self.table.place(row)})"

    def _numbers(self, column: Column, forced: bool = False) -> Numbers | None:
        bare = _bare(column)
        fits = {mark: bare.matches(style) for mark, style in _STYLES.items()}
        # A leading zero marks a code, such as a postcode.
        if not forced and (
            not _mostly(column, fits["."] | fits[","], column.matches(_NO_NUMBER)) or bare.matches(r"^0\d+$").any()
        ):
            return None
        mark = self.options.decimal or self._mark(column, bare, fits)
        digits = pc.replace_substring(bare.values, "," if mark == "." else ".", "")
        digits = pc.if_else(fits[mark], pc.replace_substring(digits, ",", "."), pa.scalar(None, pa.string()))
        numbers: Numbers = pc.cast(pc.utf8_ltrim(digits, "+"), pa.float64()).to_numpy(zero_copy_only=False)
        return numbers

    def _mark(self, column: Column, bare: Column, fits: dict[str, Flags]) -> str:
        point, comma = fits["."] & ~fits[","], fits[","] & ~fits["."]
        remedy = "Say which is the decimal mark, with --decimal . or --decimal ,"
        if point.any() and comma.any():
            raise InputError(
                f"{column.name!r} has both {self.first(column, point)} and {self.first(column, comma)}. {remedy}"
            )
        if point.any() or comma.any():
            self.decimal = "." if point.any() else ","
            return self.decimal
        unclear = fits["."] & bare.matches("[.,]")
        if not unclear.any():
            return "."
        # 1.234 and 1,234 could each be either, so the other columns decide, and then the file's format.
        dotted = not bare.matches(",").any()
        mark = self._habit or ("." if dotted and self.table.decimal != "," else None)
        mark = mark or (self.table.decimal if self.table.decimal == "," and not dotted else None)
        mark = mark or ("." if self.table.decimal == "." and not bare.matches(r"^[+-]?\d+,\d+$").all() else None)
        mark = mark or self.earlier.decimal
        if mark is None:
            raise InputError(
                f"In {column.name!r}, {self.first(column, unclear)} could be thousands or a fraction. {remedy}"
            )
        return mark

    @cached_property
    def _habit(self) -> str | None:
        """The decimal mark that the table's numbers prove, if they prove just one."""
        marks = set()
        for column in self.table.columns:
            bare = _bare(column)
            point, comma = (bare.matches(style) for style in _STYLES.values())
            if _mostly(column, point | comma, column.matches(_NO_NUMBER)):
                marks |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
        return marks.pop() if len(marks) == 1 else None

    def _dates(self, column: Column, forced: bool = False) -> Numbers | None:
        short, plain = column.matches(_SHORT_DATE), column.matches(_PLAIN_DATE)
        if not forced and not _mostly(column, short | plain, column.matches(_NO_NUMBER)):
            return None
        texts = column.values.to_pylist()
        day_first = self._day_first(column, short) if short.any() else False
        for k in np.flatnonzero(short):
            one, _, two, year, time = _date_parts(texts[k])
            month, day = (two, one) if day_first else (one, two)
            century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
            texts[k] = f"{century}{year}-{int(month):02}-{int(day):02}{time or ''}"
        with warnings.catch_warnings(action="ignore"):
            stamps = pd.to_datetime(pd.Series(texts).where(short | plain), format="mixed", errors="coerce", utc=True)
        seconds = (stamps - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
        return np.asarray(seconds / 86400, dtype=np.float64)

    def _day_first(self, column: Column, short: Flags) -> bool:
        parts = [_date_parts(text) for text in column.values.filter(short).to_pylist()]
        days, months = (any(int(part[at]) > 12 for part in parts) for at in (0, 2))
        if self.options.day_first is not None:
            return self.options.day_first
        if days != months:
            self.day_first = days
            return days
        if self.earlier.day_first is not None:
            return self.earlier.day_first
        if all(part[1] == "." or int(part[0]) == int(part[2]) for part in parts):
            return not months
        raise InputError(
            f"In {column.name!r}, it is not clear whether the day or the month comes first in "
            f"{self.first(column, short)}. Say which, with --day-first or --month-first."
        )


def booleans(column: Column) -> Numbers:
    return np.select([column.matches(_TRUE), column.matches(_FALSE)], [1.0, 0.0], np.nan)


def _date_parts(text: str) -> tuple[str, ...]:
    found = re.match(_SHORT_DATE, text, re.I | re.S)
    return found.groups() if found else ()


def _mostly(column: Column, fitting: Flags, absent: Flags) -> bool:
    """A few categories of which one happens to parse, such as F beside M, are not enough."""
    stray = ~fitting & ~absent
    enough = column.counts[fitting].sum() >= max(_MOSTLY * column.counts[~absent].sum(), 1)
    return bool(enough and (not stray.any() or fitting.sum() > 2))


def _bare(column: Column) -> Column:
    """Without currency and percent signs or spaces between thousands, and with a plain minus. Values may now repeat."""
    values = column.values
    for pattern, replacement in (
        ("^\u2212", "-"),
        (r"^\((.*\d.*)\)$", r"-\1"),
        (r"^([+-]?)[$€£¥][ \x{a0}]?|[ \x{a0}]?[$€£¥%]$", r"\1"),
        (r"(\d)[ \x{a0}\x{202f}'’](\d\d\d)", r"\1\2"),
        (r"(\d\d\d)[ \x{a0}\x{202f}'’](\d\d\d)", r"\1\2"),
    ):
        values = pc.replace_substring_regex(values, pattern, replacement)
    return Column(column.name, column.codes, values)
