"""Dates as people write them. Each format is an expression of SQL, which both tests a column and converts it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.databases.workspace import Connection, literal, one_row, registered

ISO = "iso"
_SECONDS = "unix seconds"
_MILLISECONDS = "unix milliseconds"
_YEAR = "%Y"
_DIGITS_ONLY = ("%Y%m%d", "%y%m%d", "%d%m%Y", "%m%d%Y", "%d%m%y", "%m%d%y", "%Y%m", _SECONDS, _MILLISECONDS)
_SEPARATED = (
    *(ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%d.%m.%Y", "%d.%m.%y"),
    *(f"{order.replace('/', mark)}{year}" for order in ("%d/%m/", "%m/%d/") for mark in "/-" for year in ("%Y", "%y")),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
)
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", "T%H%M%S", "%H%M%S")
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


def as_timestamp(cell: str, date_format: str) -> str:
    """Return the SQL that reads the text `cell` in a format, in UTC. What does not fit gives null."""
    if date_format == ISO:
        has_offset = rf"regexp_matches({cell}, ':\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?$')"
        with_seconds = rf"regexp_replace({cell}, '([ T]\d\d:\d\d)([Z+-])', '\1:00\2')"
        return (
            rf"CASE WHEN NOT regexp_matches({cell}, '^\d{{4}}-\d') THEN NULL "
            f"WHEN length({cell}) > 16 AND {has_offset} THEN TRY_CAST({with_seconds} AS TIMESTAMPTZ)::TIMESTAMP "
            f"ELSE coalesce(TRY_CAST({cell} AS TIMESTAMP), TRY_CAST({with_seconds} AS TIMESTAMP)) END"
        )
    if date_format in (_SECONDS, _MILLISECONDS):
        digits, microseconds = ("9,10", 10**6) if date_format == _SECONDS else ("12,13", 1000)
        stamp = f"make_timestamp((TRY_CAST({cell} AS DOUBLE) * {microseconds})::BIGINT)"
        return rf"CASE WHEN regexp_full_match({cell}, '\d{{{digits}}}(\.\d+)?') THEN {stamp} END"
    if date_format in _DIGITS_ONLY or date_format == _YEAR:
        cell = _with_leading_zeros(cell, date_format)
    formats = [date_format]
    if "%d" in date_format and "%H" not in date_format:
        formats = [date_format + clock for clock in _CLOCKS]
    parsed = f"try_strptime({cell}, [{', '.join(map(literal, formats))}])"
    if date_format not in (*_SEPARATED, *_DIGITS_ONLY, _YEAR):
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
        formats.append(_YEAR)
    fits = _fits(connection, cells, [own for own in formats if _has_shape(cells[:_FIRST_TRIED], own)])
    most = max((fit.parsed for fit in fits), default=0)
    best = [fit for fit in fits if fit.parsed == most]
    # Names of months, such as May, fit several formats with one meaning.
    return best[:1] if any("%b" in fit.format.lower() for fit in best) else best


def _has_shape(cells: pa.Array, date_format: str) -> bool:
    """A quick test, which few formats pass, so that only those are tried on all values."""
    if date_format == ISO:
        pattern = r"^\d{4}-\d"
    elif date_format in (*_DIGITS_ONLY, _YEAR):
        pattern = r"^\d{3,14}($|[ T.])"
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
        return text if re.fullmatch(r"([^%]|%[YymdbBHIMSfpj])+", text) else None
    known = {in_words(own).casefold(): own for own in (*_SEPARATED, *_DIGITS_ONLY, _YEAR)}
    return known.get(text.casefold())
