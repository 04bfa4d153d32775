"""With the filter and theta fixed, the model is linear in its weights. This is its design matrix, in few columns.

Over the data's range the M cosines span only r dimensions, so a matrix of [items, D * r] holds all that
[items, D * M] would. The directions are orthonormal, so a ridge penalty means the same in both.
"""

from typing import NamedTuple, Self, final

import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.ops.fourier import Cosines, Expansion, block_rows
from glassgraph.terms.inputs import items_of_nodes

# Directions that are this much weaker than the strongest would need absurd weights to matter.
_WEAKEST = 1e-3
# Past this size an eigendecomposition costs more than it saves.
_LARGEST_GRAM = 4000


def known_means(values: Tensor, blank: Tensor) -> Tensor:
    """Return [d, ...]: the means of `values` [n, d, ...] over the rows in which a column is not `blank` [n, d]."""
    is_known = (~blank).view(*blank.shape, *[1] * (values.dim() - 2))
    return (values * is_known).sum(0) / is_known.sum(0).clamp(min=1)


class Rows(NamedTuple):
    """Some items, and their nodes.

    Attributes:
        items: [n].
        nodes: [m], ascending.
        owner: [m], each node's position among `items`.
        blank: [n, width] bool, the items' blank cells, if any node has one.
    """

    items: Tensor
    nodes: Tensor
    owner: Tensor
    blank: Tensor | None

    @classmethod
    def of(cls, graph: Graph, items: Tensor, device: torch.device, blank: Tensor | None = None) -> Self:
        """Find the nodes of `items`. Only a graph whose items are nodes has `blank` cells [N, width]."""
        place = torch.full_like(graph.split, -1, dtype=torch.long)
        place[items] = torch.arange(len(items), device="cpu")
        owner = place[items_of_nodes(graph)]
        nodes = (owner >= 0).nonzero().squeeze(1)
        return cls(items, nodes.to(device), owner[nodes].to(device), None if blank is None else blank[items])


@final
class Basis:
    """The few combinations of the cosines that matter over the range of `z` [N, D].

    The last is at least `weakest` times as strong as the first.

    Attributes:
        directions: [M, r], which turn r numbers into a curve's M weights.
    """

    def __init__(self, cosines: Cosines, z: Tensor, weakest: float = _WEAKEST) -> None:
        self.expansion = Expansion(cosines, z, torch.ones_like(cosines.phase), 1e-4)
        _, strength, directions = torch.linalg.svd(self.expansion.coefficients, full_matrices=False)
        self.directions = directions[strength >= weakest * strength[0]].T

    def designs(self, training_z: Tensor, training: Rows, held_out_z: Tensor, held_out: Rows) -> tuple[Tensor, Tensor]:
        """Return the float32 designs [items, D, r] of the training rows and of the held-out rows.

        Each z is [nodes, D], at the rows' nodes. A blank cell gets the mean of the training rows that have a value, so
        that whatever the weights, it gives its curve's average.
        """
        first = self._design(training_z, training)
        second = self._design(held_out_z, held_out)
        if training.blank is not None and held_out.blank is not None and first.shape[1]:
            width = training.blank.shape[1]
            means = known_means(first[:, :width], training.blank)
            first[:, :width] = torch.where(training.blank[..., None], means, first[:, :width])
            second[:, :width] = torch.where(held_out.blank[..., None], means, second[:, :width])
        return first, second

    def _design(self, z: Tensor, rows: Rows) -> Tensor:
        design = z.new_zeros(len(rows.items), z.shape[1], self.directions.shape[1], dtype=torch.float32)
        if not z.numel():
            return design
        size = block_rows(z.shape[1])
        for block, owner in zip(z.split(size), rows.owner.split(size), strict=True):
            design.flatten(1).index_add_(0, owner, self.expansion.along(block.float(), self.directions).flatten(1))
        return design


@final
class PrincipalAxes:
    """A training design, centred, scaled to rows of mean square 1, and turned to its principal axes.

    Args:
        design: [n, p]. It is taken over and changed.

    Attributes:
        scores: [n, q], the rows in those axes.
        energy: [q], each axis's sum of squares.
    """

    def __init__(self, design: Tensor) -> None:
        self.mean = design.mean(0)
        design -= self.mean
        self.scale = float(design.norm()) / len(design) ** 0.5 or 1.0
        design /= self.scale
        self._axes: Tensor | None = None
        self._rows: Tensor | None = None
        if not 0 < min(design.shape) <= _LARGEST_GRAM:
            self.scores = design
            self.energy = design.norm(dim=0).square()
            return

        # The smaller of the two Gram matrices has the same eigenvalues.
        is_wide = design.shape[1] > len(design)
        blocks = (block.double() for block in (design.T if is_wide else design).split(2048))
        energy, vectors = torch.linalg.eigh(sum(block.T @ block for block in blocks))
        is_real = energy > 1e-10 * energy[-1]
        self.energy = energy[is_real].float()
        vectors = vectors[:, is_real].float()
        if is_wide:
            self._rows = design
            self._axes = vectors * self.energy.rsqrt()
            self.scores = vectors * self.energy.sqrt()
        else:
            self._axes = vectors
            self.scores = design @ vectors

    def project(self, design: Tensor) -> Tensor:
        """Return other rows [m, p] in the same axes, as [m, q]."""
        rows = (design - self.mean) / self.scale
        if self._rows is not None:
            rows = rows @ self._rows.T
        if self._axes is not None:
            rows = rows @ self._axes
        return rows

    def weights(self, coefficients: Tensor) -> Tensor:
        """Return [p, C]: what `coefficients` [q, C] on the axes are on the design's own columns."""
        weights = coefficients
        if self._axes is not None:
            weights = self._axes @ weights
        if self._rows is not None:
            weights = self._rows.T @ weights
        return weights / self.scale
