"""With the filter and theta fixed the model is linear. This is its design matrix, in few columns.

Over the data's range the M cosines span only r dimensions, so a matrix of [items, D * r] holds all that
[items, D * M] would. The directions are orthonormal, so a ridge penalty means the same in both.
"""

from typing import NamedTuple, Self, final

import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.ops.fourier import Cosines, Expansion, block_rows

# Directions that are this much weaker than the strongest would need absurd weights to matter.
_WEAKEST = 1e-3
# Past this size an eigendecomposition costs more than it saves.
_LARGEST_GRAM = 4000


class Rows(NamedTuple):
    """Some items, and their nodes. `owner` gives each node's position among `items`."""

    items: Tensor
    nodes: Tensor
    owner: Tensor

    @classmethod
    def of(cls, graph: Graph, items: Tensor, device: torch.device) -> Self:
        place = torch.full_like(graph.split, -1, dtype=torch.long)
        place[items] = torch.arange(len(items), device="cpu")
        owner = place if graph.membership is None else place[graph.membership]
        nodes = (owner >= 0).nonzero().squeeze(1)
        return cls(items, nodes.to(device), owner[nodes].to(device))


@final
class Basis:
    """`directions` [M, r] turn r numbers into a curve's M weights."""

    def __init__(self, cosines: Cosines, z: Tensor) -> None:
        self.expansion = Expansion(cosines, z, torch.ones_like(cosines.phase), 1e-4)
        _, strength, directions = torch.linalg.svd(self.expansion.coefficients, full_matrices=False)
        self.directions = directions[strength >= _WEAKEST * strength[0]].T

    def design(self, z: Tensor, rows: Rows) -> Tensor:
        """[items, D * r] float32, from z [nodes, D] at `rows.nodes`. It must lie within the range first given."""
        size = block_rows(z.shape[1])
        design = z.new_zeros(len(rows.items), z.shape[1] * self.directions.shape[1], dtype=torch.float32)
        for block, owner in zip(z.split(size), rows.owner.split(size), strict=True):
            design.index_add_(0, owner, self.expansion.along(block.float(), self.directions).flatten(1))
        return design


@final
class Coordinates:
    """A training design, centred, scaled to rows of mean square 1, and turned to its principal axes.

    Attributes:
        scores: [n, q], the rows in those axes.
        energy: [q], each axis's sum of squares.
    """

    def __init__(self, design: Tensor) -> None:
        """Takes `design` [n, p] over, and changes it."""
        self.mean = design.mean(0)
        design -= self.mean
        self.scale = float(design.norm()) / len(design) ** 0.5 or 1.0
        design /= self.scale
        self._axes: Tensor | None = None
        self._rows: Tensor | None = None
        if min(design.shape) > _LARGEST_GRAM:
            self.scores, self.energy = design, design.norm(dim=0).square()
            return
        wide = design.shape[1] > len(design)
        parts = (part.double() for part in (design.T if wide else design).split(2048))
        energy, vectors = torch.linalg.eigh(sum(part.T @ part for part in parts))
        real = energy > 1e-10 * energy[-1]
        self.energy, vectors = energy[real].float(), vectors[:, real].float()
        if wide:
            self._rows, self._axes = design, vectors * self.energy.rsqrt()
            self.scores = vectors * self.energy.sqrt()
        else:
            self._axes, self.scores = vectors, design @ vectors

    def of(self, design: Tensor) -> Tensor:
        """[m, q]: other rows [m, p] in the same axes."""
        rows = (design - self.mean) / self.scale
        rows = rows if self._rows is None else rows @ self._rows.T
        return rows if self._axes is None else rows @ self._axes

    def weights(self, coefficients: Tensor) -> Tensor:
        """[p, C]: what coefficients [q, C] on the axes are on the design's own columns."""
        weights = coefficients if self._axes is None else self._axes @ coefficients
        return (weights if self._rows is None else self._rows.T @ weights) / self.scale
