"""The curves of filtered columns, as a part of the model.

A filtered value is a weighted sum over source nodes, `z_ik = sum_j H_ij x_jk`. So the share `H_ij x_jk / z_ik` of
`f(z_ik) - f(0)` belongs to node j, which is integrated gradients in closed form. The curve's average, which is taken
off to give the contribution, is shared by the weights `H_ij` alone.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.cells import Cells, Group, decoded
from glassgraph.graph.neighbourhood import spans
from glassgraph.methods.gnamrff import shapes
from glassgraph.methods.gnamrff.clauses import category_reading, curve_clause, graph_clause, written
from glassgraph.methods.gnamrff.filtered import FilteredColumns, as_typed
from glassgraph.methods.gnamrff.inputs import Floats
from glassgraph.methods.gnamrff.module import pooled
from glassgraph.methods.gnamrff.part import Contributions, Part, Shape, Shares, Values
from glassgraph.methods.gnamrff.terms import Term
from glassgraph.methods.gnamrff.walks import Walks
from glassgraph.ops.fourier import Expansion, block_rows
from glassgraph.schema import NODE_LIMIT, Cell, CurveReading


@final
class Curves(Part):
    """A curve for each column and channel.

    Args:
        filtered: The graph's columns. Their module must be on the CPU by now.
        average: [D, C], what contributions are measured from.
        cells: Reads the graph's values.
    """

    def __init__(self, filtered: FilteredColumns, average: Tensor, cells: Cells) -> None:
        self.filtered = filtered
        self.graph = filtered.graph
        self.module = filtered.module
        self.z = filtered.z
        self.average = average
        self.cells = cells
        self.cosines = self.module.cosines()
        self.weight = self.module.weight.double()
        self._term_of_curve = self.graph.edge_index.new_tensor(self.module.terms.term_of_curve)
        self._terms = self._term_of_curve.unique_consecutive()

    def by_curve(self, item: int) -> Tensor:
        """Return [D, C], by the direct formula, so that an absent word gives exactly 0."""
        nodes = self.filtered.nodes(item)
        blocks = self.z[nodes].split(block_rows(self.z.shape[1]))
        summed = sum(self.cosines.features(block).sum(0) for block in blocks)
        return torch.einsum("dm,dmc->dc", summed, self.weight) - self._offsets(nodes)[0]

    def contributions(self, item: int) -> Contributions:
        return Contributions(self._terms, self._by_term(self.by_curve(item)))

    def many_contributions(self, items: Tensor) -> Contributions:
        first = self._starts[items]
        sizes = self._starts[items + 1] - first
        nodes = torch.from_numpy(spans(first.numpy(), sizes.numpy()))
        expansion, folded = self._expansion
        blocks = [
            expansion.each(z, self.weight, folded) * (z != 0).unsqueeze(-1)
            for z in self.z[nodes].split(block_rows(self.z.shape[1]))
        ]
        values = pooled(torch.cat(blocks) - self._offsets(nodes), torch.repeat_interleave(sizes))
        return Contributions(self._terms.expand(len(items), -1), self._by_term(values))

    def own_logits(self, item: int) -> Tensor:
        filtered = self.filtered
        walks = filtered.walks(item)
        is_own = walks.source == item
        channels = range(len(walks.weights))
        weights = torch.from_numpy(walks.weights[:, is_own].sum(1)).repeat_interleave(self.module.width)
        offset_shares = weights.new_tensor([self._offset_shares(walks, k, item)[is_own].sum() for k in channels])

        z = self.z[item]
        own_z = weights * (filtered.encoded[item].repeat(len(channels)) - self.module.centre)
        own_share = (own_z * filtered.slopes_of_z(item) / z).where(z != 0, 0)
        offsets = self._offsets(filtered.nodes(item))[0]
        rises = self.by_curve(item) + offsets
        return own_share @ rises - offset_shares.repeat_interleave(self.module.width) @ offsets

    def shares(self, item: int, terms: Sequence[Term], contrast: Tensor) -> Shares:
        filtered = self.filtered
        module = self.module
        nodes = filtered.nodes(item)
        walks = filtered.walks(item)
        wanted = self._terms.new_tensor([row for term in terms for row in term.rows])
        wanted = wanted[filtered.in_use(nodes)[0, wanted]]
        slopes_of_z = filtered.slopes_of_z(item)
        pairs = torch.from_numpy(np.stack([walks.receiver, walks.source]))

        amounts = np.zeros(len(walks.source))
        for channel in (wanted // module.width).unique().tolist():
            curves = wanted[wanted // module.width == channel]
            weight = self.weight[curves] @ contrast
            size = block_rows(len(curves))
            blocks = self.z[nodes][:, curves].split(size)
            slopes = torch.cat([(self.cosines.slopes(z) * weight).sum(-1) for z in blocks]) * slopes_of_z[curves]
            columns = curves % module.width
            per_weight = [
                (slopes[receiver] * (filtered.encoded[source[:, None], columns] - module.centre[curves])).sum(1)
                for receiver, source in pairs.split(size, dim=1)
            ]
            amounts += walks.weights[channel] * np.concatenate(per_weight)
            if offset := float((self.average[curves] @ contrast).sum()):
                amounts -= offset * self._offset_shares(walks, channel, item)
        return Shares(walks.source, walks.steps, amounts, walks.complete)

    def values(self, item: int, terms: Sequence[Term]) -> list[Values]:
        nodes = self.filtered.nodes(item)
        curves = self._terms.new_tensor([term.rows.start for term in terms])
        own = as_typed(self.filtered.columns[nodes][:, curves % self.module.width].double().mean(0))
        read = self.filtered.shown(self.z[nodes][:, curves].mean(0), curves)
        filtered = as_typed(read) if self.module.config.averages else read.tolist()
        values = [Values(*pair) for pair in zip(own, filtered, strict=True)]
        if not self.graph.items.are_nodes:
            return values
        return [self._in_words(item, term, numbers) for term, numbers in zip(terms, values, strict=True)]

    def _in_words(self, node: int, term: Term, numbers: Values) -> Values:
        """Add words to the values of a category, a date or a blank, whose numbers say nothing to a reader."""
        filtered = self.filtered
        if term.encoder is None:
            return numbers
        is_date = term.encoder.kind == "date" and self.module.config.averages
        own = self.cell(node, term)
        own_reading = written(own) if term.categories or is_date or own is None else None
        if term.categories:
            columns = [row % self.module.width for row in term.rows]
            leading = int(shapes.leading_category(filtered, filtered.nodes(node), term)[0])
            numbers = Values(float(filtered.columns[node, columns].argmax()), leading)

        reading = None
        if shapes.reads_own_alone(self.module, term):
            reading = own_reading
        elif not filtered.neighbours(node, term.rows.start // self.module.width):
            reading = "none"
        elif term.categories and self.module.config.averages:
            reading = category_reading(filtered, node, term)
        elif term.categories:
            reading = f"mostly {term.categories[leading]}"
        elif is_date:
            reading = written(decoded(np.float32(numbers.filtered_value), term.encoder))
        return numbers._replace(own_reading=own_reading, reading=reading)

    def cell(self, node: int, term: Term) -> Cell:
        column = term.rows.start % self.module.width
        features = self.module.terms.column_features
        if column == len(features):
            return int(self.filtered.columns[node, column])
        first = features[column]
        return self.cells.value(node, Group(term.column, range(first, first + len(term.rows)), term.encoder))

    def clause(self, item: int, term: Term) -> str:
        if not self.graph.items.are_nodes:
            return graph_clause(self.filtered, item, term)
        return curve_clause(self.filtered, item, term, partial(self.cell, term=term))

    def shape(self, term: Term) -> Shape:
        if term.categories:
            return shapes.category_shape(self.filtered, self.average, term)
        return shapes.number_shape(self.filtered, self.average, term)

    def readings(self, item: int, term: Term, contrast: Tensor) -> list[CurveReading]:
        nodes = self.filtered.nodes(item)
        curves = slice(term.rows.start, term.rows.stop)
        if not self.filtered.in_use(nodes)[0, curves].all():
            return []
        z = self.z[nodes, curves]
        added = shapes.term_values(self.module, self.average, term, z) @ contrast
        if term.categories:
            places = shapes.leading_category(self.filtered, nodes, term)
        else:
            places = self.filtered.shown(z[:, 0], term.rows.start)
        rows = zip(self.graph.ids[nodes], places.tolist(), added.tolist(), strict=True)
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

    def _by_term(self, by_curve: Tensor) -> Tensor:
        """Add up each category's flags: [..., D, C] to [..., K, C]."""
        if len(self._terms) == len(self._term_of_curve):
            return by_curve
        sums = by_curve.new_zeros(*by_curve.shape[:-2], len(self._terms), by_curve.shape[-1])
        return sums.index_add_(-2, self._term_of_curve, by_curve)

    @cached_property
    def _starts(self) -> Tensor:
        """[I + 1], where each item's nodes begin."""
        items = self.graph.items.of_nodes(torch.arange(self.graph.num_nodes, device="cpu"))
        return torch.searchsorted(items, torch.arange(len(self.graph.y) + 1, device="cpu"))

    @cached_property
    def _expansion(self) -> tuple[Expansion, Tensor]:
        """The fast path, and the weights folded for it."""
        expansion = Expansion(self.cosines, self.z, self.weight.abs().sum(0).amax(-1), 1e-6)
        return expansion, expansion.fold(self.weight)
