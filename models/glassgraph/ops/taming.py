"""A robust encoding of columns: long tails are drawn in, and what lies outside the known range is held at its end."""

from typing import final

import numpy as np
import torch
from torch import Tensor, nn

_ROWS = 20_000
_FEWEST = 20
# The 99th percentile and the largest of the distances from the median, in median distances. A normal column's
# 99th percentile lies at 4, an exponential one's at 8.
_HEAVY, _EXTREME = 10, 50


def tails(x: Tensor) -> tuple[Tensor, Tensor]:
    """For each column of `x` [N, D]: the pivot, and the knee beyond which it is logarithmic (0 if it has no tail)."""
    pivot, knee = np.zeros((2, x.shape[1]))
    for k, column in enumerate(x[:: len(x) // _ROWS + 1].T.cpu().numpy()):
        if len(values := column[column != 0].astype(np.float64)) < _FEWEST:
            continue
        median = np.median(values)
        distances = np.abs(values - median)
        if not distances.any():
            continue
        usual = np.median(distances) or np.median(distances[distances > 0])
        if np.quantile(distances, 0.99) > _HEAVY * usual or distances.max() > _EXTREME * usual:
            # An amount counts from 0. A column far from 0, such as a year, counts from its middle.
            far = abs(median) > 5 * usual
            pivot[k], knee[k] = (median, 2 * usual) if far else (0, np.quantile(np.abs(values), 0.25))
    return torch.from_numpy(pivot), torch.from_numpy(knee)


@final
class Taming(nn.Module):
    """`asinh((x - pivot) / knee)` for a heavy-tailed column, and `x` for any other. All buffers are [D]."""

    low: Tensor
    high: Tensor
    pivot: Tensor
    knee: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        for name in ("low", "high", "pivot", "knee"):
            self.register_buffer(name, torch.zeros(columns, dtype=torch.float64))

    def measure(self, x: Tensor) -> None:
        """From all rows [N, D]. No label is involved, and no row that was there in training is ever cut off."""
        if x.numel():
            for buffer, values in zip(self.buffers(), (x.amin(0), x.amax(0), *tails(x)), strict=True):
                buffer.copy_(values)

    def forward(self, x: Tensor, columns: Tensor | slice = slice(None)) -> Tensor:
        low, high, pivot, knee = (buffer[columns].to(x.dtype) for buffer in self.buffers())
        x = x.clamp(low, high)
        return torch.where(knee > 0, ((x - pivot) / knee.where(knee > 0, 1)).asinh(), x)

    def restored(self, tamed: Tensor, columns: Tensor | int) -> Tensor:
        """Values of these columns, back in their own units."""
        knee = self.knee[columns]
        return torch.where(knee > 0, tamed.sinh() * knee + self.pivot[columns], tamed)
