"""Explanations against ground-truth edges."""

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor

_HOPS = 3


def precision(kept: Tensor, truth: Tensor) -> Tensor:
    """Return [K]: the share of kept edges [K, E] that are true [E]; 0 if none is kept."""
    return (kept & truth).sum(-1) / kept.sum(-1).clamp(min=1)


def recall(kept: Tensor, truth: Tensor) -> Tensor:
    """Return [K]: the share of true edges [E] that are kept [K, E]; 0 if none is true."""
    return (kept & truth).sum(-1) / truth.sum().clamp(min=1)


def edge_accuracy(weights: Tensor, truth: Tensor) -> Tensor:
    """Return [K]: how often `weights` [K, E] is above 0.5 exactly on the true edges."""
    return ((weights > 0.5) == truth).float().mean(-1)


def auc(weights: Tensor, truth: Tensor) -> Tensor | None:
    """Return [K]: the chance that a true entry of `weights` [K, E] outweighs a false one, ties counting half.

    It is None unless `truth` [E] has both kinds.
    """
    from scipy.stats import rankdata

    true = int(truth.sum())
    false = len(truth) - true
    if not true or not false:
        return None
    ranks = torch.tensor([rankdata(row)[truth.numpy()].sum() for row in weights.numpy()], device="cpu")
    return (ranks - true * (true + 1) / 2) / (true * false)


def subgraph_auc(weights: Tensor, truth: Tensor, edge_index: Tensor, centres: Tensor) -> Tensor | None:
    """Return [K]: AUC as PGExplainer computes it (Luo et al., 2020).

    The two directions' `weights` [K, E] are added. Then all edges of each centre's 3-hop subgraph, those of
    weight 0 too, are pooled into one ranking.

    Args:
        weights: [K, E].
        truth: [E] bool.
        edge_index: [2, E].
        centres: The positions of the nodes to pool around.
    """
    source, target = edge_index.numpy()
    nodes = max(int(edge_index.max()), int(centres.max())) + 1
    _, pair = np.unique(np.minimum(source, target) * nodes + np.maximum(source, target), return_inverse=True)
    summed = np.stack([np.bincount(pair, row)[pair] for row in weights.double().numpy()])
    senders = coo_array((np.ones(len(source), dtype=bool), (source, target)), shape=(nodes, nodes)).tocsr()
    pooled = []
    for centre in centres.tolist():
        inside = np.arange(nodes) == centre
        for _ in range(_HOPS):
            inside |= senders @ inside
        pooled.append(np.flatnonzero(inside[source] & inside[target]))
    edges = np.concatenate(pooled)
    return auc(torch.from_numpy(summed[:, edges]), truth[edges])
