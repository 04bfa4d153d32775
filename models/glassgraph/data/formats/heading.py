"""Finding where a table begins among titles and comments, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from glassgraph.data.columns.names import is_header_word
from glassgraph.errors import InputError
from glassgraph.graph.names import some

Row = Sequence[str]
SAMPLE_ROWS = 200
COMMENT = r"\s*(#+|%+)(\s.*|$)"
"""The first cell of a comment. A hashtag as an id is not one."""
NUMBER = re.compile(r"[+\-−]?[$€£]?[\d.,']*\d[\d.,']*([eE][+-]?\d+)?%?")
_LONGEST_PREAMBLE = 30


class Heading(NamedTuple):
    """The position of the first row of data, and the columns' names, which are empty if the table is not `named`."""

    start: int
    names: list[str]
    named: bool
    notes: list[str]


def width_of(row: Row) -> int:
    """Return the number of cells, without empty ones at the end."""
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell.strip()), 0)


def is_comment(row: Row) -> bool:
    return bool(row) and re.match(COMMENT, row[0]) is not None


def find_heading(name: str, sample: Sequence[Row], header: bool | None) -> Heading:
    """Find the heading from a table's first rows. `header` says whether there is one, if the user did."""
    rows = [[cell.strip() for cell in row] for row in sample]
    used = [at for at, row in enumerate(rows) if any(row) and not is_comment(row)]
    if not used:
        raise InputError(f"{name} has no rows.")
    widths = Counter(width_of(rows[at]) for at in used)
    usual_width = max(widths, key=lambda width: (widths[width], width))
    first = _first_row(rows, used, usual_width)
    top = rows[first]
    body = [rows[at] for at in used if at > first]

    titles = [next(filter(None, rows[at]))[:60] for at in used if at < first]
    notes = [f"{name}: skipped above the table: {some(titles, _LONGEST_PREAMBLE)}."] if titles else []
    if header or (header is None and _names_columns(top, body)):
        names = [top[0].lstrip("#%") or top[0], *top[1:]]
        if len(top) == usual_width - 1 and top[0]:
            # R writes no name over its column of row names.
            names.insert(0, "")
        width = max(width_of(top), usual_width)
        return Heading(first + 1, (names + [""] * width)[:width], True, notes)

    width = max(width_of(row) for row in [top, *body])
    if first and is_comment(rows[first - 1]):
        # SNAP puts the names in the last comment.
        names = " ".join(rows[first - 1]).lstrip("#% ").split()
        if len(names) == width and any(map(is_header_word, names)):
            return Heading(first, names, True, notes)
    return Heading(first, [""] * width, False, notes)


def _first_row(rows: Sequence[Row], used: Sequence[int], usual_width: int) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    for at in used[:_LONGEST_PREAMBLE]:
        if filled[at] >= min(2, usual_width) and _is_known_header(rows, at):
            return at

    enough = min(max(2, 0.6 * usual_width), usual_width)
    first = next((at for at in used[:_LONGEST_PREAMBLE] if filled[at] >= enough), used[0])
    if usual_width == width_of(rows[used[0]]) == 2:
        # pandas leaves the name of its index empty.
        first = used[0]
    # Short lines that a blank line sets apart are a title, even if they have a delimiter in them.
    after_gap = next((at for at in used[1:4] if at > first and not filled[at - 1]), None)
    if after_gap is not None and all(filled[at] < usual_width for at in used if at < after_gap):
        return after_gap
    return first


def _is_known_header(rows: Sequence[Row], at: int) -> bool:
    """Return whether a row holds a name such as `id`, which does not come back as a value below it."""
    cells = rows[at]
    known = [position for position, cell in enumerate(cells) if is_header_word(cell)]
    if not known or (width_of(cells) >= 4 and len(set(cells)) == 1):
        return False
    if any(map(NUMBER.fullmatch, cells[:2])) and (at, known[0]) != (0, 0):
        return False
    below = [row for row in rows[at + 1 :] if row != cells]
    return not any(position < len(row) and row[position] == cells[position] for position in known for row in below)


def _names_columns(top: Row, body: Sequence[Row]) -> bool:
    if _is_known_header([top, *body], 0) or (len(top) > 1 and not top[0]):
        return True
    columns = [[row[at] for row in body if at < len(row) and row[at]] for at in range(len(top))]
    over_numbers = [top[at] for at, cells in enumerate(columns) if cells and all(map(NUMBER.fullmatch, cells))]
    if over_numbers:
        return any(not NUMBER.fullmatch(cell) and cell.lower() not in ("", "na", "nan", "?") for cell in over_numbers)
    # In a table of text, names do not come back as values, and do not look like the ids below them.
    values = {cell for row in body for cell in row if cell}
    shapes = {re.sub(r"\d+", "0", cell) for cell in columns[0]}
    return values.isdisjoint(top) and re.sub(r"\d+", "0", top[0]) not in shapes
