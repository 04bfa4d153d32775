"""G-NAMRFF as an nn.Module."""

import math
from typing import final

import torch
from torch import Tensor, nn

from glassgraph.data.core.columns import absent_at_zero
from glassgraph.data.formats.table import distinct_names
from glassgraph.data.tables.relations import relation
from glassgraph.gnamrff.config import GNAMRFFConfig
from glassgraph.gnamrff.ways import Way, side_by_side, ways_of
from glassgraph.ops.fourier import Cosines, fast_total
from glassgraph.ops.graph_filter import both_ways, shift_operator
from glassgraph.ops.robust_scaling import RobustScaler
from glassgraph.schema import DataInfo

BAND_POINTS = 21


@final
class GNAMRFF(nn.Module):
    """`logit = bias + sum_k (phi(z_k) - phi(0)) . weight_k`, with `z = filter(x - centre) / spread`.

    The bias holds every f(0). For a whole graph, the sum also runs over its nodes.

    With `directed`, each of the `width` columns is three features (see `ways`), and D counts them all.

    Attributes:
        weight: [D, M, C].
        counted: [width], with `directed`: the columns of 0 and 1, which are counted over the neighbours.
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
    counted: Tensor | None

    def __init__(self, config: GNAMRFFConfig, data: DataInfo) -> None:
        super().__init__()
        self.config, self.features = config, list(data.features)
        self.with_degree = config.degree or not data.features
        if self.with_degree:
            name = "degree"
            while name in self.features:
                name += " (in the graph)"
            self.features.append(name)
        self.width, self.directed = len(self.features), config.directed and data.directed
        self.taming = RobustScaler(self.width) if config.robust else None
        if self.directed:
            words = relation(data.reading)
            theirs = (f"{whose}' {name}" for whose in (words.targets, words.sources) for name in self.features)
            self.features = distinct_names([*self.features, *theirs])
        # The first step is taken in any case there, so tap h is that of h + 1 steps.
        taps = config.R + 1 - self.directed
        columns, outputs = len(self.features), max(len(data.classes), 1)
        self.weight = nn.Parameter(torch.zeros(columns, config.M, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.taps = nn.Parameter(torch.full((taps,), 1 / taps, dtype=torch.float64))
        self.register_buffer("centre", torch.zeros(columns, dtype=torch.float64))
        self.register_buffer("counted", torch.zeros(self.width, dtype=torch.bool) if self.directed else None)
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
        columns = self.encoded(self.columns(x, links))
        return self.read(self.filtered(columns, self.ways(edge_index, links, len(x))), membership)

    def encoded(self, columns: Tensor) -> Tensor:
        """[N, width], with heavy tails drawn in."""
        tamed: Tensor = self.taming(columns.double()) if self.taming else columns
        return tamed

    def ways(self, edge_index: Tensor, links: Tensor, nodes: int, self_loops: bool | None = None) -> list[Way]:
        looped = bool(self.self_loops) if self_loops is None else self_loops
        return ways_of(
            edge_index if self.directed else links, nodes, self.directed, self.config.filter == "mean", looped
        )

    def columns(self, x: Tensor, links: Tensor) -> Tensor:
        """[N, width]: the features, and the degree in `links` [2, E] if it is one."""
        return torch.cat([x, links[1].bincount(minlength=len(x))[:, None].to(x.dtype)], 1) if self.with_degree else x

    def shift(self, links: Tensor, nodes: int) -> Tensor:
        return shift_operator(links, nodes, self.config.filter == "mean", bool(self.self_loops))

    def filtered(self, columns: Tensor, shift: Tensor | list[Way]) -> Tensor:
        """z, [N, D] float64, from the encoded `columns`, along the module's `ways` or one `shift`."""
        centred, ways = columns - self.centre[: self.width], [Way(None, shift)] if isinstance(shift, Tensor) else shift
        return (
            side_by_side([way.counting(way.filtered(centred, self.taps), self.counted) for way in ways]) / self.spread
        )

    def read(self, z: Tensor, membership: Tensor | None = None) -> Tensor:
        """Logits from `z` [N, D], in its dtype."""
        return pooled(fast_total(self.cosines(), z, self.weight.to(z.dtype)), membership) + self.bias

    def cosines(self, theta: float | None = None) -> Cosines:
        return Cosines(self.draws.double() / (theta or self.theta), self.phase.double())

    def measure(self, columns: Tensor, training: Tensor) -> Tensor:
        """Set `centre` from the `training` nodes. Returns [D] bool: the columns whose 0 means absence."""
        constant = (columns == columns[:1]).all(0)
        flags = absent_at_zero(columns) & ~constant
        if self.counted is not None:
            # Beside 0 and 1 there may be one more value: the stand-in for a missing cell.
            others = columns.where((columns != 0) & (columns != 1), 0)
            self.counted.copy_(flags & (columns.amax(0) == 1) & ((others == 0) | (others == others.amax(0))).all(0))
        centre = columns[training].double().mean(0).where(~constant, columns[0]).where(~flags, 0)
        self.centre.copy_(centre.repeat(len(self.centre) // self.width))
        return flags.repeat(len(self.centre) // self.width)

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
