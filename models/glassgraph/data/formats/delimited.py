"""Text tables: CSV, TSV and whitespace. Arrow parses them, once their first rows have shown the dialect."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from glassgraph.data.columns.names import is_header_word
from glassgraph.data.formats import adjacency
from glassgraph.data.formats.heading import COMMENT, SAMPLE_ROWS, Heading, find_heading, is_comment, width_of
from glassgraph.data.formats.table import Table, as_text, from_text, is_blank, matches
from glassgraph.errors import InputError
from glassgraph.graph.limits import LIMITS, require_within
from glassgraph.graph.names import distinct_names
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import note, remedy

_SAMPLE_BYTES = 2**21
# In order of trust, since a comma or a space may be part of a value.
_DELIMITERS = "\t;|, "
DECIMALS = {",": ".", ";": ","}
_QUOTED = rb'"(?:[^"]|"")*+"'


def read_delimited(name: str, text: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `text`, whose lines end in a line feed, as a table or an adjacency list."""
    stated = re.match(rb'"?sep=([ -~\t])"?\n', text)
    if stated:
        text = text[stated.end() - 1 :]
    # Counting lines takes time, and an edge takes at least four bytes.
    if len(text) > 4 * LIMITS["edges"]:
        require_within("edges", text.count(b"\n") - SAMPLE_ROWS, name)
    lines = text[:_SAMPLE_BYTES].decode(errors="ignore").split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    delimiter = stated[1].decode() if stated else delimiter_of(lines, name)
    sample = [row for line in lines for row in _rows([line], delimiter) or [[]]]
    if adjacency.is_list(name, sample, options):
        return adjacency.from_lists(name, _rows(text.decode().split("\n"), delimiter))

    heading = find_heading(name, sample, options.header)
    require_within("columns", len(heading.names), name)
    if options.header is None and not heading.named and lines[0] == ",".join(map(str, range(len(heading.names)))):
        cause = f"{name}: the first row, {lines[0][:20]!r}, is read as data."
        heading.notes.append(note(cause, remedy("Read it as names", "header", True)))
    table = _parsed(name, text, delimiter, heading)
    # SNAP calls a graph directed even if it lists each edge both ways, so there the edges decide.
    says_directed = re.search(r"(?i)(?<!un)directed graph|% asym", "\n".join(lines[: heading.start]))
    return replace(table, decimal=DECIMALS.get(delimiter), directed=None if says_directed else False)


def without_stray_rows(table: Table, heading: Heading) -> Table:
    """Drop the comments and repeated headers that stand between the rows."""
    first = table.frame.iloc[:, 0]
    if first.dtype != "str":
        return table
    suspects = np.flatnonzero(((first >= "#") & (first < "&")) | (first == heading.names[0]))
    if not len(suspects):
        return table
    rows = table.frame.iloc[suspects].apply(as_text)
    is_stray = matches(rows.iloc[:, 0], COMMENT) & (is_blank(rows.iloc[:, -1]) | matches(rows.iloc[:, 0], "[#%]+"))
    is_stray |= (rows == heading.names).all(axis=1).to_numpy()
    return table.take(np.delete(np.arange(len(table)), suspects[is_stray])) if is_stray.any() else table


def _parsed(name: str, text: bytes, delimiter: str, heading: Heading) -> Table:
    text = _without_padding(text, delimiter)
    start = 0
    for _ in range(heading.start):
        start = text.find(b"\n", start) + 1 or len(text)
    names = [str(at) for at in range(len(heading.names))]
    whole_numbers = _whole_numbers(text, start, delimiter, names)
    if whole_numbers is not None:
        frame = whole_numbers.set_axis(distinct_names(heading.names), axis=1)
        frame.index += heading.start + 1
        return Table(name, frame, named=heading.named, notes=heading.notes)
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    has_quotes = text.find(b'"', start) >= 0
    # Cells are read as text, since 007 may be an id, and 1,5 a number.
    try:
        rows = _arrow_table(text, start, delimiter, names, pa.large_string(), has_quotes)
    except pa.ArrowInvalid:
        rows = _arrow_table(text, start, delimiter, names, pa.large_string(), has_quotes, set_aside)
    cells = {position: next(iter(_rows([line], delimiter)), []) for position, line in uneven.items()}
    cells = {position: [] if is_comment(row) else row for position, row in cells.items()}
    rows = _with_rows(rows, cells)

    lines: Any = range(heading.start + 1, heading.start + 1 + len(rows))
    if has_quotes:
        breaks = sum(np.asarray(pc.count_substring(column, "\n")) for column in rows.columns)
        lines = np.asarray(lines) + np.cumsum(breaks) - breaks
        _check_quotes(name, text[start:], lines, np.asarray(breaks), heading.notes)
    _check_widths(name, {int(lines[position]): row for position, row in cells.items()}, heading)
    table = from_text(name, heading.names, rows.columns, lines, named=heading.named, notes=heading.notes)
    return without_stray_rows(table, heading)


def _arrow_table(
    text: bytes, start: int, delimiter: str, names: list[str], kind: Any, has_quotes: bool, on_uneven_row: Any = None
) -> pa.Table:
    """Parse the text from `start` on, into cells of one type. Arrow numbers an uneven row only on a single thread."""
    parsing = arrow_csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False, invalid_row_handler=on_uneven_row
    )
    block_size = 2**30 if has_quotes and on_uneven_row else 2**22
    return arrow_csv.read_csv(
        pa.BufferReader(pa.py_buffer(text).slice(start) if start < len(text) else b"\n"),
        arrow_csv.ReadOptions(column_names=names, use_threads=on_uneven_row is None, block_size=block_size),
        parsing,
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, kind), check_utf8=False, null_values=[]),
    )


def _whole_numbers(text: bytes, start: int, delimiter: str, names: list[str]) -> pd.DataFrame | None:
    """Return the rows if all their cells are plain whole numbers, as those of most long edge lists are."""
    first_rows = text[start : start + 2**16]
    if (
        first_rows.translate(None, b"0123456789\n" + delimiter.encode())
        or text.find(b"x", start) + text.find(b"X", start) > -2
    ):
        return None
    kind = pa.int64() if re.search(rb"\d{10}", first_rows) else pa.int32()
    try:
        rows = _arrow_table(text, start, delimiter, names, kind, has_quotes=False)
    except pa.ArrowInvalid:
        return None
    # Whatever Arrow passed over, such as the zeros of 007, makes the text longer than the numbers' digits.
    length = 2 * len(rows) * len(names)
    for chunk in (chunk.to_numpy() for column in rows.columns for chunk in column.chunks):
        length += sum(int(np.count_nonzero(chunk >= 10**power)) for power in range(1, len(str(chunk.max(initial=0)))))
    if length != len(text) - start + (not text.endswith(b"\n")):
        return None
    return pd.DataFrame({name: rows[name].to_numpy() for name in names}, copy=False)


def _without_padding(text: bytes, delimiter: str) -> bytes:
    """Remove the spaces that align columns or precede a quote, which Arrow would take for data."""
    if delimiter == " " and any(padding in text for padding in (b"  ", b"\t", b"\n ", b" \n")):
        text = re.sub(rb"(?m)^[ \t]+|[ \t]+$", b"", text)
        return re.sub(rb"(%b)|[ \t]{2,}|\t" % _QUOTED, lambda found: found[1] or b" ", text)
    if b'"' in text and delimiter.encode() + b' "' in text:
        return re.sub(rb"(?m)(^|%b) *(%b)" % (re.escape(delimiter.encode()), _QUOTED), rb"\1\2", text)
    return text.lstrip(b" ")


def _with_rows(rows: pa.Table, uneven: dict[int, list[str]]) -> pa.Table:
    """Put rows with too few or too many cells back at their positions, cut or padded to the table's width."""
    if not uneven:
        return rows
    columns = [[row[at] if at < len(row) else "" for row in uneven.values()] for at in range(rows.num_columns)]
    positions = np.append(np.delete(np.arange(len(rows) + len(uneven)), list(uneven)), list(uneven))
    return pa.concat_tables([rows, pa.table(columns, schema=rows.schema)]).take(np.argsort(positions))


def _check_quotes(name: str, body: bytes, lines: np.ndarray, breaks: np.ndarray, notes: list[str]) -> None:
    """A stray quote swallows the rows below it: all of them, or those up to the next quote."""
    if not breaks.any():
        return
    last_row = body.split(b"\n", int(lines[-1] - lines[0]))[-1]
    if breaks[-1] and last_row.count(b'"') % 2:
        raise InputError(f"{name} line {lines[-1]} cannot be read: a double quote is never closed.")
    spanning = lines[breaks > 0]
    notes.append(f"{name}: rows whose quoted text spans several lines: {len(spanning):,}, first on line {spanning[0]}.")


def _check_widths(name: str, uneven: dict[int, list[str]], heading: Heading) -> None:
    width = len(heading.names)
    data = {line: row for line, row in uneven.items() if width_of(row)}
    for line, row in data.items():
        if width_of(row) > width:
            raise InputError(
                f"{name} line {line} has {width_of(row)} cells, and the table has {width} columns. A value that holds "
                "the delimiter must stand in double quotes.",
                remedy("Read lists of neighbours", "layout", "adjacency-list"),
            )
    short = [line for line, row in data.items() if len(row) < width]
    if short:
        heading.notes.append(
            f"{name}: rows with too few cells, read as ending in empty ones: {len(short):,}, first on line {short[0]}."
        )


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True))
    return rows


def delimiter_of(lines: Sequence[str], name: str) -> str:
    """Return the delimiter that cuts the most rows into the same number of cells."""
    data = [line for line in lines if line.strip() and not is_comment([line])]

    def score(delimiter: str) -> float:
        rows = _rows(data, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # A lone column of names has spaces in it too, but not in its header.
        if not widths or (delimiter == " " and len(rows[0]) == 1 and name.lower().endswith(".csv")):
            return 0
        [(width, count)] = widths.most_common(1)
        # The rows of an adjacency list are all cut, but unevenly.
        steadiness = max(min(count / len(rows), 0.8), 0.45 * widths.total() / len(rows))
        # A list inside a column, such as a;b, cuts the rows evenly too, but not the header.
        cuts_header = any(len(row) == width and any(map(is_header_word, row)) for row in rows[:5])
        return steadiness + 0.5 * cuts_header + 0.1 * (len(rows[0]) == width) - 0.15 * (delimiter == " ")

    best = max(_DELIMITERS, key=score)
    if score(best) >= 0.2:
        return best
    return " " if name.lower().endswith(adjacency.LIST_SUFFIXES) else ","
