"""Dates and durations as people write them. One function both tests a format on a column and converts it."""

import re
import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glassgraph.data.columns import zones
from glassgraph.data.columns.column import Column, Numbers
from glassgraph.data.formats.table import matches

Stamps = NDArray[np.datetime64]

ISO = "iso"
"""Also what else can mean one day only: the year comes first, or the month has its name."""
DAY_FIRST = "%d/%m/%Y"
MONTH_FIRST = "%m/%d/%Y"
"""These two take any separator, and a year of two digits."""
WRITTEN = (ISO, DAY_FIRST, MONTH_FIRST)
COMPACT = "%Y%m%d"
YEAR = "%Y"
MONTH = "%Y-%m"
DURATION = "duration"
STEPS = "steps"
"""Plain numbers that put rows in order. Each step is held as a second since 1970."""
_UNIX = "unix time"
_JULIAN_DAYS = "julian days"
_JULIAN_DAY_NUMBERS = "julian day numbers"
_DAY_COUNTS = {
    # The lowest and highest that are taken for a date, and the count at the start of 1970.
    _JULIAN_DAY_NUMBERS: (2_400_000, 2_500_000, 2_440_588),
    _JULIAN_DAYS: (2_400_000, 2_500_000, 2_440_587.5),
    "excel serials": (20_000, 60_000, 25_569),
}
DIGITS = (COMPACT, "%y%m%d", "%d%m%Y", "%m%d%Y", "%d%m%y", "%m%d%y", "%Y%m", _UNIX, *_DAY_COUNTS)
_LETTERS = {"%Y": "YYYY", "%y": "YY", "%m": "MM", "%d": "DD", "%b": "Mon", "%B": "Month"}

_SHORT_FORMAT = re.compile(r"%[dm][/.-]%[dm][/.-]%[Yy]")
_SHORT = r"(\d\d?)[/.-](\d\d?)[/.-]((?:1[6-9]|2[01])?\d\d)"
_MONTH_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_FIRST = r"\d{4}[/.-]\d\d?[/.-]\d\d?([ T].*)?|\d{4}-\d\d"
_PLAIN = rf"{_YEAR_FIRST}|(\d\d?[ -])?{_MONTH_NAME}\.?[ -]\d.*\d|\d\d{_MONTH_NAME}\d{{4}}"
DATE = rf"({_SHORT}|{_PLAIN})([ T,].*)?"
_STAMP = (
    r"^(?s:(?P<day>.*?))(?:[ T,]+(?P<hours>[01]?\d|2[0-4])[:.](?P<minutes>[0-5]\d)"
    rf"(?:[:.](?P<seconds>[0-6]\d(?:\.\d+)?))? ?(?P<half>[AaPp][Mm])? ?(?P<zone>{zones.ZONE})?)?$"
)
_DURATION = (
    r"(?i)^(?:(?P<years>[+-]?\d+) years? ?)?(?:(?P<months>[+-]?\d+) mon(?:th)?s? ?)?(?:(?P<days>[+-]?\d+) days?,? ?)?"
    r"(?:(?P<sign>[+-])?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AP]M)?(?:[+-]\d\d(?::\d\d)?)?)?$"
)
_FIRST_TRIED = 100
# Digits such as 210305 fit several formats. The wrong ones scatter a few years of dates over decades.
_LEAST_FOR_SPAN = 12
_SPAN_RATIO = 3


class DateFit(NamedTuple):
    """How a column's distinct values come out under one format."""

    format: str
    stamps: Stamps


def timestamps(texts: pd.Series, date_format: str, zone: str | None = None) -> Stamps:
    """Read texts in a format, or else in ISO's. What fits neither is NaT.

    Args:
        texts: A blank is the empty string.
        date_format: One of this module's, or one of `strptime`. A time of day and a zone may follow any.
        zone: The zone in which the result is wanted, and in which a time without one is. None is UTC.
    """
    if date_format == ISO:
        # Most long columns are plain ISO, which Arrow reads many times as fast.
        with suppress(pa.ArrowInvalid):
            return np.asarray(pa.array(texts.mask(texts == "")).cast(pa.timestamp("us")), "M8[us]")
    stamps = in_format(texts, date_format, zone)
    is_left = np.isnat(stamps) & (texts != "").to_numpy()
    if date_format != ISO and is_left.any():
        stamps[is_left] = timestamps(texts[is_left], ISO, zone)
    return stamps


def in_format(texts: pd.Series, date_format: str, zone: str | None = None) -> Stamps:
    """Do what `timestamps` does, without falling back on ISO's format."""
    texts = texts.reset_index(drop=True)
    if date_format in (STEPS, _UNIX, *_DAY_COUNTS):
        return _counted(pd.to_numeric(texts, errors="coerce").to_numpy(float), date_format, zone)
    parts = _parts(texts.str.replace(r"^(\d{8}|.*T)(\d\d)(\d\d)(\d\d)(Z?)$", r"\1 \2:\3:\4\5", regex=True), _STAMP)
    if re.search("%[HI]", date_format):
        bare = texts.mask(parts["zone"] != "", texts.str.replace(f" ?({zones.ZONE})$", "", regex=True))
        stamps = _parsed(bare, date_format)
    else:
        codes, days = pd.factorize(parts["day"])
        stamps = _days(pd.Series(days), date_format)[codes] + (_clock(parts) * 1e6).round().astype("m8[us]")
    for written, places in parts.groupby("zone").indices.items():
        # Letters that stand for several zones are taken to mean `zone` itself.
        if source := zones.as_option(str(written)):
            stamps[places] = zones.converted(stamps[places], source, zone)
    return stamps


def _days(texts: pd.Series, date_format: str) -> Stamps:
    if date_format == ISO:
        stamps = _parsed(texts.where(matches(texts, _PLAIN)), "ISO8601")
        is_left = np.isnat(stamps) & matches(texts, _PLAIN)
        stamps[is_left] = _parsed(texts[is_left], "mixed")
        return stamps
    if _SHORT_FORMAT.fullmatch(date_format):
        parts = texts.str.extract(f"^{_SHORT}$")
        day, month = (parts[0], parts[1]) if is_day_first(date_format) else (parts[1], parts[0])
        century = np.select([parts[2].str.len() == 4, parts[2] < "69"], ["", "20"], "19")
        return _parsed(century + parts[2] + "-" + month + "-" + day, "%Y-%m-%d")
    if date_format not in (*DIGITS, YEAR):
        return _parsed(texts, date_format)
    # Digits that were stored as a number have lost their leading zeros, and may have gained a decimal point.
    width = len(in_words(date_format))
    digits = texts.str.replace(r"\.0+$", "", regex=True)
    stamps = _parsed(digits.str.zfill(width).where(matches(digits, rf"\d{{{width - 3},{width}}}")), date_format)
    stamps[(stamps < np.datetime64("1600")) | (stamps >= np.datetime64("2200"))] = np.datetime64("NaT")
    return stamps


def _parsed(texts: pd.Series, date_format: str) -> Stamps:
    with warnings.catch_warnings(action="ignore"):
        stamps = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    return np.array(stamps.dt.tz_localize(None), "M8[us]")


def _counted(counts: Numbers, date_format: str, zone: str | None) -> Stamps:
    if date_format == STEPS:
        return (np.where(np.abs(counts) < 9e9, counts, np.nan) * 1e6).round().astype("M8[us]")
    if date_format == _UNIX:
        # From 1973 to 2286, the size of a count tells seconds from thousandths, millionths and billionths.
        units = [1e0, 1e3, 1e6, 1e9]
        sizes = [(counts >= 1e8 * unit) & (counts <= 1e10 * unit) for unit in units]
        microseconds = counts * np.select(sizes, [1e6 / unit for unit in units], np.nan)
        return zones.converted(microseconds.round().astype("M8[us]"), "UTC", zone)
    lowest, highest, origin = _DAY_COUNTS[date_format]
    counts = np.where((counts >= lowest) & (counts <= highest), counts, np.nan)
    if date_format == _JULIAN_DAY_NUMBERS:
        counts[counts % 1 > 0] = np.nan
    return (((counts - origin) * 86400).round() * 1e6).astype("M8[us]")


def _parts(texts: pd.Series, pattern: str) -> pd.DataFrame:
    """Return the named groups of a pattern, which are empty where they took no part."""
    found = pa.chunked_array(pc.extract_regex(pa.chunked_array(pa.array(texts)), pattern))
    names = [field.name for field in found.type]
    frame: pd.DataFrame = pa.table([part.fill_null("") for part in found.flatten()], names).to_pandas()
    return frame


def _amount(part: pd.Series) -> Numbers:
    return np.asarray(pa.array(part.mask(part == "", "0").str.lstrip("+")).cast(pa.float64()))


def _clock(parts: pd.DataFrame) -> Numbers:
    """Return the seconds that a clock shows."""
    hours = _amount(parts["hours"])
    hours = np.where(parts["half"] == "", hours, hours % 12 + 12 * matches(parts["half"], "pm"))
    return 3600 * hours + 60 * _amount(parts["minutes"]) + _amount(parts["seconds"])


def seconds(texts: pd.Series) -> Numbers:
    """Read durations, such as `3 days 04:05:06`, and times of day, which count from midnight. Others are NaN."""
    parts = _parts(texts, _DURATION)
    days = 365.25 * _amount(parts["years"]) + 30 * _amount(parts["months"]) + _amount(parts["days"])
    total = 86400 * days + np.where(parts["sign"] == "-", -1, 1) * _clock(parts)
    # Beside 1:02:10, or past 24 hours, 45:30 may be minutes and seconds.
    is_short = (parts["hours"] != "") & (parts["seconds"] == "")
    is_unclear = is_short & ((parts["seconds"] != "").any() | (_amount(parts["hours"]) > 24))
    return np.where((parts != "").any(axis=1) & ~is_unclear, total, np.nan)


def zones_in(texts: pd.Series) -> set[str]:
    """Return the zones that dates name, as they are written. An empty one stands for those that name none."""
    return set(_parts(texts, _STAMP)["zone"].unique())


def best_fits(column: Column, formats: list[str], day_first: bool | None) -> list[DateFit]:
    """Find the formats that read the most values of a column. Several are returned only if nothing decides.

    Args:
        column: It may hold anything.
        formats: Those to try. Of two that give the same dates, the earlier stands.
        day_first: What to assume where the values leave it open.
    """
    first = column.known[:_FIRST_TRIED]
    others = first[np.isnat(timestamps(first, ISO))] if len(formats) > 1 else first
    fits: list[DateFit] = []
    for own in formats:
        if own != formats[0] and len(others) and 2 * np.isnat(in_format(others, own)).sum() > len(first):
            continue
        stamps = timestamps(column.texts.mask(column.absent, ""), own)
        if not any(np.array_equal(stamps, fit.stamps, equal_nan=True) for fit in fits):
            fits.append(DateFit(own, stamps))
        # Whole Julian days have one meaning, as ISO's dates have.
        if own in (ISO, _JULIAN_DAY_NUMBERS) and (~np.isnat(stamps) | column.absent).all():
            break
    unread = [np.isnat(fit.stamps).sum() for fit in fits]
    fits = [fit for fit, count in zip(fits, unread, strict=True) if count == min(unread)]
    if day_first is not None:
        fits = [fit for fit in fits if is_day_first(fit.format) == day_first] or fits
    if len(fits) > 1 and fits[0].format in DIGITS and len(column.known) >= _LEAST_FOR_SPAN:
        spans = [np.ptp(fit.stamps[~np.isnat(fit.stamps)].astype(np.int64)) for fit in fits]
        fits = [fit for fit, span in zip(fits, spans, strict=True) if span <= _SPAN_RATIO * min(spans)]
    return fits


def shown_day_order(columns: list[Column]) -> bool | None:
    """Return whether the day comes first, if a date such as 25/02/2024 shows it, and none shows the opposite."""
    day = r"(1[3-9]|2\d|3[01])"
    month = r"(0?\d|1[0-2])"
    patterns = {True: rf"{day}[/-]{month}[/-]\d\d.*", False: rf"{month}[/-]{day}[/-]\d\d.*"}
    dated = [column for column in columns if column.is_text and matches(column.known[:_FIRST_TRIED], DATE).all()]
    orders = [order for order, pattern in patterns.items() if any(own.matches(pattern).any() for own in dated)]
    return orders[0] if len(orders) == 1 else None


def is_absolute(date_format: str | None) -> bool:
    """Say whether a format counts from a moment, so that it needs no zone."""
    return date_format in (_UNIX, STEPS)


def is_day_first(date_format: str) -> bool:
    """Say whether a format begins with the day."""
    return date_format.startswith("%d")


def in_words(date_format: str) -> str:
    """Write a format as people do, such as YYMMDD."""
    if date_format == ISO:
        return "YYYY-MM-DD"
    for code, letters in _LETTERS.items():
        date_format = date_format.replace(code, letters)
    return date_format


def from_words(text: str) -> str | None:
    """Turn a format such as YYMMDD into that of `strptime`. One that holds a % is taken to be that already."""
    if text.casefold() in (_UNIX, *_DAY_COUNTS):
        return text.casefold()
    if "%" not in text:
        codes = {letters.casefold(): code for code, letters in _LETTERS.items()}
        text = re.sub("yyyy|yy|month|mon|mm|dd", lambda found: codes[found[0]], text.casefold())
    # A zone at the end is read under any format.
    text = re.sub(r" ?%[zZ]$", "", text)
    codes_used = re.findall("%.?", text)
    is_valid = 0 < len(codes_used) == len(set(codes_used)) and re.fullmatch(r"([^%]|%[YymdbBHIMSfpj])+", text)
    return text if is_valid else None
