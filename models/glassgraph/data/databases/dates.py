"""Dates as people write them. Each format is an expression of SQL, which both tests a column and converts it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.databases import zones
from glassgraph.data.databases.workspace import Connection, literal, one_row, registered

ISO = "iso"
YEAR = "%Y"
_UNIX = "unix time"
_JULIAN_DAYS = "julian days"
_JULIAN_DAY_NUMBERS = "julian day numbers"
_EXCEL = "excel serials"
_DAY_COUNTS = {
    # The lowest and highest that are taken for a date, and the count at the start of 1970.
    _JULIAN_DAY_NUMBERS: (2_400_000, 2_500_000, 2_440_588),
    _JULIAN_DAYS: (2_400_000, 2_500_000, 2_440_587.5),
    _EXCEL: (20_000, 60_000, 25_569),
}
_DIGITS_ONLY = ("%Y%m%d", "%y%m%d", "%d%m%Y", "%m%d%Y", "%d%m%y", "%m%d%y", "%Y%m", _UNIX, *_DAY_COUNTS)
_SEPARATED = (
    *(ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%d.%m.%Y", "%d.%m.%y"),
    *(f"{order.replace('/', mark)}{year}" for order in ("%d/%m/", "%m/%d/") for mark in "/-" for year in ("%Y", "%y")),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
)
_CLOCKS = (
    *("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%n", " %I:%M %p", " %I:%M:%S %p", " %I:%M:%S.%n %p", "T%H%M%S", "%H%M%S"),
    *(" %I.%M.%S.%n %p", " %I.%M.%S %p", " %H.%M.%S.%n", " %H.%M.%S"),
)
_ISO_DAY = r"^\d{4}-\d\d?-\d"
_LEAST_PARSED = 0.9
_FIRST_TRIED = 100
# Digits such as 210305 fit several formats. The wrong ones scatter a few years of dates over decades.
_LEAST_FOR_SPAN = 12
_SPAN_RATIO = 3


class DateFit(NamedTuple):
    """How a column comes out under one format."""

    format: str
    parsed: int
    span_days: float


def as_timestamp(cell: str, date_format: str, zone: str | None = None, or_iso: bool = True) -> str:
    """Return the SQL that reads the text `cell` in a format, or else in ISO's. What fits neither gives null.

    Args:
        zone: The zone in which the result is wanted, and in which a time without one is. None is UTC.
        or_iso: Whether a cell that is written in ISO's format is read too.
    """
    formats = dict.fromkeys([date_format, ISO] if or_iso else [date_format])

    def parsed(text: str) -> str:
        return f"coalesce({', '.join(_parsed(text, own, zone) for own in formats)})"

    zoned = zones.converted(parsed(zones.without_zone(cell)), cell, zone)
    return f"(CASE WHEN {zones.has_zone(cell)} THEN {zoned} ELSE {parsed(cell)} END)"


def end_of_period(stamp: str, date_format: str | None, whole_days: bool) -> str:
    """Return the SQL for the last moment that a date may mean: the end of its year, its month or its day."""
    if not whole_days:
        return stamp
    period = {YEAR: "YEAR", "%Y%m": "MONTH", "%Y-%m": "MONTH"}.get(date_format or "", "DAY")
    return f"({stamp}::DATE + INTERVAL 1 {period} - INTERVAL 1 MICROSECOND)"


def is_absolute(date_format: str | None) -> bool:
    """Say whether a format counts from a moment, so that it needs no zone."""
    return (date_format or "").startswith("unix")


def _parsed(cell: str, date_format: str, zone: str | None = None) -> str:
    number = f"TRY_CAST({cell} AS DOUBLE)"
    if date_format == ISO:
        with_seconds = rf"regexp_replace({cell}, '([ T]\d\d:\d\d)$', '\1:00')"
        twelve_hours = f"try_strptime({cell}, {['%Y-%m-%d' + clock for clock in _CLOCKS if '%p' in clock]})"
        return (
            rf"CASE WHEN NOT regexp_matches({cell}, '^\d{{4}}-\d') THEN NULL "
            f"WHEN ends_with({cell}, 'M') THEN {twelve_hours} "
            f"ELSE coalesce(TRY_CAST({cell} AS TIMESTAMP), TRY_CAST({with_seconds} AS TIMESTAMP)) END"
        )
    if is_absolute(date_format):
        # From 1973 to 2286, the size of a count tells seconds from thousandths, millionths and billionths.
        units = [
            f"WHEN {number} BETWEEN 1e{8 + digits} AND 1e{10 + digits} THEN {number} * 1e{6 - digits}"
            for digits in (0, 3, 6, 9)
        ]
        return zones.from_utc(f"make_timestamp((CASE {' '.join(units)} END)::BIGINT)", zone)
    if date_format in _DAY_COUNTS:
        lowest, highest, origin = _DAY_COUNTS[date_format]
        fits = f"{number} BETWEEN {lowest} AND {highest}"
        if date_format == _JULIAN_DAY_NUMBERS:
            fits += f" AND {number} % 1 = 0"
        return f"CASE WHEN {fits} THEN make_timestamp((({number} - {origin}) * 86400)::BIGINT * 1000000) END"
    if date_format in _DIGITS_ONLY or date_format == YEAR:
        cell = _with_leading_zeros(cell, date_format)
    formats = [date_format]
    if "%d" in date_format and "%H" not in date_format:
        formats = [date_format + clock for clock in _CLOCKS]
    parsed = f"try_strptime({cell}, [{', '.join(map(literal, formats))}])"
    if date_format not in (*_SEPARATED, *_DIGITS_ONLY, YEAR):
        return parsed
    return f"CASE WHEN regexp_matches({cell}, {literal(_shape(date_format))}) THEN {parsed} END"


def _with_leading_zeros(cell: str, date_format: str) -> str:
    """Digits that were stored as a number have lost their leading zeros, and may have gained a decimal point."""
    whole = rf"regexp_replace({cell}, '\.0+$', '')"
    if date_format.startswith("%Y"):
        return whole
    width = len(date_format) + 2 * date_format.count("%Y")
    return (
        f"(CASE WHEN length({whole}) BETWEEN {width - 3} AND {width} THEN lpad({whole}, {width}, '0') ELSE {cell} END)"
    )


def _shape(date_format: str) -> str:
    """`strptime` alone would take 93 for the year 93, and 1234 for a date of three parts."""
    short = r"\d\d" if date_format in _DIGITS_ONLY else r"\d\d?"
    fields = {"%Y": r"(1[6-9]|2[01])\d\d", "%y": r"\d\d", "%m": short, "%d": short, "%b": r"\pL{3}", "%B": r"\pL+"}
    parts = [fields.get(part, part.replace(".", r"\.")) for part in re.findall(r"%.|.", date_format)]
    end = r"(\d{6})?$" if date_format == "%Y%m%d" else "$"
    return f"^{''.join(parts)}({end}|[ T])"


def fitting_formats(connection: Connection, cells: pa.Array, *, digits: bool, years: bool = False) -> list[DateFit]:
    """Find the formats that read a column best. Several are returned only if they read equally many values.

    Args:
        cells: The column's distinct values, as text.
        digits: Whether mere digits may be a date.
        years: Whether a mere year may be one.
    """
    formats = list(_SEPARATED)
    if digits:
        formats += _DIGITS_ONLY
    if years:
        formats.append(YEAR)
    is_iso = pc.match_substring_regex(cells, _ISO_DAY)
    others = cells.filter(pc.invert(is_iso))
    if 0 < len(others) < len(cells):
        # Any format reads ISO's too, so in a mixed column the other cells decide.
        mixed = fitting_formats(connection, others, digits=True)
        if mixed:
            return mixed
    fits = _fits(connection, cells, [own for own in formats if _has_shape(cells[:_FIRST_TRIED], own)])
    most = max((fit.parsed for fit in fits), default=0)
    best = [fit for fit in fits if fit.parsed == most]
    # Names of months, such as May, fit several formats with one meaning. So do whole Julian days.
    has_one_meaning = any("%b" in fit.format.lower() or fit.format in (ISO, _JULIAN_DAY_NUMBERS) for fit in best)
    return best[:1] if has_one_meaning else best


def _has_shape(cells: pa.Array, date_format: str) -> bool:
    """A quick test, which few formats pass, so that only those are tried on all values."""
    if date_format == ISO:
        pattern = r"^\d{4}-\d"
    elif date_format in (*_DIGITS_ONLY, YEAR):
        pattern = r"^(\d{3,19}($|[ T.])|\d\.\d+[eE])"
    else:
        pattern = _shape(date_format)
    return bool(pc.mean(pc.match_substring_regex(cells, pattern)).as_py() >= 0.5)


def _fits(connection: Connection, cells: pa.Array, formats: Sequence[str]) -> list[DateFit]:
    if not formats:
        return []
    stamps = ", ".join(f"{as_timestamp('value', own)} AS s{position}" for position, own in enumerate(formats))
    measures = ", ".join(
        f"count(s{position}), epoch(max(s{position}) - min(s{position})) / 86400" for position in range(len(formats))
    )
    with registered(connection, pa.table({"value": cells})) as values:
        results = one_row(connection, f"SELECT {measures} FROM (SELECT {stamps} FROM {values})")
    fits = [DateFit(*parts) for parts in zip(formats, results[::2], results[1::2], strict=True)]
    return [fit for fit in fits if fit.parsed >= _LEAST_PARSED * len(cells)]


def narrowed(fits: Sequence[DateFit], day_first: bool | None) -> list[DateFit]:
    """Keep the fits that `day_first` allows and, of those of mere digits, one that is far more compact."""
    kept = list(fits)
    if day_first is not None:
        kept = [fit for fit in kept if is_day_first(fit.format) == day_first] or kept
    if len(kept) > 1 and kept[0].format in _DIGITS_ONLY and kept[0].parsed >= _LEAST_FOR_SPAN:
        narrowest, second, *_ = sorted(kept, key=lambda fit: fit.span_days)
        if _SPAN_RATIO * narrowest.span_days < second.span_days:
            return [narrowest]
    return kept


def is_day_first(date_format: str) -> bool:
    """Say whether a format begins with the day."""
    return date_format.startswith("%d")


def has_slashes(date_format: str) -> bool:
    """Say whether a format is of the kind 01/02/2024, which `--day-first` decides."""
    return re.fullmatch(r"%[dm]([/-])%[dm]\1%[Yy]", date_format) is not None


def in_words(date_format: str) -> str:
    """Write a format as people do, such as YYMMDD."""
    if date_format == ISO:
        return "YYYY-MM-DD"
    for code, letters in {"%Y": "YYYY", "%y": "YY", "%m": "MM", "%d": "DD", "%b": "Mon", "%B": "Month"}.items():
        date_format = date_format.replace(code, letters)
    return date_format


def from_words(text: str) -> str | None:
    """Turn a format such as YYMMDD into that of `strptime`. One that holds a % is taken to be that already."""
    if "%" in text:
        # A zone at the end is read under any format.
        text = re.sub(r" ?%[zZ]$", "", text)
        return text if re.fullmatch(r"([^%]|%[YymdbBHIMSfpj])+", text) else None
    known = {in_words(own).casefold(): own for own in (*_SEPARATED, *_DIGITS_ONLY, YEAR)}
    return known.get(text.casefold())
