"""Edges that are not listed one to a row: adjacency lists, SIF, and dense and sparse matrices."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from glassgraph.data.columns.names import is_header_word
from glassgraph.data.formats.graphs import ENDS
from glassgraph.data.formats.heading import NUMBER, SAMPLE_ROWS, Row, is_comment
from glassgraph.data.formats.table import Table, as_text, from_frame, from_records
from glassgraph.data.questions import ask
from glassgraph.errors import InputError
from glassgraph.graph.limits import require_within
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import note, remedy

LIST_SUFFIXES = (".adjlist", ".adj")
_LAYOUTS = {
    "table": "A row is one edge or node, and its further cells describe it",
    "adjacency-list": "A row is a node, and then its neighbours",
    "adjacency-matrix": "A cell says whether its row's node links to its column's",
}


def is_list(name: str, sample: Sequence[Row], options: ReadOptions) -> bool:
    """Return whether the first rows of a file are each a node and its neighbours. Ask, if that is not clear."""
    rows = _filled(sample)
    if not rows or options.layout == "table" or any(is_header_word(cell) for row in rows[:5] for cell in row):
        return False
    if name.lower().endswith(LIST_SUFFIXES):
        return True
    # A header with an empty corner stands above a matrix.
    if sample[0][:1] == [""] and len({len(row) for row in sample if row}) == 1 and options.layout != "adjacency-list":
        return False
    nodes = {row[0] for row in rows}
    further = [cell for row in rows for cell in row[2:]]
    known = nodes | {row[1] for row in rows if len(row) > 1}
    if len(sample) >= SAMPLE_ROWS:
        # In a long file, most neighbours have their own rows beyond the sample, and only their looks can tell.
        shapes = {re.sub(r"\d+", "0", node) for node in nodes}
        known = {cell for cell in further if re.sub(r"\d+", "0", cell) in shapes}
    are_ids = sum(cell in known for cell in further) >= 0.7 * len(further)
    if options.layout == "adjacency-list":
        # The option holds for every file, of which one may be a table of nodes.
        return are_ids or len({len(row) for row in rows}) > 1

    widths = {len(row) for row in rows}
    if not further or len(nodes) < len(rows) or len(widths) < 2:
        return False
    if are_ids and (len(widths) > 2 or not all(map(NUMBER.fullmatch, further))):
        return True
    if are_ids or (len(widths) > 2 and max(widths) > len(rows[0])):
        raise which_layout(name, "adjacency-list")
    return False


def from_lists(name: str, rows: Iterable[Row]) -> Table:
    """Read rows that are each a node and its neighbours."""
    lists = _filled(rows)
    edges = [{"source": row[0], "target": neighbour} for row in lists for neighbour in row[1:]]
    notes = [read_as(name, "an adjacency list")]
    return from_records(name, edges, ENDS, "edge", ends=ENDS, listed=[row[0] for row in lists], notes=notes)


def read_sif(name: str, text: str) -> Table:
    """Read Cytoscape's SIF: a node, a kind of interaction, and any number of nodes. Tabs separate, if there are any."""
    delimiter = "\t" if "\t" in text else None
    rows = _filled(line.split(delimiter) for line in text.split("\n"))
    incomplete = next((row for row in rows if len(row) == 2), None)
    if incomplete:
        raise InputError(f"{name} is not SIF: the line {' '.join(incomplete)[:60]!r} lacks an interaction or a target.")
    edges = [{"source": row[0], "target": target, "interaction": row[1]} for row in rows for target in row[2:]]
    return from_records(name, edges, ENDS, "edge", ends=ENDS, listed=[row[0] for row in rows])


def read_matrix_market(name: str, text: bytes) -> Table:
    """Read a Matrix Market file. Its rows count from 1."""
    text = re.sub(rb"^\s*%+MatrixMarket", b"%%MatrixMarket", text)
    if not text.startswith(b"%%MatrixMarket"):
        # Some collections leave out the banner, which says whether the entries have values.
        kind = b"real" if len(text.rstrip().rpartition(b"\n")[2].split()) > 2 else b"pattern"
        text = b"%%MatrixMarket matrix coordinate " + kind + b" general\n" + text
    sizes = re.search(rb"(?m)^\s*(\d{1,18})\s+(\d{1,18})(?:[ \t]+(\d{1,18}))?", text)
    if sizes:
        require_within("nodes", max(int(sizes[1]), int(sizes[2])), name)
        require_within("edges", int(sizes[3] or int(sizes[1]) * int(sizes[2])), name)
    try:
        matrix = scipy.io.mmread(io.BytesIO(text.rstrip() + b"\n"))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot be read as Matrix Market ({error}).") from None
    return from_matrix(name, matrix, first_id=1)


def from_matrix(name: str, matrix: Any, ids: Sequence[str] = (), first_id: int = 0) -> Table:
    """Return the edges of a dense or sparse adjacency matrix. Without `ids`, its rows are numbered from `first_id`."""
    entries = scipy.sparse.coo_array(matrix)
    entries.eliminate_zeros()
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1]:
        raise InputError(f"{name} is no adjacency matrix, since it is not square: its shape is {entries.shape}.")
    require_within("nodes", entries.shape[0], name)
    listed = np.array(ids, dtype=object) if ids else np.arange(entries.shape[0]) + first_id
    edges = pd.DataFrame({"source": listed[entries.row], "target": listed[entries.col]})
    if (entries.data != 1).any():
        edges["weight"] = entries.data.real.astype(float)
    table = replace(from_frame(edges, name), unit="entry", ends=ENDS, directed=None)
    return replace(table, listed=list(map(str, listed.tolist())), by_position=not ids)


def unfolded(table: Table, others: Sequence[Table], options: ReadOptions) -> Table:
    """Return a table's edges if it is an adjacency matrix, and otherwise the table. Ask, if that is not clear."""
    rows, columns = table.frame.shape
    is_edge_index = rows == 2 and columns > 4 and all(dtype.kind == "i" for dtype in table.frame.dtypes)
    if is_edge_index and not table.named and not options.layout:
        edges = pd.DataFrame(table.frame.to_numpy().T, pd.RangeIndex(1, columns + 1), list(ENDS))
        notes = [read_as(table.name, "a row of sources and a row of targets")]
        return Table(table.name, edges, "column", ends=ENDS, directed=None, notes=notes, left_out=table.left_out)
    if options.layout == "table" or table.ends or table.key or abs(rows - columns) > 1 or rows < 2:
        return table
    cells = table.frame
    ids: list[str] = []
    row_names = table.texts(table.columns[0])
    is_labelled = columns == rows + 1 and sorted(row_names) == sorted(table.columns[1:])
    if is_labelled:
        ids = row_names
        cells = cells[ids]
    elif rows == columns + 1 and cells.iloc[0].tolist() == list(range(columns)) and not table.named:
        cells = cells.iloc[1:]
    elif rows != columns or any(map(is_header_word, table.columns)):
        return table
    elif table.named:
        ids = table.columns

    numbers = cells.astype("str").replace("", "0").replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce")
    matrix = numbers.to_numpy(dtype=float)
    if not np.isfinite(matrix).all():
        return table
    looks_like_one = np.isin(matrix, (0, 1)).all() or not matrix.diagonal().any() or (matrix == matrix.T).all()
    if is_labelled or options.layout == "adjacency-matrix" or (looks_like_one and len(matrix) > 2):
        notes = [read_as(table.name, "an adjacency matrix")]
        # pandas numbers the rows and columns of a bare matrix.
        ids = [] if ids == list(map(str, range(len(ids)))) else ids
        return replace(from_matrix(table.name, matrix, ids), notes=notes, left_out=table.left_out)
    if len(matrix) > 4 and not table.named and not are_joined(row_names, others):
        raise which_layout(table.name, "adjacency-matrix")
    return table


def are_joined(ids: Sequence[str], tables: Sequence[Table]) -> bool:
    """Return whether these could be the ids of nodes, and two columns of some table mostly hold them."""
    shares = (table.frame.head(1000).apply(as_text).isin(ids).mean() for table in tables)
    return len(set(ids)) == len(ids) and any((share >= 0.5).sum() >= 2 for share in shares)


def _filled(rows: Iterable[Row]) -> list[list[str]]:
    """Return the rows without comments and empty cells."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if len(filled) > 1 and " ".join(filled[1]).startswith("# GMT"):
        # networkx begins with the command that wrote the file, and puts no space after that line's #.
        filled = filled[2:]
    return [row for row in filled if row and not is_comment(row)]


def read_as(name: str, layout: str) -> str:
    """Return the warning that a file is taken for something other than a table."""
    return note(f"{name} is read as {layout}.", remedy("Read it as a table", "layout", "table"))


def which_layout(name: str, layout: str) -> InputError:
    text = f"{name} could be a table or an {layout.replace('-', ' ')}."
    return ask(text, "layout", {option: _LAYOUTS[option] for option in ("table", layout)})
