"""The rows of the filters that some items read, found by walking outwards from them."""

from typing import Any, NamedTuple, final

import numpy as np

from glassgraph.graph.arrays import spans
from glassgraph.graph.neighbourhood import Positions
from glassgraph.terms.block import Block
from glassgraph.terms.inputs import Floats

# One more step from an item may follow at most this many edges.
_MOST_STEPS = 200_000


class SparseChannel(NamedTuple):
    """A `Channel` with its taps up to the last that is not 0, and with its matrices as SciPy CSR arrays."""

    first: Any
    shift: Any
    taps: list[float]


class Entries(NamedTuple):
    """Some rows of a sparse matrix, sorted by row and then by column."""

    rows: Positions
    columns: Positions
    values: Floats

    @classmethod
    def ones(cls, nodes: Positions) -> "Entries":
        """Return the identity's rows for some nodes."""
        return cls(np.arange(len(nodes)), nodes, np.ones(len(nodes)))

    def times(self, matrix: Any) -> "Entries":
        """Return the product with a CSR `matrix`. SciPy's own would clear an array as long as the graph for it."""
        first = matrix.indptr[self.columns].astype(np.int64)
        sizes = matrix.indptr[self.columns + 1] - first
        read = spans(first, sizes)
        width = matrix.shape[1]
        keys, cell = np.unique(self.rows.repeat(sizes) * width + matrix.indices[read], return_inverse=True)
        values = np.bincount(cell, self.values.repeat(sizes) * matrix.data[read]).astype(np.float64, copy=False)
        return Entries(keys // width, keys % width, values)

    def only(self, kept: np.ndarray) -> "Entries":
        return Entries(self.rows[kept], self.columns[kept], self.values[kept])


@final
class Walks:
    """Each pair of a `receiver` among a block's nodes and a `source` that some channel reaches from it.

    Args:
        channels: The model's.
        block: The items.
        num_nodes: N.

    Attributes:
        receiver: [pairs] ascending, a place among the block's nodes. `rows` [pairs] has that node's row.
        weights: [channels, pairs], the filter's entry for each pair.
        steps: [pairs], the length of the shortest walk between them.
        own: [m], the pair of each of the block's nodes with itself.
        complete: [n], False where the lightest walks were not followed, because they reach too much of the graph.
    """

    def __init__(self, channels: list[SparseChannel], block: Block, num_nodes: int) -> None:
        self.complete = np.ones(len(block), dtype=bool)
        self._row_of_node = block.rows
        self._num_nodes = num_nodes
        self._start = Entries.ones(block.nodes)
        self._powers: dict[int, list[Entries]] = {}

        keys = []
        values = []
        owners = []
        lengths = []
        for position, channel in enumerate(channels):
            for power, tap in enumerate(channel.taps):
                entries = self._power(channel, power)
                keys.append(entries.rows * num_nodes + entries.columns)
                values.append(tap * entries.values)
                owners.append(position)
                lengths.append(power + int(channel.first is not None))

        sizes = [len(some) for some in keys]
        self._keys, pair = np.unique(np.concatenate(keys), return_inverse=True)
        count = len(self._keys)
        cells = np.repeat(owners, sizes) * count + pair
        self.weights = np.bincount(cells, np.concatenate(values), len(channels) * count).reshape(-1, count)
        self.receiver, self.source = np.divmod(self._keys, num_nodes)
        self.rows = block.rows[self.receiver]
        self.steps = np.full(count, np.iinfo(np.int64).max)
        np.minimum.at(self.steps, pair, np.repeat(lengths, sizes))
        self.own = self.places(self._start)

    def places(self, entries: Entries) -> Positions:
        """Return the pair that each of some entries is."""
        return self._keys.searchsorted(entries.rows * self._num_nodes + entries.columns)

    def _power(self, channel: SparseChannel, power: int) -> Entries:
        """Return the block's rows of `first @ shift^power`."""
        known = self._powers.setdefault(id(channel.first), [])
        if not known:
            known.append(self._start if channel.first is None else self._start.times(channel.first))
        while len(known) <= power:
            known.append(self._heaviest(known[-1], channel.shift).times(channel.shift))
        return known[power]

    def _heaviest(self, entries: Entries, shift: Any) -> Entries:
        """Leave out the lightest walks of each item for which one more step from all of them would read too much."""
        onward = shift.indptr[entries.columns + 1] - shift.indptr[entries.columns]
        rows = self._row_of_node[entries.rows]
        is_kept = np.ones(len(rows), dtype=bool)
        for row in np.flatnonzero(np.bincount(rows, onward) > _MOST_STEPS):
            self.complete[row] = False
            own = np.arange(*rows.searchsorted([row, row + 1]))
            order = own[np.argsort(-np.abs(entries.values[own]) / onward[own], kind="stable")]
            is_kept[order[onward[order].cumsum() > _MOST_STEPS]] = False
        return entries.only(is_kept)
