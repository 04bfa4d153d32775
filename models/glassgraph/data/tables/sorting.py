"""Telling tables of nodes from tables of edges, and finding the columns that join them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, final

import pandas as pd
import pyarrow as pa

from glassgraph.data.columns import names
from glassgraph.data.formats.table import Table, as_text, from_text, key_of
from glassgraph.data.tables import ends as finding
from glassgraph.data.tables.ends import COLUMNS_TRIED, Ends, sure_ends
from glassgraph.data.tables.ids import share_in
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import note, remedy
from glassgraph.schema.reading import LeftOut

_TABLES_TRIED = 12
_NAME_THE_SOURCE = remedy("Name where the edges start", "source")
_NAME_THE_TARGET = remedy("Name where they end", "target")


class _Pairing(NamedTuple):
    """A way to read two tables. Without a `key`, the `columns` of `edges` hold the numbers of the rows of `nodes`."""

    fit: float
    nodes: Table
    key: str | None
    edges: Table
    columns: Sequence[str]


def points_to(column: str, nodes: Table, key: str) -> bool:
    """Return whether a column is named for a table, as `customer_id` is for `customers.csv` and for its key."""
    is_same_name = key_of(column) == key_of(key) and key_of(key) not in names.IDS
    return nodes.named and (is_same_name or names.noun_of(column) == names.noun_of(nodes.name) != "")


@final
class Sorting:
    """Sorts tables, on construction.

    Attributes:
        nodes: The tables of nodes, each with its `key` unless its rows are only numbered. The main one is first.
        edges: The tables of edges, each with its `ends`.
        left_out: The other tables.
        notes: Gains a warning for each guess that names did not settle.
    """

    def __init__(self, tables: Sequence[Table], options: ReadOptions, notes: list[str]) -> None:
        self.tables = tables
        self.options = options
        self.notes = notes
        self.left_out: list[LeftOut] = []
        self._keys: dict[Table, str | None] = {}
        self._ends: dict[Table, Ends] = {}
        if len(tables) == 1:
            self._take_alone(tables[0])
        else:
            self._take_main_tables()
        for table in tables:
            if table not in self._keys and table not in self._ends:
                self._take_further(table)
        self.nodes = [replace(table, key=key) for table, key in self._keys.items()]
        self.edges = [self._as_edges(table, ends) for table, ends in self._ends.items()]

    def _take_alone(self, table: Table) -> None:
        ends = None if table.key else finding.ends_without_nodes(table, self.options)
        if ends:
            self._ends[table] = ends
            return
        given = table.column(self.options.id) if self.options.id else None
        self._keys[table] = given or next(self._possible_keys(table), table.columns[0])
        text = f"{table.name} is read as a node table, and there are no edges. Add an edge table."
        self.notes.append(
            note(text, remedy("If its rows are edges, name where they start", "source"), _NAME_THE_TARGET)
        )

    def _take_main_tables(self) -> None:
        named = {table: ends for table in self.tables if (ends := sure_ends(table, self.options))}
        declared = [table for table in self.tables if table.key]
        if declared and any(table.ends for table in named):
            self._keys = {table: next(self._possible_keys(table), table.key) for table in declared}
            self._ends = {table: ends for table, ends in named.items() if not table.key}
            return
        best = self._best_pairing(list(named)) or self._best_pairing([one for one in self.tables if one not in named])
        # A table whose rows a list of edges joins is one of nodes, even if it points to two other tables.
        is_list = best and not best.edges.named_as(names.IDS) and not best.edges[best.columns[0]].is_unique
        candidates = [table for table in named or self.tables if not (best and is_list and table is best.nodes)]
        if [table for table in candidates if self._take_link(table)]:
            return
        if best:
            self._keys[best.nodes] = best.key
            self._ends[best.edges] = named.get(best.edges) or finding.ends_among(best.edges, best.columns, self.options)
            return

        # The edges may join tables that each hold only some of the ids, or there may be edges alone.
        keys = {table: key for table in self.tables if table not in named and (key := self._likeliest_key(table))}
        ids = [as_text(table[key]) for table, key in keys.items()]
        shares = [share_in(pd.concat(ids), table[end]) for table in named for end in named[table] if ids]
        if named and (len(named) == len(self.tables) or min(shares, default=0) >= 0.5):
            self._ends = named
            self._keys = {table: key for table, key in keys.items() if self._share_in_ends(table[key])}
            return
        if empty := [table.name for table in self.tables if not len(table)]:
            raise InputError(f"{empty[0]} has a header, but no rows.")
        listed = "; ".join(f"{table.name}: {some(table.columns, 8)}" for table in self.tables[:4])
        raise InputError(
            f"No two columns of one table hold the ids of another ({listed}). Check that the ids are written "
            "alike in both.",
            remedy("Or name the nodes' ids", "id"),
            _NAME_THE_SOURCE,
            _NAME_THE_TARGET,
        )

    def _take_link(self, edges: Table) -> bool:
        """Take a table as edges if its columns are named for two other tables, and hold their ids."""
        named = sure_ends(edges, self.options)
        targets: dict[str, tuple[Table, str]] = {}
        for nodes in self.tables[:_TABLES_TRIED]:
            for column in () if nodes is edges or nodes in self._ends else named or edges.columns[:COLUMNS_TRIED]:
                key = self._keys.get(nodes) or next(iter(nodes.named_as([*names.IDS, key_of(column)])), None)
                if not key or not points_to(column, nodes, key):
                    continue
                if nodes[key].is_unique and share_in(nodes[key], edges[column]) >= 0.5:
                    targets.setdefault(column, (nodes, key))
        if edges in self._keys or len({nodes for nodes, _ in targets.values()}) < 2:
            return False
        columns = [column for column in edges.columns if column in targets]
        unguided = self.options if finding.has_given_ends(edges, self.options) else ReadOptions()
        self._ends[edges] = named or finding.ends_among(edges, columns, unguided)
        self._keys |= dict(targets[end] for end in self._ends[edges])
        return True

    def _best_pairing(self, edge_tables: Sequence[Table]) -> _Pairing | None:
        pairings = [
            pairing
            for nodes in self.tables[:_TABLES_TRIED]
            for edges in edge_tables[:_TABLES_TRIED]
            if nodes is not edges and not nodes.ends and finding.has_given_ends(edges, self.options)
            for pairing in self._pairings(nodes, edges)
        ]
        return max(pairings, key=lambda pairing: pairing.fit, default=None)

    def _pairings(self, nodes: Table, edges: Table) -> Iterator[_Pairing]:
        named = sure_ends(edges, self.options)
        paired = [name for pair in finding.paired_columns(edges) for name in pair]
        tried = named or list(dict.fromkeys([*edges.columns[:COLUMNS_TRIED], *paired]))
        hint = 0.2 * bool(re.search("(?i)edge|link|rel|cites", edges.name)) + 0.1 * (len(edges) > len(nodes))
        hint += 0.5 * bool(self.options.label and nodes.find(self.options.label))
        keys: list[str | None] = [*self._possible_keys(nodes)]
        if edges.by_position and len(edges.listed) == len(nodes):
            yield _Pairing(0.9 + hint, nodes, next(iter(nodes.named_as(names.IDS)), None), edges, tried)
        if not self.options.id and not nodes.key and not nodes.named_as(names.IDS):
            keys.append(None)
        for rank, key in enumerate(keys):
            ids = nodes[key] if key else pd.Series(range(len(nodes) + 1))
            shares = {name: share_in(ids, edges[name]) for name in tried}
            columns = [name for name, share in shares.items() if share >= 0.5 or (named and not len(edges))]
            if len(columns) > 2:
                # Counts and serial numbers can pass for ids.
                distinct = {name: edges[name].nunique() for name in columns}
                varied = [name for name in columns if distinct[name] > max(distinct.values()) / 5]
                plausible = [one for one in varied if not names.names_a_measure(one) and one not in names.ROW_NUMBERS]
                columns = plausible if edges.named and len(plausible) >= 2 else columns[:2]
            fit = min((shares[name] for name in columns), default=0)
            if len(columns) >= 2 and (key or fit == 1):
                doubt = 0.01 * rank + 0.3 * (key is None) + 0.4 * (ids.nunique() < 0.9 * len(ids))
                yield _Pairing(fit + hint - doubt, nodes, key, edges, columns)

    def _possible_keys(self, table: Table) -> Iterator[str]:
        """Yield the columns that could be the id, the likeliest first."""
        if self.options.id is not None or table.key:
            given = table.key if self.options.id is None else table.find(self.options.id)
            yield from filter(None, [given])
            return
        named = table.named_as(names.IDS)
        yield from named
        tried = [*table.columns[:COLUMNS_TRIED], *table.columns[COLUMNS_TRIED:][-1:]]
        # Measurements differ in every row too, and are slow to compare as text.
        tried = [name for name in tried if table[name].dtype.kind != "f" or not (table[name] % 1 > 0).any()]
        unique = [name for name in tried if name not in named and table[name].nunique() >= 0.9 * len(table)]
        yield from sorted(unique, key=lambda name: table.named and name in names.ROW_NUMBERS)

    def _likeliest_key(self, table: Table) -> str | None:
        return next(self._possible_keys(table), None) or next(iter(table.named_as(names.IDS)), None)

    def _share_in_ends(self, cells: pd.Series) -> float:
        return max(share_in(table[end], cells) for table, ends in self._ends.items() for end in ends)

    def _take_further(self, table: Table) -> None:
        """Take a table beside the main ones as more edges or more about nodes, or say why it is neither."""
        main, main_ends = next(iter(self._ends.items()))
        nodes, main_key = next(iter(self._keys.items()), (main, None))
        known = [as_text(own[key]) for own, key in self._keys.items() if key]
        ids = pd.concat(known) if known else pd.Series(range(len(nodes) + 1))
        key = table.find(main_key or "") or next(iter(table.named_as(names.IDS)), table.columns[0])
        holds_ids = max(share_in(ids, table[key]), self._share_in_ends(table[key])) >= 0.5
        ends = sure_ends(table, ReadOptions())
        if ends and min(share_in(ids, table[end]) for end in ends) < 0.5:
            ends = None
        is_alike = all(map(table.find, main_ends)) and (table.named or table.columns == main.columns)
        pointers = [column for column in nodes.columns if column != main_key and points_to(column, table, key)]
        is_lookup = bool(main_key) and any(share_in(table[key], nodes[column]) >= 0.5 for column in pointers)

        if self._take_link(table):
            return
        if ends or (is_alike and table.named):
            self._ends[table] = ends or (table.column(main_ends[0]), table.column(main_ends[1]))
        elif is_lookup:
            reason = f"{nodes.name} points to its rows"
            self.left_out.append(LeftOut(kind="table", name=table.name, reason=reason, option="table"))
        elif main_key and holds_ids and len(table) and table[key].is_unique:
            self._keys[table] = key
        elif self._keys and not main_key and len(table) == len(nodes) and "edge" not in table.name.lower():
            self._keys[table] = None
        elif is_alike and all(share_in(ids, table[end]) >= 0.9 for end in main_ends) and self._is_named_alike(table):
            self._ends[table] = main_ends
        elif holds_ids and len(table) > 1:
            reason = "a node has several rows there, and needs one, with a column for each feature"
            self.left_out.append(LeftOut(kind="table", name=table.name, reason=reason, option="table"))
        else:
            reason = "no column of it holds the nodes' ids"
            self.left_out.append(LeftOut(kind="table", name=table.name, reason=reason))

    def _is_named_alike(self, table: Table) -> bool:
        """Return whether a table is named as a further part of the edges: `edges2`, or `test` beside `train`."""
        main = next(iter(self._ends))
        own, other = (re.sub(r"(?i)\d|train|valid|val|test", "", one.name) for one in (table, main))
        return own == other

    def _as_edges(self, table: Table, ends: Ends) -> Table:
        """A first row of two words looks like a header, until those words turn out to be nodes."""
        if sure_ends(table, ReadOptions()) == ends or (self.options.source and self.options.target):
            return replace(table, ends=ends)
        ids = [nodes[key] for nodes, key in self._keys.items() if key] or [table[end] for end in ends]
        is_guessed = table.named and self.options.header is None and not table.typed
        if is_guessed and any(cells.dtype == "str" and (cells == end).any() for cells in ids for end in ends):
            columns = [pa.array([name, *table.texts(name)]) for name in table.columns]
            lines = [table.lines[0] - 1, *table.lines] if len(table) else [1]
            whole = from_text(table.name, [""] * len(columns), columns, lines)
            source, target = (whole.columns[table.columns.index(end)] for end in ends)
            return replace(table, frame=whole.frame, named=False, ends=(source, target))
        if len(table.columns) > 2 and not self._keys:
            self.notes.append(note(f"{some(ends)} are taken as the ends.", _NAME_THE_SOURCE, _NAME_THE_TARGET))
        elif is_guessed and not self._keys:
            text = f"{table.name}: {some(ends)} is taken as its header."
            self.notes.append(note(text, remedy("Read that row as an edge", "header", False)))
        return replace(table, ends=ends)
