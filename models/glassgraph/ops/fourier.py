"""Random Fourier features, `phi(z) = sqrt(2 / M) cos(a z + b)`, and their fast evaluation.

Everything here is relative to z = 0, so that a curve's value is a contribution: `(phi(z) - phi(0)) . w`.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, final

import numpy as np
import torch
from scipy.special import jv
from torch import Tensor

BLOCK_CELLS = 65_536
"""Values of z that are handled at once. It bounds every intermediate, and keeps a block in the CPU's cache."""
# Radians that the fastest cosine may turn through on either side of 0 before the direct formula takes over.
_WIDEST = 45
# The bulk of the values is found in a sample of about this size, and leaves out this share at the top.
_SAMPLE = 100_000
_TAIL = 0.015
# For so few values, making an expansion costs more than it saves.
_FEW_ROWS = 4
FEW_CELLS = 5000


class Cosines(NamedTuple):
    """The frequencies `a` and phases `b`, [M] each."""

    frequency: Tensor
    phase: Tensor

    def features(self, z: Tensor) -> Tensor:
        """Return `phi(z) - phi(0)` by the direct formula, as [..., M]."""
        frequency = self.frequency.to(z.dtype)
        phase = self.phase.to(z.dtype)
        return math.sqrt(2 / len(phase)) * ((z.unsqueeze(-1) * frequency + phase).cos() - phase.cos())


@final
class Expansion:
    """The M cosines as K Chebyshev polynomials on the range of `z`. Values outside it get the direct formula.

    By the Jacobi-Anger identity the coefficients are Bessel functions, and those left out bound the error.

    Args:
        cosines: The cosines.
        z: Any shape, the values that the expansion is for.
        gain: [M], how much an error in each cosine counts.
        tolerance: K is the smallest order that keeps `sum(gain * |error of each cosine|)` under this.

    Attributes:
        coefficients: [K, M] float64.
        low: The range runs from here to `high`.
        covers: Whether all of `z` lies in the range.
    """

    def __init__(self, cosines: Cosines, z: Tensor, gain: Tensor, tolerance: float) -> None:
        self.cosines = cosines
        frequency = cosines.frequency.detach().double().cpu().numpy()
        phase = cosines.phase.detach().double().cpu().numpy()
        fastest = np.abs(frequency).max()
        reach = _WIDEST / max(fastest, 1e-12)
        lowest, highest = map(float, z.detach().aminmax()) if z.numel() else (0, 0)
        self.low = max(min(lowest, 0), -reach)
        self.high = min(max(highest, 1e-6), reach)
        self.middle = (self.high + self.low) / 2
        self.half = (self.high - self.low) / 2
        self.covers = self.low <= lowest and highest <= self.high

        # A Bessel function dies away soon after its order passes its argument.
        order = np.arange(int(1.2 * fastest * self.half) + 40)[:, None]
        bessel = math.sqrt(2 / len(phase)) * np.where(order, 2, 1) * jv(order, frequency * self.half)
        errors = np.abs(bessel) @ gain.detach().double().cpu().numpy()
        left_out = errors[::-1].cumsum()[::-1]
        size = max(int((left_out > tolerance).sum()), 2)
        series = (bessel * np.cos(frequency * self.middle + phase + order * np.pi / 2))[:size]
        series[0] -= math.sqrt(2 / len(phase)) * np.cos(phase)
        self.coefficients = torch.from_numpy(series).to(z.device)

    def fold(self, weight: Tensor) -> Tensor:
        """Turn the cosines' weights [D, M, C] into the polynomials' [K, D, C], which other methods take as `folded`."""
        return torch.einsum("km,dmc->kdc", self.coefficients.to(weight.dtype), weight).contiguous()

    def at(self, values: Tensor, columns: Tensor, weight: Tensor, by_column: Tensor) -> Tensor:
        """Return [o, C]: the curves of `columns` [o] at `values` [o]. `by_column` is `folded` as [D, K, C]."""
        angles = ((values - self.middle) / self.half).clamp(-1, 1).acos()
        terms = (angles[:, None] * torch.arange(by_column.shape[1], dtype=values.dtype, device=values.device)).cos()
        curves = (terms[:, None] @ by_column.index_select(0, columns))[:, 0]
        if not self.covers:
            far = (values < self.low) | (values > self.high)
            curves[far] = self._direct(values[far], weight, columns[far])
        return curves

    def each(self, z: Tensor, weight: Tensor, folded: Tensor) -> Tensor:
        """Return [n, D, C]: every curve's value at `z` [n, D]."""
        inside, (rows, columns) = self._split(z)
        values = torch.einsum("knd,kdc->ndc", torch.stack(list(self._terms(inside))), folded)
        return values.index_put((rows, columns), self._direct(z[rows, columns], weight, columns))

    def along(self, z: Tensor, directions: Tensor) -> Tensor:
        """Return [n, D, r]: the features' components along `directions` [M, r]."""
        inside, (rows, columns) = self._split(z)
        terms = torch.stack(list(self._terms(inside))).flatten(1)
        values: Tensor = (terms.T @ (self.coefficients @ directions).to(z.dtype)).unflatten(0, z.shape)
        values[rows, columns] = self.cosines.features(z[rows, columns]) @ directions.to(z.dtype)
        return values

    def total_in_place(self, z: Tensor, folded: Tensor) -> Tensor:
        """Return [n, C]: each row's sum of its curves, without a gradient, for a `z` in the range. It overwrites `z`.

        `previous - 2 x current` is minus the next polynomial, and needs no new memory. So the signs go + + - - + +.
        """
        x = z.sub_(self.middle).div_(self.half)
        previous = torch.ones_like(x)
        current = x.clone()
        total = torch.addmm(folded[0].sum(0)[:, None], folded[1].T, x.T)
        for order, part in enumerate(folded[2:], 2):
            previous, current = current, previous.addcmul_(x, current, value=2 if order % 2 else -2)
            total.addmm_(part.T, current.T, alpha=-1 if order % 4 > 1 else 1)
        return total.T

    def _split(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Return `z` with 0 for the values outside the range, and where those are, [2, outside]."""
        if self.covers:
            return z, z.new_zeros((2, 0), dtype=torch.long)
        outside = (z < self.low) | (z > self.high)
        return z.masked_fill(outside, 0), outside.nonzero().T

    def _direct(self, values: Tensor, weight: Tensor, columns: Tensor) -> Tensor:
        return torch.einsum("om,omc->oc", self.cosines.features(values), weight.index_select(0, columns))

    def _terms(self, z: Tensor) -> Iterator[Tensor]:
        current = (z - self.middle) / self.half
        doubled = 2 * current
        previous = torch.ones_like(z)
        yield previous
        yield current
        for _ in range(len(self.coefficients) - 2):
            previous, current = current, doubled * current - previous
            yield current


def block_rows(columns: int) -> int:
    """Return how many rows of so many columns make a block."""
    return max(BLOCK_CELLS // max(columns, 1), 1)


def fast_each(cosines: Cosines, z: Tensor, weight: Tensor, tolerance: float = 1e-9) -> Tensor:
    """Return [N, D, C]: the summands of `fast_total`, which has the same arguments. At z = 0 they are exactly 0."""
    if len(z) <= _FEW_ROWS or z.numel() <= FEW_CELLS:
        return torch.einsum("ndm,dmc->ndc", cosines.features(z), weight)
    expansion = Expansion(cosines, z, weight.abs().sum(0).amax(-1), tolerance)
    folded = expansion.fold(weight)
    blocks = [expansion.each(block, weight, folded) for block in z.split(block_rows(z.shape[1]))]
    return torch.cat(blocks) * (z != 0).unsqueeze(-1)


def fast_total(cosines: Cosines, z: Tensor, weight: Tensor, tolerance: float = 1e-6) -> Tensor:
    """Return [N, C]: `sum_k (phi(z_ik) - phi(0)) . weight_kc`. It is differentiable in `z` and `weight`.

    Args:
        cosines: Those of `phi`.
        z: [N, D].
        weight: [D, M, C].
        tolerance: The largest error in any entry.
    """
    gain = weight.abs().sum(0).amax(-1)
    blocks = z.split(block_rows(z.shape[1]))
    wide = Expansion(cosines, z, gain, tolerance / 2)
    folded = wide.fold(weight)
    if not z.numel() or (torch.is_grad_enabled() and (z.requires_grad or weight.requires_grad)):
        return torch.cat([wide.each(block, weight, folded).sum(1) for block in blocks])
    # A few large values set the range, and with it the order. The bulk gets a narrower expansion of its own.
    sample = z[:: z.numel() // _SAMPLE + 1].flatten()[: _SAMPLE * 10]
    core = Expansion(cosines, sample.quantile(z.new_tensor([_TAIL / 4, 1 - _TAIL])), gain, tolerance / 2)
    narrow = core.fold(weight)
    by_column = folded.transpose(0, 1).contiguous()
    totals = []
    for block in blocks:
        inside = block.clamp(core.low, core.high)
        rows, columns = (inside != block).nonzero().T
        inside[rows, columns] = 0
        rest = wide.at(block[rows, columns], columns, weight, by_column)
        totals.append(core.total_in_place(inside, narrow).index_add(0, rows, rest))
    return torch.cat(totals)


def direct_total(cosines: Cosines, z: Tensor, weight: Tensor) -> Tensor:
    """Return the same as `fast_total` by the plain formula, which is its oracle."""
    blocks = z.split(block_rows(z.shape[1]))
    return torch.cat([cosines.features(block).flatten(1) @ weight.flatten(0, 1) for block in blocks])
