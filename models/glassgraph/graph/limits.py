"""The largest inputs that are read. Anything larger is refused before it is built."""

from glassgraph.errors import InputError

LIMITS = {
    "bytes": 4 * 2**30,
    "files": 1000,
    "columns": 20_000,
    "cells in a sheet": 50_000_000,
    "nodes": 20_000_000,
    "edges": 100_000_000,
    "encoded features": 20_000,
    "cells of features": 2_000_000_000,
}


def require_within(what: str, count: int, where: str) -> None:
    """Refuse a `count` of `what`, a key of `LIMITS`, that is too large. `where` names the input."""
    if count > LIMITS[what]:
        raise InputError(f"{where} has over {LIMITS[what]:,} {what}, which is the limit. Use a part of it.")
