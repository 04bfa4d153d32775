import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from glassgraph.ops.fourier import Cosines, Expansion, direct_total, fast_each, fast_total


def drawn(seed, theta, size=100):
    random = torch.Generator().manual_seed(seed)
    frequency, phase = torch.randn(size, generator=random) / theta, 2 * math.pi * torch.rand(size, generator=random)
    return Cosines(frequency.double(), phase.double()), random


@given(
    st.integers(0, 999), st.sampled_from([0.05, 0.5, 4]), st.sampled_from([0, 0.1, 3, 1000]), st.sampled_from([0, 5])
)
def test_the_fast_path_equals_the_direct_formula_at_any_range(seed, theta, spread, shift):
    cosines, random = drawn(seed, theta)
    z = shift + spread * torch.randn(30, 7, generator=random, dtype=torch.float64)
    weight = 10 * torch.randn(7, 100, 3, generator=random, dtype=torch.float64)
    waves = torch.cos(z[..., None] * cosines.frequency + cosines.phase) - torch.cos(cosines.phase)
    each = math.sqrt(2 / 100) * torch.einsum("ndm,dmc->ndc", waves, weight)
    torch.testing.assert_close(direct_total(cosines, z, weight), each.sum(1))
    torch.testing.assert_close(fast_total(cosines, z, weight), each.sum(1), atol=1e-6, rtol=0)
    torch.testing.assert_close(fast_each(cosines, z.repeat(30, 1), weight)[:30], each, atol=1e-8, rtol=0)
    expansion = Expansion(cosines, z, weight.abs().sum(0).amax(-1), 1e-6)
    torch.testing.assert_close(expansion.each(z, weight, expansion.fold(weight)), each, atol=1e-6, rtol=0)
    torch.testing.assert_close(expansion.along(z, weight[0])[:, 0], each[:, 0], atol=1e-6, rtol=0)


def test_the_fast_path_has_the_direct_formulas_gradients():
    cosines, random = drawn(0, 1)
    z = 20 * torch.randn(20, 3, generator=random, dtype=torch.float64)
    inputs = z.requires_grad_(), torch.randn(3, 100, 2, generator=random, dtype=torch.float64).requires_grad_()
    fast, direct = (torch.autograd.grad(f(cosines, *inputs).sin().sum(), inputs) for f in (fast_total, direct_total))
    torch.testing.assert_close(fast, direct, atol=1e-3, rtol=0)


def test_a_narrow_range_needs_few_polynomials():
    cosines, _ = drawn(0, 1)
    assert len(Expansion(cosines, torch.tensor([-2.0, 2]), torch.ones(100), 1e-4).coefficients) < 20


def test_the_features_approximate_a_gaussian_kernel():
    cosines, _ = drawn(0, 2, size=20_000)
    gap = cosines.features(torch.tensor(1.5))
    assert float(gap @ gap) == pytest.approx(2 - 2 * math.exp(-(1.5**2) / (2 * 2**2)), abs=0.02)
