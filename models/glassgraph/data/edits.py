"""A changed copy of a graph. Whatever follows from its edges, such as totals and degrees, is worked out again.

The graph may be a part of a stored one. Encoders and the range of values are always the stored graph's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from glassgraph.data.tables.applying import encoders_of, new_edge_rows, node_rows, request_table
from glassgraph.errors import InputError, NotFoundError, choices, validated
from glassgraph.graph.canonical import edge_keys, edges_of_keys
from glassgraph.graph.cells import Cells
from glassgraph.graph.change import Change
from glassgraph.graph.edge_columns import reduced, with_totals
from glassgraph.graph.features import dense_rows, select_rows, stack_rows
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import require_distinct, some
from glassgraph.graph.splits import NONE
from glassgraph.schema import Cell, EdgeEnds, Edits, NewEdge, NewNode, NewValue

Pair = tuple[str | int, str | int]


# From a request to a Change


def listed(remove_edges: Iterable[Any], add_edges: Iterable[Any], set_values: Iterable[Any]) -> Edits:
    """Check the edits that a caller gave. Each may be a result type, a mapping, or a tuple of its fields."""

    def with_names(edits: Iterable[Any], *fields: str) -> list[Any]:
        return [dict(zip(fields, edit, strict=False)) if isinstance(edit, tuple | list) else edit for edit in edits]

    lists = {
        "remove_edges": with_names(remove_edges, "source", "target"),
        "add_edges": with_names(add_edges, "source", "target", "values"),
        "set_values": with_names(set_values, "node", "column", "value"),
    }
    return validated(Edits, [lists])[0]


def change_of(graph: Graph, edits: Edits) -> Change:
    """Return `edits` as a change that is yet to be applied to `graph`."""
    linked = _end_ids(edits.add_edges)
    touched = [*linked, *_end_ids(edits.remove_edges), *(str(value.node) for value in edits.set_values)]
    return Change(graph, lambda part, notes: edited(part, edits, notes), touched, linked)


def addition_of(graph: Graph, nodes: Sequence[NewNode], edges: Sequence[NewEdge]) -> Change:
    """Return new nodes and their edges as a change that is yet to be applied to `graph`."""
    graph.items.check_new_nodes(graph.name)
    new = [str(node.id) for node in nodes]
    require_distinct(new, "new node's id")
    if stored := [name for name in new if name in graph.node_positions]:
        raise InputError(f"These ids are in {graph.name} already: {some(stored)}. Leave them out, or use other ids.")
    linked = _end_ids(edges)

    def apply(part: Graph, notes: list[str]) -> Graph:
        return with_edges(with_nodes(part, nodes, notes), edges, notes)

    return Change(graph, apply, [*new, *linked], linked, new)


def _end_ids(edges: Sequence[NewEdge] | Sequence[EdgeEnds]) -> list[str]:
    return [str(end) for edge in edges for end in (edge.source, edge.target)]


# Applying edits. Each function adds to `notes` what was missing, unknown or out of range.


def edited(graph: Graph, edits: Edits, notes: list[str]) -> Graph:
    """Remove edges, then add edges, and then set values."""
    graph = without_edges(graph, [(edge.source, edge.target) for edge in edits.remove_edges])
    graph = with_edges(graph, edits.add_edges, notes)
    return with_values(graph, edits.set_values, notes)


def with_values(graph: Graph, changes: Sequence[NewValue], notes: list[str]) -> Graph:
    """Set cells of the node table. Of two changes to one cell, the later holds."""
    if not changes:
        return graph
    groups = {group.column: group for group in Cells(graph).own_groups}
    if unknown := [change.column for change in changes if change.column not in groups]:
        raise NotFoundError(
            f"{graph.name} has no column {unknown[0][:200]!r} to set. Degrees and totals follow from the edges. "
            + choices(unknown[0], groups)
        )
    encoders = encoders_of(graph.stored)
    nodes = np.unique([graph.node_position(change.node) for change in changes])
    rows = dense_rows(graph.x, torch.from_numpy(nodes))
    is_missing: dict[tuple[int, int], bool] = {}
    records: dict[int, dict[str, Cell]] = {}
    for change in changes:
        records.setdefault(graph.node_position(change.node), {})[change.column] = change.value
    # The nodes with the same columns to set are read as one table, in which no cell is blank that was not given so.
    for columns in dict.fromkeys(map(tuple, records.values())):
        alike = [node for node, record in records.items() if tuple(record) == columns]
        table = request_table("value", [records[node] for node in alike], encoders, notes)
        encoded, blanks = node_rows(table, graph.stored, notes, strict=True, whole=False)
        features = [feature for column in columns for feature in groups[column].features]
        rows[nodes.searchsorted(alike)[:, None], features] = dense_rows(encoded, slice(None))[:, features]
        blank_cells = set(zip(*blanks.tolist(), strict=True))
        for (position, node), column in product(enumerate(alike), columns):
            first = groups[column].features.start
            is_missing[node, first] = (position, first) in blank_cells
    return replace(_detached(graph), x=_with_rows(graph.x, nodes, rows), missing=_with_missing(graph, is_missing))


def with_nodes(graph: Graph, nodes: Sequence[NewNode], notes: list[str]) -> Graph:
    """Add nodes, which come last and have no label and no edge."""
    ids = [str(node.id) for node in nodes]
    table = request_table("node", [node.values for node in nodes], encoders_of(graph.stored), notes)
    own_features, missing = node_rows(table, graph.stored, notes, strict=True)
    rows = pad(dense_rows(own_features, slice(None)), (0, len(graph.features) - graph.own_features))
    missing[0] += graph.num_nodes
    if graph.missing is not None:
        missing = torch.cat([graph.missing, missing], dim=1)
    names: tuple[str, ...] = ()
    if graph.stored.names or any(node.name for node in nodes):
        names = (*(graph.names or graph.ids), *(node.name or str(node.id) for node in nodes))
    return replace(
        _detached(graph),
        ids=(*graph.ids, *ids),
        names=names,
        carried={column: (*cells, *[""] * len(ids)) for column, cells in graph.carried.items()},
        x=_with_rows_below(graph.x, rows),
        missing=missing,
        y=torch.cat([graph.y, graph.y.new_full((len(ids),), graph.task.missing_label)]),
        split=torch.cat([graph.split, graph.split.new_full((len(ids),), NONE)]),
    )


def with_edges(graph: Graph, edges: Sequence[NewEdge], notes: list[str]) -> Graph:
    """Add edges. One that the graph has already is added to that edge's totals."""
    if not edges:
        return graph
    ends = _ends(graph, [(edge.source, edge.target) for edge in edges])
    graph.items.check_edges(ends)
    encoders = graph.reading.edge_encoders if graph.reading else []
    table = request_table("edge", [edge.values for edge in edges], encoders, notes)
    used_rows = np.flatnonzero(ends[0] != ends[1])
    if loops := len(edges) - len(used_rows):
        notes.append(f"Self-loops left out: {loops:,}.")
    ends = _as_stored(graph, ends[:, used_rows])
    if not graph.directed:
        used_rows = np.tile(used_rows, 2)

    all_keys = np.append(edge_keys(graph.edge_index.numpy()), edge_keys(ends))
    keys, new_positions = np.unique(all_keys, return_inverse=True)
    graph_with_edges = replace(_detached(graph), edge_index=edges_of_keys(keys))
    if graph.edge_x is not None:
        added = new_edge_rows(table, graph.stored, notes, strict=True)[used_rows]
        edge_x = reduced(np.vstack([graph.edge_x.numpy(), added]), new_positions, len(keys), graph.edge_columns)
        graph_with_edges = replace(graph_with_edges, edge_x=edge_x)
    if graph.edge_truth is not None:
        edge_truth = graph.edge_truth.new_zeros(len(keys))
        edge_truth[new_positions[: graph.num_edges]] = graph.edge_truth
        graph_with_edges = replace(graph_with_edges, edge_truth=edge_truth)
    return with_totals(graph_with_edges)


def without_edges(graph: Graph, pairs: Sequence[Pair]) -> Graph:
    """Remove edges. An undirected edge goes in both directions, and a repeated one with all its repeats."""
    if not pairs:
        return graph
    ends = _ends(graph, pairs)
    keys = edge_keys(graph.edge_index.numpy())
    for (source, target), key in zip(pairs, edge_keys(ends), strict=True):
        position = keys.searchsorted(key)
        if position == len(keys) or keys[position] != key:
            raise NotFoundError(f"{graph.name} has no edge from {source!r} to {target!r}.")
    is_kept = torch.ones(len(keys), dtype=torch.bool, device="cpu")
    is_kept[keys.searchsorted(edge_keys(_as_stored(graph, ends)))] = False
    remaining = replace(
        _detached(graph),
        edge_index=graph.edge_index[:, is_kept],
        edge_x=None if graph.edge_x is None else graph.edge_x[is_kept],
        edge_truth=None if graph.edge_truth is None else graph.edge_truth[is_kept],
    )
    return with_totals(remaining)


def _detached(graph: Graph) -> Graph:
    """An edited graph is no longer the public set, nor the molecules, that it was."""
    return replace(graph, catalogue=None, smiles=())


def _ends(graph: Graph, pairs: Sequence[Pair]) -> NDArray[np.int64]:
    """Return [2, n], the positions of the sources and of the targets."""
    return np.array([[graph.node_position(end) for end in pair] for pair in pairs], dtype=np.int64).T


def _as_stored(graph: Graph, ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """An undirected graph has each edge in both directions."""
    return ends if graph.directed else np.hstack([ends, ends[::-1]])


def _with_rows_below(x: Tensor, dense: Tensor) -> Tensor:
    """Return `x` [N, D], in its own layout, with the `dense` rows [n, D] after it."""
    return stack_rows(x, dense.to_sparse_csr() if x.is_sparse_csr else dense)


def _with_rows(x: Tensor, nodes: NDArray[np.int64], dense: Tensor) -> Tensor:
    """Return `x` [N, D], in its own layout, with the rows of `nodes` [n] replaced by `dense` [n, D]."""
    rows = np.arange(len(x))
    rows[nodes] = len(x) + np.arange(len(nodes))
    return select_rows(_with_rows_below(x, dense), torch.from_numpy(rows))


def _with_missing(graph: Graph, is_missing: dict[tuple[int, int], bool]) -> Tensor:
    """Return the graph's `missing` cells [2, M], with those in `is_missing` changed as it says."""
    width = len(graph.features)
    changed = np.array([node * width + feature for node, feature in is_missing])
    now_missing = changed[list(is_missing.values())]
    keys = np.union1d(np.setdiff1d(graph.missing_keys, changed), now_missing)
    return torch.from_numpy(np.stack(np.divmod(keys, width)))
