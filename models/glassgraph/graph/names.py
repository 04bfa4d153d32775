"""Lists of names: keeping them distinct, and quoting them in messages."""

from collections import Counter
from collections.abc import Iterable, Sequence

from glassgraph.errors import InputError


def some(names: Sequence[str], most: int = 5) -> str:
    """Quote the first few names and count the rest, as in `'a', 'b' and 3 more`."""
    quoted = ", ".join(repr(name) for name in names[:most])
    if len(names) <= most:
        return quoted
    return f"{quoted} and {len(names) - most:,} more"


def require_distinct(names: Sequence[str], kind: str) -> None:
    """Refuse names that repeat. `kind` says what they are, such as "node id"."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Each {kind} must be different, but these repeat: {some(repeated)}.")


def distinct_names(names: Iterable[str]) -> list[str]:
    """Return column names in which an empty or repeated one is told apart by its position."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given.strip() or f"column {position}"
        while name in taken:
            name += f" (column {position})"
        taken[name] = None
    return list(taken)
