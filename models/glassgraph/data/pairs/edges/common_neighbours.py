"""Counting the neighbours that two nodes had in common at some time."""

import numpy as np
from numpy.typing import NDArray

from glassgraph.graph.arrays import spans

_PATHS_AT_ONCE = 2_000_000


def count_common(
    ends: NDArray[np.int64], times: NDArray[np.int64], asked: NDArray[np.int64], before: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Count the third nodes that both nodes of a pair had an edge with, in either direction.

    Args:
        ends: [2, E], the edges, which may repeat.
        times: [E], the ranks of their times.
        asked: [2, n], the pairs. A node has nothing in common with itself.
        before: [n]. Only edges of a lower rank count for each.
    """
    size = int(max(ends.max(initial=0), asked.max(initial=0))) + 1
    width = int(max(times.max(initial=0), before.max(initial=0))) + 1
    # Each node's neighbours, with the time of their first edge.
    by_time = np.flatnonzero(ends[0] != ends[1])
    by_time = by_time[np.argsort(times[by_time])]
    links, firsts = np.unique((ends[:, by_time] * size + ends[::-1, by_time]).T, return_index=True)
    since = times[by_time[firsts // 2]]
    starts = links.searchsorted(np.arange(size + 1) * size)
    degrees = np.diff(starts)

    # A pair's paths are listed once however often it is asked about, and from the end with fewer neighbours.
    keys, pair_of_asked = np.unique(asked.min(0) * size + asked.max(0), return_inverse=True)
    pairs = np.stack(np.divmod(keys, size))
    near, far = np.where(degrees[pairs[0]] <= degrees[pairs[1]], pairs, pairs[::-1])
    sizes = degrees[near] * (near != far)
    order = np.argsort(pair_of_asked * width + before)
    places = (pair_of_asked * width + before)[order]

    counts = np.zeros(len(before))
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // _PATHS_AT_ONCE)) + 1
    for begin, end in zip([0, *cuts], [*cuts, len(sizes)], strict=True):
        owners = np.arange(begin, end).repeat(sizes[begin:end])
        first_steps = spans(starts[near[begin:end]], sizes[begin:end])
        wanted = far[owners] * size + links[first_steps] % size
        second_steps = links.searchsorted(wanted).clip(max=len(links) - 1)
        closed = owners * width + np.maximum(since[first_steps], since[second_steps])
        closed = np.sort(closed[links[second_steps] == wanted])
        own = slice(*places.searchsorted([begin * width, end * width]))
        counts[order[own]] = closed.searchsorted(places[own]) - closed.searchsorted(places[own] // width * width)
    return counts
