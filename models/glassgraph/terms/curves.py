"""The curves of filtered columns, as a part of the model.

A filtered value is a weighted sum over source nodes, `z_ik = sum_j H_ij x_jk`. So the share `H_ij x_jk / z_ik` of
`f(z_ik) - f(0)` belongs to node j, which is integrated gradients in closed form. The curve's average, which is taken
off to give the contribution, is shared by the weights `H_ij` alone. A summary's contribution goes to the nodes that
decide it, such as the one with the highest value.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.cells import Cells, Group, decoded
from glassgraph.graph.neighbourhood import spans
from glassgraph.ops.fourier import block_rows
from glassgraph.schema import NODE_LIMIT, Cell, CurveReading, figure
from glassgraph.terms import shapes
from glassgraph.terms.clauses import commonest, curve_clause, graph_clause, written
from glassgraph.terms.filtered import FilteredColumns, as_typed
from glassgraph.terms.inputs import Floats, items_of_nodes
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import pooled
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Values
from glassgraph.terms.summaries import neighbours_shares
from glassgraph.terms.walks import Walks

_TINY = 1e-7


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
        self.logits = filtered.logits - self.module.bias
        assert self.module.average is not None
        self.average = self.module.average
        self.cells = cells
        self._term_of_curve = self.graph.edge_index.new_tensor(self.module.terms.term_of_curve)
        self._terms = self._term_of_curve.unique_consecutive()

    def contributions(self, items: Tensor) -> Contributions:
        first = self._starts[items]
        sizes = self._starts[items + 1] - first
        nodes = torch.from_numpy(spans(first.numpy(), sizes.numpy()))
        by_curve = pooled(self.module.curves(self.z[nodes]) - self._offsets(nodes), torch.repeat_interleave(sizes))
        # A category's flags are added up.
        sums = by_curve.new_zeros(len(items), len(self._terms), by_curve.shape[2])
        return Contributions(self._terms.expand(len(items), -1), sums.index_add_(1, self._term_of_curve, by_curve))

    def own_logits(self, item: int) -> Tensor:
        filtered = self.filtered
        walks = filtered.walks(item)
        is_own = walks.source == item
        channels = range(len(walks.weights))
        weights = torch.from_numpy(walks.weights[:, is_own].sum(1))[filtered.channel_of]
        offset_shares = weights.new_tensor([self._offset_shares(walks, k, item)[is_own].sum() for k in channels])
        offset_shares = offset_shares[filtered.channel_of]

        z = self.z[item]
        own_z = weights * (filtered.encoded[item][filtered.column_of] - self.module.centre)
        own_share = (own_z * filtered.slopes_of_z(item) / z).where(z != 0, 0)
        for feature in self.module.terms.summaries:
            own_share[feature.row] = offset_shares[feature.row] = self.source_weights(item, feature)[is_own].sum()
        return own_share @ self.module.curves(z[None])[0] - offset_shares @ self._offsets(filtered.nodes(item))[0]

    def shares(self, item: int, features: Sequence[Feature], contrast: Tensor) -> Shares:
        filtered = self.filtered
        module = self.module
        nodes = filtered.nodes(item)
        walks = filtered.walks(item)
        wanted = self._terms.new_tensor([row for one in features if not one.place.summary for row in one.rows])
        wanted = wanted[filtered.in_use(nodes)[0, wanted]]
        slopes_of_z = filtered.slopes_of_z(item)
        pairs = torch.from_numpy(np.stack([walks.receiver, walks.source]))

        amounts = np.zeros(len(walks.source))
        for channel in (filtered.channel_of[wanted]).unique().tolist():
            curves = wanted[filtered.channel_of[wanted] == channel]
            # At 0, the secant is the derivative.
            z = self.z[nodes][:, curves]
            z = z.where(z.abs() > _TINY, _TINY)
            slopes = module.curves(z, curves) @ contrast / z * slopes_of_z[curves]
            columns = filtered.column_of[curves]
            per_weight = [
                (slopes[receiver] * (filtered.encoded[source[:, None], columns] - module.centre[curves])).sum(1)
                for receiver, source in pairs.split(block_rows(len(curves)), dim=1)
            ]
            amounts += walks.weights[channel] * np.concatenate(per_weight)
            if offset := float((self.average[curves] @ contrast).sum()):
                amounts -= offset * self._offset_shares(walks, channel, item)
        for feature in features:
            if feature.place.summary and filtered.in_use(nodes)[0, feature.row]:
                added = shapes.contribution_at(module, feature, self.z[nodes, feature.rows])[0] @ contrast
                amounts += float(added) * self.source_weights(item, feature)
        return Shares(walks.source, walks.steps, amounts, walks.complete)

    def source_weights(self, node: int, feature: Feature) -> Floats:
        """Return how much each source of a node's walks has to do with what a feature reads. They sum to 1."""
        filtered = self.filtered
        walks = filtered.walks(node)
        summary = feature.place.summary
        if not summary or not filtered.neighbours(node, feature.channel):
            return self._offset_shares(walks, feature.channel, node)
        neighbours = filtered.neighbours_of(node, feature.channel)
        if summary == "clustering":
            links = np.diff(filtered.channels[feature.channel].first[neighbours][:, neighbours].indptr)
            shares = links / max(links.sum(), 1)
        else:
            shares = neighbours_shares(summary, filtered.encoded[neighbours, feature.inputs.start].double().numpy())
        weights: Floats = np.where(walks.source == node, round(1 - shares.sum(), 9), 0)
        weights[np.searchsorted(walks.source, neighbours)] += shares
        return weights

    def reads_own_alone(self, feature: Feature) -> bool:
        return shapes.reads_own_alone(self.module, feature)

    def as_cell(self, value: float, feature: Feature) -> Cell:
        """Return a value that a feature reads as the table would have it, if it is a date or a node's own."""
        is_date = feature.encoder and feature.encoder.kind == "date" and self.filtered.is_scaled[feature.row]
        if is_date or self.reads_own_alone(feature):
            return decoded(np.float32(value), feature.encoder)
        return int(value) if value.is_integer() else value

    def values(self, item: int, features: Sequence[Feature]) -> list[Values]:
        nodes = self.filtered.nodes(item)
        curves = self._terms.new_tensor([feature.row for feature in features])
        own = as_typed(self.filtered.columns[nodes][:, self.filtered.column_of[curves]].double().mean(0))
        read = self.filtered.shown(self.z[nodes][:, curves].mean(0), curves)
        filtered = as_typed(read) if self.module.config.averages else read.tolist()
        values = [Values(*pair) for pair in zip(own, filtered, strict=True)]
        for node in self.graph.items.among([nodes.start]):
            values = [self._in_words(node, feature, numbers) for feature, numbers in zip(features, values, strict=True)]
        return values

    def _in_words(self, node: int, feature: Feature, numbers: Values) -> Values:
        """Add words to the values of a category, a date or a blank, whose numbers say nothing to a reader."""
        filtered = self.filtered
        if feature.encoder is None:
            return numbers
        is_date = feature.encoder.kind == "date" and self.module.config.averages
        own = self.cell(node, feature)
        own_reading = written(own) if feature.categories or is_date or own is None else None
        if feature.categories:
            leading = int(shapes.leading_category(filtered, filtered.nodes(node), feature)[0])
            numbers = Values(float(filtered.columns[node, feature.inputs].argmax()), leading)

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
            reading = commonest(filtered, node, feature)
        elif feature.categories:
            reading = f"mostly {feature.categories[leading]}"
        elif is_date:
            reading = written(self.as_cell(numbers.filtered_value, feature))
        return numbers._replace(own_reading=own_reading, reading=reading)

    def cell(self, node: int, feature: Feature) -> Cell:
        column = feature.inputs.start
        features = self.module.terms.column_features
        if column == len(features):
            return int(self.filtered.columns[node, column])
        first = features[column]
        return self.cells.value(node, Group(feature.column, range(first, first + len(feature.rows)), feature.encoder))

    def clause(self, item: int, feature: Feature) -> str:
        for node in self.graph.items.among([self.filtered.nodes(item).start]):
            return curve_clause(self.filtered, node, feature, partial(self.cell, feature=feature))
        return graph_clause(self.filtered, item, feature)

    def shape(self, feature: Feature) -> Shape:
        if feature.categories:
            return shapes.category_shape(self.filtered, feature)
        return shapes.number_shape(self.filtered, feature)

    def readings(self, item: int, feature: Feature, added: float, contrast: Tensor) -> list[CurveReading]:
        nodes = self.filtered.nodes(item)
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

    def _offsets(self, nodes: Tensor | slice) -> Tensor:
        """Return [n, D, C], or [1, D, C] if it is the same for all: the averages of the curves that are in use."""
        if self.filtered.blank is None:
            return self.average[None]
        return self.average * self.filtered.in_use(nodes)[..., None]

    def _offset_shares(self, walks: Walks, channel: int, item: int) -> Floats:
        """Return [pairs]: the share that each source has in a channel's averages."""
        weights: Floats = np.abs(walks.weights[channel])
        if not self.filtered.neighbours(item, channel) or (walks.complete and not weights.any()):
            # That a node has no such neighbours is a fact about the node itself.
            return np.where(walks.source == item, 1.0, 0.0)
        if self.module.config.averages:
            return weights
        return weights / (weights.sum() or 1)

    @cached_property
    def _starts(self) -> Tensor:
        """[I + 1], where each item's nodes begin."""
        return torch.searchsorted(items_of_nodes(self.graph), torch.arange(len(self.graph.y) + 1, device="cpu"))
