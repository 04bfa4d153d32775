"""A matrix whose rows and columns are different things, such as people and the events that they attended."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import scipy

from glassgraph.data.columns.names import LABELS, ROW_NUMBERS, is_header_word
from glassgraph.data.formats.adjacency import are_joined, from_matrix, read_as, which_layout
from glassgraph.data.formats.heading import SAMPLE_ROWS
from glassgraph.data.formats.table import Table, as_text, from_frame, key_of, matches
from glassgraph.schema import ReadOptions


def two_mode(table: Table, others: Sequence[Table], options: ReadOptions) -> list[Table]:
    """Return the tables of such a matrix's nodes and edges, or none if the table is no such matrix."""
    if not _is_two_mode(table, others, options):
        return []
    corner, *columns = table.columns
    rows = table.texts(corner)
    numbers = table.frame[columns].apply(as_text).replace("", "0").apply(pd.to_numeric, errors="coerce")
    if numbers.isna().any(axis=None):
        return []
    entries = scipy.sparse.coo_array(numbers.to_numpy(dtype=float))
    size = len(rows) + len(columns)
    square = scipy.sparse.coo_array((entries.data, (entries.row, entries.col + len(rows))), shape=(size, size))
    notes = [read_as(table.name, "a matrix that links its rows to its columns")]
    edges = from_matrix(table.name, square, [*rows, *columns])
    edges = replace(edges, directed=False, notes=notes, left_out=table.left_out)
    if set(rows).isdisjoint(columns) and any(_holds(other, columns) for other in others):
        return [edges]
    nodes = [
        replace(from_frame(pd.DataFrame({"id": ids}), table.name), key="id", spaces={"id": kind})
        for kind, ids in (("node", rows), ("column", columns))
    ]
    return [*nodes, replace(edges, spaces={"source": "node", "target": "column"})]


def _is_two_mode(table: Table, others: Sequence[Table], options: ReadOptions) -> bool:
    """A table of nodes with flags looks the same, so it counts only where nothing else could be the edges."""
    corner, *columns = table.columns or [""]
    if options.layout not in (None, "adjacency-matrix") or table.ends or table.key or not table.named:
        return False
    is_role = (is_header_word(name) or key_of(name) in (*LABELS, key_of(options.label or "y")) for name in columns)
    if len(columns) < 2 or any(is_role):
        return False
    cell = r"[\d.]*" if options.layout else r"([01](\.0)?)?"
    if not all(matches(table[name].head(SAMPLE_ROWS), cell).all() for name in columns) or not table[corner].is_unique:
        return False
    rows = table.texts(corner)
    are_only_numbered = all(map(str.isdecimal, columns)) and len(rows) != len(columns)
    if not (are_only_numbered or set(rows).isdisjoint(columns)) or are_joined(rows, others):
        return False
    if options.layout:
        return not any(other.ends for other in others)
    if any(other.ends or _is_square(other) or not other.frame.iloc[:, 0].is_unique for other in others):
        return False
    if corner not in ROW_NUMBERS and not is_header_word(corner) and len(columns) > 2 and not options.smiles:
        raise which_layout(table.name, "adjacency-matrix")
    return corner in ROW_NUMBERS


def _is_square(table: Table) -> bool:
    return abs(len(table) - len(table.columns)) <= 1


def _holds(table: Table, ids: Sequence[str]) -> bool:
    return any(as_text(cells).isin(ids).sum() >= len(ids) / 2 for _, cells in table.frame.items() if cells.is_unique)
