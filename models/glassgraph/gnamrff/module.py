"""G-NAMRFF as an nn.Module."""

import math
from typing import final

import torch
from torch import Tensor, nn

from glassgraph.data.columns import absent_at_zero
from glassgraph.gnamrff.config import GNAMRFFConfig
from glassgraph.ops.fourier import Cosines, fast_total
from glassgraph.ops.graph_filter import apply_filter, both_ways, shift_operator
from glassgraph.schema import DataInfo

BAND_POINTS = 21


@final
class GNAMRFF(nn.Module):
    """`logit = bias + sum_k (phi(z_k) - phi(0)) . weight_k`, with `z = filter(x - centre) / spread`.

    The bias holds every f(0). For a whole graph, the sum also runs over its nodes.

    Attributes:
        weight: [D, M, C].
        centre: [D], the value that contributes nothing: 0 for a flag or a rare count, else the training mean.
        draws: [M] standard normal; divided by `theta`, they are the frequencies.
        extent: [D, 2], the range of z on the training graph.
        deviation: [D, BAND_POINTS, C], each curve's standard deviation over refits, at `band_grid`.
    """

    centre: Tensor
    spread: Tensor
    draws: Tensor
    phase: Tensor
    theta: Tensor
    self_loops: Tensor
    extent: Tensor
    deviation: Tensor

    def __init__(self, config: GNAMRFFConfig, data: DataInfo) -> None:
        super().__init__()
        self.config, self.features = config, list(data.features)
        self.with_degree = config.degree or not data.features
        if self.with_degree:
            name = "degree"
            while name in self.features:
                name += " (in the graph)"
            self.features.append(name)
        columns, outputs = len(self.features), max(len(data.classes), 1)
        self.weight = nn.Parameter(torch.zeros(columns, config.M, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.taps = nn.Parameter(torch.full((config.R + 1,), 1 / (config.R + 1), dtype=torch.float64))
        self.register_buffer("centre", torch.zeros(columns, dtype=torch.float64))
        self.register_buffer("spread", torch.ones(columns, dtype=torch.float64))
        self.register_buffer("draws", torch.randn(config.M))
        self.register_buffer("phase", 2 * math.pi * torch.rand(config.M))
        self.register_buffer("theta", torch.tensor(config.theta or 1.0))
        self.register_buffer("self_loops", torch.tensor(config.self_loops is not False))
        self.register_buffer("extent", torch.zeros(columns, 2, dtype=torch.float64))
        self.register_buffer("deviation", torch.zeros(columns, BAND_POINTS, outputs))

    def forward(self, x: Tensor, edge_index: Tensor, membership: Tensor | None = None) -> Tensor:
        """Logits [N, C] in float64, from features [N, D] and edges [2, E]; [graphs, C] given `membership` [N]."""
        links = both_ways(edge_index, len(x))
        return self.read(self.filtered(self.columns(x, links), self.shift(links, len(x))), membership)

    def columns(self, x: Tensor, links: Tensor) -> Tensor:
        """[N, D]: the features, and the degree in `links` [2, E] if it is one."""
        return torch.cat([x, links[1].bincount(minlength=len(x))[:, None].to(x.dtype)], 1) if self.with_degree else x

    def shift(self, links: Tensor, nodes: int) -> Tensor:
        return shift_operator(links, nodes, self.config.filter == "mean", bool(self.self_loops))

    def filtered(self, columns: Tensor, shift: Tensor) -> Tensor:
        """z, [N, D] float64."""
        return apply_filter(shift, (columns - self.centre) / self.spread, self.taps)

    def read(self, z: Tensor, membership: Tensor | None = None) -> Tensor:
        """Logits from `z` [N, D], in its dtype."""
        return pooled(fast_total(self.cosines(), z, self.weight.to(z.dtype)), membership) + self.bias

    def cosines(self, theta: float | None = None) -> Cosines:
        return Cosines(self.draws.double() / (theta or self.theta), self.phase.double())

    def measure(self, columns: Tensor, training: Tensor) -> Tensor:
        """Set `centre` from the `training` nodes. Returns [D] bool: the columns whose 0 means absence."""
        constant = (columns == columns[:1]).all(0)
        flags = absent_at_zero(columns) & ~constant
        self.centre.copy_(columns[training].double().mean(0).where(~constant, columns[0]).where(~flags, 0))
        return flags

    def band_grid(self) -> Tensor:
        """[D, BAND_POINTS], evenly over `extent`, with one point moved to 0, where every band closes."""
        steps = torch.linspace(0, 1, BAND_POINTS, dtype=torch.float64, device=self.extent.device)
        grid = torch.lerp(self.extent[:, :1], self.extent[:, 1:], steps)
        return grid.scatter(1, grid.abs().argmin(1, keepdim=True), 0)


def pooled(terms: Tensor, membership: Tensor | None) -> Tensor:
    """Node terms [N, ...] as they are, or summed for each graph."""
    if membership is None:
        return terms
    return terms.new_zeros(int(membership.max()) + 1, *terms.shape[1:]).index_add(0, membership, terms)
