"""Text tables: CSV, TSV and whitespace."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from glassgraph.data.core.limits import require_within
from glassgraph.data.formats.heading import Heading, find_heading, is_comment, width_of
from glassgraph.data.formats.names import is_header_word
from glassgraph.data.formats.table import Column, Table, from_arrays
from glassgraph.errors import InputError

_SAMPLE_BYTES, _SAMPLE_ROWS = 2**21, 200
# In order of trust: a comma or a space may be part of a value.
_DELIMITERS = "\t;|, "
_DECIMALS = {",": ".", ";": ","}


def read_delimited(name: str, content: bytes, header: bool | None) -> Table:
    """`content` is UTF-8."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if stated := re.match(rb'"?sep=(.)"?\n', content):
        content = content[stated.end() - 1 :]
    require_within("edges", (rows := content.count(b"\n")) - _SAMPLE_ROWS, name)
    lines = content[:_SAMPLE_BYTES].decode(errors="ignore").split("\n", _SAMPLE_ROWS)
    lines = lines[:-1] if len(lines) > 1 and (len(content) > _SAMPLE_BYTES or len(lines) > _SAMPLE_ROWS) else lines
    delimiter = stated[1].decode() if stated else _delimiter(lines, name)
    sample = list(_rows(name, lines, delimiter, strict=False))
    heading = find_heading(name, [row for _, row in sample], header)
    require_within("columns", len(heading.names), name)
    if header is None and not heading.named and lines[0] == ",".join(map(str, range(len(heading.names)))):
        heading.notes.append(
            f"{name}: the first row, {lines[0][:20]!r}, is read as data. If it is none, say so with --header."
        )
    skipped = sample[heading.start - 1][0] if heading.start else 0
    about = {"decimal": _DECIMALS.get(delimiter), "comments": "\n".join(lines[:skipped])}
    start = 0
    for _ in range(skipped):
        start = content.find(b"\n", start) + 1 or len(content)
    arrays = _quickly(memoryview(content)[start:], delimiter, len(heading.names))
    expected = rows - skipped + (not content.endswith(b"\n"))
    if arrays and len(arrays[0]) == expected:
        table = _table(name, heading, arrays, np.arange(skipped + 1, skipped + 1 + expected), **about)
        if _is_plain(table, delimiter, content, start):
            return table
    everything = _rows(name, content[start:].decode().split("\n"), delimiter, skipped)
    return from_rows(name, heading, everything, **about)


def read_rows(name: str, rows: Iterable[Sequence[str]], header: bool | None, **about: Any) -> Table:
    """A sheet's cells."""
    numbered = enumerate(rows, 1)
    sample = list(islice(numbered, _SAMPLE_ROWS))
    heading = find_heading(name, [row for _, row in sample], header)
    return from_rows(name, heading, chain(sample[heading.start :], numbered), **about)


def from_rows(name: str, heading: Heading, rows: Iterable[tuple[int, Sequence[str]]], **about: Any) -> Table:
    """The tolerant way: rows may be short, and comments and repeated headers may stand between them."""
    width, cells, lines, short = len(heading.names), [], [], []
    for line, row in rows:
        if not (used := width_of(row)) or (is_comment(row) and (used < width or row[0].strip("#% ") == "")):
            continue
        if used > width:
            raise InputError(
                f"{name} {about.get('unit', 'line')} {line} has {used} cells, and the table has {width} columns. "
                "A value that holds the delimiter must stand in double quotes."
            )
        if heading.named and [cell.strip() for cell in row[:width]] == heading.names:
            continue
        short += [line] * (len(row) < width)
        cells.append([*row, *[""] * (width - len(row))])
        lines.append(line)
    if short:
        heading.notes.append(
            f"{name}: rows with too few cells, read as ending in empty ones: {len(short):,}, first on line {short[0]}."
        )
    arrays = [pa.array([row[at] for row in cells], pa.string()) for at in range(width)]
    return _table(name, heading, arrays, np.array(lines, dtype=np.int64), **about)


def _table(name: str, heading: Heading, arrays: Sequence[Any], lines: np.ndarray, **about: Any) -> Table:
    return from_arrays(name, heading.names, arrays, lines, named=heading.named, notes=list(heading.notes), **about)


def _is_plain(table: Table, delimiter: str, content: bytes, start: int) -> bool:
    """Whether the quick reading holds nothing that the tolerant one would treat differently."""

    def has(marks: bytes, pattern: str, columns: Sequence[Column]) -> bool:
        return any(content.find(mark, start) >= 0 for mark in marks) and any(c.matches(pattern).any() for c in columns)

    first = table.columns[0]
    return not (
        has(b"#%", r"^[#%]+( |$)", [first])
        or has(b'"', '^"|"$', table.columns)
        or (table.named and first.values.index(first.name).as_py() >= 0)
        or (delimiter == " " and any(column.blank.any() for column in table.columns))
    )


def _quickly(body: memoryview, delimiter: str, width: int) -> list[Any] | None:
    names = [str(at) for at in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            arrow_csv.ReadOptions(column_names=names, block_size=2**21),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _rows(
    name: str, lines: Sequence[str], delimiter: str, skipped: int = 0, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its last line."""
    tidy = (line.replace("\t", " ").strip() for line in lines) if delimiter == " " else lines
    reader = csv.reader(io.StringIO("\n".join(tidy)), delimiter=delimiter, skipinitialspace=True)
    begun = 0
    try:
        for row in reader:
            if (
                strict
                and reader.line_num > begun + 1
                and sum(line.count('"') for line in lines[begun : reader.line_num]) % 2
            ):
                raise csv.Error("a double quote is never closed")
            begun = reader.line_num
            yield skipped + begun, row
    except csv.Error as error:
        if strict:
            raise InputError(f"{name} line {skipped + begun + 1} cannot be read: {error}.") from None


def _delimiter(lines: Sequence[str], name: str) -> str:
    """The one that cuts the most rows into the same number of cells."""
    data = [line for line in lines if line.strip() and not is_comment([line])]

    def steadiness(delimiter: str) -> float:
        rows = [row for _, row in _rows(name, data, delimiter, strict=False)]
        width, count = max(
            Counter(len(row) for row in rows if len(row) > 1).items(), key=lambda pair: pair[1], default=(0, 0)
        )
        # A lone column of names has spaces in it too, but not in its header.
        if not count or (delimiter == " " and len(rows[0]) == 1 and name.lower().endswith(".csv")):
            return 0
        # A list inside a column, such as a;b, cuts the rows evenly too, but not the header.
        known = any(len(row) == width and any(map(is_header_word, row)) for row in rows[:5])
        return min(count / len(rows), 0.8) + 0.5 * known + 0.1 * (len(rows[0]) == width) - 0.15 * (delimiter == " ")

    best = max(_DELIMITERS, key=steadiness)
    return best if steadiness(best) >= 0.2 else ","
