"""Time zones. All times of a database are held as the clocks of one zone show them, so that a day is the same day."""

import re
import zoneinfo

import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.databases.workspace import literal
from glassgraph.errors import InputError

_OFFSET = r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?"
_ZONED = (
    r"^(?P<clock>.*[ T]\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\.\d+)?(?: ?[AP]M)?) ?"
    r"(?P<zone>Z|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[A-Z]{3,5}|[A-Z]\w+/[\w/-]+)$"
)
# CST, IST and BST are not here, since each stands for several zones.
_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}


def zones_in(cells: pa.ChunkedArray) -> set[str]:
    """Return the zones that the cells name, as they are written. An empty one stands for the cells that name none."""
    zones = pc.struct_field(pc.extract_regex(cells, _ZONED), "zone")
    return {zone or "" for zone in zones.unique().to_pylist()}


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


def has_zone(cell: str) -> str:
    """Return the SQL that says whether the text `cell` ends in a zone. Most cells fail the first, quick tests."""
    return (
        f"length({cell}) > 13 AND (length({cell}) != 19 OR {cell}[17] != ':' OR {cell}[5] != '-') "
        f"AND regexp_matches({cell}, '{_ZONED}')"
    )


def without_zone(cell: str) -> str:
    """Return the SQL for the text of a `cell` that has a zone, up to that."""
    return f"regexp_extract({cell}, '{_ZONED}', 1)"


def converted(clock: str, cell: str, zone: str | None) -> str:
    """Return the SQL that moves the timestamp `clock` from the zone that `cell` names to `zone`.

    Letters that stand for several zones are taken to mean `zone` itself.
    """
    written = f"regexp_extract({cell}, '{_ZONED}', 2)"
    sign, hours, minutes = (f"regexp_extract({written}, '{_OFFSET}', {group})" for group in (1, 2, 3))
    offset = f"TRY_CAST({sign} || '1' AS INT) * (60 * TRY_CAST({hours} AS INT) + ('0' || {minutes})::INT)"
    by_letters = f"60 * MAP {_HOURS}[{written}]"
    by_name = f"TRY(timezone({written}, {clock})::TIMESTAMP)"
    utc = (
        f"CASE WHEN contains({written}, '/') THEN {by_name} "
        f"ELSE {clock} - to_minutes(coalesce({by_letters}, {offset})) END"
    )
    return f"coalesce({from_utc(utc, zone)}, {clock})"


def from_utc(stamp: str, zone: str | None) -> str:
    """Return the SQL for what the clocks of `zone` show at a timestamp in UTC."""
    if zone in (None, "UTC"):
        return stamp
    if offset := re.fullmatch(_OFFSET, zone or ""):
        sign, hours, minutes = offset.groups("00")
        return f"({stamp}) {sign} to_minutes({60 * int(hours) + int(minutes)})"
    return f"timezone({literal(zone or '')}, timezone('UTC', {stamp}))"
