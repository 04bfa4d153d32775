"""Time zones. All times of a database are held as the clocks of one zone show them, so that a day is the same day."""

import re
import zoneinfo
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glassgraph.errors import InputError

ZONE = r"Z|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[A-Z]{3,5}|[A-Z]\w+/[\w/-]+"
_OFFSET = r"(?:UTC|GMT)?([+-])([01]?\d):?([0-5]\d)?"
# CST, IST and BST are not here, since each stands for several zones.
_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}


@lru_cache
def as_option(written: str) -> str | None:
    """Return a zone as `--zone` takes it, or None if the letters do not settle which it is."""
    if written in _HOURS:
        return f"{_HOURS[written]:+03}:00" if _HOURS[written] else "UTC"
    if offset := re.fullmatch(_OFFSET, written):
        sign, hours, minutes = offset.groups("00")
        return f"{sign}{hours:0>2}:{minutes}" if int(hours) or int(minutes) else "UTC"
    return written if "/" in written and written in zoneinfo.available_timezones() else None


def checked(zone: str) -> str:
    """Return the zone that an option names, or refuse."""
    if known := as_option(zone.strip()):
        return known
    raise InputError(f"{zone[:200]!r} is no time zone. Give one such as Europe/Berlin, UTC or +09:00.")


def converted(stamps: NDArray[np.datetime64], source: str, zone: str | None) -> NDArray[np.datetime64]:
    """Return what the clocks of `zone`, or of UTC, show when those of `source` show `stamps`."""
    # A stand-in such as 9999-12-31 could leave the calendar.
    is_real = (stamps > np.datetime64("1700")) & (stamps < np.datetime64("2250"))
    real = pd.DatetimeIndex(stamps[is_real])
    moments = real.tz_localize(source, ambiguous=np.zeros(len(real), bool), nonexistent="shift_forward")
    moved = stamps.copy()
    moved[is_real] = moments.tz_convert(zone or "UTC").tz_localize(None)
    return moved
