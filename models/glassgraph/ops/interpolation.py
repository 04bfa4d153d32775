"""Functions that are straight between knots, and level beyond the outer ones."""

import torch
from torch import Tensor


def knots_over(values: Tensor, count: int) -> Tensor:
    """Return [count] ascending knots at the quantiles of `values` [n]. With fewer distinct values, the last repeats."""
    knots, repeats = values.unique(return_counts=True)
    if len(knots) > count:
        # A value that is very common would otherwise take several knots.
        mass = repeats.clamp(max=len(values) // (2 * count) + 1).cumsum(0)
        steps = torch.linspace(0, int(mass[-1]), count, dtype=torch.float64, device=mass.device)
        knots = knots[torch.searchsorted(mass, steps).unique()]
    return torch.cat([knots, knots[-1:].expand(count - len(knots))])


def _located(z: Tensor, knots: Tensor) -> tuple[Tensor, Tensor]:
    """For `z` [d, n] and `knots` [d, K], return the knot below each value, and how far it is towards the next."""
    z = z.clamp(knots[:, :1], knots[:, -1:])
    below = (torch.searchsorted(knots, z.detach().contiguous()) - 1).clamp(min=0)
    low = knots.gather(1, below)
    return below, (z - low) / (knots.gather(1, below + 1) - low).clamp(min=1e-30)


def knot_weights(z: Tensor, knots: Tensor) -> Tensor:
    """Return [n, K]: the weight of each of the `knots` [K] in a function's value at `z` [n]. A row sums to 1."""
    below, onward = _located(z[None], knots[None])
    return z.new_zeros(len(z), len(knots)).scatter(1, below.T, 1 - onward.T).scatter(1, below.T + 1, onward.T)


def interpolated(z: Tensor, knots: Tensor, heights: Tensor) -> Tensor:
    """Return [n, d, C]: d functions at `z` [n, d], given their `heights` [d, K, C] at their `knots` [d, K]."""
    below, onward = _located(z.T, knots)
    functions = torch.arange(len(knots), device=z.device)[:, None]
    return torch.lerp(heights[functions, below], heights[functions, below + 1], onward[..., None]).transpose(0, 1)
