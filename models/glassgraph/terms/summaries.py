"""What can be said of a node's neighbours beside their mean.

| Summary | Of a column's values among the neighbours |
| --- | --- |
| `highest`, `lowest` | The extremes |
| `spread` | Their standard deviation |
| `difference` | The node's own value less their mean |
| `clustering` | Of no column: the share of the pairs of neighbours that are linked to each other |
"""

from typing import Any, Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.graph.neighbourhood import Positions
from glassgraph.ops.graph_filter import step_operator
from glassgraph.terms.inputs import Floats

Summary = Literal["highest", "lowest", "spread", "difference", "clustering"]

OF_A_COLUMN: tuple[Summary, ...] = ("highest", "lowest", "spread", "difference")
MONOTONE: tuple[Summary, ...] = ("highest", "lowest")
"""These never fall when a value in the column rises. They are also values of the column, in its units."""

# So many paths of two steps are followed at once.
_BLOCK_PATHS = 20_000_000
# Counting triangles along more would slow down every load of a model.
_MOST_PATHS = 200_000_000
_MOST_COLUMNS = 60


def summarisable(columns: Tensor) -> list[int]:
    """Return the `columns` [N, d] to summarise, or none of very many. A flag's summaries follow from its mean."""
    low, high = columns.aminmax(dim=0)
    numbers = ((columns != low) & (columns != high)).any(0).nonzero()[:, 0].tolist()
    return numbers if len(numbers) <= _MOST_COLUMNS else []


def summarised(summary: Summary, own: Tensor, values: Tensor, receiver: Tensor) -> Tensor:
    """Return [n, d]: a summary of d columns for n nodes. For a node without neighbours it means nothing.

    Args:
        summary: Any but `clustering`.
        own: [n, d], the nodes' values.
        values: [L, d], the value that each link brings.
        receiver: [L], the node that it brings it to.
    """

    def reduced(brought: Tensor, how: str) -> Tensor:
        return own.scatter_reduce(0, receiver[:, None].expand_as(brought), brought, how, include_self=False)

    if summary in MONOTONE:
        return reduced(values, "amax" if summary == "highest" else "amin")
    mean = reduced(values, "mean")
    if summary == "difference":
        return own - mean
    # The root of 0 would have no gradient.
    return reduced((values - mean[receiver]).square(), "mean").clamp(min=1e-30).sqrt()


def neighbours_shares(summary: Summary, values: Floats, receivers: Positions) -> Floats:
    """Return how much each neighbour has to do with a summary. What is left is the node's own.

    Args:
        summary: Any but `clustering`.
        values: [L], the value that each link brings.
        receivers: [L], the node that it brings it to.
    """

    def summed(numbers: np.ndarray) -> np.ndarray:
        return np.bincount(receivers, numbers)[receivers]

    counts = np.bincount(receivers)[receivers]
    if summary == "difference":
        return np.asarray(0.5 / counts)
    if summary == "spread":
        sizes = (values - summed(values) / counts) ** 2
    else:
        signed = values if summary == "highest" else -values
        extremes = np.full(receivers.max(initial=0) + 1, -np.inf)
        np.maximum.at(extremes, receivers, signed)
        sizes = signed == extremes[receivers]
    sizes = np.where(summed(sizes), sizes, 1)
    return np.asarray(sizes / summed(sizes))


def _upward_links(step: Tensor) -> Any:
    """Return a symmetric sparse `step` [N, N] as SciPy CSR of ones, with each link once: to the node with more links.

    Few paths of two steps go that way, even where there are hubs, and each triangle has one.
    """
    source = step.col_indices().cpu().numpy()
    degree = step.crow_indices().diff().cpu().numpy()
    target = np.arange(len(degree)).repeat(degree)
    rank = degree.argsort(kind="stable").argsort()
    is_upward = rank[target] < rank[source]
    ones = np.ones(int(is_upward.sum()), dtype=np.float32)
    return csr_array((ones, (target[is_upward], source[is_upward])), shape=tuple(step.shape))


def _two_step_paths(upward: Any) -> int:
    """Return about how many paths `clustering` follows."""
    return int(np.square(np.diff(upward.indptr), dtype=np.int64).sum())


def is_clustering_affordable(links: Tensor, nodes: int) -> bool:
    """Return whether the triangles among `links` [2, L], which go both ways, are counted in a few seconds."""
    return _two_step_paths(_upward_links(step_operator(links, nodes))) <= _MOST_PATHS


def clustering(step: Tensor) -> Tensor:
    """Return [N]: each node's clustering coefficient, under a symmetric sparse `step` [N, N]."""
    upward = _upward_links(step)
    downward = upward.T.tocsr()
    triangles = np.zeros(len(step))
    for rows in np.array_split(np.arange(len(step)), _two_step_paths(upward) // _BLOCK_PATHS + 1):
        # A triangle's lowest and highest nodes are joined by the first product, and the upper two by the second.
        closed = (upward[rows] @ upward).multiply(upward[rows])
        triangles += closed.sum(0)
        triangles[rows] += closed.sum(1) + (downward[rows] @ upward).multiply(upward[rows]).sum(1)
    degree = step.crow_indices().diff()
    return torch.from_numpy(triangles).to(degree.device) / (degree * (degree - 1) / 2.0).clamp(min=1)
