"""The training labels around a node, as a part of the model. Each distance is one term."""

from collections.abc import Sequence
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.schema import Cell, CurveReading, counted, figure, percent
from glassgraph.terms.inputs import Floats, LabelInputs, known_labels, links_of
from glassgraph.terms.listing import LABEL_PLACES, Feature
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Values, axis_over, banded, density_around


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
        self.logits = self.contributions(torch.arange(graph.num_nodes, device="cpu")).values.sum(1)

    def around(self, nodes: Tensor) -> Tensor:
        """Return [n, 2, C]: how the labels one and two steps from `nodes` [n] differ from the usual."""
        return torch.from_numpy(self.inputs.centred(nodes.numpy(), self.usual))

    def contributions(self, items: Tensor) -> Contributions:
        added = torch.einsum("nhl,hlc->nhc", self.around(items), self.weight)
        return Contributions(self._terms.expand(len(items), -1), added)

    def own_logits(self, item: int) -> Tensor:
        return torch.zeros_like(self.logits[item])

    def shares(self, item: int, features: Sequence[Feature], contrast: Tensor) -> Shares:
        weight = torch.zeros_like(self.weight[..., 0])
        for feature in features:
            weight[feature.channel] = self.weight[feature.channel] @ contrast
        nodes, steps, weights, _ = self._walks(item)
        differences = self.inputs.values[nodes] - self.usual[steps - 1]
        return Shares(nodes, steps, weights * (differences * weight.numpy()[steps - 1]).sum(1))

    def source_weights(self, node: int, feature: Feature) -> Shares:
        """Return how much each label counts in what a feature reads. That there is none is the node's own matter."""
        nodes, steps, weights, _ = self._walks(node)
        weights = weights * (steps == feature.place.steps)
        return Shares(nodes, steps, weights / weights.sum() if weights.any() else (steps == 0).astype(np.float64))

    def _walks(self, node: int) -> Shares:
        """Return the node, and all those one and two steps away with the weight of each one's label."""
        ends = [(np.array([node]), np.zeros(1)), *(self.inputs.weights(node, steps) for steps in (1, 2))]
        nodes, weights = zip(*ends, strict=True)
        return Shares(np.concatenate(nodes), np.arange(3).repeat(list(map(len, nodes))), np.concatenate(weights))

    def values(self, item: int, features: Sequence[Feature]) -> list[Values]:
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
        return self.graph.task.label_text(float(self.labels[node]))

    def clause(self, item: int, feature: Feature) -> str:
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

    def readings(self, item: int, feature: Feature, added: float, contrast: Tensor) -> list[CurveReading]:
        return super().readings(item, feature, added, contrast) if self.inputs.mass[item, feature.channel] else []

    def _on_axis(self, nodes: slice, feature: Feature) -> Floats:
        """Return [n]: the position of the commonest class around each node, or the mean of the numbers."""
        sums = self.inputs.sums[nodes, feature.channel]
        if self.graph.task.has_classes:
            return np.asarray(sums.argmax(1), dtype=np.float64)
        return np.asarray(sums[:, 0] / self.inputs.mass[nodes, feature.channel].clip(min=1e-12))
