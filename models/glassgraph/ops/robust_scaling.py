"""A robust encoding of columns: heavy tails are drawn in, and a value outside the known range is held at its end."""

from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

_SAMPLED_ROWS = 20_000
_FEWEST_VALUES = 20
# A tail is heavy if the 99th percentile of the distances from the median, or the largest of them, is this many
# median distances. A normal column's 99th percentile lies at 4, and an exponential one's at 8.
_HEAVY_PERCENTILE = 10
_HEAVY_MAXIMUM = 50
# A column whose median is this many median distances from 0 is not an amount.
_FAR_FROM_ZERO = 5


def heavy_tails(x: Tensor) -> tuple[Tensor, Tensor]:
    """Find the columns that have a heavy tail.

    Args:
        x: [N, D].

    Returns:
        Each column's pivot [D] and knee [D]. The column is best read on a scale that is linear within a knee of the
        pivot, and logarithmic beyond. The knee is 0 for a column without a heavy tail.
    """
    pivot = np.zeros(x.shape[1])
    knee = np.zeros(x.shape[1])
    sample = x[:: len(x) // _SAMPLED_ROWS + 1].cpu().numpy()
    for position, column in enumerate(sample.T):
        pivot[position], knee[position] = _pivot_and_knee(column[column != 0].astype(np.float64))
    return torch.from_numpy(pivot), torch.from_numpy(knee)


def _pivot_and_knee(values: NDArray[np.float64]) -> tuple[float, float]:
    if len(values) < _FEWEST_VALUES:
        return 0, 0
    median = float(np.median(values))
    distances = np.abs(values - median)
    if not distances.any():
        return 0, 0
    usual = float(np.median(distances) or np.median(distances[distances > 0]))
    is_heavy = np.quantile(distances, 0.99) > _HEAVY_PERCENTILE * usual or distances.max() > _HEAVY_MAXIMUM * usual
    if not is_heavy:
        return 0, 0
    # An amount counts from 0. A column far from 0, such as a year, counts from its middle.
    if abs(median) > _FAR_FROM_ZERO * usual:
        return median, 2 * usual
    return 0, float(np.quantile(np.abs(values), 0.25))


@final
class RobustScaler(nn.Module):
    """Clamps each column to its known range, and maps a heavy-tailed one to `asinh((x - pivot) / knee)`.

    Args:
        columns: The number of columns, D.

    Attributes:
        low: [D], the smallest value of each column. `high` [D] is the largest.
        pivot: [D]. With `knee` [D], it is what `heavy_tails` found.

    Example:
        >>> scaler = RobustScaler(x.shape[1])
        >>> scaler.measure(x)
        >>> scaled = scaler(x)
    """

    low: Tensor
    high: Tensor
    pivot: Tensor
    knee: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        for name in ("low", "high", "pivot", "knee"):
            self.register_buffer(name, torch.zeros(columns, dtype=torch.float64))

    def measure(self, x: Tensor, blank: Tensor | None = None) -> None:
        """Measure the ranges and tails on all rows `x` [N, D]. The stand-ins in `blank` cells make no tail.

        No label is involved, and so no row that was there in training is ever cut off.
        """
        if not x.numel():
            return
        pivot, knee = heavy_tails(x if blank is None else x.masked_fill(blank, 0))
        self.low.copy_(x.amin(0))
        self.high.copy_(x.amax(0))
        self.pivot.copy_(pivot)
        self.knee.copy_(knee)

    def forward(self, x: Tensor, columns: Tensor | slice | int = slice(None)) -> Tensor:
        """Scale `x` [..., d], whose last axis holds the given `columns` [d], or all of them."""
        low, high, pivot, knee = (buffer[columns].to(x.dtype) for buffer in self.buffers())
        x = x.clamp(low, high)
        has_tail = knee > 0
        compressed = ((x - pivot) / knee.where(has_tail, 1)).asinh()
        return torch.where(has_tail, compressed, x)

    def restored(self, scaled: Tensor, columns: Tensor | int) -> Tensor:
        """Bring `scaled` values of these `columns` back to their own units."""
        knee = self.knee[columns]
        return torch.where(knee > 0, scaled.sinh() * knee + self.pivot[columns], scaled)
