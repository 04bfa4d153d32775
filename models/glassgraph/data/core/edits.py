"""A changed copy of a graph. Whatever follows from its edges, such as totals and degrees, is worked out again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from glassgraph.data.core.assembly import require_distinct, some
from glassgraph.data.core.cells import Cells
from glassgraph.data.core.change import Change
from glassgraph.data.core.edge_columns import edge_keys, reduced, with_totals
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.splits import NONE
from glassgraph.data.formats.table import Column, Table, key_of, text_of
from glassgraph.data.tables.applying import encoders_of, new_edge_rows, node_rows
from glassgraph.errors import InputError, NotFoundError, choices, validated
from glassgraph.schema import Cell, EdgeEnds, Edits, Encoder, NewEdge, NewNode, NewValue

Pair = tuple[str | int, str | int]


def listed(remove_edges: Iterable[Any], add_edges: Iterable[Any], set_values: Iterable[Any]) -> Edits:
    """Each edit may also be given as a tuple of its fields."""

    def named(edits: Iterable[Any], *fields: str) -> list[Any]:
        return [dict(zip(fields, one, strict=False)) if isinstance(one, tuple | list) else one for one in edits]

    lists = {
        "remove_edges": named(remove_edges, "source", "target"),
        "add_edges": named(add_edges, "source", "target", "values"),
        "set_values": named(set_values, "node", "column", "value"),
    }
    return validated(Edits, [lists])[0]


def change_of(graph: Graph, edits: Edits) -> Change:
    """Return `edits` as a change that is yet to be applied to `graph`."""
    linked = _end_ids(edits.add_edges)
    touched = [*linked, *_end_ids(edits.remove_edges), *(str(value.node) for value in edits.set_values)]
    return Change(graph, lambda part, notes: edited(part, edits, notes), touched, linked)


def addition_of(graph: Graph, nodes: Sequence[NewNode], edges: Sequence[NewEdge]) -> Change:
    """Return new nodes and their edges as a change that is yet to be applied to `graph`."""
    if not graph.task.items_are_nodes:
        raise InputError(f"{graph.name} is a set of graphs, so it takes no new nodes.")
    new = [str(node.id) for node in nodes]
    linked = _end_ids(edges)

    def apply(part: Graph, notes: list[str]) -> Graph:
        return with_edges(with_nodes(part, nodes, notes), edges, notes)

    return Change(graph, apply, [*new, *linked], linked, new)


def _end_ids(edges: Sequence[NewEdge] | Sequence[EdgeEnds]) -> list[str]:
    return [str(end) for edge in edges for end in (edge.source, edge.target)]


def edited(graph: Graph, edits: Edits, notes: list[str]) -> Graph:
    graph = without_edges(graph, [(edge.source, edge.target) for edge in edits.remove_edges])
    return with_values(with_edges(graph, edits.add_edges, notes), edits.set_values, notes)


def with_values(graph: Graph, changes: Sequence[NewValue], notes: list[str]) -> Graph:
    if not changes:
        return graph
    groups = {group.column: group for group in Cells(graph).own_groups}
    if unknown := [change.column for change in changes if change.column not in groups]:
        raise NotFoundError(
            f"{graph.name} has no column {unknown[0][:200]!r} to set. Degrees and totals follow from the edges. "
            + choices(unknown[0], groups)
        )
    x, encoders = graph.x.clone(), encoders_of(graph)
    missing = set() if graph.missing is None else set(map(tuple, graph.missing.T.tolist()))
    for column in dict.fromkeys(change.column for change in changes):
        own, span = [change for change in changes if change.column == column], groups[column].features
        table = _table("the request", "value", [{column: change.value} for change in own], encoders, notes)
        rows, gaps = node_rows(table, graph, notes, strict=True, whole=False)
        for row, change in enumerate(own):
            cell = graph.node_position(change.node), span.start
            x[cell[0], span.start : span.stop] = rows[row, span.start : span.stop]
            missing = missing | {cell} if [row, span.start] in gaps.T.tolist() else missing - {cell}
    return replace(_own(graph), x=x, missing=graph.edge_index.new_tensor(sorted(missing)).view(-1, 2).T)


def with_nodes(graph: Graph, nodes: Sequence[NewNode], notes: list[str]) -> Graph:
    """New nodes come last, without a label or an edge."""
    if graph.unit != "node":
        raise InputError(f"{graph.name} is a set of graphs, so it takes no new nodes.")
    ids = [str(node.id) for node in nodes]
    require_distinct(ids, "new node's id")
    if stored := [name for name in ids if name in graph.node_positions]:
        raise InputError(f"These ids are in {graph.name} already: {some(stored)}. Leave them out, or use other ids.")
    table = _table("the request", "node", [node.values for node in nodes], encoders_of(graph), notes)
    x, missing = node_rows(table, graph, notes, strict=True)
    missing[0] += graph.num_nodes
    named = graph.names or any(node.name for node in nodes)
    return replace(
        _own(graph),
        ids=(*graph.ids, *ids),
        x=torch.cat([graph.x, torch.nn.functional.pad(x, (0, len(graph.features) - graph.own_features))]),
        y=torch.cat([graph.y, graph.y.new_full((len(ids),), -1 if graph.classes else torch.nan)]),
        split=torch.cat([graph.split, graph.split.new_full((len(ids),), NONE)]),
        names=(*(graph.names or graph.ids), *(node.name or str(node.id) for node in nodes)) if named else (),
        missing=missing if graph.missing is None else torch.cat([graph.missing, missing], dim=1),
    )


def with_edges(graph: Graph, edges: Sequence[NewEdge], notes: list[str]) -> Graph:
    if not edges:
        return graph
    ends = _ends(graph, [(edge.source, edge.target) for edge in edges])
    if graph.membership is not None and (graph.membership[ends[0]] != graph.membership[ends[1]]).any():
        raise InputError("An edge cannot join nodes of different graphs.")
    encoders = graph.reading.edge_encoders if graph.reading else []
    table = _table("the request", "edge", [edge.values for edge in edges], encoders, notes)
    rows = np.flatnonzero(ends[0] != ends[1])
    notes += [f"Self-loops left out: {len(edges) - len(rows):,}."] * (len(rows) < len(edges))
    ends = ends[:, rows]
    if not graph.directed:
        ends, rows = np.hstack([ends, ends[::-1]]), np.tile(rows, 2)
    keys, places = np.unique(np.append(edge_keys(graph.edge_index.numpy()), edge_keys(ends)), return_inverse=True)
    edge_x = truth = None
    if graph.edge_x is not None:
        stacked = np.vstack([graph.edge_x.numpy(), new_edge_rows(table, graph, notes, strict=True)[rows]])
        edge_x = reduced(stacked, places, len(keys), graph.edge_columns)
    if graph.edge_truth is not None:
        truth = graph.edge_truth.new_zeros(len(keys))
        truth[places[: graph.num_edges]] = graph.edge_truth
    edge_index = torch.from_numpy(np.stack([keys & (2**32 - 1), keys >> 32]))
    return with_totals(replace(_own(graph), edge_index=edge_index, edge_x=edge_x, edge_truth=truth))


def without_edges(graph: Graph, pairs: Sequence[Pair]) -> Graph:
    """An undirected edge goes in both directions, and a repeated one with all its repeats."""
    if not pairs:
        return graph
    ends, keys = _ends(graph, pairs), edge_keys(graph.edge_index.numpy())
    if (absent := np.flatnonzero(~np.isin(edge_keys(ends), keys))).size:
        source, target = pairs[absent[0]]
        raise NotFoundError(f"{graph.name} has no edge from {source!r} to {target!r}.")
    kept = torch.from_numpy(~np.isin(keys, edge_keys(ends if graph.directed else np.hstack([ends, ends[::-1]]))))
    edge_x, truth = (None if part is None else part[kept] for part in (graph.edge_x, graph.edge_truth))
    return with_totals(replace(_own(graph), edge_index=graph.edge_index[:, kept], edge_x=edge_x, edge_truth=truth))


def _own(graph: Graph) -> Graph:
    """No longer the public set, nor the molecules, that it was."""
    return replace(graph, catalogue=None, smiles=())


def _ends(graph: Graph, pairs: Sequence[Pair]) -> NDArray[np.int64]:
    return np.array([[graph.node_position(end) for end in pair] for pair in pairs], dtype=np.int64).T


def _table(
    name: str, unit: str, records: Sequence[Mapping[str, Cell]], encoders: Sequence[Encoder], notes: list[str]
) -> Table:
    """The records' known columns. A record may spell a column in any letter case."""
    known = {encoder.column: encoder.column for encoder in encoders}
    known = {key_of(column): column for column in known} | known
    cells: dict[str, list[Any]] = {}
    strange: dict[str, None] = {}
    for row, record in enumerate(records):
        for given, cell in record.items():
            if (column := known.get(given) or known.get(key_of(given))) is None:
                strange[given[:200]] = None
            else:
                cells.setdefault(column, [""] * len(records))[row] = text_of(cell)
    if strange:
        offer = choices(next(iter(strange)), [encoder.column for encoder in encoders])
        notes.append(f"The model reads no {unit} column {some(list(strange))}. {offer}")
    columns = [Column.of(title, pa.array(texts, pa.string())).composed() for title, texts in cells.items()]
    return Table(name, columns, np.arange(1, len(records) + 1), unit=unit)
