"""What the explainer asks of each part of an additive model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions
from glassgraph.methods.gnamrff.inputs import Floats
from glassgraph.methods.gnamrff.terms import Term
from glassgraph.schema import Cell, CurveReading, Density, ShapeCurve
from glassgraph.schema.features import AxisKind


class Contributions(NamedTuple):
    """The contributions of K terms, to one item or to each of n items. Any other term contributes nothing.

    Attributes:
        terms: [K] or [n, K], positions among the model's terms. Padding has a contribution of 0.
        values: [K, C] or [n, K, C].
    """

    terms: Tensor
    values: Tensor

    @classmethod
    def joined(cls, parts: Sequence["Contributions"]) -> "Contributions":
        if len(parts) == 1:
            return parts[0]
        return cls(torch.cat([part.terms for part in parts], -1), torch.cat([part.values for part in parts], -2))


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
    """The fields of an `ExplainedFeature` that say what a term reads of an item."""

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
    """Some of a frozen model's terms, on one graph.

    A `contrast` [C] weighs the logits: it is 1 for the class that is explained, and -1 for one that it is set against.
    """

    graph: Graph

    @abstractmethod
    def contributions(self, item: int) -> Contributions:
        """Return one item's contributions, exactly."""

    @abstractmethod
    def many_contributions(self, items: Tensor) -> Contributions:
        """Return the contributions to each of `items` [n]."""

    @abstractmethod
    def own_logits(self, item: int) -> Tensor:
        """Return [C]: how much of its contributions a node supplied itself."""

    @abstractmethod
    def shares(self, item: int, terms: Sequence[Term], contrast: Tensor) -> Shares:
        """Share the contribution of some terms among the nodes that supplied it."""

    @abstractmethod
    def values(self, item: int, terms: Sequence[Term]) -> list[Values]:
        """Return, for each term, the item's own value and the value that the term reads."""

    @abstractmethod
    def cell(self, node: int, term: Term) -> Cell:
        """Return what a node has in a term's column, as the user knows it."""

    @abstractmethod
    def clause(self, item: int, term: Term) -> str:
        """Say what a term reads of an item, as in "balance is 412"."""

    @abstractmethod
    def shape(self, term: Term) -> Shape:
        """Return a term's curve."""

    @abstractmethod
    def readings(self, item: int, term: Term, contrast: Tensor) -> list[CurveReading]:
        """Return where an item lies on a term's curve."""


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


def whole_axis(values: Floats, most_points: int = 201) -> tuple[Floats, Density]:
    """Return whole numbers over the range of `values`, and a histogram whose edges lie between whole numbers."""
    low = values.min()
    high = values.max()
    points = np.unique(np.linspace(low, high, most_points).round())
    return points, density_around(points, values)


def density_around(points: Floats, values: Floats) -> Density:
    """Return a histogram of whole `values`, with a bin for each of the ascending whole `points`."""
    inner = np.floor((points[:-1] + points[1:]) / 2) + 0.5
    edges = np.concatenate([[points[0] - 0.5], inner, [points[-1] + 0.5]])
    return Density(edges=edges.tolist(), counts=np.histogram(values, edges)[0].tolist())
