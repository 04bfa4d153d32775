"""Choosing the taps, theta and the penalty on held-out data.

Taps that are learned on the training loss collapse onto the node's own features. Here each trial is a
ridge regression in closed form, scored on the validation items and by leave-one-out on the training items.
"""

from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.methods.gnamrff.design import Basis, PrincipalAxes, Rows
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.metrics.comparison import is_clearly_lower
from glassgraph.runtime.progress import Report

_STAGE = "Choosing the filter"
_THETAS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_RIDGES = tuple(10 ** (power / 2) for power in range(-10, 7))
_FEWEST_TO_JUDGE_ALONE = 30
_PRICE_OF_MOVING = 0.1
_PRICE_OF_WIGGLES = 0.005
_SMALLEST_TAP = 0.02
# A trial reads at most this many cells of the training part, and as many of the validation part.
_CELLS = 2_000_000
_FEWEST_ROWS = 200
_MOST_ROWS = 20_000
_ROWS_FOR_TAPS_ALONE = 1500
_TRIALS_FOR_A_TAP = 8
_FEW_CURVES = 40
_ROWS_OF_MANY_CURVES = 700
# Without taps to choose there are few trials, and each can afford more.
_FEW_CURVES_WITHOUT_TAPS = 60
_ROWS_OF_MANY_CURVES_WITHOUT_TAPS = 2000

Taps = tuple[float, ...]


class Choice(NamedTuple):
    """A trial's settings, with its held-out error and the penalty that gave it."""

    error: float
    taps: Taps
    self_loops: bool
    theta: float
    ridge: float


@final
class Search:
    """Tries a few shapes of taps, then theta, then refines the taps, and then tries theta again."""

    def __init__(self, problem: Problem, report: Report) -> None:
        self.problem = problem
        self.config = problem.module.config
        self.report = report
        self.fixed_theta = self.config.theta
        if self.config.cautious or self.config.has_own_penalties:
            self.fixed_theta = self.config.usual_theta
        self.num_taps = len(problem.module.taps)
        self.train = self._sampled(problem.train)
        self.val = self._sampled(problem.val)

        loops = [True, False] if self.config.self_loops is None else [self.config.self_loops]
        if problem.module.terms.directed or self.num_taps == 1:
            loops = [False]
        nodes = torch.cat([self.train.nodes, self.val.nodes])
        self.by_tap = {}
        for self_loops in loops:
            problem.module.self_loops.fill_(self_loops)
            self.by_tap[self_loops] = problem.by_tap(nodes)
        self.starts = [(taps, self_loops) for self_loops in loops for taps in self._starting_taps()]
        self.refine_steps = self.config.refine_steps if self.num_taps > 1 else 0
        if self.config.has_own_penalties:
            self.refine_steps = min(self.refine_steps, _TRIALS_FOR_A_TAP * (self.num_taps - 1))
        self.planned = len(self.starts) + len(_THETAS) + self.refine_steps
        self.tried: dict[tuple[Taps, bool, float], Choice] = {}

    def best(self) -> Choice:
        theta = self.fixed_theta or (1.0 if self.config.averages else 4.0)
        choice = self._with_best_theta(min(self._trial(*start, theta) for start in self.starts))
        if self.refine_steps:
            choice = self._with_best_theta(self._refined(choice))
        self.report(_STAGE, self.planned, self.planned)
        return choice

    def _refined(self, start: Choice) -> Choice:
        """Moving the taps has a price, or a gain that is only noise would buy taps that cancel each other."""
        # SciPy's optimisers are slow to import, and explaining does not need them.
        from scipy.optimize import minimize

        first = np.array(start.taps)

        def trial(taps: np.ndarray) -> Choice:
            return self._trial(self._normalised(taps), start.self_loops, start.theta)

        def cost(taps: np.ndarray) -> float:
            choice = trial(taps)
            return choice.error * (1 + _PRICE_OF_MOVING * float(np.square(choice.taps - first).sum()))

        simplex = np.vstack([first, first + 0.25 * np.eye(len(first))])
        options = {"initial_simplex": simplex, "maxfev": self.refine_steps}
        return trial(minimize(cost, first, method="Nelder-Mead", options=options).x)

    def _starting_taps(self) -> list[Taps]:
        hop = np.arange(self.num_taps)
        shapes = [hop >= 0, hop == 0, hop <= 1, 0.5**hop, hop > 0, hop % 2 == 0]
        if not self.config.averages:
            shapes += [(hop == 0) + sign * 0.5 * (hop == 1) for sign in (1, -1)]
            shapes.append((-0.6) ** hop)
        return list(dict.fromkeys(self._normalised(shape) for shape in shapes if shape.any()))

    def _normalised(self, taps: np.ndarray) -> Taps:
        """A mean needs taps of 0 or more that sum to 1. Otherwise only their proportions matter."""
        if self.config.averages:
            taps = np.abs(taps)
            # Such a tap changes no score, and would turn "3 of its 4 payees" into a share of nodes far away.
            taps = np.where(taps < _SMALLEST_TAP * taps.sum(), 0, taps)
        return tuple((taps / max(np.abs(taps).sum(), 1e-12)).tolist())

    def _with_best_theta(self, choice: Choice) -> Choice:
        """Step along the thetas while that helps. Wigglier curves must earn their place."""
        while self.fixed_theta is None:
            position = _THETAS.index(choice.theta)
            nearby = _THETAS[max(position - 1, 0) : position + 2]
            trials = (self._trial(choice.taps, choice.self_loops, theta) for theta in nearby)
            best = min(trials, key=lambda one: (one.error * one.theta**-_PRICE_OF_WIGGLES, -one.theta))
            if best == choice:
                break
            choice = best
        return choice

    def _trial(self, taps: Taps, self_loops: bool, theta: float) -> Choice:
        if (taps, self_loops, theta) not in self.tried:
            by_tap = self.by_tap[self_loops]
            split = len(self.train.nodes)
            z = by_tap @ by_tap.new_tensor(taps)
            z /= self.problem.spread(z[:split])
            basis = Basis(self.problem.module.cosines(theta), z)
            training, held_out = basis.designs(z[:split], self.train, z[split:], self.val)
            axes = PrincipalAxes(training.flatten(1))
            error, ridge = self._best_ridge(axes, axes.project(held_out.flatten(1)))
            self.tried[taps, self_loops, theta] = Choice(error, taps, self_loops, theta, ridge)
            self.report(_STAGE, min(len(self.tried), self.planned), self.planned)
        return self.tried[taps, self_loops, theta]

    def _best_ridge(self, axes: PrincipalAxes, held_out: Tensor) -> tuple[float, float]:
        """Return the least mean squared error over the penalties, and the penalty that gives it."""
        known = self.problem.targets(self.train).double()
        mean = known.mean(0)
        wanted = torch.cat([known, self.problem.targets(self.val).double()]) - mean
        known = known - mean
        scores = axes.scores.double()
        moments = scores.T @ known
        squares = scores.square()

        # Rows of one period resemble each other, so leave-one-out flatters curves that will not hold in the next.
        is_cautious = self.config.cautious and len(held_out) >= _FEWEST_TO_JUDGE_ALONE
        judged = slice(len(known) if is_cautious else 0, None)
        wanted = wanted[judged]

        ridges = scores.new_tensor([self.config.ridge] if self.config.ridge else _RIDGES)
        inverse = 1 / (axes.energy.double()[:, None] + ridges)
        coefficients = moments[:, None] * inverse[..., None]
        leverage = squares @ inverse + 1 / len(known)
        residuals = known[:, None] - torch.tensordot(scores, coefficients, 1)
        left_out = known[:, None] - residuals / (1 - leverage).clamp(min=1e-9)[..., None]
        predicted = torch.cat([left_out, torch.tensordot(held_out.double(), coefficients, 1)])[judged].transpose(0, 1)
        if self.problem.graph.task.has_classes:
            # A class is chosen by the order of the scores, so their shrinkage is no error.
            factors = (predicted * wanted).sum((1, 2)) / predicted.square().sum((1, 2)).clamp(min=1e-30)
            predicted = predicted * factors.clamp(0, 5)[:, None, None]
        errors = (predicted - wanted).square().mean(2)
        best = int(errors.mean(1).argmin())
        if is_cautious:
            best = max(k for k, own in enumerate(errors) if not is_clearly_lower(errors[best], own))
        return float(errors[best].mean()), float(ridges[best])

    def _sampled(self, rows: Rows) -> Rows:
        graph = self.problem.graph
        curves = len(self.problem.flags)
        most = min(len(rows.items) * _CELLS // max(len(rows.nodes) * curves, 1), _MOST_ROWS)
        if self.num_taps > 1 and curves > _FEW_CURVES:
            most = min(most, _ROWS_OF_MANY_CURVES)
        elif curves > _FEW_CURVES_WITHOUT_TAPS:
            most = min(most, _ROWS_OF_MANY_CURVES_WITHOUT_TAPS)
        if self.config.has_own_penalties:
            most = min(most, _ROWS_FOR_TAPS_ALONE)
        most = max(most, _FEWEST_ROWS)
        items = rows.items[torch.randperm(len(rows.items), device="cpu")]
        if self.config.balance and graph.task.has_classes and len(items):
            # A plain sample would hold hardly any of a rare class.
            labels = graph.y[items]
            items = items[(torch.rand(len(items), device="cpu") * labels.bincount()[labels]).argsort()]
        return self.problem.rows(items[:most])
