"""`planted-shapes`: a generated graph whose true shape functions are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array, diags_array
from scipy.spatial import KDTree
from torch import Tensor

from glassgraph.graph.assembly import assemble
from glassgraph.graph.graph import Graph


class Column(NamedTuple):
    """A uniform range, and the column's effect on the target as a curve of its filtered value, if it has one."""

    low: float
    high: float
    curve: Callable[[Tensor], Tensor] | None = None

    def effect(self, filtered: Tensor) -> Tensor:
        return torch.zeros_like(filtered) if self.curve is None else self.curve(filtered)


COLUMNS = {
    "temperature (°C)": Column(5, 35, lambda z: 14 * (-(((z - 21) / 4.5) ** 2)).exp()),
    "rainfall (mm)": Column(200, 1400, lambda z: 12 * ((z - 720) / 70).sigmoid()),
    "sowing day": Column(60, 160, lambda z: 4 * ((z - 110) / 8).sin()),
    "salinity (dS/m)": Column(0, 8, lambda z: -5 * torch.nn.functional.softplus(z - 4, beta=3)),
    "field size (ha)": Column(1, 40),
    "distance to road (km)": Column(0, 12),
    "fence age (years)": Column(0, 30),
    "altitude (m)": Column(50, 600),
}
TAPS = (0.4, 0.4, 0.2)
_NOISE = 1.0


class Planted(NamedTuple):
    """The graph, its columns as the target saw them [N, D], and what each added to it [N, D]."""

    graph: Graph
    filtered: Tensor
    contributions: Tensor


def planted(seed: int = 0, fields: int = 2000) -> Planted:
    """Generate `fields` that border their three nearest. Yield follows four columns, each averaged over two steps."""
    random = np.random.RandomState(seed)
    places = random.rand(fields, 2)
    nearest = KDTree(places).query(places, k=4)[1]
    ends = np.stack([np.repeat(np.arange(fields), 4), nearest.ravel()])
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(fields, fields))
    links = ((links + links.T) > 0).astype(float)
    mean = diags_array(1 / links.sum(1)) @ links
    x = np.stack([random.uniform(column.low, column.high, fields) for column in COLUMNS.values()], axis=1).round(1)
    filtered = torch.from_numpy(TAPS[0] * x + mean @ (TAPS[1] * x + TAPS[2] * (mean @ x)))
    effects = [column.effect(values) for column, values in zip(COLUMNS.values(), filtered.T, strict=True)]
    contributions = torch.stack(effects, dim=1)
    graph = assemble(
        "planted-shapes",
        [str(field) for field in range(fields)],
        torch.from_numpy(ends[:, ends[0] != ends[1]]),
        x=torch.from_numpy(x),
        y=40 + contributions.sum(1) + torch.from_numpy(random.normal(scale=_NOISE, size=fields)),
        features=list(COLUMNS),
        directed=False,
        target="yield",
    )
    return Planted(graph, filtered, contributions)


def planted_shapes() -> Graph:
    """Return the catalogue's graph of fields."""
    return planted().graph
