"""Terms of two features. A pair is a table with a row for each point of one feature and a column for each of the other.

Its contribution is read off that table. Half of it is ascribed to each feature, and so to the nodes behind that.
"""

from collections.abc import Iterator
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.schema import CurveReading, Density, ShapeCurve
from glassgraph.schema.features import PairAxis, PairTable, Surface
from glassgraph.terms.block import Block, per_block
from glassgraph.terms.clauses import written
from glassgraph.terms.curves import Curves
from glassgraph.terms.inputs import Floats
from glassgraph.terms.labels import NeighbourLabels
from glassgraph.terms.listing import Feature, Term
from glassgraph.terms.module import paired_inputs
from glassgraph.terms.part import Contributions, Shape, Shares, Totals

_MOST_ROWS = 200_000
_BLOCK_ROWS = 4000


@final
class Pairs:
    """A model's pairs on one graph, whose items are nodes.

    Args:
        curves: The part whose features the pairs read.
        labels: Another, if the model has it.
    """

    def __init__(self, curves: Curves, labels: NeighbourLabels | None) -> None:
        self.curves = curves
        self.labels = labels
        self.module = curves.module
        self.terms = curves.module.terms
        self._positions = torch.arange(len(self.terms.features), len(self.terms.listed), device="cpu")

    @property
    def logits(self) -> Tensor:
        """[N, C], the sum of all pairs' contributions."""
        nodes = torch.arange(len(self.curves.z), device="cpu")
        # Small results that lay between the blocks' large temporaries would keep their memory from being used again.
        logits = self.curves.z.new_empty(len(nodes), len(self.module.bias))
        for block in nodes.split(_BLOCK_ROWS):
            logits[block] = self.values(block).sum(1)
        return logits

    def values(self, nodes: Tensor, z: Tensor | None = None) -> Tensor:
        """Return [n, pairs, C]: the contributions to `nodes` [n], or what they would be if those read `z` [n, D]."""
        return self.module.pair_values(*self._inputs(nodes, z))

    @per_block
    def contributions(self, block: Block) -> Contributions:
        """Return the contributions to each row."""
        return Contributions(self._positions.expand(len(block), -1), self.values(torch.from_numpy(block.items)))

    def shares(self, block: Block, totals: Totals) -> Iterator[Shares]:
        """Share each total among the nodes that its pairs' features read."""
        for position in sorted(set(totals.terms.tolist())):
            one = totals.within(range(position, position + 1))
            for feature in self.terms.pairs[position].features:
                which, nodes, steps, weights = self._sources(block, feature).of(totals.rows[one.owners])
                yield Shares(one.owners[which], nodes, steps, weights * one.amounts[which] / 2)

    def own_logits(self, block: Block) -> Floats:
        """Return [n, C]: how much of all pairs' contributions each node supplied itself."""
        own = np.zeros((len(block), len(self.terms.pairs), 1))
        for position, pair in enumerate(self.terms.pairs):
            for feature in pair.features:
                _, _, steps, weights = self._sources(block, feature)
                own[:, position, 0] += weights[steps == 0] / 2
        return np.asarray((own * self.contributions(block).values.numpy()).sum(1))

    def readings(self, node: int, pair: Term, added: float) -> list[CurveReading]:
        """Return where a node lies in the table of a pair that `added` so much to it, unless it has no value there."""
        inputs = self._inputs(self._positions.new_tensor([node]))
        places = []
        for feature in pair.features:
            weights = self.module.point_weights(*inputs, feature)[0]
            if not weights.any():
                return []
            place = (
                weights.argmax() if feature.categories else self._shown(inputs[0][0, self.terms.axis(feature)], feature)
            )
            places.append(float(place))
        name = self.curves.graph.ids[node]
        return [CurveReading(node=name, filtered_value=places[0], second_value=places[1], contribution=added)]

    def shape(self, position: int) -> tuple[Shape, PairTable]:
        """Return the mean and the range of one of the pairs along its first feature, and its whole table."""
        features = self.terms.pairs[position].features
        first, second = axes = [self._axis(feature) for feature in features]
        count = len(self.curves.z)
        inputs = self._inputs(torch.arange(0, count, count // _MOST_ROWS + 1, device="cpu"))
        weights = [self.module.point_weights(*inputs, feature) for feature in features]
        is_read = weights[0].any(1) & weights[1].any(1)
        counts: Any = np.zeros((len(first.x), len(second.x)), dtype=np.int64)
        np.add.at(counts, tuple(one[is_read].argmax(1).numpy() for one in weights), 1)

        tables = self.module.pair_tables[position][: len(first.x), : len(second.x)].double().movedim(2, 0).numpy()
        by_class = list(zip(self.curves.graph.task.outputs, tables, strict=True))
        surfaces = [Surface(label=label, contribution=table.tolist()) for label, table in by_class]
        lines = [
            ShapeCurve(
                label=label,
                contribution=np.average(table, 1, counts.sum(0) + 1e-9).tolist(),
                lower=table.min(1).tolist(),
                upper=table.max(1).tolist(),
            )
            for label, table in by_class
        ]
        x = np.array(first.x)
        edges = np.concatenate([x[:1], (x[:-1] + x[1:]) / 2, x[-1:]])
        density = Density(edges=edges.tolist(), counts=counts.sum(1).tolist())
        categories = features[0].categories
        along = Shape(first.title, first.x, lines, density, "category" if categories else "continuous", categories)
        return along, PairTable(axes=axes, surfaces=surfaces, counts=counts.tolist())

    def _inputs(self, nodes: Tensor, z: Tensor | None = None) -> tuple[Tensor, Tensor]:
        around = self.labels.around(nodes) if self.labels else None
        return paired_inputs(self.curves.z[nodes] if z is None else z, self.curves.filtered.in_use(nodes), around)

    def _sources(self, block: Block, feature: Feature) -> Shares:
        """Return how much each node has to do with what a feature reads of each row. A row's amounts sum to 1."""
        if self.labels and feature.part == "labels":
            return self.labels.source_weights(block, feature.channel)
        walks = self.curves.filtered.walks(block)
        return Shares(walks.rows, walks.source, walks.steps, self.curves.source_weights(block, feature))

    def _shown(self, inputs: Tensor, feature: Feature) -> Tensor:
        if feature.part == "labels":
            return inputs + self.module.usual_labels[feature.channel, -1]
        return self.curves.filtered.shown(inputs, feature.row)

    def _axis(self, feature: Feature) -> PairAxis:
        title = feature.name
        if names := feature.categories:
            if not self.curves.reads_own_alone(feature):
                title += ", if all agree"
            return PairAxis(feature=feature.name, title=title, x=list(range(len(names))), names=names, is_named=True)
        x = self._shown(self.module.knots[self.terms.axis(feature)].unique(), feature).tolist()
        if feature.part == "labels":
            classes = self.curves.graph.classes
            title += f": the share of {classes[-1]}" if classes else ": the mean"
        elif self.curves.filtered.is_logarithmic(feature) and not self.curves.filtered.is_scaled[feature.row]:
            title += " (logarithmic)"
        names = [written(self.curves.as_cell(value, feature)) for value in x]
        return PairAxis(feature=feature.name, title=title, x=x, names=names)
