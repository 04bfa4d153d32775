"""What kind of thing a column's cells are: numbers, dates, codes or categories. Where that is open, it asks."""

from functools import cached_property
from typing import Literal, NamedTuple, final

import numpy as np
import pandas as pd

from glassgraph.data.columns import dates, names
from glassgraph.data.columns.column import Column, Numbers
from glassgraph.data.columns.lists import named_columns
from glassgraph.data.formats.table import Flags, Table, key_of, matches
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.errors import InputError
from glassgraph.schema import Kind, Reading, ReadOptions
from glassgraph.schema.messages import Answer, Question, note, remedy

_FEWEST_TO_TELL = 5
"""With fewer different values, their shape alone shows neither dates nor codes."""
_FIRST_TRIED = 100


class Parsed(NamedTuple):
    """A column's kind and, unless it is a category, a number [V] for each value. Dates are days since 1970."""

    kind: Kind
    numbers: Numbers | None = None
    date_format: str | None = None
    """For durations, and dates of mere digits: what new cells must be read as, since they do not show it."""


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
        self._numeric = named_columns(table, options.numeric)
        self._categorical = named_columns(table, options.categorical)
        self._parsed: dict[Column, Parsed] = {}

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.table.column(name)]

    def parsed(self, column: Column) -> Parsed:
        """Return what a column's cells are written as. Whole numbers are numbers, even if they are codes."""
        if column not in self._parsed:
            self._parsed[column] = self._as_dates(column) or self._as_plain(column)
        return self._parsed[column]

    def as_feature(self, column: Column) -> Parsed:
        """Return what `parsed` does, except that codes are categories."""
        if column.name in self._categorical:
            return Parsed("category")
        parsed = self.parsed(column)
        if parsed.kind != "number" or parsed.numbers is None or parsed.date_format or column.name in self._numeric:
            return parsed
        return Parsed("category") if self._are_codes(column, parsed.numbers[np.isfinite(parsed.numbers)]) else parsed

    def read_as(self, column: Column, kind: Kind, date_format: str | None = None) -> Numbers:
        """Return a number [V] for each value, whatever this table's cells alone would suggest.

        Only this warns of the cells that do not fit, so that no warning quotes a column that is not read.
        """
        known = self._parsed.get(column)
        if known is None or known.kind != kind:
            known = _by_dtype(column.values)
        if known.kind == kind and known.numbers is not None:
            return self._without_strays(column, kind, known.numbers) if column.is_text else known.numbers
        if kind == "boolean":
            numbers = column.booleans()
        elif kind == "date":
            numbers = _days(
                self._one_fit(column, self._fits(column, [*dates.WRITTEN, *filter(None, [date_format])])).stamps
            )
        else:
            numbers = quantities(column, self.mark(column), date_format)
        return self._without_strays(column, kind, numbers)

    def date_fits(self, column: Column, is_said: bool = False) -> list[dates.DateFit]:
        """List the formats that read a column as dates.

        Mere digits count if its name suggests dates, if they stand among dates, or if all are such as 20240301.

        Args:
            column: It may hold anything.
            is_said: Whether the user said that it holds dates. Then mere years count too.
        """
        if column.name in self._numeric or not (is_said or column.is_text or _could_be_digits_of_dates(column)):
            return []
        is_written = column.is_text and matches(column.texts[:_FIRST_TRIED], dates.DATE).any()
        formats = list(dates.WRITTEN) if is_written else []
        is_label = column.key == key_of(self.options.label or "")
        if is_said or is_written or (names.names_a_date(column.name) and not is_label):
            formats += [*dates.DIGITS, dates.YEAR] if is_said else dates.DIGITS
        elif _are_compact_dates(column):
            formats.append(dates.COMPACT)
        fits = self._fits(column, formats) if formats and len(column.known) else []
        return [fit for fit in fits if column.is_mostly(~np.isnat(fit.stamps))]

    def _fits(self, column: Column, formats: list[str]) -> list[dates.DateFit]:
        fits = dates.best_fits(column, formats, self.options.day_first)
        if [fit.format for fit in fits] != [dates.DAY_FIRST, dates.MONTH_FIRST]:
            return fits
        has_dots = not column.matches(r"\d\d?[/-].*").any()
        for day_first in (self.earlier.day_first, has_dots or self._day_order):
            if day_first is not None:
                return fits[:1] if day_first else fits[1:]
        return fits

    @cached_property
    def _day_order(self) -> bool | None:
        return dates.shown_day_order(list(self.columns.values()))

    def _one_fit(self, column: Column, fits: list[dates.DateFit]) -> dates.DateFit:
        if len(fits) > 1:
            raise ask_date_format(
                column.name, column, fits, [Answer(option="numeric", value=column.name, description="No dates")]
            )
        return fits[0]

    def _as_dates(self, column: Column) -> Parsed | None:
        fits = self.date_fits(column)
        if not fits:
            return None
        date_format, stamps = self._one_fit(column, fits)
        if self.day_first is None and date_format in (dates.DAY_FIRST, dates.MONTH_FIRST):
            self.day_first = self._day_order
        return Parsed("date", _days(stamps), None if date_format in dates.WRITTEN else date_format)

    def _as_plain(self, column: Column) -> Parsed:
        if not column.is_text:
            return _by_dtype(column.values)
        # A leading zero marks a code, such as a postcode.
        is_code = column.name not in self._numeric and matches(column.bare, r"0\d+").any()
        if column.is_mostly(column.styles["."] | column.styles[","]) and not is_code:
            guess = Parsed("number", column.numbers(self.mark(column)))
        elif column.is_mostly(column.matches(r".*\d:\d\d.*|[+-]?\d+ (day|mon|year).*")):
            guess = Parsed("number", dates.seconds(column.texts), dates.DURATION)
        else:
            guess = Parsed("boolean", column.booleans())
        numbers = np.asarray(guess.numbers)
        if not column.is_mostly(np.isfinite(numbers)):
            return Parsed("category")
        return guess._replace(numbers=np.where(np.isfinite(numbers), numbers, np.nan))

    def _are_codes(self, column: Column, numbers: Numbers) -> bool:
        """Whether the distinct `numbers` stand for things, and have no size. Ask, if only their shape suggests it."""
        if not len(numbers) or numbers.min() < 0 or numbers.max() <= 1 or (numbers % 1).any():
            return False
        if names.names_a_code(column.name):
            return True
        # Amounts are often round, or end in 9.
        if np.isin(numbers % 10, (0, 5, 9)).mean() > 0.7:
            return False
        if (names.names_an_entity(column.name) or names.names_a_serial(column.name)) and np.median(numbers) > 1e5:
            return True
        # Measurements that repeat fill their range. Codes are a few scattered values of one length.
        are_scattered = _FEWEST_TO_TELL <= len(numbers) <= min(column.filled / 4, np.ptp(numbers) / 20)
        have_one_length = len(str(int(numbers.min()))) == len(str(int(numbers.max()))) >= 4
        are_plain = column.matches(r"\d*(\.0)?")[~column.absent].all() if are_scattered and have_one_length else False
        if are_plain and not names.names_a_measure(column.name):
            text = (
                f"{column.name!r} holds {len(numbers):,} whole numbers of one length that repeat, such as "
                f"{column.first(~column.absent)}. They could be codes or quantities."
            )
            answers = [
                Answer(option="categorical", value=column.name, description="They are codes"),
                Answer(option="numeric", value=column.name, description="They are quantities"),
            ]
            raise AmbiguousInputError(Question(text=text, option="categorical", candidates=answers, blocking=False))
        return False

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

    def mark(self, column: Column) -> Literal[".", ","]:
        """Return a column's decimal mark, or ask."""
        point, comma = _proofs(column)
        # A database's own numbers have a point, whatever the option says of those in text.
        if self.options.decimal and not (self.table.typed and point.any() and not comma.any()):
            return self.options.decimal
        if point.any() and comma.any():
            raise _which_mark(f"{column.name!r} has both {column.first(point)} and {column.first(comma)}.")
        if point.any() or comma.any():
            proven: Literal[".", ","] = "." if point.any() else ","
            self.decimal = self.options.decimal or proven
            return proven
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
        return "." if mark == "." else ","

    @cached_property
    def _habit(self) -> str | None:
        """The decimal mark that the table's numbers prove, if they prove just one."""
        marks = set()
        for column in self.columns.values():
            if column.is_text and column.is_mostly(column.styles["."] | column.styles[","]):
                marks |= {mark for mark, proof in zip(".,", _proofs(column), strict=True) if proof.any()}
        return marks.pop() if len(marks) == 1 else None


def quantities(column: Column, mark: str, date_format: str | None) -> Numbers:
    """Return [V]: a column's numbers with a decimal `mark`, and in a column of durations also the seconds of those."""
    numbers = column.numbers(mark)
    return np.where(np.isnan(numbers), dates.seconds(column.texts), numbers) if date_format else numbers


def format_note(place: str, date_format: str) -> str:
    """Return the warning for a column whose cells do not show how they are read."""
    if date_format == dates.DURATION:
        return f"{place!r} is read as seconds, so that 1:30 is 5,400."
    return note(
        f"{place!r} is read as dates: {dates.in_words(date_format)}.", remedy("Keep its numbers", "numeric", place)
    )


def ask_date_format(place: str, column: Column, fits: list[dates.DateFit], others: list[Answer]) -> AmbiguousInputError:
    """Return the question for a column whose dates fit several formats.

    Args:
        place: What the options call the column.
        column: Its cells.
        fits: Those formats.
        others: The answers to offer where the order of day and month does not decide.
    """
    formats = " or ".join(dates.in_words(fit.format) for fit in fits)
    text = f"The dates in {place!r}, such as {column.first(~column.absent)}, could be {formats}."
    if sorted(dates.is_day_first(fit.format) for fit in fits) == [False, True]:
        return ask(text, "day_first", {True: "The day comes first", False: "The day does not come first"})
    return AmbiguousInputError(Question(text=text, option=others[0].option, candidates=others))


def _could_be_digits_of_dates(column: Column) -> bool:
    """A quick test of typed numbers, which spares most of them being written as text."""
    if column.values.dtype.kind not in "if":
        return False
    return names.names_a_date(column.name) or bool(19e6 < column.values.min() < 21e6)


def _are_compact_dates(column: Column) -> bool:
    if names.names_a_code(column.name) or names.names_a_serial(column.name):
        return False
    pattern = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0|[ T]?\d\d.*)?"
    return len(column.known) >= _FEWEST_TO_TELL and column.share(pattern) == 1


def _by_dtype(values: pd.Series) -> Parsed:
    if values.dtype.kind == "M":
        return Parsed("date", _days(values.to_numpy()))
    if values.dtype.kind not in "bif":
        return Parsed("category")
    numbers = values.to_numpy(dtype=np.float64)
    return Parsed("boolean" if values.dtype.kind == "b" else "number", np.where(np.isinf(numbers), np.nan, numbers))


def _days(stamps: dates.Stamps) -> Numbers:
    return np.asarray((stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s") / 86400)


def _proofs(column: Column) -> tuple[Flags, Flags]:
    """Return the values [V] that are numbers only with a decimal point, and those that are only with a comma."""
    return column.styles["."] & ~column.styles[","], column.styles[","] & ~column.styles["."]


def _which_mark(cause: str) -> InputError:
    return ask(cause, "decimal", {".": "1.234 is a little over one", ",": "1,234 is a little over one"})
