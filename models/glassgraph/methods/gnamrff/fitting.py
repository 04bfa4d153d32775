"""Fitting all curves under one penalty and the linear parts under another, and refitting them for the bands."""

import math
from collections.abc import Sequence
from typing import NamedTuple, final

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from glassgraph.methods.gnamrff.design import Basis, PrincipalAxes
from glassgraph.methods.gnamrff.linear_design import LinearDesign
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.metrics.calibration import best_logit_scale, unweighting
from glassgraph.ops.fourier import block_rows
from glassgraph.ops.sparse import SparseRows

# About the curvature of cross-entropy, beside that of squared error. It carries a penalty from one to the other.
_CURVATURE = 0.15
# Keeps the bias of a class that has no example finite.
_BIAS_PENALTY = 0.01
# The curves' penalty is tried at these powers of ten from the search's. Moving has a price, so that a few validation
# items cannot move it far.
_PENALTY_STEPS = (0, 0.5, -0.5, 1, -1, 1.5)
_PRICE_OF_A_STEP = 2
_LINEAR_PENALTIES = (30, 10, 3, 1, 0.3, 0.1, 0.03)
_LINEAR_PENALTY_UNCHOSEN = 3
_STRONG_RIDGE = 100
_MANY_ITEMS = 20_000
# Multiplications in one step of the refits.
_BAND_WORK = 4_000_000_000
_FEWEST_ITEMS_FOR_BANDS = 5000


class Penalties(NamedTuple):
    """The ridge penalties on the curves' weights and on the linear parts'."""

    curves: float
    linear: float = 0


class Solution(NamedTuple):
    """The coefficients of B fits at once.

    Attributes:
        curves: [q, B, C], on the principal axes.
        linear: [F, B, C], on the linear design's columns.
        bias: [B, C].
    """

    curves: Tensor
    linear: Tensor
    bias: Tensor

    def logits(self, scores: Tensor, linear_inputs: SparseRows | None) -> Tensor:
        """Return [n, B, C] for the rows `scores` [n, q] and `linear_inputs` [n, F]."""
        logits = torch.einsum("nq,qbc->nbc", scores, self.curves) + self.bias
        if linear_inputs is None:
            return logits
        return logits + (linear_inputs @ self.linear.flatten(1)).view_as(logits)


class Trial(NamedTuple):
    """A solution, with its summed validation loss once its logits are multiplied by `gain`."""

    loss: float
    penalties: Penalties
    gain: float
    solution: Solution


def calibration(problem: Problem, logits: Tensor) -> tuple[float, float, Tensor]:
    """Calibrate the validation rows' `logits` [v, C]. Return their summed loss, the factor, and the offsets [C]."""
    wanted = problem.targets(problem.val)
    offsets = -problem.class_weights.log()
    if not problem.graph.task.has_classes:
        return float(problem.losses(logits, wanted).sum()), 1, offsets
    labels = wanted.argmax(1)
    if not problem.module.config.balance or not len(labels):
        return *best_logit_scale(logits, labels), offsets
    # Class weights multiply the odds, which has to be undone.
    gain, offsets = unweighting(logits, labels, problem.class_weights)
    return float(cross_entropy(gain * logits + offsets, labels, reduction="sum")), gain, offsets


@final
class Fitter:
    """Fits a module's weights to a problem.

    Args:
        problem: What is trained.
        z: [N, D], the module's filtered columns.
        linear: The design of the linear parts, if the module has any.
        given: The training and the validation rows' logits from curves that are fitted already. `z` is then empty.
    """

    def __init__(
        self,
        problem: Problem,
        z: Tensor,
        linear: LinearDesign | None = None,
        given: Sequence[Tensor] | None = None,
    ) -> None:
        self.problem = problem
        self.module = problem.module
        self.linear = linear
        self.has_classes = problem.graph.task.has_classes
        self.curvature = _CURVATURE if self.has_classes else 1.0
        self.targets = problem.targets(problem.train)
        self.curves = z.shape[1]
        self.given = given

        self.basis = Basis(self.module.cosines(), z)
        train, val = self.basis.designs(z[problem.train.nodes], problem.train, z[problem.val.nodes], problem.val)
        self.axes = PrincipalAxes(train.flatten(1))
        self.held_out = self.axes.project(val.flatten(1))

    def best_linear_penalty(self, ridge: float) -> Trial:
        """Weaken the penalty on the linear parts for as long as validation gains by it, with the curves held back."""
        ridge = self.module.config.ridge or max(ridge, _STRONG_RIDGE)
        penalties = _LINEAR_PENALTIES if len(self.held_out) else (_LINEAR_PENALTY_UNCHOSEN,)
        trials: list[Trial] = []
        for penalty in penalties:
            trials.append(self._trial(Penalties(ridge * self.curvature, penalty)))
            if trials[-1].loss > trials[max(len(trials) - 2, 0)].loss:
                break
        return min(trials, key=lambda trial: trial.loss)

    def ridge_beside_linear(self, ridge: float, linear_penalty: float) -> float:
        """Weaken the curves' penalty towards the search's `ridge`, for as long as validation does not lose by it.

        The search saw the curves alone. Where those say little, its penalty may be so weak that they drown the words.
        """
        if self.module.config.ridge or not self.module.width or not len(self.held_out):
            return ridge
        losses: dict[float, float] = {}
        for power in range(max(math.ceil(math.log10(_STRONG_RIDGE / ridge)), 0), -1, -1):
            stronger = ridge * 10**power
            losses[stronger] = self._trial(Penalties(stronger * self.curvature, linear_penalty)).loss
            if losses[stronger] > min(losses.values()) + _PRICE_OF_A_STEP:
                break
        return min(losses, key=losses.__getitem__)

    def fit(self, ridge: float, linear_penalty: float = 0) -> Trial:
        """Set the module's weights, under the curves' penalty that validation prefers near the search's `ridge`."""
        steps: tuple[float, ...] = _PENALTY_STEPS
        if self.module.config.ridge or not self.has_classes or not self.module.width or self.linear:
            steps = (0,)
        elif len(self.targets) > _MANY_ITEMS:
            # Each fit is slow, and this penalty matters less.
            steps = steps[::3]

        trials: list[Trial] = []
        for step in steps:
            penalties = Penalties(ridge * self.curvature * 10**step, linear_penalty)
            trial = self._trial(penalties, like=trials[0].solution if trials else None)
            trials.append(trial._replace(loss=trial.loss + _PRICE_OF_A_STEP * step**2))
        best = min(trials, key=lambda trial: trial.loss)
        self.store(best)
        return best

    def measure_bands(self, penalties: Penalties, gain: float) -> None:
        """Refit on training items that are drawn with replacement, and keep each curve's standard deviation."""
        module = self.module
        device = self.targets.device
        total = len(self.targets)
        work = self.axes.scores.shape[1] * self.targets.shape[1] * module.config.refits
        items = total if self.linear else min(total, max(_BAND_WORK // max(work, 1), _FEWEST_ITEMS_FOR_BANDS))
        share = items / total
        rows = torch.randperm(total, device=device)[:items]
        draws = torch.randint(items, (items, module.config.refits), device=device)
        counts = self.targets.new_zeros(draws.shape).scatter_add_(0, draws, self.targets.new_ones(draws.shape))
        refits = self._solve(penalties, counts / share, rows if share < 1 else slice(None))

        # Refits on a part of the items vary more, by the root of the ratio, which is taken out again.
        unit = gain * self.problem.unit * share**0.5
        if self.linear:
            self.linear.store(refits.linear.std(1) * unit, "deviation")
        if not self.curves:
            return
        weights = self._curve_weights(refits.curves.flatten(1)).unflatten(2, refits.bias.shape)
        size = block_rows(weights[0].numel())
        blocks = zip(module.band_grid().split(size), weights.split(size), module.deviation.split(size), strict=True)
        for grid, block, deviation in blocks:
            basis = (module.cosines().features(grid) @ self.basis.directions).float()
            deviation.copy_(torch.einsum("dgr,drbc->dgbc", basis, block).std(2) * unit)

    def _trial(self, penalties: Penalties, like: Solution | None = None) -> Trial:
        """Solve, and calibrate on validation.

        Brought to the size of the solution `like`, a stronger penalty is judged on its ranking and not its shrinkage.
        """
        problem = self.problem
        solution = self._solve(penalties, torch.ones_like(self.targets[:, :1]))
        restored = 1.0 if like is None else self._size(like) / self._size(solution)
        logits = restored * solution.logits(self.held_out, self.linear.val if self.linear else None)[:, 0]
        loss, gain, offsets = calibration(problem, logits + self.given[1] if self.given else logits)
        solution = solution._replace(bias=solution.bias + offsets / (restored * gain))
        return Trial(loss, penalties, restored * gain, solution)

    def _size(self, solution: Solution) -> float:
        return float(solution.logits(self.axes.scores, self.linear.train if self.linear else None).norm()) or 1

    def store(self, trial: Trial) -> None:
        """Give the module a trial's weights."""
        module = self.module
        solution = trial.solution
        unit = trial.gain * self.problem.unit
        coefficients = solution.curves[:, 0] * unit
        if self.curves:
            module.weight.copy_(self.basis.directions @ self._curve_weights(coefficients).double())
        centring = self.axes.mean @ self.axes.weights(coefficients)
        module.bias.copy_(solution.bias[0] * unit + self.problem.offset - centring)
        if self.linear:
            self.linear.store(solution.linear[:, 0] * unit)

    def _curve_weights(self, coefficients: Tensor) -> Tensor:
        """Return [D, r, k]: `coefficients` [q, k] on the axes as weights on each curve's basis."""
        shape = self.curves, self.basis.directions.shape[1], coefficients.shape[1]
        return self.axes.weights(coefficients).view(shape)

    def _solve(self, penalties: Penalties, counts: Tensor, rows: Tensor | slice = slice(None)) -> Solution:
        """Return a fit for each column of `counts` [n, B], which says how often each of the training `rows` is used."""
        scores = self.axes.scores[rows]
        targets = self.targets[rows]
        linear_inputs = self.linear.train if self.linear else None
        linear_energy = self.linear.energy if self.linear else scores.new_zeros(0)
        if self.has_classes:
            counts = counts * (targets @ self.problem.class_weights)[:, None]

        # Scaled by the inverse root of the curvature, the problem is nearly round, and L-BFGS needs few steps.
        curve_step = (self.curvature * self.axes.energy + penalties.curves).rsqrt()[:, None, None]
        linear_step = (self.curvature * linear_energy + penalties.linear).rsqrt()[:, None, None]
        bias_step = 1 / math.sqrt(self.curvature * len(self.targets))
        shape = counts.shape[1], targets.shape[1]
        sizes = [(len(curve_step), *shape), (len(linear_step), *shape), shape]
        free = [scores.new_zeros(size, requires_grad=True) for size in sizes]
        optimiser = torch.optim.LBFGS(
            free,
            # Substructures overlap, so their problem is far from round.
            max_iter=300 if self.module.terms.substructures else 100,
            history_size=10,
            tolerance_grad=1e-3,
            line_search_fn="strong_wolfe",
        )

        def current() -> Solution:
            return Solution(free[0] * curve_step, free[1] * linear_step, free[2] * bias_step)

        def loss() -> Tensor:
            optimiser.zero_grad()
            solution = current()
            logits = solution.logits(scores, linear_inputs) + (self.given[0][:, None] if self.given else 0)
            misfit = (self.problem.losses(logits, targets) * counts).double().sum()
            squares = (part.square().sum() for part in solution)
            penalty = sum(weight * square for weight, square in zip([*penalties, _BIAS_PENALTY], squares, strict=True))
            total: Tensor = misfit + penalty / 2
            total.backward()
            return total.detach()

        optimiser.step(loss)
        return Solution(*(part.detach() for part in current()))
