"""The rows of the filters that an item reads, found by walking outwards from it."""

from typing import Any, NamedTuple, final

import numpy as np
from scipy.sparse import csr_array

from glassgraph.graph.neighbourhood import spans

# One more step may follow at most this many edges.
_MOST_STEPS = 200_000


class SparseChannel(NamedTuple):
    """A `Channel` with its taps, and with its matrices as SciPy CSR arrays. Channels may share those."""

    first: Any
    shift: Any
    taps: list[float]


@final
class Walks:
    """Each pair of a `receiver` among an item's nodes and a `source` that some channel reaches from it.

    Args:
        channels: The model's.
        nodes: The item's.
        num_nodes: N.

    Attributes:
        weights: [channels, pairs], the filter's entry for each pair.
        steps: [pairs], the length of the shortest walk between them.
        complete: False if the lightest walks were not followed, because they reach too much of the graph.
    """

    def __init__(self, channels: list[SparseChannel], nodes: range, num_nodes: int) -> None:
        self.complete = True
        count = len(nodes)
        self._start = csr_array((np.ones(count), np.array(nodes), np.arange(count + 1)), shape=(count, num_nodes))
        self._powers: dict[int, list[Any]] = {}

        keys = []
        values = []
        owners = []
        lengths = []
        for position, channel in enumerate(channels):
            for power, tap in enumerate(channel.taps):
                entries = self._power(channel, power).tocoo()
                keys.append(entries.row.astype(np.int64) * num_nodes + entries.col)
                values.append(tap * entries.data)
                owners.append(np.full(entries.nnz, position))
                lengths.append(np.full(entries.nnz, power + int(channel.first is not None)))

        pairs, pair = np.unique(np.concatenate(keys), return_inverse=True)
        cells = np.concatenate(owners) * len(pairs) + pair
        self.weights = np.bincount(cells, np.concatenate(values), len(channels) * len(pairs)).reshape(-1, len(pairs))
        self.receiver, self.source = np.divmod(pairs, num_nodes)
        self.steps = np.full(len(pairs), np.iinfo(np.int64).max)
        np.minimum.at(self.steps, pair, np.concatenate(lengths))

    def _power(self, channel: SparseChannel, power: int) -> Any:
        """Return the item's rows of `first @ shift^power`."""
        known = self._powers.setdefault(id(channel.first), [])
        if not known:
            known.append(self._start if channel.first is None else _times(self._start, channel.first))
        while len(known) <= power:
            known.append(_times(self._heaviest(known[-1], channel.shift), channel.shift))
        return known[power]

    def _heaviest(self, rows: Any, shift: Any) -> Any:
        """Return `rows` without their lightest walks, if one more step from all of them would read too much."""
        onward = shift.indptr[rows.indices + 1] - shift.indptr[rows.indices]
        if onward.sum() <= _MOST_STEPS:
            return rows
        self.complete = False
        order = np.argsort(-np.abs(rows.data) / onward, kind="stable")
        rows = rows.copy()
        rows.data[order[onward[order].cumsum() > _MOST_STEPS]] = 0
        rows.eliminate_zeros()
        return rows


def _times(rows: Any, matrix: Any) -> Any:
    """Return `rows @ matrix`. SciPy's own product would clear an array as long as the graph for it."""
    first = matrix.indptr[rows.indices].astype(np.int64)
    sizes = matrix.indptr[rows.indices + 1] - first
    row_of_entry = np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))
    entries = spans(first, sizes)
    values = rows.data.repeat(sizes) * matrix.data[entries]
    return csr_array((values, (row_of_entry.repeat(sizes), matrix.indices[entries])), shape=rows.shape)
