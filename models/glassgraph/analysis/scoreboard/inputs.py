"""What the plain baselines read. Each function gives a matrix with a row for each of some items of a graph."""

from dataclasses import replace
from itertools import product
from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.molecules.substructures import environments
from glassgraph.graph import Graph
from glassgraph.graph.arrays import as_array
from glassgraph.ops.graph_filter import step_operator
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
from glassgraph.terms.summaries import OF_A_COLUMN, clustering, is_clustering_affordable, summarisable, summarised


def own_columns(graph: Graph, items: Tensor, features: list[int]) -> Floats:
    """Return [n, len(features)], with NaN where a cell is blank."""
    rows: Floats = _columns(graph, features)[items.numpy()]
    return rows


@final
class Neighbourhoods:
    """All that an additive model could read of a node and of those around it.

    Args:
        training: The graph that is learned from.
        features: Those that have columns.
        with_labels: Whether the training labels one and two steps away are read.
    """

    def __init__(self, training: Graph, features: list[int], with_labels: bool) -> None:
        self.training = training
        self.features = features
        self.numbers = summarisable(torch.from_numpy(self._own(training)).nan_to_num(0))
        self.usual = _labels(training, training).usual(training.rows("train").numpy()) if with_labels else None
        self.has_clustering = is_clustering_affordable(links_of(training), training.num_nodes)

    def rows(self, graph: Graph, items: Tensor) -> Floats:
        """Return the own columns and degrees, their means some steps away along each direction, and their summaries."""
        columns = self._own(graph)
        rows = items.numpy()
        blocks = [columns[rows]]
        directions = [graph.edge_index, graph.edge_index.flip(0)] if graph.directed else [graph.edge_index]
        for edges in directions:
            adjacency = adjacency_of(edges, graph.num_nodes)
            means = columns
            for _ in range(2 if graph.directed else 3):
                means = _means(adjacency, means)
                blocks.append(means[rows])

        # A blank has its stand-in here, as it has for the model.
        numbers = torch.from_numpy(self._own(graph, with_blanks=False)[:, self.numbers])
        for source, target in directions:
            has_none = (target.bincount(minlength=graph.num_nodes) == 0)[:, None]
            for summary, column in product(OF_A_COLUMN, numbers.split(1, dim=1) if self.numbers else ()):
                blocks.append(
                    summarised(summary, column, column[source], target).masked_fill(has_none, torch.nan)[items].numpy()
                )
        if self.has_clustering:
            blocks.append(clustering(step_operator(links_of(graph), graph.num_nodes))[items].numpy())
        if self.usual is not None:
            labels = _labels(graph, self.training)
            blocks.append(labels.centred(rows, self.usual).reshape(len(rows), -1))
        return np.column_stack(blocks)

    def _own(self, graph: Graph, with_blanks: bool = True) -> Floats:
        columns = _columns(graph if with_blanks else replace(graph, missing=None), self.features)
        return np.column_stack([columns, graph.degree.numpy().astype(np.float32)])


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
    around = _labels(graph, training)
    return around.sums[:, 0], around.mass[:, 0]


def _labels(graph: Graph, training: Graph) -> LabelInputs:
    return LabelInputs(known_labels(graph, training), len(graph.task.outputs), links_of(graph))


def _columns(graph: Graph, features: list[int]) -> Floats:
    if graph.x.is_sparse_csr:
        columns: Floats = as_array(graph.x)[:, features].toarray()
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
