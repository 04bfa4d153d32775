"""The curves of filtered columns, as a part of the model.

A filtered value is a weighted sum over source nodes, `z_ik = sum_j H_ij x_jk`. So the share `H_ij x_jk / z_ik` of
`f(z_ik) - f(0)` belongs to node j, which is integrated gradients in closed form. The curve's average, which is taken
off to give the contribution, is shared by the weights `H_ij` alone. A summary's contribution goes to the nodes that
decide it, such as the one with the highest value.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.cells import Cells, Group, decoded
from glassgraph.graph.neighbourhood import Positions
from glassgraph.schema import NODE_LIMIT, Cell, CurveReading, figure
from glassgraph.terms import shapes
from glassgraph.terms.block import Block, entries_of, per_block
from glassgraph.terms.clauses import commonest, curve_clause, graph_clause, written
from glassgraph.terms.filtered import FilteredColumns, as_typed
from glassgraph.terms.inputs import Floats
from glassgraph.terms.listing import Feature
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Totals, Values
from glassgraph.terms.summaries import neighbours_shares
from glassgraph.terms.walks import Entries

_TINY = 1e-7
# So many products of a curve and a source are held at once.
_CELLS_AT_ONCE = 500_000


@final
class Curves(Part):
    """A curve for each column and channel.

    Args:
        filtered: The graph's columns. Their module must be on the CPU by now.
        cells: Reads the graph's values.
    """

    def __init__(self, filtered: FilteredColumns, cells: Cells) -> None:
        self.filtered = filtered
        self.graph = filtered.graph
        self.module = filtered.module
        self.z = filtered.z
        assert self.module.average is not None
        self.average = self.module.average
        self.cells = cells
        self._term_of_curve = self.graph.edge_index.new_tensor(self.module.terms.term_of_curve)
        self._terms = self._term_of_curve.unique_consecutive()
        self._groups: dict[int, Group] = {}

    @property
    def logits(self) -> Tensor:
        return self.filtered.logits - self.module.bias

    def contributions(self, block: Block) -> Contributions:
        by_curve = block.sum(self._heights(block) - self._offsets(block))
        # A category's flags are added up.
        sums = by_curve.new_zeros(len(block), len(self._terms), by_curve.shape[2])
        return Contributions(self._terms.expand(len(block), -1), sums.index_add_(1, self._term_of_curve, by_curve))

    def own_logits(self, block: Block) -> Floats:
        filtered = self.filtered
        walks = filtered.walks(block)
        channels = filtered.channel_of.numpy()
        own = filtered.encoded.numpy()[block.nodes][:, filtered.column_of.numpy()] - self.module.centre.numpy()
        weighted = walks.weights[:, walks.own].T[:, channels] * own
        offsets = self._offsets(block).numpy()
        logits: Floats = weighted[..., None] * self._slopes(block)
        logits -= self._offset_shares(block)[:, walks.own].T[:, channels, None] * offsets
        for feature in self.module.terms.summaries:
            added = self._heights(block).numpy()[:, feature.row] - offsets[:, feature.row]
            logits[:, feature.row] = self.source_weights(block, feature)[walks.own, None] * added
        return np.asarray(logits.sum(1))

    def shares(self, block: Block, totals: Totals) -> Iterator[Shares]:
        walks = self.filtered.walks(block)
        owners, pairs = entries_of(walks.rows, totals.rows)
        contrasts = totals.contrasts[block.rows, :, None]
        slopes = (self._slopes(block) @ contrasts)[..., 0]
        offsets = (self._offsets(block).numpy() @ contrasts)[..., 0]
        amounts = np.zeros(len(pairs))

        first_summary = len(self._terms) - len(self.module.terms.summaries)
        linear = totals.within(range(first_summary))
        asked, curves = entries_of(self._term_of_curve.numpy(), linear.terms)
        asking = linear.owners[asked]
        pieces = np.bincount(owners)[asking].sum() // _CELLS_AT_ONCE + 1
        for piece in np.array_split(np.arange(len(curves)), pieces):
            which, entries = entries_of(owners, asking[piece])
            supplied = self._supplied(block, pairs[entries], curves[piece][which], slopes, offsets)
            amounts += np.bincount(entries, supplied, len(pairs))

        summaries = totals.within(range(first_summary, len(self._terms)))
        for position in sorted(set(summaries.terms.tolist())):
            one = summaries.within(range(position, position + 1))
            which, entries = entries_of(owners, one.owners)
            weights = self.source_weights(block, self.module.terms.summaries[position])
            amounts[entries] += one.amounts[which] * weights[pairs[entries]]
        yield Shares(owners, walks.source[pairs], walks.steps[pairs], amounts)

    def _supplied(self, block: Block, pairs: Positions, curves: Positions, slopes: Floats, offsets: Floats) -> Floats:
        """Return [e]: what the source of each of `pairs` [e] gave through one of `curves` [e].

        The `slopes` and the `offsets` are [m, D], those of what is explained.
        """
        filtered = self.filtered
        walks = filtered.walks(block)
        channels = filtered.channel_of.numpy()[curves]
        receivers = walks.receiver[pairs]
        values = filtered.encoded.numpy()[walks.source[pairs], filtered.column_of.numpy()[curves]]
        weighted = walks.weights[channels, pairs] * (values - self.module.centre.numpy()[curves])
        offset = self._offset_shares(block)[channels, pairs] * offsets[receivers, curves]
        return np.asarray(weighted * slopes[receivers, curves] - offset)

    def source_weights(self, block: Block, feature: Feature) -> Floats:
        """Return [pairs]: how much each source has to do with what a feature reads. A node's weights sum to 1."""
        if feature.place.summary:
            return self._summary_weights(block, feature.channel, feature.inputs.start)
        return np.asarray(self._offset_shares(block)[feature.channel])

    @per_block
    def _summary_weights(self, block: Block, channel: int, column: int) -> Floats:
        filtered = self.filtered
        walks = filtered.walks(block)
        summary = self.module.terms.places[channel].summary
        assert summary is not None
        pairs = np.flatnonzero(walks.weights[channel])
        receivers, neighbours = walks.receiver[pairs], walks.source[pairs]
        if summary == "clustering":
            step = filtered.channels[channel].first
            which, beyond, _ = Entries.ones(neighbours).times(step)
            count = self.graph.num_nodes
            is_linked = np.isin(receivers[which] * count + beyond, receivers * count + neighbours)
            links = np.bincount(which, is_linked, len(pairs))
            shares = links / np.bincount(receivers, links)[receivers].clip(min=1)
        else:
            shares = neighbours_shares(summary, filtered.encoded.numpy()[neighbours, column].astype(float), receivers)
        weights = np.zeros(len(walks.source))
        weights[walks.own] = (1 - np.bincount(receivers, shares, len(block.nodes))).round(9)
        weights[pairs] += shares
        return weights

    def reads_own_alone(self, feature: Feature) -> bool:
        return shapes.reads_own_alone(self.module, feature)

    def as_cell(self, value: float, feature: Feature) -> Cell:
        """Return a value that a feature reads as the table would have it, if it is a date or a node's own."""
        is_date = feature.encoder and feature.encoder.kind == "date" and self.filtered.is_scaled[feature.row]
        if is_date or self.reads_own_alone(feature):
            return decoded(np.float32(value), feature.encoder)
        return int(value) if value.is_integer() else value

    def values(self, block: Block, row: int, features: Sequence[Feature]) -> list[Values]:
        filtered = self.filtered
        item = int(block.items[row])
        nodes = filtered.nodes(item)
        curves = np.array([feature.row for feature in features])
        own = as_typed(filtered.columns.numpy()[nodes][:, filtered.column_of.numpy()[curves]].mean(0, dtype=float))
        is_node = bool(self.graph.items.among([item]))
        shown = filtered.shown_in(block)[row] if is_node else filtered.shown(self.z[nodes].mean(0), slice(None)).numpy()
        read = as_typed(shown[curves]) if self.module.config.averages else shown[curves].tolist()
        values = list(map(Values, own, read))
        if not is_node:
            return values
        pairs = zip(features, values, strict=True)
        return [self._in_words(item, feature, numbers, shown[feature.rows]) for feature, numbers in pairs]

    def _in_words(self, node: int, feature: Feature, numbers: Values, amounts: Floats) -> Values:
        """Add words to the values of a category, a date or a blank, whose numbers say nothing to a reader."""
        filtered = self.filtered
        if feature.encoder is None:
            return numbers
        is_date = feature.encoder.kind == "date" and self.module.config.averages
        own = self.cell(node, feature)
        own_reading = written(own) if feature.categories or is_date or own is None else None
        if feature.categories:
            leading = int(amounts.argmax())
            numbers = Values(float(filtered.columns.numpy()[node, feature.inputs].argmax()), leading)

        reading = None
        if self.reads_own_alone(feature):
            reading = own_reading
            if (
                reading is None
                and self.module.config.averages
                and figure(numbers.value) != figure(numbers.filtered_value)
            ):
                # Beyond what training saw, a curve stays at its end.
                reading = own_reading = f"{written(own)}, read as {figure(numbers.filtered_value)} at the curve's end"
        elif not filtered.neighbours(node, feature.channel):
            reading = "none"
        elif feature.categories and self.module.config.averages:
            reading = commonest(filtered, node, feature, amounts.tolist())
        elif feature.categories:
            reading = f"mostly {feature.categories[leading]}"
        elif is_date:
            reading = written(self.as_cell(numbers.filtered_value, feature))
        return numbers._replace(own_reading=own_reading, reading=reading)

    def cell(self, node: int, feature: Feature) -> Cell:
        column = feature.inputs.start
        if column not in self._groups:
            features = self.module.terms.column_features
            if column == len(features):
                return int(self.filtered.columns.numpy()[node, column])
            first = features[column]
            self._groups[column] = Group(feature.column, range(first, first + len(feature.rows)), feature.encoder)
        return self.cells.value(node, self._groups[column])

    def clause(self, block: Block, row: int, feature: Feature) -> str:
        item = int(block.items[row])
        if self.graph.items.among([item]):
            return curve_clause(self.filtered, block, row, feature, partial(self.cell, feature=feature))
        return graph_clause(self.filtered, item, feature)

    def shape(self, feature: Feature) -> Shape:
        if feature.categories:
            return shapes.category_shape(self.filtered, feature)
        return shapes.number_shape(self.filtered, feature)

    def readings(self, block: Block, row: int, feature: Feature, added: float, contrast: Tensor) -> list[CurveReading]:
        nodes = self.filtered.nodes(block.items[row])
        if not self.filtered.in_use(nodes)[0, feature.row]:
            return []
        z = self.z[nodes, feature.rows]
        each = shapes.contribution_at(self.module, feature, z) @ contrast
        if feature.categories:
            places = shapes.leading_category(self.filtered, nodes, feature)
        else:
            places = self.filtered.shown(z[:, 0], feature.row)
        rows = zip(self.graph.ids[nodes], places.tolist(), each.tolist(), strict=True)
        return [CurveReading(node=node, filtered_value=x, contribution=y) for node, x, y in rows][:NODE_LIMIT]

    @per_block
    def _heights(self, block: Block) -> Tensor:
        """Return [m, D, C]: the curves at a block's nodes."""
        return self.module.curves(self.z[block.nodes])

    @per_block
    def _offsets(self, block: Block) -> Tensor:
        """Return [m, D, C], or [1, D, C] if it is the same for all: the averages of the curves that are in use."""
        if self.filtered.blank is None:
            return self.average[None]
        return self.average * self.filtered.in_use(block.nodes)[..., None]

    @per_block
    def _slopes(self, block: Block) -> Floats:
        """Return [m, D, C]: each curve's secant from 0, by the weighted mean of its column."""
        z = self.z.numpy()[block.nodes][..., None]
        is_at_zero = np.abs(z) <= _TINY
        secants = np.where(is_at_zero, self._derivatives, self._heights(block).numpy() / np.where(is_at_zero, 1, z))
        return np.asarray(secants * self.filtered.slopes_of_z(block)[..., None])

    @cached_property
    def _derivatives(self) -> Floats:
        """[1, D, C], at 0."""
        return np.asarray(self.module.curves(torch.full_like(self.z[:1], _TINY)).numpy() / _TINY)

    @per_block
    def _offset_shares(self, block: Block) -> Floats:
        """Return [channels, pairs]: the share that each source has in a channel's averages."""
        walks = self.filtered.walks(block)
        weights = np.abs(walks.weights)
        sums = np.add.reduceat(weights, walks.receiver.searchsorted(np.arange(len(block.nodes))), axis=1)
        if not self.module.config.averages:
            weights /= np.where(sums, sums, 1)[:, walks.receiver]
        # That a node has no such neighbours is a fact about the node itself.
        is_alone = (self.filtered.neighbour_counts(block).T == 0) | (walks.complete[block.rows] & (sums == 0))
        weights[:, walks.own] += is_alone
        return np.asarray(weights)
