"""Edge columns: totals over repeated edges, and the node features that follow from them.

Those features are always a graph's last: for each side (incoming and outgoing, or just one), a total per edge column.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.data.core.graph import Graph
from glassgraph.data.formats.table import distinct_names
from glassgraph.schema import EdgeColumn

_LARGEST = 1e30


def reduced(rows: NDArray[np.floating], groups: NDArray[np.int64], size: int, columns: Sequence[EdgeColumn]) -> Tensor:
    """[size, K]: each column's sum or maximum over the `rows` [n, K] of each group; 0 for an empty group."""
    totals = np.empty((size, len(columns)), dtype=np.float32)
    for k, column in enumerate(columns):
        if column.total == "sum":
            total = np.bincount(groups, rows[:, k], size)
        else:
            total = np.full(size, -np.inf)
            np.maximum.at(total, groups, rows[:, k].astype(np.float64))
        totals[:, k] = np.where(np.isfinite(total), total, 0).clip(-_LARGEST, _LARGEST)
    return torch.from_numpy(totals)


def edge_keys(ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each edge of [2, E]. A Graph's ascend."""
    keys: NDArray[np.int64] = ends[1].astype(np.int64) << 32 | ends[0]
    return keys


def with_edge_columns(
    graph: Graph, ends: np.ndarray, rows: NDArray[np.floating], columns: Sequence[EdgeColumn]
) -> Graph:
    """`graph` was assembled from the edges `ends` [2, n], whose columns are `rows` [n, K]."""
    apart, keys = ends[0] != ends[1], edge_keys(graph.edge_index.numpy())
    ends, rows = ends[:, apart], rows[apart]
    places = np.searchsorted(keys, edge_keys(ends))
    edge_x = reduced(rows, places, len(keys), columns)
    if not graph.directed:
        reverse = np.searchsorted(keys, edge_keys(graph.edge_index.numpy()[::-1]))
        # A table that lists every edge both ways says each thing twice.
        if not torch.equal(edge_x, edge_x[reverse]):
            edge_x = reduced(np.vstack([rows, rows]), np.append(places, reverse[places]), len(keys), columns)
    sides = ("incoming", "outgoing") if graph.directed else ("edge",)
    features = distinct_names([*graph.features, *(f"{side} {column.name}" for side in sides for column in columns)])
    return with_totals(replace(graph, edge_x=edge_x, edge_columns=tuple(columns), features=tuple(features)))


def with_totals(graph: Graph) -> Graph:
    """With the node features that follow from `edge_x` worked out afresh."""
    if graph.edge_x is None:
        return graph
    sides = graph.edge_index.numpy()[::-1][: 1 + graph.directed]
    totals = [reduced(graph.edge_x.numpy(), side, graph.num_nodes, graph.edge_columns) for side in sides]
    return replace(graph, x=torch.cat([graph.x[:, : graph.own_features], *totals], dim=1))


def without_edge_columns(graph: Graph) -> Graph:
    own = graph.own_features
    return replace(graph, x=graph.x[:, :own].contiguous(), features=graph.features[:own], edge_x=None, edge_columns=())
