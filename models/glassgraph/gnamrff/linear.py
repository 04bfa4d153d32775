"""Fitting the curves once the filter is fixed: a convex problem, and its refits for the bands."""

import math
from typing import NamedTuple, final

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from glassgraph.gnamrff.design import Basis, Coordinates
from glassgraph.gnamrff.problem import Problem
from glassgraph.metrics.calibration import best_gain, unweighting
from glassgraph.ops.fourier import block_rows

# About the curvature of cross-entropy, beside that of squared error. It carries a penalty from one to the other.
_CURVATURE = 0.15
# Keeps the bias of a class that has no example finite.
_BIAS_PENALTY = 0.01
_MANY_ITEMS = 20_000
# Multiplications in one step of the refits.
_BAND_WORK = 4_000_000_000


class Fit(NamedTuple):
    """Coefficients [q, B, C] on the axes, and biases [B, C], of B fits."""

    coefficients: Tensor
    bias: Tensor

    def logits(self, scores: Tensor) -> Tensor:
        return torch.einsum("nq,qbc->nbc", scores, self.coefficients) + self.bias


@final
class Linear:
    def __init__(self, problem: Problem, z: Tensor, emphasis: Tensor | None = None) -> None:
        """`z` [N, D] is the module's filtered columns. A feature's penalty is divided by its `emphasis` [D] squared."""
        self.problem, self.module, self.loss = problem, problem.module, math.inf
        self.basis = Basis(self.module.cosines(), z)
        emphasis = z.new_ones(z.shape[1], dtype=torch.float32) if emphasis is None else emphasis
        self.emphasis = emphasis.repeat_interleave(self.basis.directions.shape[1])
        train, val = (
            self.basis.design(z[rows.nodes], rows).mul_(self.emphasis) for rows in (problem.train, problem.val)
        )
        self.sizes = train.view(len(train), len(emphasis), -1).square().sum(2).mean(0).sqrt() / emphasis.clamp(
            min=1e-30
        )
        self.axes = Coordinates(train)
        self.held_out = self.axes.of(val)
        self.targets = problem.targets(problem.train)
        self.curvature = _CURVATURE if problem.graph.classes else 1.0

    def fit(self, ridge: float) -> tuple[float, float]:
        """Set the module's weights. Returns the penalty and the factor on the logits that validation chose.

        `ridge` is the search's. Moving either far has a price, so that a few validation items cannot.
        """
        classes = bool(self.problem.graph.classes)
        balanced = classes and self.module.config.balance and len(self.held_out)
        steps = [0] if self.module.config.ridge or not classes else [0, 0.5, -0.5, 1, -1, 1.5]
        # With many items each fit is slow, and the penalty matters less.
        steps = steps[::3] if len(self.targets) > _MANY_ITEMS else steps
        wanted, tried, sizes = self.problem.targets(self.problem.val).argmax(1), [], []
        for step in steps:
            penalty = ridge * self.curvature * 10**step
            fit = self._solved(penalty, torch.ones_like(self.targets[:, :1]))
            # Brought to the first fit's size, a stronger penalty is judged on its ranking and not on its shrinkage.
            sizes.append(float(fit.logits(self.axes.scores).norm()) or 1)
            restored = sizes[0] / sizes[-1]
            loss, gain = best_gain(restored * fit.logits(self.held_out)[:, 0], wanted) if classes else (0, 1)
            if balanced:
                logits = restored * fit.logits(self.held_out)[:, 0]
                gain, offsets = unweighting(logits, wanted, self.problem.weights)
                loss = float(cross_entropy(gain * logits + offsets, wanted, reduction="sum"))
                fit = fit._replace(bias=fit.bias + offsets / (restored * gain))
            elif classes and self.module.config.balance:
                fit = fit._replace(bias=fit.bias - self.problem.weights.log() / (restored * gain))
            tried.append((loss + 2 * step**2, penalty, restored * gain, fit))
        self.loss, penalty, gain, fit = min(tried, key=lambda trial: trial[0])
        weights = self.axes.weights(fit.coefficients[:, 0]) * gain * self.problem.unit
        curves = (weights * self.emphasis[:, None]).view(len(self.module.weight), -1, weights.shape[1])
        self.module.weight.copy_(self.basis.directions @ curves.double())
        self.module.bias.copy_(fit.bias[0] * gain * self.problem.unit + self.problem.offset - self.axes.mean @ weights)
        return penalty, gain

    def next_emphasis(self) -> Tensor:
        """[D], at most 1: high for a feature with large weights, unless its design is large, which is no merit."""
        emphasis: Tensor = (
            self.module.weight.flatten(1).norm(dim=1) / self.sizes.clamp(min=self.sizes.median())
        ).sqrt()
        return (emphasis / emphasis.max()).nan_to_num(1)

    def measure_bands(self, penalty: float, gain: float) -> None:
        """Refit on training items that are drawn with replacement, and keep each curve's standard deviation."""
        module, work = self.module, self.axes.scores.shape[1] * self.targets.shape[1] * self.module.config.refits
        # Refits on a part of many items vary more, by the root of the ratio, which is taken out again.
        items = min(len(self.targets), max(_BAND_WORK // max(work, 1), 5000))
        rows, share = torch.randperm(len(self.targets), device=self.targets.device)[:items], items / len(self.targets)
        draws = torch.randint(items, (items, module.config.refits), device=self.targets.device)
        counts = self.targets.new_zeros(draws.shape).scatter_add_(0, draws, self.targets.new_ones(draws.shape))
        coefficients = (
            self._solved(penalty, counts / share, rows if share < 1 else slice(None)).coefficients * share**0.5
        )
        weights = (self.axes.weights(coefficients.flatten(1)) * self.emphasis[:, None]).view(
            len(module.weight), -1, *coefficients.shape[1:]
        )
        size = block_rows(weights[0].numel())
        for grid, part, out in zip(
            *(t.split(size) for t in (module.band_grid(), weights, module.deviation)), strict=True
        ):
            basis = (module.cosines().features(grid) @ self.basis.directions).float()
            out.copy_(torch.einsum("dgr,drbc->dgbc", basis, part).std(2) * gain * self.problem.unit)

    def _solved(self, penalty: float, counts: Tensor, rows: Tensor | slice = slice(None)) -> Fit:
        """A fit for each column of `counts` [n, B], which says how often each training item is used."""
        scores, targets, shape = self.axes.scores[rows], self.targets[rows], (counts.shape[1], self.targets.shape[1])
        if self.problem.graph.classes:
            counts = counts * (targets @ self.problem.weights)[:, None]
        # Scaled by the inverse root of the curvature, the problem is nearly round, and L-BFGS needs few steps.
        step = (self.curvature * self.axes.energy + penalty).rsqrt()[:, None, None]
        bias_step = 1 / math.sqrt(self.curvature * len(self.targets))
        free = [scores.new_zeros(size, requires_grad=True) for size in ((scores.shape[1], *shape), shape)]
        optimiser = torch.optim.LBFGS(
            free, max_iter=100, history_size=10, tolerance_grad=1e-3, line_search_fn="strong_wolfe"
        )

        def current() -> Fit:
            return Fit(free[0] * step, free[1] * bias_step)

        def loss() -> Tensor:
            optimiser.zero_grad()
            fit = current()
            total = (self.problem.losses(fit.logits(scores), targets) * counts).double().sum()
            total = total + (penalty * fit.coefficients.square().sum() + _BIAS_PENALTY * fit.bias.square().sum()) / 2
            total.backward()
            return total.detach()

        optimiser.step(loss)
        return Fit(*(part.detach() for part in current()))
