"""The training labels around a node, as a part of the model. Each distance is one term."""

from collections.abc import Sequence
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.methods.gnamrff.inputs import Floats, LabelInputs, known_labels, links_of
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.part import Contributions, Part, Shape, Shares, Values, banded, density_around
from glassgraph.methods.gnamrff.terms import LABEL_PLACES, Term
from glassgraph.schema import Cell, CurveReading, Density, counted, figure, percent

_POINTS = 21


@final
class NeighbourLabels(Part):
    """The known labels one and two steps away.

    Args:
        module: The frozen model.
        graph: The graph to answer on.
        training: The graph that the model was trained on, whose training labels are the only ones read.

    Attributes:
        weight: [2, C, C]: at each distance, what each label adds to each logit.
        logits: [N, C], the sum of both terms' contributions.
    """

    def __init__(self, module: GNAMRFF, graph: Graph, training: Graph) -> None:
        self.graph = graph
        outputs = len(module.bias)
        self.labels = known_labels(graph, training)
        self.inputs = LabelInputs(self.labels, outputs, links_of(graph))
        self.usual = module.usual_labels.numpy()
        self.weight = module.linear_weight("labels").view(len(LABEL_PLACES), outputs, outputs)
        self.deviation = module.weights_of("labels").deviation.view_as(self.weight)
        self._terms = graph.edge_index.new_tensor(module.terms.of_part["labels"])
        self.logits = self.many_contributions(torch.arange(graph.num_nodes, device="cpu")).values.sum(1)

    def contributions(self, item: int) -> Contributions:
        return Contributions(self._terms, self.many_contributions(self._terms.new_tensor([item])).values[0])

    def many_contributions(self, items: Tensor) -> Contributions:
        around = torch.from_numpy(self.inputs.centred(items.numpy(), self.usual))
        return Contributions(self._terms.expand(len(items), -1), torch.einsum("nhl,hlc->nhc", around, self.weight))

    def own_logits(self, item: int) -> Tensor:
        return torch.zeros_like(self.logits[item])

    def shares(self, item: int, terms: Sequence[Term], contrast: Tensor) -> Shares:
        wanted = [_distance(term) for term in terms]
        nodes = [np.array([item])]
        amounts = [np.zeros(1)]
        # The neighbours are listed in any case, since the way to the nodes beyond leads through them.
        for distance in range(len(LABEL_PLACES)):
            others, weights = self.inputs.weights(item, distance + 1)
            added = (self.inputs.values[others] - self.usual[distance]) @ (self.weight[distance] @ contrast).numpy()
            nodes.append(others)
            amounts.append(weights * added if distance in wanted else np.zeros(len(others)))
        steps = np.arange(len(nodes)).repeat([len(group) for group in nodes])
        return Shares(np.concatenate(nodes), steps, np.concatenate(amounts))

    def values(self, item: int, terms: Sequence[Term]) -> list[Values]:
        values = []
        for term in terms:
            read = float(self._on_axis(slice(item, item + 1), term)[0])
            # A node's own label is not read, so it has no own value.
            values.append(Values(0, read, own_reading="", reading=self.graph.task.label_text(read)))
        return values

    def cell(self, node: int, term: Term) -> Cell:
        if not self.inputs.is_known[node]:
            return None
        return self.graph.task.label_text(float(self.labels[node]))

    def clause(self, item: int, term: Term) -> str:
        distance = _distance(term)
        mass = self.inputs.mass[item, distance]
        sums = self.inputs.sums[item, distance]
        whose = "the labelled nodes 2 steps away" if distance else f"its {counted(round(mass), 'labelled neighbour')}"
        if not self.graph.task.has_classes:
            return f"the {term.column} averages {figure(sums[0] / mass)} among {whose}"
        commonest = int(sums.argmax())
        how_many = percent(min(sums[commonest] / mass, 1)) if distance else f"{round(sums[commonest]):,}"
        return f"the {term.column} is {self.graph.classes[commonest]} for {how_many} of {whose}"

    def shape(self, term: Term) -> Shape:
        distance = _distance(term)
        read = self._on_axis(slice(None), term)[self.inputs.mass[:, distance] > 0]
        classes = self.graph.classes
        if classes:
            x = np.arange(len(classes), dtype=np.float64)
            labels = np.eye(len(classes))
            density = density_around(x, read)
        else:
            counts, x = np.histogram(read, _POINTS - 1)
            labels = x[:, None]
            density = Density(edges=x.tolist(), counts=counts.tolist())
        differences = labels - self.usual[distance]
        deviations = np.sqrt(differences**2 @ self.deviation[distance].numpy() ** 2)
        return Shape(
            axis=f"{term.name}, if there are many and all agree",
            x=x.tolist(),
            curves=banded(self.graph, differences @ self.weight[distance].numpy(), deviations),
            density=density,
            kind="category" if classes else "continuous",
            categories=classes,
        )

    def readings(self, item: int, term: Term, contrast: Tensor) -> list[CurveReading]:
        if not self.inputs.mass[item, _distance(term)]:
            return []
        read = self.values(item, [term])[0].filtered_value
        added = float(self.contributions(item).values[_distance(term)] @ contrast)
        return [CurveReading(node=self.graph.ids[item], filtered_value=read, contribution=added)]

    def _on_axis(self, nodes: slice, term: Term) -> Floats:
        """Return [n]: the position of the commonest class around each node, or the mean of the numbers."""
        sums = self.inputs.sums[nodes, _distance(term)]
        if self.graph.task.has_classes:
            return np.asarray(sums.argmax(1), dtype=np.float64)
        return np.asarray(sums[:, 0] / self.inputs.mass[nodes, _distance(term)].clip(min=1e-12))


def _distance(term: Term) -> int:
    """Return 0 for the neighbours' term, and 1 for that of the nodes beyond them."""
    return LABEL_PLACES.index(term.place)
