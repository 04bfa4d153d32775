"""From a node table and an edge table to a Graph."""

import re
from dataclasses import replace
from typing import NamedTuple, final

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from glassgraph.data.core.assembly import assemble, some
from glassgraph.data.core.edge_columns import with_edge_columns
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.limits import require_within
from glassgraph.data.core.splits import complete_split
from glassgraph.data.formats import names
from glassgraph.data.formats.records import Tables
from glassgraph.data.formats.table import Codes, Column, Table
from glassgraph.data.formats.typed import from_frame
from glassgraph.data.tables.applying import new_edge_rows, node_rows
from glassgraph.data.tables.edge_encoding import edge_columns, edge_rows, fit_edge_encoders
from glassgraph.data.tables.encoding import Encoding, encoded
from glassgraph.data.tables.joining import direction_column, join
from glassgraph.data.tables.labels import Labels, guess_label, guess_split, labels_like, read_labels, read_split
from glassgraph.data.tables.values import Values, booleans
from glassgraph.errors import InputError
from glassgraph.schema import Reading, ReadOptions, Role

_FOOTER = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?|```", re.I)


def build(name: str, tables: Tables, options: ReadOptions) -> Graph:
    return _Builder(tables, options).graph(name)


def from_frames(name: str, nodes: pd.DataFrame, edges: pd.DataFrame, options: ReadOptions) -> Graph:
    """Read a node table and an edge table as a user's would be."""
    return build(name, join([from_frame(nodes, "nodes"), from_frame(edges, "edges")], options), options)


def build_like(like: Graph, name: str, tables: Tables) -> Graph:
    """A newer snapshot of a graph, read with that graph's encoders and classes."""
    return _Builder(tables, ReadOptions()).graph_like(like, name)


class _Edges(NamedTuple):
    """The ends [2, n] of the usable edges, their ground truth, and their `rows` in the edge table."""

    ends: Codes
    truth: Tensor | None
    rows: Codes | slice


@final
class _Builder:
    def __init__(self, tables: Tables, options: ReadOptions) -> None:
        self.tables, self.options, self.reading = tables, options, Reading()
        given = [table for table in (tables.nodes, tables.edges) if table is not None]
        self.notes = list(dict.fromkeys([*(note for table in given for note in table.notes), *tables.notes]))
        self.ends = [] if tables.edges is None else [tables.edges.column(end) for end in tables.ends]
        self.reading.roles |= dict(zip(("source", "target"), tables.ends, strict=True)) if self.ends else {}
        self.known_rows: list[Codes] = []
        self.nodes, self.key = self._identified()
        require_within("nodes", len(self.nodes), self.nodes.name)
        self.values = Values(self.nodes, options, self.notes)
        self.free = [column for column in self.nodes.columns if column is not self.key]

    def graph(self, name: str) -> Graph:
        options, ids = self.options, self.key.texts()
        given = [table for table in (self.nodes, self.tables.edges) if table is not None]
        for column in (*options.ignore, *options.categorical, *(options.features or ())):
            next((table for table in given if table.find(column)), self.nodes).column(column)
        parts = self._split_columns()
        labels, shown = self._labels(), self._display_names(ids)
        split = complete_split(read_split(self.values, parts, labels.y) if parts else None, labels.y, self.notes)
        encoding = Encoding(self.values, self.free, labels, split.numpy())
        x, missing = encoded(self.values, encoding.fitted)
        self.reading.encoders, self.reading.unused = [encoder for _, encoder in encoding.fitted], encoding.unused
        self.reading.decimal, self.reading.day_first = self.values.decimal, self.values.day_first
        encoding.note_unused("Not used as features")
        edges = self._edges()
        graph = assemble(
            name,
            ids,
            torch.from_numpy(edges.ends),
            x=torch.from_numpy(x),
            y=labels.y,
            split=split,
            classes=labels.classes,
            features=encoding.features,
            directed=self.tables.directed if options.directed is None else options.directed,
            target=self.reading.roles.get("label", "label"),
            edge_truth=edges.truth,
            names=shown,
            warnings=self.notes,
            positive=options.positive,
        )
        graph = replace(graph, reading=self.reading, missing=torch.from_numpy(missing) if missing.size else None)
        return self._with_edge_columns(graph, edges)

    def graph_like(self, like: Graph, name: str) -> Graph:
        ids, wanted = self.key.texts(), like.reading.encoders if like.reading else []
        if wanted and not any(self.nodes.find(encoder.column) for encoder in wanted):
            columns = some([encoder.column for encoder in wanted], 12)
            raise InputError(f"{self.nodes.name} has none of the node columns that the model reads: {columns}.")
        (x, missing), y = node_rows(self.nodes, like, self.notes, strict=False), labels_like(self.values, like)
        called = self.nodes.find(like.reading.roles.get("name", "")) if like.reading else None
        edges, table = self._edges(), self.tables.edges or Table(name, [], np.zeros(0, np.int64))
        rows = new_edge_rows(table, like, self.notes, strict=False)[edges.rows] if like.edge_columns else None
        graph = assemble(
            name,
            ids,
            torch.from_numpy(edges.ends),
            x=x,
            features=like.features[: like.own_features],
            directed=like.directed,
            edge_truth=edges.truth,
            names=[text or own for text, own in zip(called.texts(), ids, strict=True)] if called else (),
            warnings=self.notes,
        ).unlabelled_like(like)
        stored = np.array([like.node_positions.get(own, -1) for own in ids])
        split = like.split[stored].where(torch.from_numpy(stored >= 0), graph.split)
        graph = replace(graph, y=graph.y if y is None else y, split=split, missing=missing)
        return graph if rows is None else with_edge_columns(graph, edges.ends, rows, like.edge_columns)

    def _with_edge_columns(self, graph: Graph, edges: _Edges) -> Graph:
        """In an undirected list without columns, a repeat is a slip of the export, and is not counted."""
        table, notes, roles = self.tables.edges, list(graph.warnings), self.reading.roles
        if table is None or not graph.num_edges:
            return graph
        used = {*self.tables.ends, roles.get("ground_truth"), getattr(direction_column(table), "name", None)}
        free = [column.composed() for column in table.columns if column.name not in used and column.filled]
        values = Values(replace(table, columns=free), self.options, notes, self.reading)
        encoding = fit_edge_encoders(values, free, roles.get("label"))
        encoding.note_unused("Edge columns that are not used")
        if not graph.directed and self.options.directed is None and self.ends[0].key in names.ENDS[3][0]:
            notes.append(f"{some(self.tables.ends)} are read as undirected. Keep their direction with --directed.")
        repeats = graph.directed and self.options.features is None and _has_repeats(edges.ends, graph.num_edges)
        if encoding.fitted or repeats:
            self.reading.edge_encoders = [encoder for _, encoder in encoding.fitted]
            self.reading.decimal = self.reading.decimal or values.decimal
            self.reading.day_first = self.reading.day_first if values.day_first is None else values.day_first
            rows = edge_rows(values, encoding.fitted)[edges.rows]
            graph = with_edge_columns(graph, edges.ends, rows, edge_columns(self.reading.edge_encoders))
            counted = " They are counted, and their columns are totalled."
            notes = [note + counted * note.startswith("Duplicate edges") for note in notes]
        return replace(graph, warnings=tuple(notes))

    def _identified(self) -> tuple[Table, Column]:
        """The node table with one row for each id, and its id column."""
        nodes, edges = self.tables.nodes, self.tables.edges
        if nodes is None:
            for role in ("label", "name", "split"):
                if getattr(self.options, role):
                    raise InputError(f"There are only edges, so there is no {role} column. Add a table of the nodes.")
            named = pc.dictionary_encode(
                pa.concat_arrays([pc.if_else(end.blank, None, end.values) for end in self.ends])
            )
            self.known_rows = np.split(named.indices.fill_null(-1).to_numpy(), [len(self.ends[0].values)])
            key = Column("id", np.arange(len(named.dictionary)), named.dictionary)
            return Table(edges.name if edges is not None else "", [key], key.codes + 1), key
        if self.tables.key is None:
            from_one = self._counts_from_one(len(nodes))
            self.notes.append(f"{nodes.name} has no id column, so its rows are numbered from {int(from_one)}.")
            return nodes, Column.of("id", pa.array(np.arange(len(nodes)) + from_one).cast(pa.string()))
        key = nodes.column(self.tables.key)
        self.reading.roles["id"] = key.name
        if (nameless := np.flatnonzero(key.blank[key.codes])).size:
            self.notes.append(f"Rows without an id are left out: {len(nameless):,}, first {nodes.place(nameless[0])}.")
            nodes = nodes.take(~key.blank[key.codes])
        last = nodes.column(key.name).texts(slice(-1, None))
        if last and _FOOTER.fullmatch(last[0]) and not self._is_an_end(last[0]):
            self.notes.append(f"The last row, {last[0]!r}, is left out as no node: {nodes.place(-1)}.")
            nodes = nodes.take(slice(-1))
        if nodes.column(key.name).distinct < len(nodes):
            nodes = self._without_repeats(nodes, nodes.column(key.name))
        nodes = replace(nodes, columns=[one if one.name == key.name else one.composed() for one in nodes.columns])
        return nodes, nodes.column(key.name)

    def _is_an_end(self, name: str) -> bool:
        return any((end.positions_in(pa.array([name])) >= 0).any() for end in self.ends)

    def _counts_from_one(self, rows: int) -> bool:
        first, last = self._is_an_end("0"), self._is_an_end(str(rows))
        if first == last:
            raise InputError("The nodes have no id column, and the edges could count rows from 0 or 1. Add one.")
        return last

    def _without_repeats(self, nodes: Table, key: Column) -> Table:
        _, first, again = np.unique(key.codes, return_index=True, return_inverse=True)
        for column in nodes.columns:
            if (differs := np.flatnonzero(column.codes != column.codes[first[again]])).size:
                row = differs[0]
                raise InputError(
                    f"The id {key.texts([row])[0]!r} stands on {nodes.place(first[again[row]])} and on {nodes.unit} "
                    f"{nodes.lines[row]}, with another {column.name!r}. Keep one, or name the id with --id."
                )
        self.notes.append(f"Repeated node rows merged: {len(nodes) - len(first):,}.")
        return nodes.take(np.sort(first))

    def _claim(self, role: Role, guess: Column | None) -> Column | None:
        """The user's choice for a role, or else the guess. It is no feature then."""
        given = getattr(self.options, role)
        column = guess if given is None else self.nodes.column(given) if given else None
        if column is not None:
            self.reading.roles[role] = column.name
            self.free = [other for other in self.free if other is not column]
        return column

    def _unspoken(self) -> list[Column]:
        """The columns that a guess may take: those that the user has not given another use."""
        options = self.options
        named = [options.label, options.name, options.split, *options.ignore, *(options.features or ())]
        spoken = {self.nodes.find(name) for name in named if name}
        return [column for column in self.free if column not in spoken]

    def _split_columns(self) -> list[Column]:
        guessed = guess_split(self._unspoken()) if self.options.split is None else []
        chosen = self._claim("split", next(iter(guessed), None))
        self.free = [column for column in self.free if column not in guessed]
        return guessed or ([chosen] if chosen else [])

    def _labels(self) -> Labels:
        guess, candidates = guess_label(self.values, self._unspoken()) if self.options.label is None else (None, [])
        if column := self._claim("label", guess):
            if guess and guess.key not in names.LABELS[0]:
                self.notes.append(f"{column.name!r} is taken as the label. Choose another with --label.")
            return read_labels(self.values, column)
        self.reading.label_candidates = [column.name for column in candidates]
        self.notes.append(f"There is no label. {self.reading.label_advice}")
        return Labels(torch.full((len(self.nodes),), -1, device="cpu"), [])

    def _display_names(self, ids: list[str]) -> list[str]:
        free = self._unspoken()
        named = (column for key in names.DISPLAY_NAMES for column in free if column.key == key)
        column = self._claim("name", next((one for one in named if one.distinct > 0.6 * one.filled), None))
        shown = [] if column is None else [text or own for text, own in zip(column.texts(), ids, strict=True)]
        return [] if shown == ids else shown

    def _edges(self) -> _Edges:
        edges = self.tables.edges
        if edges is None:
            return _Edges(np.zeros((2, 0), np.int64), None, slice(0))
        rows = self.known_rows or [self._rows_of(end, self.key.values.take(self.key.codes)) for end in self.ends]
        ends = np.stack([own.take(end.codes) for own, end in zip(rows, self.ends, strict=True)])
        truth, kind = self._truth(edges), direction_column(edges)
        known = (ends[0] >= 0) & (ends[1] >= 0)
        if not known.all():
            self._report_unknown(edges, ends, np.flatnonzero(~known))
        used: Codes | slice = slice(None) if known.all() else np.flatnonzero(known)
        ends = ends[:, used]
        if kind and self.tables.directed and (mutual := ~kind.matches("^directed$")[kind.codes][used]).any():
            listed = np.flatnonzero(known)
            ends, used = np.hstack([ends, ends[::-1, mutual]]), np.append(listed, listed[mutual])
        return _Edges(ends, None if truth is None else torch.from_numpy(truth[used]), used)

    def _rows_of(self, end: Column, ids: pa.Array) -> Codes:
        rows = end.positions_in(ids)
        if (rows < 0).any():
            # A column of whole numbers with a gap in it is saved by pandas as 1.0, 2.0, ...
            whole = Column(end.name, end.codes, pc.replace_substring_regex(end.values, r"^(\d+)\.0$", r"\1"))
            rows = np.where(rows < 0, whole.positions_in(ids), rows)
        return rows

    def _truth(self, edges: Table) -> np.ndarray | None:
        given = self.options.ground_truth
        guess = next((column for column in edges.columns if column.key in names.TRUTHS), None)
        if (column := guess if given is None else edges.column(given) if given else None) is None:
            return None
        marks = booleans(column)
        if (odd := np.isnan(marks) & ~column.blank).any():
            where = Values(edges, self.options, self.notes).first(column, odd)
            raise InputError(f"The ground truth {column.name!r} must be 1 or 0, or true or false, and not {where}.")
        self.reading.roles["ground_truth"] = column.name
        flags: np.ndarray = (marks == 1)[column.codes]
        return flags

    def _report_unknown(self, edges: Table, ends: Codes, rows: Codes) -> None:
        examples = ", ".join(
            f"{self.ends[int(ends[0, row] >= 0)].texts([row])[0][:60]!r} ({edges.place(row)})" for row in rows[:3]
        )
        message = f"name a node that {self.nodes.name} lacks: {len(rows):,} of {len(edges):,}, first {examples}"
        if 2 * len(rows) > len(edges):
            raise InputError(f"Most edges {message}. Check that the ids are written alike in both.")
        self.notes.append(f"Edges are left out that {message}.")


def _has_repeats(ends: Codes, distinct: int) -> bool:
    return int((ends[0] != ends[1]).sum()) > distinct
