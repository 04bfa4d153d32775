"""Edges in canonical form: sorted by target and then source, without self-loops and duplicates.

An edge is handled as one number, its *key*, with the target in the high half. NumPy sorts keys several times faster
than torch sorts pairs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glassgraph.errors import InputError
from glassgraph.graph.limits import require_within

Keys = NDArray[np.int64]
_LOW_HALF = 2**32 - 1
_BLOCK = 2**16


class CanonicalEdges(NamedTuple):
    """The fields of a Graph that have these names."""

    edge_index: np.ndarray
    edge_truth: np.ndarray | None
    directed: bool


def edge_keys(ends: np.ndarray, out: Keys | None = None) -> Keys:
    """Return the key [E] of each edge of `ends` [2, E]. The keys of a Graph's edges ascend."""
    source, target = ends
    keys: Keys = np.left_shift(target, 32, dtype=np.int64, out=out)
    keys |= source
    return keys


def edges_of_keys(keys: Keys) -> np.ndarray:
    """Return the `edge_index` [2, E] that `keys` [E] stand for."""
    ends = np.empty((2, len(keys)), dtype=np.int64)
    np.bitwise_and(keys, _LOW_HALF, out=ends[0])
    np.right_shift(keys, 32, out=ends[1])
    return ends


def canonical_edges(
    edge_index: np.ndarray,
    edge_truth: np.ndarray | None,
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
    ends = edge_index if edge_index.size else edge_index.astype(np.int64)
    # All this happens in one array, since fresh memory costs more than the sorting does. It has room for the reverses,
    # and then for both rows of the result.
    room = np.empty(ends.shape[1] * (2 if directed else 4), dtype=np.int64)
    given = edge_keys(ends, out=room[: ends.shape[1]])
    true_keys = None if edge_truth is None else given[edge_truth.astype(bool)]

    # Self-loops sort to the end.
    loops = np.flatnonzero(ends[0] == ends[1])
    given[loops] = np.iinfo(np.int64).max
    given.sort()
    keys = _without_repeats(given[: len(given) - len(loops)])
    if len(loops):
        notes.append(f"Self-loops left out: {len(loops):,}. Every node sees itself exactly once.")
    duplicates = len(given) - len(loops) - len(keys)
    if duplicates:
        notes.append(f"Duplicate edges merged: {duplicates:,}.")

    if directed is None:
        directed = len(_with_reverses(np.tile(keys, 2))) > len(keys)
    elif not directed:
        keys = _with_reverses(room[: 2 * len(keys)])
    if true_keys is not None:
        if not directed:
            true_keys = _with_reverses(np.tile(true_keys, 2))
        edge_truth = np.isin(keys, true_keys)

    rows = room[: 2 * len(keys)].reshape(2, -1)
    np.right_shift(keys, 32, out=rows[1])
    keys &= _LOW_HALF
    # Where many edges were repeats, a copy frees the rest of the array.
    return CanonicalEdges(rows if rows.size > len(given) else rows.copy(), edge_truth, directed)


def _check(edge_index: np.ndarray, edge_truth: np.ndarray | None, num_nodes: int) -> None:
    has_edges = edge_index.size > 0
    if has_edges and edge_index.dtype.kind == "f":
        raise InputError("edge_index must be integers, and these are floats. Convert them with .long().")
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise InputError(f"edge_index must be integers of shape [2, edges], not {list(edge_index.shape)}.")
    if has_edges and (int(edge_index.min()) < 0 or int(edge_index.max()) >= num_nodes):
        raise InputError(f"edge_index names nodes outside 0 to {num_nodes - 1}.")
    if edge_truth is not None and edge_truth.shape != edge_index.shape[1:]:
        raise InputError("The ground truth must have one value for each edge.")
    require_within("edges", edge_index.shape[1], "The graph")


def _without_repeats(sorted_keys: Keys) -> Keys:
    """Move the distinct keys to the front, and return that part."""
    count = min(len(sorted_keys), 1)
    for start in range(0, len(sorted_keys) - 1, _BLOCK):
        block = sorted_keys[start : start + _BLOCK + 1]
        is_new = block[1:] != block[:-1]
        new = block[1:] if is_new.all() else block[1:][is_new]
        sorted_keys[count : count + len(new)] = new
        count += len(new)
    return sorted_keys[:count]


def _with_reverses(room: Keys) -> Keys:
    """Return the sorted keys of both directions of those in the first half of `room`, which is overwritten."""
    keys, reverses = np.split(room, 2)
    for start in range(0, len(keys), _BLOCK):
        block = keys[start : start + _BLOCK]
        np.bitwise_or(block << 32, block >> 32, out=reverses[start : start + _BLOCK])
    room.sort()
    return _without_repeats(room)
