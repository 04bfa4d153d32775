"""A graph's columns as a frozen model's curves read them."""

from functools import cached_property
from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions
from glassgraph.runtime.mapped import shared
from glassgraph.terms.block import Block, per_block
from glassgraph.terms.channels import Channel, taps_at
from glassgraph.terms.inputs import Floats, links_of
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import AdditiveModule, blank_cells
from glassgraph.terms.summaries import MONOTONE
from glassgraph.terms.walks import SparseChannel, Walks

# In units of a column's spread. A smaller distance from 0 is rounding.
_ROUNDING = 1e-9


@final
class FilteredColumns:
    """The filter and the curves' logits are computed once, on the module's device. All results are on the CPU.

    Attributes:
        columns: [N, width], in their own units. `encoded` is the same with heavy tails drawn in and blanks filled.
        blank: [N, width] bool, the cells that contribute nothing because they are blank; or None.
        z: [N, D] float64, filtered and scaled.
        column_of: [D], the column that each curve reads. `channel_of` is its channel.
        is_scaled: [D] bool, the curves that read values of their column, which the scaler's inverse applies to.
    """

    def __init__(self, module: AdditiveModule, graph: Graph) -> None:
        self.module = module
        self.graph = graph
        device = module.bias.device
        links = links_of(graph).to(device)
        # At the rim of a part of a graph, edges are missing.
        degree = None if graph.directed or graph.cut_degree is None else graph.degree[:, 0].to(device)
        columns = module.columns(graph.x if graph.x.is_sparse_csr else graph.x.to(device), links, degree)
        channels = module.channels(graph.edge_index.to(device), links, graph.num_nodes, degree)
        blank = module.blanks(columns, graph.missing)
        encoded = module.encoded(columns, blank)

        self.z = shared("z", lambda: module.filtered(encoded, channels, blank))
        self.columns = shared("columns", lambda: columns)
        self.encoded = self.columns if encoded is columns else shared("encoded", lambda: encoded)
        self.blank = None if blank is None else blank.cpu()
        self.counts = module.counts.cpu()
        self.column_of = graph.edge_index.new_tensor(module.terms.column_of_curve)
        self.channel_of = graph.edge_index.new_tensor(module.terms.channel_of_curve)
        keeps_units = [place.summary in (None, *MONOTONE) for place in module.terms.places]
        self.is_scaled = self.counts.new_tensor(keeps_units)[self.channel_of] & ~self.counts
        self.channels = _in_scipy(channels, module.taps)

    @cached_property
    def logits(self) -> Tensor:
        """[I, C], the module's bias plus its curves."""
        module = self.module
        device = module.bias.device
        blank = None if self.blank is None else self.blank.to(device)
        return shared("logits", lambda: self.graph.items.sum(module.read(self.z.to(device), blank)) + module.bias)

    @cached_property
    def is_missing(self) -> Tensor:
        """[N, width] bool: every blank cell, whether or not the model has learned a value for it."""
        return blank_cells(self.module.terms, self.columns, self.graph.missing)

    def nodes(self, item: int) -> slice:
        """Return the nodes that make up an item."""
        nodes = self.graph.items.nodes_of(item)
        return slice(nodes.start, nodes.stop)

    def neighbours(self, node: int, channel: int) -> int:
        """Return how many nodes a channel's first step averages over."""
        starts = self._starts[channel]
        return 1 if starts is None else starts[node + 1] - starts[node]

    @cached_property
    def _starts(self) -> list[memoryview | None]:
        """For each channel, where its first step's rows begin. A view gives plain numbers, which NumPy does not."""
        return [None if channel.first is None else channel.first.indptr.data for channel in self.channels]

    @cached_property
    def are_counts(self) -> list[bool]:
        """`counts`, for one curve at a time."""
        return self.counts.tolist()

    def has_edges(self, node: int) -> bool:
        return any(self._degree[node].tolist())

    @cached_property
    def _degree(self) -> np.ndarray:
        return self.graph.degree.numpy()

    @per_block
    def walks(self, block: Block) -> Walks:
        return Walks(self.channels, block, self.graph.num_nodes)

    @per_block
    def neighbour_counts(self, block: Block) -> Positions:
        """Return [m, channels]: the `neighbours` of each of a block's nodes."""
        nodes = block.nodes
        counts = np.ones((len(nodes), len(self.channels)), dtype=np.int64)
        for channel, (first, _, _) in enumerate(self.channels):
            if first is not None:
                counts[:, channel] = first.indptr[nodes + 1] - first.indptr[nodes]
        return counts

    @per_block
    def shown_in(self, block: Block) -> Floats:
        """Return [m, D]: all that the curves read of a block's nodes, as it is `shown`."""
        values: Floats = self.shown(self.z[block.nodes], slice(None)).numpy()
        return values

    def slopes_of_z(self, block: Block) -> Floats:
        """Return [m, D]: how z changes with a weighted mean of its column. For a count, that takes the neighbours."""
        neighbours = self.neighbour_counts(block)[:, self.channel_of.numpy()]
        slopes = np.where(self.counts.numpy(), neighbours, 1) / self.module.spread.numpy()
        return np.asarray(slopes * self.in_use(block.nodes).numpy())

    def in_use(self, nodes: Tensor | Positions | slice) -> Tensor:
        """Return [n, D] bool: the curves that are read for these nodes, which are all but those of their blanks."""
        if self.blank is None:
            return torch.ones_like(self.z[nodes], dtype=torch.bool)
        return ~self.module.unread(self.blank[nodes])

    def shown(self, z: Tensor, curves: Tensor | range | slice | int) -> Tensor:
        """Return filtered values as people read them: in their columns' units, if the filter is a mean."""
        module = self.module
        if not module.config.averages:
            return z
        values = z * module.spread[curves] + module.centre[curves]
        values = values.where(values.abs() > _ROUNDING * module.spread[curves], 0)
        if module.scaler:
            values = module.scaler.restored(values, self.column_of[curves]).where(self.is_scaled[curves], values)
        # A mean lies within its column's range. The columns are float32, so this keeps rounding from carrying it out.
        return values.float().double()

    def is_logarithmic(self, feature: Feature) -> bool:
        """Return whether a feature is made from a column whose heavy tail is drawn in."""
        scaler = self.module.scaler
        is_of_column = self.module.config.averages and feature.place.summary != "clustering"
        return is_of_column and scaler is not None and bool(scaler.knee.numpy()[feature.inputs.start])

    def neighbours_of(self, node: int, channel: int) -> Positions:
        """Return the nodes that a channel's first step leads to."""
        first = self.channels[channel].first
        nodes: Positions = first.indices[first.indptr[node] : first.indptr[node + 1]].astype(np.int64)
        return nodes

    def unshown(self, values: Tensor, curve: int) -> Tensor:
        """Return the z of `values` in a column's units: the inverse of `shown` for a filter that is a mean."""
        module = self.module
        if module.scaler and self.is_scaled[curve]:
            values = module.scaler(values, self.column_of[curve])
        return (values - module.centre[curve]) / module.spread[curve]


def as_typed(values: np.ndarray) -> list[float]:
    """Return float32 values with the fewest digits that give them again, so that 35.2 is not 35.20000076."""
    typed: list[float] = values.astype(np.float32).astype(str).astype(np.float64).tolist()
    return typed


def _in_scipy(channels: list[Channel], taps: Tensor) -> list[SparseChannel]:
    converted: dict[int, Any] = {id(None): None}
    for channel in channels:
        for matrix in (channel.first, channel.shift):
            if matrix is not None and id(matrix) not in converted:
                converted[id(matrix)] = _shared_matrix(matrix, f"step-{len(converted)}")
    return [
        SparseChannel(converted[id(one.first)], converted[id(one.shift)], used_taps(taps_at(one.place, taps)))
        for one in channels
    ]


def used_taps(taps: Tensor) -> list[float]:
    """Return the taps up to the last that is not 0. Longer walks bring nothing, and so are not followed."""
    used: list[float] = taps.tolist()
    while len(used) > 1 and not used[-1]:
        used.pop()
    return used


def _shared_matrix(matrix: Tensor, name: str) -> Any:
    values = shared(f"{name}-values", matrix.values)
    columns = shared(f"{name}-columns", lambda: matrix.col_indices().int())
    starts = shared(f"{name}-starts", lambda: matrix.crow_indices().int())
    return csr_array((values.numpy(), columns.numpy(), starts.numpy()), shape=tuple(matrix.shape))
