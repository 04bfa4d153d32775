"""The network behind edges with a label: what each edge's columns came from, and what edits would make of them."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self, final

import numpy as np
import pandas as pd

from glassgraph.data.formats.table import Table, text_of
from glassgraph.data.pairs.edges.history import History, Positions, cell_column, known_column
from glassgraph.data.pairs.network import Evidence, Link, Network, stored_frames
from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import require_distinct, some
from glassgraph.schema import (
    Cell,
    DatabaseTable,
    EdgeEnds,
    Edits,
    NewEdge,
    NewNode,
    NewValue,
    Reading,
    ReadOptions,
    SourceRows,
    as_cell,
)

_Record = dict[str, Cell]


@final
class EdgeNetwork(Network):
    """After edits or new edges, it holds only the edges at the ends of the items that it answers about."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        assert self.pairing.tables is not None
        self.tables = self.pairing.tables
        self._aggregates = {aggregate.name: aggregate for aggregate in self.tables.aggregates}
        frames = stored_frames(graph)
        self._hold(frames["edges"], frames["nodes"], graph.positions)

    @classmethod
    def read(cls, name: str, found: Graph | list[Table], options: ReadOptions) -> Graph:
        from glassgraph.data.pairs.edges.reading import read_edges

        return read_edges(name, found, options)

    @classmethod
    def read_like(cls, like: Graph, name: str, found: Graph | list[Table]) -> Graph:
        from glassgraph.data.pairs.edges.reading import read_edges_like

        return read_edges_like(like, name, found)

    def _hold(self, edges: pd.DataFrame, nodes: pd.DataFrame, rows: Mapping[str, int] | None = None) -> None:
        self.history = History(self.tables, edges, nodes)
        self._rows = rows or {item: row for row, item in enumerate(edges["id"].tolist())}
        self._edge_ids = edges["id"].to_numpy(object)
        self._node_ids = self.history.ids.to_numpy()
        self._names = dict(nodes.dropna(subset="name")[["id", "name"]].to_numpy()) if "name" in nodes else {}
        table = self.tables.edges
        self._shown = {table.time: self.history.times} if table.time else {}
        self._shown |= {name: edges[cell_column(name)].to_numpy() for name in self.tables.columns_read(table)}
        self._outcomes = [name for name in self._shown if table.column(name).is_outcome]

    def _with(self, edges: pd.DataFrame, nodes: pd.DataFrame) -> Self:
        other = copy(self)
        other._hold(edges.reset_index(drop=True), nodes.reset_index(drop=True))
        return other

    # One edge

    def ends(self, item: str) -> tuple[str, str]:
        source, target = self._node_ids[self.history.ends[:, self._rows[item]]]
        return source, target

    def name(self, node: str) -> str | None:
        return self._names.get(node)

    def cells(self, node: str) -> dict[str, Cell]:
        row = self.history.nodes.iloc[self._positions([node])]
        read = self.tables.columns_read(self.tables.nodes)
        return {name: None if pd.isna(cell := row[cell_column(name)].tolist()[0]) else as_cell(cell) for name in read}

    def edges_at(self, node: str) -> list[Link]:
        return self._links(self.history.edges_at(self._positions([node]))[::-1], None)

    def values(self, item: str) -> dict[str, Cell]:
        return self._with(*self._around(self.ends(item), [item]))._values([item])[0]

    def _values(self, items: Sequence[str]) -> list[_Record]:
        values = self.history.compute(self.tables.aggregates, np.array([self._rows[item] for item in items]))
        columns = {str(name): map(as_cell, cells.tolist()) for name, cells in values.items()}
        return [{name: next(cells) for name, cells in columns.items()} for _ in items]

    def evidence(self, item: str, column: str, most: int) -> Evidence:
        aggregate = self._aggregates.get(column)
        if aggregate is None or aggregate.scope == "own":
            return Evidence()
        row = self._rows[item]
        ends = dict(zip(("source", "target"), self._node_ids[self.history.sides(np.array([row]))[:, 0]], strict=True))
        nodes = [node for end, node in ends.items() if aggregate.scope.endswith(end)]
        if aggregate.function == "value":
            return Evidence(dict.fromkeys(nodes, 1))
        if aggregate.scope == "common":
            common, paths = self.history.paths_behind(row)
            nodes, rows, most = self._node_ids[common], paths.ravel(), most + most % 2
        else:
            rows = self.history.rows_behind(aggregate, row)
        links = self._links(rows[:most], row)
        shown = SourceRows(
            node=item,
            column=column,
            table=self.tables.edges.name,
            total=len(rows),
            columns=[*self.tables.ends, self.tables.edges.id or "", *self._shown],
            rows=[[link.source, link.target, *link.values.values()] for link in links],
            value_column=aggregate.column,
            waiting_columns=self._outcomes,
        )
        return Evidence(dict.fromkeys(nodes, 1), links, shown)

    def _links(self, rows: Positions, asked: int | None) -> list[Link]:
        """Describe some edges. An outcome that the `asked` edge could not know is blank."""
        columns = {self.tables.edges.id or "": self._edge_ids[rows].tolist()}
        columns |= {name: list(map(as_cell, cells[rows].tolist())) for name, cells in self._shown.items()}
        if asked is not None and self._outcomes:
            known = self.history.has_outcome(rows, asked).tolist()
            for name in self._outcomes:
                columns[name] = [
                    cell if is_known else None for cell, is_known in zip(columns[name], known, strict=True)
                ]
        sources, targets = self._node_ids[self.history.ends[:, rows]].tolist()
        values = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
        return list(map(Link, sources, targets, values))

    def _positions(self, nodes: Sequence[str]) -> Positions:
        positions: Positions = self.history.ids.get_indexer(pd.Index(list(nodes), dtype=object))
        if len(unknown := np.flatnonzero(positions < 0)):
            wanted = nodes[unknown[0]]
            offer = choices(wanted, self._node_ids.tolist())
            raise NotFoundError(f"{self.graph.name} has no node with the id {wanted[:200]!r}. {offer}")
        return positions

    def _around(self, nodes: Sequence[str], items: Sequence[str] = ()) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the frames of some items and of the edges at some nodes. An edge between those reads no more."""
        history = self.history
        centres = self._positions(nodes)
        rows = np.union1d(history.edges_at(centres), np.array([self._rows[item] for item in items], np.int64))
        return history.edges.iloc[rows], history.nodes.iloc[np.union1d(history.ends[:, rows], centres)]

    # Edits and new edges

    def edited(self, item: str, edits: Edits, notes: list[str]) -> Self:
        node_columns = self.tables.columns_read(self.tables.nodes)
        of_nodes = [one for one in edits.set_values if one.column in node_columns]
        of_nodes = [one for one in of_nodes if one.column not in self._shown or str(one.node) not in self._rows]
        of_edges = [one for one in edits.set_values if one not in of_nodes]
        settable = [*node_columns, *self._shown]
        for one in edits.set_values:
            if one.column not in settable:
                own = [encoder.column for encoder in (self.graph.reading or Reading()).encoders]
                raise NotFoundError(
                    f"The model reads no column {one.column[:200]!r} of {str(one.node)[:200]!r}. "
                    + choices(one.column, dict.fromkeys([*settable, *own]))
                )
        for one in of_edges:
            self.graph.position(one.node)
        changed: list[EdgeEnds | NewEdge] = [*edits.remove_edges, *edits.add_edges]
        named = [str(end) for edge in changed for end in (edge.source, edge.target)]
        named += [str(one.node) for one in of_nodes]
        edges, nodes = self._around([*self.ends(item), *named], [item, *(str(one.node) for one in of_edges)])

        for ends in edits.remove_edges:
            edges = self._without(edges, ends, item)
        if edits.add_edges:
            edges = pd.concat([edges, self._earlier(edits.add_edges, edges[edges["id"] == item], notes)])
        edges = self._with_cells(edges, self.tables.edges, of_edges)
        return self._with(edges, self._with_cells(nodes, self.tables.nodes, of_nodes))

    def _without(self, edges: pd.DataFrame, ends: EdgeEnds, item: str) -> pd.DataFrame:
        """Remove an edge with all its repeats, except the one that is asked about."""
        source, target = str(ends.source), str(ends.target)
        is_named = (edges["source"] == source) & (edges["target"] == target)
        if not self.tables.directed:
            is_named |= (edges["source"] == target) & (edges["target"] == source)
        is_named &= edges["id"] != item
        if not is_named.any():
            raise NotFoundError(f"{self.graph.name} has no other edge from {source!r} to {target!r}.")
        return edges[~is_named]

    def _earlier(self, added: Sequence[NewEdge], item: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
        """Read the edges that a what-if adds. Without a date, one has only just become known."""
        edges = self._typed(self.tables.edges, self._records(added, "added"))
        if self.tables.database.dated:
            now = item["dated"].iloc[0]
            if later := int((edges["known"] >= now).sum()):
                notes.append(f"Added edges that are not dated before this one, and so change nothing: {later:,}.")
            if undated := int(edges["dated"].isna().sum()):
                notes.append(f"Added edges without a date are taken to have come just before this one: {undated:,}.")
            # All dates stand for periods of one length, so the latest date whose period is over is that much earlier.
            before = now - (item["known"].iloc[0] - now) - pd.Timedelta(1, "us")
            edges = edges.fillna({"dated": before, "known": now - pd.Timedelta(1, "us")})
        return edges

    def _with_cells(self, frame: pd.DataFrame, table: DatabaseTable, changes: Sequence[NewValue]) -> pd.DataFrame:
        frame = frame.copy()
        for column in dict.fromkeys(change.column for change in changes):
            latest = {str(change.node): change.value for change in changes if change.column == column}
            typed = self._typed(table, [{column: value} for value in latest.values()])
            names = (
                ["dated", "known"]
                if column == table.time
                else typed.filter([cell_column(column), known_column(column)]).columns
            )
            rows = frame.index[pd.Index(frame["id"]).get_indexer(pd.Index(list(latest)))]
            for name in names:
                frame.loc[rows, name] = typed[name].to_numpy()
        return frame

    def added(self, nodes: Sequence[NewNode], edges: Sequence[NewEdge], notes: list[str]) -> tuple[Self, list[NewNode]]:
        """A new edge is one of `edges`, or as in a database a row among `nodes` that has the ends among its values."""
        tables = self.tables
        as_rows = [node for node in nodes if set(tables.ends) <= set(node.values)]
        records = [node.values | {tables.edges.id or "": node.id} for node in as_rows] + self._records(edges, "new")
        if not records:
            raise InputError(
                f"The model explains edges. Give new ones as `edges`, or as rows with {some(tables.ends)}."
            )
        new = self._typed(tables.edges, records)
        items = new["id"].tolist()
        require_distinct(items, "new edge's id")
        for column, name in zip(("source", "target", "dated"), (*tables.ends, tables.edges.time), strict=True):
            if column in new and new[column].isna().any():
                raise InputError(f"The new edge {items[new[column].isna().argmax()]!r} needs its {name!r}.")

        described = [node for node in nodes if node not in as_rows]
        if stored := [str(node.id) for node in described if str(node.id) in self.history.ids]:
            raise InputError(f"These nodes are in {self.graph.name} already: {some(stored)}. Leave them out.")
        cells = {str(node.id): node.values | {tables.nodes.title or "": node.name} for node in described}
        ends = list(dict.fromkeys([*new["source"], *new["target"]]))
        if unknown := [node for node in ends if node not in self.history.ids and node not in cells]:
            notes.append(f"Ends that {self.graph.name} lacks are taken to be new nodes: {some(unknown)}.")
        old_edges, old_nodes = self._around([node for node in ends if node in self.history.ids])
        described_now = [cells.get(node, {}) | {tables.nodes.id or "": node} for node in (*cells, *unknown)]
        if described_now:
            old_nodes = pd.concat([old_nodes, self._typed(tables.nodes, described_now)])
        network = self._with(pd.concat([old_edges, new]), old_nodes)

        read = {encoder.column for encoder in (self.graph.reading or Reading()).encoders}
        spent = {column.name.casefold() for column in tables.edges.columns if column.name not in read}
        rows = []
        for item, record, values in zip(items, records, network._values(items), strict=True):
            own = {column: cell for column, cell in record.items() if column.casefold() not in spent}
            called = (" → " if tables.directed else " – ").join(network.name(end) or end for end in network.ends(item))
            computed = {column: cell for column, cell in values.items() if column in read}
            rows.append(NewNode(id=item, name=called, values=computed | own))
        return network.with_given(
            (str(row.id), one) for row, record in zip(rows, records, strict=True) for one in record
        ), rows

    def _records(self, edges: Sequence[NewEdge], word: str) -> list[_Record]:
        """One that brings no id is numbered, as in "new-1"."""
        source, target = self.tables.ends
        return [
            {self.tables.edges.id or "": f"{word}-{number}", **edge.values, source: edge.source, target: edge.target}
            for number, edge in enumerate(edges, 1)
        ]

    def _typed(self, table: DatabaseTable, records: Sequence[_Record]) -> pd.DataFrame:
        """Read a request's rows into the columns that are stored. A cell that does not fit its column is refused."""
        from glassgraph.data.pairs.edges.reading import typed_rows

        def written(name: str, cell: Any) -> str:
            has_comma = isinstance(cell, float) and table.column(name).decimal == ","
            return text_of(cell).replace(".", ",") if has_comma else text_of(cell)

        names = {column.name.casefold(): column.name for column in table.columns}
        known = [
            {names[given.casefold()]: cell for given, cell in row.items() if given.casefold() in names}
            for row in records
        ]
        texts = {name: [written(name, row.get(name)) for row in known] for name in names.values()}
        rows = Table("the request", pd.DataFrame(texts, dtype="str"))
        stored = self.history.edges if table.name == self.tables.edges.name else self.history.nodes
        return typed_rows(self.graph, self.tables, table, rows)[stored.columns]
