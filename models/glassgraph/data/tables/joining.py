"""Telling node tables from edge tables, and finding the columns that join them: by name, then by content."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from glassgraph.data.core.assembly import some
from glassgraph.data.formats import names
from glassgraph.data.formats.records import Tables
from glassgraph.data.formats.table import Column, Table, from_arrays
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions

Ends = tuple[Column, Column]
_COLUMNS_TRIED, _ROWS_TRIED = 12, 2000
_NO_ENDS = ("weight", "id", "edgeid", "column1", "value", "count")


class _Pairing(NamedTuple):
    fit: float
    nodes: Table
    key: Column | None
    edges: Table
    ends: list[Column]


def join(given: Sequence[Table], options: ReadOptions) -> Tables:
    tables = [part for table in given for part in _separated(table)]
    if len(tables) == 1:
        return _alone(tables[0], options)
    pairings = [one for nodes, edges in permutations(tables[:12], 2) for one in _pairings(nodes, edges, options)]
    if not pairings:
        if all(_named_ends(table, options) for table in tables):
            return _alone(_stacked(tables), options)
        if empty := [table.name for table in tables if not len(table)]:
            raise InputError(f"{empty[0]} has a header, but no rows.")
        listed = "; ".join(
            f"{table.name}: {some([column.name for column in table.columns], 8)}" for table in tables[:4]
        )
        raise InputError(
            f"No two columns of one table hold the ids of another ({listed}). Check that the ids are written "
            "alike in both, or name the columns with --id, --source and --target."
        )
    _, nodes, key, edges, ends = max(pairings, key=lambda one: one.fit)
    if len(ends) > 2:
        raise InputError(
            f"Several columns of {edges.name} hold node ids: {some([end.name for end in ends], 8)}. "
            "Name the two ends with --source and --target."
        )
    if key and _header_is_an_edge(edges, ends, [key], options):
        return join([_headless(table) if table is edges else table for table in tables], options)
    rest = [table for table in tables if table not in (nodes, edges)]
    more_edges = [table for table in rest if table.named and all(table.find(end.name) for end in ends)]
    more_nodes = [table for table in rest if key and table not in more_edges and _key_like(table, key, ends)]
    unused = [table.name for table in rest if table not in more_edges + more_nodes]
    notes = [f"These tables are not used: {some(unused)}."] if unused else []
    if key and more_nodes:
        nodes = _merged(nodes, key, more_nodes)
    edges = _stacked([edges, *more_edges])
    return Tables(
        nodes, key.name if key else None, edges, (ends[0].name, ends[1].name), _stated_direction(edges), notes
    )


def _separated(table: Table) -> list[Table]:
    """Neo4j's APOC export has nodes and edges in one table."""
    if not {"_id", "_start", "_end"} <= {column.name for column in table.columns}:
        return [table]
    start = table.column("_start")
    parts = [table.take(start.blank[start.codes] == is_node) for is_node in (True, False)]
    return [replace(part, columns=[column for column in part.columns if column.filled]) for part in parts if len(part)]


def _named_ends(table: Table, options: ReadOptions) -> Ends | None:
    by_key = {column.key: column for column in reversed(table.columns)}
    for pair in names.ENDS:
        source, target = (
            table.find(given) if given else next((by_key[key] for key in keys if key in by_key), None)
            for given, keys in zip((options.source, options.target), pair, strict=True)
        )
        if source and target and source is not target:
            return source, target
    return None


def _alone(table: Table, options: ReadOptions) -> Tables:
    """An edge list; or, if it has an id and no ends, nodes without edges."""
    for name in filter(None, (options.source, options.target)):
        table.column(name)
    ends, first = _named_ends(table, options), table.columns[0]
    if ends is None and len(table.columns) > 1 and not options.id and first.key not in names.IDS:
        shared = (first.positions_in(table.columns[1].values) >= 0).any()
        if (shared and len(table.columns) <= 4) or first.distinct < len(table):
            ends = first, table.columns[1]
    if ends is None:
        key = table.column(options.id) if options.id else next(_keys(table, options), first)
        note = f"{table.name} is read as a node table, and there are no edges. Add an edge table."
        return Tables(table, key.name, None, ("", ""), False, [note])
    if _header_is_an_edge(table, ends, ends, options):
        return _alone(_headless(table), options)
    guessed = _header_is_guessed(table, options)
    note = f"{table.name}: {some([end.name for end in ends])} is taken as its header. Say otherwise with --no-header."
    return Tables(None, None, table, (ends[0].name, ends[1].name), _stated_direction(table), [note] * guessed)


def _header_is_guessed(edges: Table, options: ReadOptions) -> bool:
    return edges.named and options.header is None and not _named_ends(edges, options)


def _header_is_an_edge(edges: Table, ends: Sequence[Column], ids: Sequence[Column], options: ReadOptions) -> bool:
    """A first row of two words looks like a header, until those words turn out to be nodes."""
    return _header_is_guessed(edges, options) and any(
        column.values.index(end.name).as_py() >= 0 for end in ends for column in ids
    )


def _headless(table: Table) -> Table:
    cells = [pa.concat_arrays([pa.array([one.name]), one.values.take(one.codes)]) for one in table.columns]
    lines = np.append(table.lines[:1] - 1, table.lines)
    return from_arrays(table.name, [""] * len(cells), cells, lines, unit=table.unit, named=False, notes=table.notes)


def _keys(table: Table, options: ReadOptions) -> Iterator[Column]:
    """Columns that could be the id, the likeliest first."""
    if options.id is not None:
        yield from filter(None, [table.find(options.id)])
        return
    yield from (column for key in names.IDS for column in table.columns if column.key == key)
    tried = [*table.columns[:_COLUMNS_TRIED], *table.columns[_COLUMNS_TRIED:][-1:]]
    unique = [column for column in tried if column.key not in names.IDS and column.distinct >= 0.9 * len(table)]
    # An unnamed first column of row numbers is seldom the id if another column fits as well.
    yield from sorted(unique, key=lambda column: table.named and column.name in ("column 1", "Unnamed: 0", "index"))


def _share(column: Column, ids: pa.Array) -> float:
    """Of a sample of its filled cells, those that are among `ids`."""
    codes = column.codes[:: max(len(column.codes) // _ROWS_TRIED, 1)]
    codes = codes[~column.blank[codes]]
    return float((Column("", codes, column.values.take(codes)).positions_in(ids) >= 0).mean()) if len(codes) else 0


def _pairings(nodes: Table, edges: Table, options: ReadOptions) -> Iterator[_Pairing]:
    named = _named_ends(edges, options)
    if named is None and (options.source or options.target):
        return
    hint = 0.2 * bool(re.search("edge|link|rel|cites", edges.name, re.I)) + 0.1 * (len(edges) > len(nodes))
    hint += 1.0 * bool(named) + 0.5 * bool(options.label and nodes.find(options.label))
    keys: list[Column | None] = [*_keys(nodes, options)]
    if not options.id and not any(column.key in names.IDS for column in nodes.columns):
        keys.append(None)
    for rank, key in enumerate(keys):
        ids = key.values if key else pa.array(np.arange(len(nodes) + 1)).cast(pa.string())
        shares = {column: _share(column, ids) for column in named or edges.columns[:_COLUMNS_TRIED]}
        ends = [column for column, share in shares.items() if share >= 0.5 or (named and not len(edges))]
        if len(ends) > 2:
            # Counts and serial numbers can pass for ids. Without names, the ends come first by custom.
            most = max(end.distinct for end in ends)
            plausible = [end for end in ends if end.key not in _NO_ENDS and end.distinct > most / 5]
            ends = plausible if edges.named and len(plausible) >= 2 else ends[:2]
        if len(ends) >= 2 and (fit := min(shares[end] for end in ends)) >= (0 if key else 1):
            yield _Pairing(fit + hint - 0.01 * rank - 0.3 * (key is None), nodes, key, edges, ends)


def _key_of_extra(table: Table, key: Column) -> Column:
    return table.find(key.name) or table.columns[0]


def _key_like(table: Table, key: Column, ends: Sequence[Column]) -> bool:
    """Whether a further table describes nodes: more columns for the same ones, or others that the edges name."""
    own = _key_of_extra(table, key)
    known = pa.concat_arrays([key.values, *(end.values for end in ends)])
    return own.distinct == len(table) > 0 and _share(own, known) >= 0.5


def _stacked(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    titles = {column.key or column.name: column.name for table in reversed(tables) for column in table.columns}
    found = [[table.find(title) for table in tables] for title in titles.values()]
    cells = [
        pa.concat_arrays(
            [c.values.take(c.codes) if c else pa.nulls(len(t), pa.string()) for c, t in zip(row, tables, strict=True)]
        )
        for row in found
    ]
    return _combined(tables, list(titles.values()), cells, np.concatenate([table.lines for table in tables]))


def _merged(nodes: Table, key: Column, more: Sequence[Table]) -> Table:
    """A row for each id of any table. Where two have the same column, they must not disagree."""
    rows: dict[str, dict[str, str]] = {}
    for table, own in [(nodes, key), *((table, _key_of_extra(table, key)) for table in more)]:
        for column in (column for column in table.columns if column is not own):
            title = (nodes.find(column.name) or column).name if table.named else f"{table.name} {column.name}"
            for row, (name, value) in enumerate(zip(own.texts(), column.texts(), strict=True)):
                if value and rows.setdefault(name, {}).setdefault(title, value) != value:
                    raise InputError(f"{table.place(row)} gives node {name!r} another {title!r} than an earlier row.")
        rows |= {name: {} for name in own.texts() if name not in rows}
    titles = list(dict.fromkeys(title for row in rows.values() for title in row))
    cells = [pa.array(list(rows)), *(pa.array([row.get(title, "") for row in rows.values()]) for title in titles)]
    return replace(_combined([nodes, *more], [key.name, *titles], cells, np.arange(1, len(rows) + 1)), unit="node")


def _combined(tables: Sequence[Table], titles: list[str], cells: list[pa.Array], lines: np.ndarray) -> Table:
    name, notes = " or ".join(table.name for table in tables), [note for table in tables for note in table.notes]
    return from_arrays(name, titles, cells, lines, decimal=tables[0].decimal, notes=notes)


def _stated_direction(edges: Table) -> bool | None:
    """SNAP calls a graph directed even if it lists each edge both ways, so there the edges decide."""
    if (kind := direction_column(edges)) is not None:
        return bool(kind.matches("^directed$").any())
    return None if re.search(r"(?<!un)directed graph|% asym", edges.comments, re.I) else False


def direction_column(edges: Table) -> Column | None:
    """Gephi's `Type`."""
    kind = edges.find("type")
    return kind if kind and kind.filled and kind.matches("^((un)?directed|mutual|)$").all() else None
