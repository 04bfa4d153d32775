"""The training labels around a node, as a part of the model. Each distance is one term."""

from collections.abc import Iterator, Sequence
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.schema import Cell, CurveReading, counted, figure, percent
from glassgraph.terms.block import Block, per_block
from glassgraph.terms.inputs import Floats, LabelInputs, known_labels, links_of
from glassgraph.terms.listing import LABEL_PLACES, Feature
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Totals, Values, axis_over, banded, density_around
from glassgraph.terms.walks import Entries


@final
class NeighbourLabels(Part):
    """The known labels one and two steps away.

    Args:
        module: The frozen model.
        graph: The graph to answer on.
        training: The graph that the model was trained on, whose training labels are the only ones read.

    Attributes:
        weight: [2, C, C]: at each distance, what each label adds to each logit.
    """

    def __init__(self, module: AdditiveModule, graph: Graph, training: Graph) -> None:
        self.graph = graph
        outputs = len(module.bias)
        self.labels = known_labels(graph, training)
        self.inputs = LabelInputs(self.labels, outputs, links_of(graph))
        self.usual = module.usual_labels.numpy()
        self.weight = module.linear_weight("labels").view(len(LABEL_PLACES), outputs, outputs)
        self.deviation = module.weights_of("labels").deviation.view_as(self.weight)
        self._terms = graph.edge_index.new_tensor(range(len(module.terms.features))[-len(LABEL_PLACES) :])

    def around(self, nodes: Tensor) -> Tensor:
        """Return [n, 2, C]: how the labels one and two steps from `nodes` [n] differ from the usual."""
        return torch.from_numpy(self.inputs.centred(nodes.numpy(), self.usual))

    def _added(self, nodes: Tensor) -> Tensor:
        return torch.einsum("nhl,hlc->nhc", self.around(nodes), self.weight)

    @property
    def logits(self) -> Tensor:
        return self._added(torch.arange(self.graph.num_nodes, device="cpu")).sum(1)

    def contributions(self, block: Block) -> Contributions:
        return Contributions(self._terms.expand(len(block), -1), self._added(torch.from_numpy(block.items)))

    def own_logits(self, block: Block) -> Floats:
        return np.zeros((len(block), self.weight.shape[2]))

    def shares(self, block: Block, totals: Totals) -> Iterator[Shares]:
        weight = np.zeros((len(totals.rows), *self.weight.shape[:2]))
        contrasts = totals.contrasts[totals.rows[totals.owners], :, None]
        weight[totals.owners, totals.terms] = (self.weight.numpy()[totals.terms] @ contrasts)[..., 0]
        owners, nodes, steps, weights = self._walks(block).of(totals.rows)
        differences = self.inputs.values[nodes] - self.usual[steps - 1]
        yield Shares(owners, nodes, steps, weights * (differences * weight[owners, steps - 1]).sum(1))

    @per_block
    def source_weights(self, block: Block, channel: int) -> Shares:
        """Return how much each label counts in what a channel reads. That there is none is the node's own matter."""
        rows, nodes, steps, weights = self._walks(block)
        weights = weights * (steps == channel + 1)
        sums = np.bincount(rows, weights)[rows]
        return Shares(rows, nodes, steps, np.where(sums, weights / np.where(sums, sums, 1), steps == 0))

    @per_block
    def _walks(self, block: Block) -> Shares:
        """Return each row's node, and all others one and two steps away with the weight of each one's label."""
        inputs = self.inputs
        start = Entries.ones(block.nodes)
        near = start.times(inputs.adjacency)
        far = near._replace(values=inputs.inverse_degree[near.columns]).times(inputs.adjacency)
        ends = start, near, far.only(far.columns != block.nodes[far.rows])
        steps = np.arange(3).repeat([len(entries.rows) for entries in ends])
        rows = np.concatenate([entries.rows for entries in ends])
        nodes = np.concatenate([entries.columns for entries in ends])
        weights = np.concatenate([entries.values for entries in ends])
        weights *= (steps > 0) * inputs.is_known[nodes] / (inputs.mass[block.nodes[rows], steps - 1] + 1)
        order = rows.argsort(kind="stable")
        return Shares(rows[order], nodes[order], steps[order], weights[order])

    def values(self, block: Block, row: int, features: Sequence[Feature]) -> list[Values]:
        item = block.items[row]
        values = []
        for feature in features:
            read = float(self._on_axis(slice(item, item + 1), feature)[0])
            words = self.graph.task.label_text(read) if self.inputs.mass[item, feature.channel] else "none"
            # A node's own label is not read, so it has no own value.
            values.append(Values(0, read, own_reading="", reading=words))
        return values

    def cell(self, node: int, feature: Feature) -> Cell:
        if not self.inputs.is_known[node]:
            return None
        return self.graph.task.label_text(float(self.labels.numpy()[node]))

    def clause(self, block: Block, row: int, feature: Feature) -> str:
        item = block.items[row]
        distance = feature.channel
        mass = self.inputs.mass[item, distance]
        sums = self.inputs.sums[item, distance]
        if not mass:
            return f"no {'node 2 steps away' if distance else 'neighbour'} has a {feature.column}"
        whose = "the labelled nodes 2 steps away" if distance else f"its {counted(round(mass), 'labelled neighbour')}"
        if not self.graph.task.has_classes:
            return f"the {feature.column} averages {figure(sums[0] / mass)} among {whose}"
        commonest = int(sums.argmax())
        how_many = percent(min(sums[commonest] / mass, 1)) if distance else f"{round(sums[commonest]):,}"
        return f"the {feature.column} is {self.graph.classes[commonest]} for {how_many} of {whose}"

    def shape(self, feature: Feature) -> Shape:
        distance = feature.channel
        read = self._on_axis(slice(None), feature)[self.inputs.mass[:, distance] > 0]
        classes = self.graph.classes
        if classes:
            x = np.arange(len(classes), dtype=np.float64)
            labels = np.eye(len(classes))
            density = density_around(x, read)
        else:
            x, density, _ = axis_over(read)
            labels = x[:, None]
        differences = labels - self.usual[distance]
        deviations = np.sqrt(differences**2 @ self.deviation[distance].numpy() ** 2)
        return Shape(
            axis=f"{feature.name}, if there are many and all agree",
            x=x.tolist(),
            curves=banded(self.graph, differences @ self.weight[distance].numpy(), deviations),
            density=density,
            kind="category" if classes else "continuous",
            categories=classes,
        )

    def readings(self, block: Block, row: int, feature: Feature, added: float, contrast: Tensor) -> list[CurveReading]:
        has_labels = self.inputs.mass[block.items[row], feature.channel]
        return super().readings(block, row, feature, added, contrast) if has_labels else []

    def _on_axis(self, nodes: slice, feature: Feature) -> Floats:
        """Return [n]: the position of the commonest class around each node, or the mean of the numbers."""
        sums = self.inputs.sums[nodes, feature.channel]
        if self.graph.task.has_classes:
            return np.asarray(sums.argmax(1), dtype=np.float64)
        return np.asarray(sums[:, 0] / self.inputs.mass[nodes, feature.channel].clip(min=1e-12))
