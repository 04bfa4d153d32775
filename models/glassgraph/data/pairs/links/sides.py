"""Telling a graph of two kinds of node, such as customers and products, in which links only join one to the other."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glassgraph.data.pairs.links.drawing import pair_keys
from glassgraph.data.pairs.links.walks import Positions

UNKNOWN = -1
# Any tree can be coloured in two. With this many independent cycles, that is no accident.
_FEWEST_CYCLES = 20


def sides_of(ends: Positions, x: Any) -> Positions:
    """Return [N]: 0 or 1 for each node's kind, where most sources are of kind 0. All are 0 if there is one kind.

    A node without links is `UNKNOWN`, unless a column tells.

    Args:
        ends: [2, R], the links as they were listed.
        x: The nodes' features, as a SciPy CSR matrix [N, D].
    """
    count = x.shape[0]
    is_linked = np.bincount(ends.ravel(), minlength=count) > 0
    flags = x == 1
    first_links = ends[:, :100]
    could_tell = np.flatnonzero((flags[first_links[0]] != flags[first_links[1]]).sum(0) == first_links.shape[1])
    guesses = [flags[:, [feature]].toarray()[:, 0].astype(np.int64) for feature in could_tell]
    # A graph that lists each link both ways round usually numbers one kind before the other.
    for is_second in (
        np.isin(np.arange(count), ends[1]),
        np.isin(np.arange(count), ends.max(0)),
        _colours(ends, count),
    ):
        guesses.append(np.where(is_linked, is_second, UNKNOWN))
    for sides in guesses:
        if (sides[ends[0]] != sides[ends[1]]).all():
            return swapped(sides) if sides[ends[0]].mean() > 0.5 else sides
    return np.zeros(count, dtype=np.int64)


def swapped(sides: Positions) -> Positions:
    """Return the same kinds in the other order."""
    return np.where(sides == UNKNOWN, UNKNOWN, 1 - sides)


def _colours(ends: Positions, count: int) -> np.ndarray:
    """Return [N] bool: whether a walk of odd length leads to each node from the first link's source."""
    if len(np.unique(pair_keys(ends))) < len(np.unique(ends)) + _FEWEST_CYCLES:
        return np.zeros(count, dtype=bool)
    # In the double cover, each step leads from one copy of the nodes to the other.
    cells = ends.ravel(), ends[::-1].ravel() + count
    _, parts = connected_components(coo_array((np.ones(ends.size), cells), shape=(2 * count, 2 * count)), False)
    is_odd: np.ndarray = parts[count:] == parts[ends[0, 0]]
    return is_odd
