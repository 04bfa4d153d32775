"""When predictions are made: the span that data covers, the cut-offs in it, and parts whose windows do not overlap."""

import math
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import pandas as pd

from glassgraph.data.databases.outcomes import duration, moment
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions
from glassgraph.schema.databases import Forecast, date_words, duration_words
from glassgraph.schema.messages import remedy

MOST_CUT_OFFS = 5000
DAY = timedelta(days=1)
_STRAY_SHARE = 0.01
_STRAY_GAPS = 3
_CUT_OFFS_FOR_EACH_TESTED = 6
_PARTS = {"train": "train on", "val": "validate on", "test": "test on"}


class Span(NamedTuple):
    """The time that a table's rows cover.

    Attributes:
        longest_gap: Between two of its rows, leaving the earliest and the latest few aside.
        strays: How many rows lie far outside it.
    """

    start: datetime
    end: datetime
    longest_gap: timedelta
    strays: int


def span_of(rows: "pd.Series[int]", within: timedelta) -> Span:
    """Find the span of `rows`, which counts them by time, in order. A few rows of 1900 or 2099 do not stretch it."""
    times = pd.DatetimeIndex(rows.index)
    shares = rows.cumsum().to_numpy() / rows.sum()
    gaps = pd.Series(times[1:] - times[:-1])
    few = max(_STRAY_SHARE, 1.5 / rows.sum())
    is_early = shares[:-1] < few
    is_late = shares[:-1] > 1 - few
    longest = max([DAY, *gaps[~is_early & ~is_late].nlargest(1)])
    is_wide = gaps > max(within, _STRAY_GAPS * longest)
    first = max(gaps.index[is_wide & is_early], default=-1) + 1
    last = min(gaps.index[is_wide & is_late & (gaps.index >= first)], default=len(gaps))
    strays = int(rows.sum() - rows.iloc[first : last + 1].sum())
    return Span(times[first].to_pydatetime(), times[last].to_pydatetime(), longest, strays)


def first_dates(options: ReadOptions) -> tuple[datetime | None, datetime | None]:
    """Return the dates from which rows validate and are tested, where the options give them."""
    val_from = moment(options.val_from, "val_from") if options.val_from else None
    test_from = moment(options.test_from, "test_from") if options.test_from else None
    if val_from and test_from and val_from >= test_from:
        raise InputError("Validation must begin before the test does.", remedy("Give an earlier date", "val_from"))
    return val_from, test_from


def schedule(forecast: Forecast, span: Span, options: ReadOptions) -> dict[datetime, str]:
    """Return each cut-off's part, in order. All windows lie in the span, and none reaches into the next part."""
    within, every = forecast.within, forecast.every
    if (span.end - span.start) / every > MOST_CUT_OFFS:
        raise InputError(f"That makes over {MOST_CUT_OFFS:,} cut-offs.", remedy("Space them more widely", "every"))
    clearance = math.ceil(within / every) * every
    val_from, test_from = first_dates(options)

    def back_from(last: datetime) -> list[datetime]:
        return [last - step * every for step in reversed(range(math.ceil((last - span.start) / every)))]

    def onward(first: datetime, end: datetime) -> list[datetime]:
        """Those from `first` on whose windows are over by `end`."""
        return [date for date in steps_from(first, forecast, end) if date > span.start]

    grid = back_from(span.end - within)
    tested = max(len(grid) // _CUT_OFFS_FOR_EACH_TESTED, 1)
    if val_from:
        tested = max(sum(date >= val_from for date in grid) // 2, 1)
    parts = {"test": onward(test_from, span.end) if test_from else grid[-tested:]}
    if parts["test"]:
        earlier = back_from(parts["test"][0] - clearance)
        parts["val"] = onward(val_from, parts["test"][0]) if val_from else earlier[-max(len(earlier) // 5, 1) :]
    if parts.get("val"):
        parts["train"] = back_from(parts["val"][0] - clearance)
    if empty := [part for part in reversed(_PARTS) if not parts.get(part)]:
        given = [remedy("Or give another date", name) for name in ("val_from", "test_from") if getattr(options, name)]
        raise InputError(
            f"No cut-off is left to {_PARTS[empty[0]]}. The rows of {forecast.outcome.table!r} run from "
            f"{date_words(span.start)} to {date_words(span.end)}, and training, validation and test each need a whole "
            f"window of {duration_words(within)} in that time.",
            remedy("Shorten the window", "within"),
            *given,
        )
    return {date: part for part in _PARTS for date in parts[part]}


def steps_from(first: datetime, forecast: Forecast, end: datetime) -> list[datetime]:
    """List the cut-offs from `first` on whose windows are over by `end`."""
    count = (end - forecast.within - first) // forecast.every + 1
    if count > MOST_CUT_OFFS:
        raise InputError(f"From {date_words(first)} on, that makes over {MOST_CUT_OFFS:,} cut-offs.")
    return [first + step * forecast.every for step in range(count)]


def separated(
    parts: "pd.Series[Any]", times: "pd.Series[Any]", options: ReadOptions, is_given: bool
) -> "pd.Series[Any]":
    """Divide a hand-made table's labelled rows so that no row's window reaches past the start of a later part.

    Args:
        parts: Each row's part so far.
        times: Each row's time.
        is_given: Whether the user made those parts. Then rows are only taken out of them.

    Returns:
        Each row's part, or null if it is in none.
    """
    ends = times + (duration(options.within, "within") if options.within else timedelta())
    val_from, test_from = first_dates(options)
    if test_from:
        parts = parts.mask(parts == "test", "train").mask(times >= test_from, "test")
    parts = parts.mask((parts != "test") & ((ends > times[parts == "test"].min()) | times.isna()))
    is_early = parts.isin(["train", "val"])
    # Validation rows that were drawn at random lie among the training rows.
    if val_from or test_from or not is_given or not times[parts == "val"].min() > times[parts == "train"].max():
        start = val_from or times[is_early].quantile(0.75, interpolation="higher")
        parts = parts.mask(is_early, "train").mask(is_early & (times >= start), "val")
    parts = parts.mask((parts == "train") & (ends > times[parts == "val"].min()))
    if empty := [part for part in reversed(_PARTS) if not (parts == part).any()]:
        raise InputError(
            f"No row is left to {_PARTS[empty[0]]}, once each part's windows must end before the next part begins.",
            remedy("Shorten the window", "within"),
            remedy("Or let the test begin on another date", "test_from"),
        )
    return parts
