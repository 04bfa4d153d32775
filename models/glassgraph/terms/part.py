"""What the explainer asks of each part of an additive model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions
from glassgraph.schema import Cell, CurveReading, Density, ShapeCurve
from glassgraph.schema.features import AxisKind
from glassgraph.terms.block import Block, entries_of
from glassgraph.terms.inputs import Floats
from glassgraph.terms.listing import Feature

POINTS = 201
"""The most points on a drawn curve."""
_BINS = 20


class Contributions(NamedTuple):
    """The contributions of K terms, to each of n items. Any other term contributes nothing.

    Attributes:
        terms: [n, K], positions among the model's terms. Padding is -1, and has a contribution of 0.
        values: [n, K, C].
    """

    terms: Tensor
    values: Tensor


class Shares(NamedTuple):
    """Who supplied each of several totals. A node may have several entries, and an entry may be 0.

    Attributes:
        owners: [e] ascending, the total that each entry belongs to.
        nodes: [e], its supplier.
        steps: [e], its distance from the node that read it.
        amounts: [e].
    """

    owners: Positions
    nodes: Positions
    steps: Positions
    amounts: Floats

    def of(self, owners: Positions) -> "Shares":
        """Return the entries of some `owners` [k], which may repeat. Their places in that list are the new owners."""
        places, entries = entries_of(self.owners, owners)
        return Shares(places, self.nodes[entries], self.steps[entries], self.amounts[entries])


class Totals(NamedTuple):
    """The q sums whose suppliers are asked for. Each is of some terms' contributions to one row of a block.

    Attributes:
        rows: [q].
        contrasts: [n, C], for each row of the block. One weighs the logits: it is 1 for the class that is explained,
            and -1 for one that it is set against.
        owners: [a] ascending: the total that each of the `terms` belongs to.
        terms: [a], positions among the model's terms; or where a part is asked, among its own.
        amounts: [a], their contributions.
    """

    rows: Positions
    contrasts: Floats
    owners: Positions
    terms: Positions
    amounts: Floats

    def within(self, terms: range) -> "Totals":
        """Return the same totals with only some of the terms, counted from the first of those."""
        kept = (self.terms >= terms.start) & (self.terms < terms.stop)
        return self._replace(owners=self.owners[kept], terms=self.terms[kept] - terms.start, amounts=self.amounts[kept])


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
    """Some of a frozen model's features on one graph, each as a term of its own."""

    graph: Graph

    @property
    @abstractmethod
    def logits(self) -> Tensor:
        """[I, C], what the part adds to the module's bias."""

    @abstractmethod
    def contributions(self, block: Block) -> Contributions:
        """Return the contributions to each row."""

    @abstractmethod
    def own_logits(self, block: Block) -> Floats:
        """Return [n, C]: how much of its contributions each of a block of nodes supplied itself."""

    @abstractmethod
    def shares(self, block: Block, totals: Totals) -> Iterator[Shares]:
        """Share each total among the nodes that supplied it."""

    @abstractmethod
    def values(self, block: Block, row: int, features: Sequence[Feature]) -> list[Values]:
        """Return, for each feature, a row's own value and the value that the feature reads."""

    @abstractmethod
    def cell(self, node: int, feature: Feature) -> Cell:
        """Return what a node has in a feature's column, as the user knows it."""

    @abstractmethod
    def clause(self, block: Block, row: int, feature: Feature) -> str:
        """Say what a feature reads of a row's item, as in "balance is 412"."""

    @abstractmethod
    def shape(self, feature: Feature) -> Shape:
        """Return a feature's curve."""

    def readings(self, block: Block, row: int, feature: Feature, added: float, contrast: Tensor) -> list[CurveReading]:
        """Return where a row lies on the curve of a feature, which `added` so much to it under a `contrast` [C]."""
        read = self.values(block, row, [feature])[0].filtered_value
        return [CurveReading(node=self.graph.item_ids[block.items[row]], filtered_value=read, contribution=added)]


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
    terms = torch.from_numpy(np.where(is_entry, first_term + inputs, -1))
    return Contributions(terms, torch.from_numpy(values)[..., None] * weight[positions])


def entry(matrix: Any, row: int, column: int) -> float:
    """Return one entry of a SciPy CSR matrix, in a tenth of the time that SciPy takes."""
    own = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return float(matrix.data[own][matrix.indices[own] == column].sum())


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
