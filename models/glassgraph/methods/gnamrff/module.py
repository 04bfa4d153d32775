"""G-NAMRFF as an nn.Module."""

import math
from typing import final

import torch
from torch import Tensor, nn

from glassgraph.methods.gnamrff.config import GNAMRFFConfig
from glassgraph.ops.fourier import FEW_CELLS, Cosines, direct_total, fast_each, fast_total
from glassgraph.schema import DataInfo
from glassgraph.terms import AdditiveModule


@final
class GNAMRFF(AdditiveModule):
    """An additive model whose curves are `(phi(z) - phi(0)) . weight`, where `phi` is M random cosines.

    Args:
        config: The settings.
        data: Describes the training graph.

    Attributes:
        weight: [D, M, C].
        draws: [M] standard normal. Divided by `theta`, they are the frequencies.

    Example:
        >>> module = glassgraph.load("planted-shapes-gnamrff").module
        >>> logits = module(graph.x, graph.edge_index)
    """

    config: GNAMRFFConfig
    draws: Tensor
    phase: Tensor

    def __init__(self, config: GNAMRFFConfig, data: DataInfo) -> None:
        super().__init__(config, data)
        self.weight = nn.Parameter(torch.zeros(len(self.centre), config.M, len(self.bias)))
        # A stored model is built on the meta device, where normal draws and arithmetic would import torch's compiler.
        draws = torch.empty(config.M)
        self.register_buffer("draws", draws if draws.is_meta else draws.normal_())
        self.register_buffer("phase", torch.empty(config.M).uniform_(0, 2 * math.pi))
        self.theta.fill_(config.theta or 1.0)

    def cosines(self, theta: float | None = None) -> Cosines:
        """Return the random cosines, at the model's length scale or at another."""
        return Cosines(self.draws.double() / (theta or self.theta), self.phase.double())

    def smooth_curves(self, z: Tensor, rows: Tensor | range | slice) -> Tensor:
        weight = self.weight[rows]
        used = _used_curves(weight)
        curves = z.new_zeros(*z.shape, len(self.bias))
        return curves.index_copy_(1, used, fast_each(self.cosines(), z[:, used], weight[used].to(z.dtype)))

    def smooth_total(self, z: Tensor) -> Tensor:
        if self.weight.requires_grad:
            return fast_total(self.cosines(), z, self.weight.to(z.dtype))
        used = _used_curves(self.weight)
        if len(used) < z.shape[1]:
            z = z[:, used]
        total = direct_total if z.numel() <= FEW_CELLS else fast_total
        return total(self.cosines(), z, self.weight[used].to(z.dtype))

    def become(self, other: "GNAMRFF") -> None:
        """Take over the settings and weights of a model that was trained in this one's place."""
        vars(self).update(vars(other))


def _used_curves(weight: Tensor) -> Tensor:
    """Return the positions of the curves in `weight` [d, M, C] that are not pruned, or that may yet be trained."""
    return (weight.flatten(1).any(1) | weight.requires_grad).nonzero()[:, 0]
