"""What the explainer asks of each part of an additive model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions
from glassgraph.schema import Cell, CurveReading, Density, ShapeCurve
from glassgraph.schema.features import AxisKind
from glassgraph.terms.inputs import Floats
from glassgraph.terms.listing import Feature

POINTS = 201
"""The most points on a drawn curve."""
_BINS = 20


class Contributions(NamedTuple):
    """The contributions of K terms, to each of n items. Any other term contributes nothing.

    Attributes:
        terms: [n, K], positions among the model's terms. Padding has a contribution of 0.
        values: [n, K, C].
    """

    terms: Tensor
    values: Tensor


class Shares(NamedTuple):
    """Who supplied a contribution. A node may have several entries, and an entry may be 0.

    Attributes:
        nodes: [e], the supplier of each entry.
        steps: [e], its distance from the node that read it.
        amounts: [e].
        complete: False if some suppliers were not traced.
    """

    nodes: Positions
    steps: Positions
    amounts: Floats
    complete: bool = True


class Values(NamedTuple):
    """The fields of an `ExplainedFeature` that say what a feature reads of an item."""

    value: float
    filtered_value: float
    own_reading: str | None = None
    reading: str | None = None


class Shape(NamedTuple):
    """The fields of a `ShapeFunction` that depend on the part."""

    axis: str
    x: list[float]
    curves: list[ShapeCurve]
    density: Density
    kind: AxisKind = "continuous"
    categories: Sequence[str] = ()
    baseline: float = 0
    knee: float | None = None
    pivot: float = 0


class Part(ABC):
    """Some of a frozen model's features on one graph, each as a term of its own.

    A `contrast` [C] weighs the logits: it is 1 for the class that is explained, and -1 for one that it is set against.

    Attributes:
        logits: [I, C], what the part adds to the module's bias.
    """

    graph: Graph
    logits: Tensor

    @abstractmethod
    def contributions(self, items: Tensor) -> Contributions:
        """Return the contributions to each of `items` [n]."""

    @abstractmethod
    def own_logits(self, item: int) -> Tensor:
        """Return [C]: how much of its contributions a node supplied itself."""

    @abstractmethod
    def shares(self, item: int, features: Sequence[Feature], contrast: Tensor) -> Shares:
        """Share the contribution of some features among the nodes that supplied it."""

    @abstractmethod
    def values(self, item: int, features: Sequence[Feature]) -> list[Values]:
        """Return, for each feature, the item's own value and the value that the feature reads."""

    @abstractmethod
    def cell(self, node: int, feature: Feature) -> Cell:
        """Return what a node has in a feature's column, as the user knows it."""

    @abstractmethod
    def clause(self, item: int, feature: Feature) -> str:
        """Say what a feature reads of an item, as in "balance is 412"."""

    @abstractmethod
    def shape(self, feature: Feature) -> Shape:
        """Return a feature's curve."""

    def readings(self, item: int, feature: Feature, added: float, contrast: Tensor) -> list[CurveReading]:
        """Return where an item lies on the curve of a feature, which `added` so much to it."""
        read = self.values(item, [feature])[0].filtered_value
        return [CurveReading(node=self.graph.item_ids[item], filtered_value=read, contribution=added)]


def padded(rows: Any, weight: Tensor, first_term: int) -> Contributions:
    """Return the contributions of a linear part in which each input is a term.

    Args:
        rows: SciPy CSR [n, F], the inputs.
        weight: [F, C].
        first_term: The position of the part's first term.
    """
    sizes = np.diff(rows.indptr)
    is_entry = np.arange(sizes.max(initial=0)) < sizes[:, None]
    inputs = np.zeros(is_entry.shape, dtype=np.int64)
    inputs[is_entry] = rows.indices
    values = np.zeros(is_entry.shape)
    values[is_entry] = rows.data
    positions = torch.from_numpy(inputs)
    return Contributions(first_term + positions, torch.from_numpy(values)[..., None] * weight[positions])


def banded(graph: Graph, values: Floats, deviations: Floats) -> list[ShapeCurve]:
    """Return a curve for each class, from its `values` [points, C] and their standard `deviations` [points, C]."""
    return [
        ShapeCurve(label=label, contribution=y.tolist(), lower=(y - margin).tolist(), upper=(y + margin).tolist())
        for label, y, margin in zip(graph.task.outputs, values.T, 2 * deviations.T, strict=True)
    ]


def axis_over(values: Floats) -> tuple[Floats, Density, AxisKind]:
    """Return points over the range of `values`, and their histogram. For whole values, the points are whole."""
    if (values == values.round()).all():
        points = np.unique(np.linspace(values.min(), values.max(), POINTS).round())
        return points, density_around(points, values), "whole"
    counts, edges = np.histogram(values, _BINS)
    return edges, Density(edges=edges.tolist(), counts=counts.tolist()), "continuous"


def density_around(points: Floats, values: Floats) -> Density:
    """Return a histogram of whole `values`, with a bin for each of the ascending whole `points`."""
    inner = np.floor((points[:-1] + points[1:]) / 2) + 0.5
    edges = np.concatenate([[points[0] - 0.5], inner, [points[-1] + 0.5]])
    return Density(edges=edges.tolist(), counts=np.histogram(values, edges)[0].tolist())
