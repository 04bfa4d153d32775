"""Edges in canonical form: sorted by target and then source, without self-loops and duplicates.

An edge is handled as one number, its *key*, with the target in the high half. NumPy sorts keys several times faster
than torch sorts pairs.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.data.core.limits import require_within
from glassgraph.errors import InputError

Keys = NDArray[np.int64]
_LOW_HALF = 2**32 - 1


class CanonicalEdges(NamedTuple):
    """The fields of a Graph that have these names."""

    edge_index: Tensor
    edge_truth: Tensor | None
    directed: bool


def edge_keys(ends: np.ndarray) -> Keys:
    """Return the key [E] of each edge of `ends` [2, E]. The keys of a Graph's edges ascend."""
    source, target = ends
    keys: Keys = np.left_shift(target, 32, dtype=np.int64)
    keys |= source
    return keys


def edges_of_keys(keys: Keys) -> Tensor:
    """Return the `edge_index` [2, E] that `keys` [E] stand for."""
    ends = np.empty((2, len(keys)), dtype=np.int64)
    np.bitwise_and(keys, _LOW_HALF, out=ends[0])
    np.right_shift(keys, 32, out=ends[1])
    return torch.from_numpy(ends)


def canonical_edges(
    edge_index: Tensor,
    edge_truth: Tensor | None,
    num_nodes: int,
    directed: bool | None,
    notes: list[str],
) -> CanonicalEdges:
    """Check edges and bring them into canonical form.

    Args:
        edge_index: [2, n], in any order.
        edge_truth: [n], which of them are ground truth.
        num_nodes: N.
        directed: If false, every edge gains its reverse. If None, the graph is directed unless every edge has one.
        notes: Gains a sentence on self-loops and one on duplicates, if there are any.
    """
    _check(edge_index, edge_truth, num_nodes)
    # An empty tensor may be of floats.
    ends = edge_index.numpy() if edge_index.numel() else edge_index.long().numpy()
    given = edge_keys(ends)
    true_keys = None if edge_truth is None else given[edge_truth.bool().numpy()]

    # This works in place, since fresh memory costs more than the sorting does. Self-loops sort to the front.
    loops = np.flatnonzero(ends[0] == ends[1])
    given[loops] = -1
    given.sort()
    keys = _without_repeats(given[len(loops) :])
    if len(loops):
        notes.append(f"Self-loops left out: {len(loops):,}. Every node sees itself exactly once.")
    duplicates = len(given) - len(loops) - len(keys)
    if duplicates:
        notes.append(f"Duplicate edges merged: {duplicates:,}.")

    if not directed:
        symmetric = _with_reverses(keys)
        directed = directed is None and len(symmetric) > len(keys)
        if not directed:
            keys = symmetric
    if true_keys is not None:
        if not directed:
            true_keys = _with_reverses(true_keys)
        edge_truth = torch.from_numpy(np.isin(keys, true_keys))
    return CanonicalEdges(edges_of_keys(keys), edge_truth, directed)


def _check(edge_index: Tensor, edge_truth: Tensor | None, num_nodes: int) -> None:
    has_edges = edge_index.numel() > 0
    if has_edges and edge_index.is_floating_point():
        raise InputError("edge_index must be integers, and these are floats. Convert them with .long().")
    if edge_index.dim() != 2 or len(edge_index) != 2:
        raise InputError(f"edge_index must be integers of shape [2, edges], not {list(edge_index.shape)}.")
    if has_edges and (int(edge_index.min()) < 0 or int(edge_index.max()) >= num_nodes):
        raise InputError(f"edge_index names nodes outside 0 to {num_nodes - 1}.")
    if edge_truth is not None and edge_truth.shape != edge_index.shape[1:]:
        raise InputError("The ground truth must have one value for each edge.")
    require_within("edges", edge_index.shape[1], "The graph")


def _without_repeats(sorted_keys: Keys) -> Keys:
    is_first = np.ones(len(sorted_keys), dtype=bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    return sorted_keys if is_first.all() else sorted_keys[is_first]


def _with_reverses(keys: Keys) -> Keys:
    both = np.concatenate([keys, keys])
    reverses = both[len(keys) :]
    reverses <<= 32
    reverses |= keys >> 32
    both.sort()
    return _without_repeats(both)
