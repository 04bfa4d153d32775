"""From any number of tables to one table of nodes and one of edges."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassgraph.data.formats.files import as_meant
from glassgraph.data.formats.table import Positions, Table, as_text, is_blank, key_of
from glassgraph.data.tables.ids import numbered, positions_in
from glassgraph.data.tables.sorting import Sorting
from glassgraph.data.tables.spaces import with_types
from glassgraph.errors import InputError
from glassgraph.graph.names import distinct_names, some
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import note, remedy
from glassgraph.schema.reading import LeftOut

_KEEP_APART = remedy("If the tables hold different things, keep them apart", "same_ids", False)


class Joined(NamedTuple):
    """The nodes, with their `key` unless they are only numbered, and the edges with their `ends`. One may be None."""

    nodes: Table | None
    edges: Table | None
    notes: Sequence[str] = ()
    left_out: Sequence[LeftOut] = ()


def join(given: Sequence[Table], options: ReadOptions) -> Joined:
    tables = as_meant(given, options)
    notes = [note for table in tables for note in table.notes]
    sorting = Sorting(tables, options, notes)
    nodes, edges = with_types(sorting.nodes, sorting.edges, options, notes)
    left_out = [part for table in tables for part in table.left_out] + sorting.left_out
    node_table = _merged(nodes, notes) if len(nodes) > 1 else next(iter(nodes), None)
    edge_table = _stacked(edges) if len(edges) > 1 else next(iter(edges), None)
    if node_table is not None and edge_table is not None and edge_table.by_position:
        edge_table = _by_row_order(edge_table, node_table, notes)
    return Joined(node_table, edge_table, list(dict.fromkeys(notes)), left_out)


def _by_row_order(matrix: Table, nodes: Table, notes: list[str]) -> Table:
    """A matrix that names no nodes is in the order of the node table, unless that has the same numbers as ids."""
    listed = pd.Series(matrix.listed, dtype="str")
    if nodes.key is None or len(listed) != len(nodes) or (positions_in(nodes[nodes.key], listed) >= 0).all():
        return matrix
    notes.append(f"The rows of {matrix.name} are taken to be the nodes of {nodes.name}, in the same order.")
    ends = {end: nodes[nodes.key].array[positions_in(listed, matrix[end])] for end in matrix.ends or ()}
    return replace(matrix, frame=matrix.frame.assign(**ends))


def _stacked(tables: Sequence[Table]) -> Table:
    ends = tables[0].ends or ()
    renamed = [_renamed(table, dict(zip(table.ends or (), ends, strict=True))) for table in tables]
    rows = np.split(np.arange(sum(map(len, tables))), np.cumsum([len(table) for table in tables])[:-1])
    stacked = _combined(renamed, rows)
    directed = any(table.directed for table in tables) or tables[0].directed
    lines = np.concatenate([table.lines for table in tables])
    listed = [node for table in tables for node in table.listed]
    return replace(stacked, frame=stacked.frame.set_axis(lines), directed=directed, listed=listed)


def _merged(tables: Sequence[Table], notes: list[str]) -> Table:
    """Return a row for each id of any table; or, without ids, the tables side by side."""
    key = tables[0].key
    listed = some([table.name for table in tables])
    if key is None:
        notes.append(f"{listed} are joined by the order of their rows.")
        # Without a header, the label is looked for in the last column.
        tables = sorted(tables, key=lambda table: bool(re.search("(?i)label|target|class", table.name)))
        rows = [np.arange(len(table)) for table in tables]
    else:
        ids, found = numbered([table[table.key or ""] for table in tables])
        if len(ids) < sum(map(len, tables)):
            notes.append(note(f"{listed} are joined by their ids.", _KEEP_APART))
        # Rows without an id stay apart, to be counted when the nodes are identified.
        positions = np.concatenate(found)
        positions[positions < 0] = len(ids) + np.arange((positions < 0).sum())
        rows = np.split(positions, np.cumsum([len(table) for table in tables])[:-1])
    renamed = []
    for table in tables:
        titles = {}
        if not table.named and (table is not tables[0] or key is None):
            titles = {name: f"{table.name} {name}" for name in table.columns}
        renamed.append(_renamed(table, titles | ({table.key: key} if table.key and key else {})))
    return replace(_combined(renamed, rows), key=key, unit="node", named=all(table.named for table in tables))


def _renamed(table: Table, titles: dict[str, str]) -> Table:
    """A column that has one of the new names already gives way."""
    clashes = {name: f"{name} of {table.name}" for name in titles.values() if name not in titles}
    columns = distinct_names((clashes | titles).get(name, name) for name in table.columns)
    return replace(table, frame=table.frame.set_axis(columns, axis=1))


def _combined(tables: Sequence[Table], rows: Sequence[Positions]) -> Table:
    """Put the rows of each table at their positions. Where two fill the same cell, they must agree."""
    size = max(int(own.max(initial=-1)) for own in rows) + 1
    titles: dict[str, str] = {}
    pieces: dict[str, list[pd.Series]] = {}
    for table, own in zip(tables, rows, strict=True):
        for name in table.columns:
            title = name if name in pieces else titles.get(key_of(name), name)
            pieces.setdefault(title, []).append(table[name].set_axis(own))
        titles = {key_of(title): title for title in pieces if key_of(title)}

    name = " or ".join(dict.fromkeys(table.name for table in tables))
    columns = {}
    for title, parts in pieces.items():
        cells = pd.concat(parts)
        has_gaps = cells.index.nunique() < size
        if len({part.dtype for part in parts}) > 1 or (has_gaps and cells.dtype.kind in "bi"):
            cells = pd.concat([as_text(part) for part in parts])
        filled = cells[~is_blank(cells)]
        cells = filled[~filled.index.duplicated()]
        differing = filled[filled.to_numpy() != cells.reindex(filled.index).to_numpy()]
        if len(differing):
            table, own = next(
                pair for pair in zip(tables[::-1], rows[::-1], strict=True) if differing.index[0] in pair[1]
            )
            raise InputError(
                f"{table.place(np.argmax(own == differing.index[0]))} gives its node another {title!r} than an earlier "
                "row of that id. Keep one.",
                _KEEP_APART,
            )
        cells = cells.reindex(range(size))
        columns[title] = (cells.fillna("") if cells.dtype == "str" else cells).array
    return replace(tables[0], name=name, frame=pd.DataFrame(columns, pd.RangeIndex(1, size + 1)))
