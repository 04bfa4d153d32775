"""Finding where a table begins among titles and comments, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from glassgraph.data.formats.names import is_header_word, plain
from glassgraph.errors import InputError

Row = Sequence[str]
_NUMBER = re.compile(r"[+\-−]?[$€£]?[\d.,']*\d[\d.,']*([eE][+-]?\d+)?%?")
_LONGEST_PREAMBLE = 30


class Heading(NamedTuple):
    """`start` is the position of the first row of data."""

    start: int
    names: list[str]
    named: bool
    notes: list[str]


def width_of(row: Row) -> int:
    """Without empty cells at the end."""
    return next((len(row) - k for k, cell in enumerate(reversed(row)) if cell.strip()), 0)


def is_comment(row: Row) -> bool:
    """A hashtag as an id is not one."""
    return bool(row) and bool(re.match(r"\s*(#+|%+)(\s|$)", row[0]))


def find_heading(name: str, sample: Sequence[Row], header: bool | None) -> Heading:
    """From a table's first rows. `header` says whether there is one, if the user did."""
    rows = [[cell.strip() for cell in row] for row in sample]
    used = [k for k, row in enumerate(rows) if any(row) and not is_comment(row)]
    if not used:
        raise InputError(f"{name} has no rows.")
    usual = max(Counter(width_of(rows[k]) for k in used).most_common(), key=lambda pair: pair[::-1])[0]
    first = _first_row(rows, used, usual)
    top, body = rows[first], [rows[k] for k in used if k > first]
    named = _names_columns(top, body) if header is None else header
    width = max(width_of(top), usual) if named else max(width_of(row) for row in [top, *body])
    titles = [next(cell for cell in rows[k] if cell) for k in used if k < first]
    notes = [f"{name}: skipped above the table: {', '.join(repr(title[:60]) for title in titles)}."] if titles else []
    if named:
        # R writes no name over its column of row names.
        shifted = len(top) == usual - 1 and bool(top[0])
        names = [""] * shifted + [
            plain(cell.lstrip("#%") if k == 0 and len(cell) > 1 else cell) for k, cell in enumerate(top)
        ]
        return Heading(first + 1, (names + [""] * width)[:width], True, notes)
    # SNAP puts the names in the last comment.
    commented = " ".join(rows[first - 1]).lstrip("#% ").split() if first and is_comment(rows[first - 1]) else []
    if len(commented) == width and any(map(is_header_word, commented)):
        return Heading(first, commented, True, notes)
    return Heading(first, [""] * width, False, notes)


def _first_row(rows: Sequence[Row], used: Sequence[int], usual: int) -> int:
    def filled(k: int) -> int:
        return sum(map(bool, rows[k]))

    full = [k for k in used[:_LONGEST_PREAMBLE] if filled(k) >= min(max(2, 0.6 * usual), usual)]
    # pandas leaves the name of its index empty.
    indexed = [k for k in used[:1] if usual == 2 and width_of(rows[k]) == 2]
    known = [k for k in used[:_LONGEST_PREAMBLE] if _is_known_header(rows, k) and filled(k) >= min(2, usual)]
    first = next(iter(known or indexed or full or used))
    # A short line that a blank line sets apart is a title, even if it has a delimiter in it.
    after = [k for k in used[1:4] if k > first and not any(rows[k - 1])]
    short = not known and after and all(filled(k) < usual for k in used if k < after[0])
    return after[0] if short else first


def _is_known_header(rows: Sequence[Row], k: int) -> bool:
    cells = rows[k]
    words = [(at, cell) for at, cell in enumerate(cells) if is_header_word(cell)]
    numeric = any(_NUMBER.fullmatch(cell) for cell in cells[:2]) and not (words and words[0][0] == 0 and k == 0)
    repeated = any(
        row[at : at + 1] == [cell] for at, cell in words for row in rows[k + 1 :] if list(row) != list(cells)
    )
    return bool(words) and not numeric and not repeated and (width_of(cells) < 4 or len(set(cells)) > 1)


def _names_columns(top: Row, body: Sequence[Row]) -> bool:
    if _is_known_header([top, *body], 0) or (len(top) > 1 and not top[0]):
        return True
    columns = [[row[at] for row in body if at < len(row) and row[at]] for at in range(len(top))]
    numeric = [at for at, cells in enumerate(columns) if cells and all(map(_NUMBER.fullmatch, cells))]
    if any(top[at] and not _NUMBER.fullmatch(top[at]) and top[at].lower() not in ("na", "nan", "?") for at in numeric):
        return True
    if numeric:
        return False
    # All text: names of columns do not come back as values, and do not look like the ids below them.
    values = {cell for row in body for cell in row}
    shapes = {re.sub(r"\d+", "0", cell) for cell in columns[0]}
    return not any(cell in values for cell in top if cell) and re.sub(r"\d+", "0", top[0]) not in shapes
