"""What the plain baselines read. Each function gives a matrix with a row for each of some items of a graph."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.molecules.substructures import environments
from glassgraph.graph import Graph
from glassgraph.graph.features import as_scipy
from glassgraph.terms.inputs import (
    Floats,
    FragmentInputs,
    LabelInputs,
    WordInputs,
    adjacency_of,
    items_of_nodes,
    known_labels,
    links_of,
)


def own_columns(graph: Graph, items: Tensor, features: list[int]) -> Floats:
    """Return [n, len(features)], with NaN where a cell is blank."""
    rows: Floats = _columns(graph, features)[items.numpy()]
    return rows


def with_neighbourhood_means(graph: Graph, items: Tensor, features: list[int]) -> Floats:
    """Return the own columns, the degrees, and the columns' means one and two steps away along each direction."""
    columns = np.column_stack([_columns(graph, features), graph.degree.numpy().astype(np.float32)])
    rows = items.numpy()
    blocks = [columns[rows]]
    directions = [graph.edge_index, graph.edge_index.flip(0)] if graph.directed else [graph.edge_index]
    for edges in directions:
        adjacency = adjacency_of(edges, graph.num_nodes)
        one_step = _means(adjacency, columns)
        blocks += [one_step[rows], _means(adjacency[rows], one_step)]
    return np.column_stack(blocks)


def sparse_columns(graph: Graph, items: Tensor, with_means: bool = False) -> Any:
    """Return all features, and if asked their means over the neighbours beside them, as a SciPy CSR matrix."""
    links = links_of(graph) if with_means else None
    return WordInputs(graph.x, list(range(len(graph.features))), links).rows(items.numpy())


def totals_of_nodes(graph: Graph, items: Tensor) -> Floats:
    """For a set of graphs, return [n, D + 1]: each feature's sum over a graph's nodes, and the number of those."""
    x = graph.dense_x("A plain baseline on a set of graphs")
    totals = graph.items.sum(torch.cat([x, x.new_ones(len(x), 1)], dim=1))
    return totals[items].numpy()


def substructure_counts(graph: Graph, items: Tensor, keys: list[int]) -> Any:
    """For molecules, return how often each substructure occurs, as a SciPy CSR matrix [n, len(keys)]."""
    counts = FragmentInputs(environments(graph), keys, items_of_nodes(graph)).counts[items.numpy()]
    # scikit-learn's trees take 32-bit indices only.
    return csr_array((counts.data, counts.indices.astype(np.int32), counts.indptr.astype(np.int32)), counts.shape)


def neighbours_labels(graph: Graph, training: Graph) -> tuple[Floats, Floats]:
    """Return the sum [N, C] and the number [N] of the labels that a node's neighbours had in training."""
    around = LabelInputs(known_labels(graph, training), len(graph.task.outputs), links_of(graph))
    return around.sums[:, 0], around.mass[:, 0]


def _columns(graph: Graph, features: list[int]) -> Floats:
    if graph.x.is_sparse_csr:
        columns: Floats = as_scipy(graph.x)[:, features].toarray()
    else:
        columns = graph.x[:, features].numpy()
    if graph.missing is not None:
        nodes, blank_features = graph.missing.numpy()
        is_read = np.isin(blank_features, features)
        columns[nodes[is_read], np.searchsorted(features, blank_features[is_read])] = np.nan
    return columns


def _means(adjacency: Any, columns: Floats) -> Floats:
    """Return each row's mean over its neighbours that have a value, and NaN if none has."""
    counts = adjacency @ ~np.isnan(columns)
    means: Floats = (adjacency @ np.nan_to_num(columns)) / np.where(counts > 0, counts, np.nan)
    return means
