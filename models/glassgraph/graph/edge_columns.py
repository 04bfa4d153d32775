"""Edge columns: totals over repeated edges, and the node features that follow from them.

Those features are always a graph's last: for each side (incoming and outgoing, or just one), a total per edge column.
"""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from glassgraph.graph.arrays import Matrix, is_sparse
from glassgraph.graph.canonical import edge_keys
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import distinct_names
from glassgraph.schema import EdgeColumn

# Totals are held within float32's range.
_LARGEST = 1e30


def reduced(
    rows: NDArray[np.floating], groups: NDArray[np.int64], size: int, columns: Sequence[EdgeColumn]
) -> np.ndarray:
    """Total some rows by group: each column's sum or maximum, as the column says, and 0 for an empty group.

    Args:
        rows: [n, K].
        groups: [n], each row's group.
        size: The number of groups.
        columns: [K].

    Returns:
        [size, K] float32.
    """
    totals = np.empty((size, len(columns)), dtype=np.float32)
    for position, column in enumerate(columns):
        if column.total == "sum":
            total = np.bincount(groups, rows[:, position], size)
        else:
            total = np.full(size, -np.inf)
            np.maximum.at(total, groups, rows[:, position].astype(np.float64))
        totals[:, position] = np.where(np.isfinite(total), total, 0).clip(-_LARGEST, _LARGEST)
    return totals


def with_edge_columns(
    graph: Graph,
    ends: np.ndarray,
    rows: NDArray[np.floating],
    columns: Sequence[EdgeColumn],
) -> Graph:
    """Return the graph with columns on its edges, and with their totals as node features.

    Args:
        graph: It was assembled from `ends`.
        ends: [2, n], the edges as the table lists them, with any repeats and self-loops.
        rows: [n, K], their values.
        columns: [K].
    """
    is_no_loop = ends[0] != ends[1]
    rows = rows[is_no_loop]
    keys = edge_keys(graph.arrays.edge_index)
    edges = np.searchsorted(keys, edge_keys(ends[:, is_no_loop]))
    edge_x = reduced(rows, edges, len(keys), columns)
    if not graph.directed:
        reverse = np.searchsorted(keys, edge_keys(graph.arrays.edge_index[::-1]))
        # A table that lists every edge both ways says each thing twice, and its totals are right already.
        if not np.array_equal(edge_x, edge_x[reverse]):
            edge_x = reduced(np.vstack([rows, rows]), np.append(edges, reverse[edges]), len(keys), columns)

    sides = ("incoming", "outgoing") if graph.directed else ("edge",)
    total_names = [f"{side} {column.name}" for side in sides for column in columns]
    features = distinct_names([*graph.features, *total_names])
    return with_totals(graph.replace(edge_x=edge_x, edge_columns=tuple(columns), features=tuple(features)))


def with_totals(graph: Graph) -> Graph:
    """Return the graph with the node features that follow from `edge_x` worked out afresh."""
    edge_x = graph.arrays.edge_x
    if edge_x is None:
        return graph
    source, target = graph.arrays.edge_index
    sides = [target, source] if graph.directed else [target]
    totals = [reduced(edge_x, nodes, graph.num_nodes, graph.edge_columns) for nodes in sides]
    return graph.replace(x=_own_features_with(graph, totals))


def without_edge_columns(graph: Graph) -> Graph:
    """Return the graph without columns on its edges, and without their totals."""
    return graph.replace(
        x=_own_features_with(graph, []),
        features=graph.features[: graph.own_features],
        edge_x=None,
        edge_columns=(),
    )


def _own_features_with(graph: Graph, totals: Sequence[np.ndarray]) -> Matrix:
    """Return the nodes' own features with `totals` [N, K] after them, in the layout of `graph.x`."""
    blocks = [graph.arrays.x[:, : graph.own_features], *totals]
    if is_sparse(blocks[0]):
        return scipy.sparse.hstack([scipy.sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)
