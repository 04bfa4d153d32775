"""Choosing the taps, theta and the penalty on held-out data.

Taps that are learned on the training loss collapse onto the node's own features. Here each trial is a
ridge regression in closed form, scored on the validation items and by leave-one-out on the training items.
"""

from typing import NamedTuple, final

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from glassgraph.gnamrff.design import Basis, Coordinates, Rows
from glassgraph.gnamrff.problem import Problem
from glassgraph.progress import Report

_THETAS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_RIDGES = tuple(10 ** (power / 2) for power in range(-10, 7))
# A trial reads at most this many cells of the training part, and as many of the validation part.
_CELLS = 2_000_000
_PRICE_OF_MOVING = 0.1
_PRICE_OF_WIGGLES = 0.005
_FEW_COLUMNS = 40
_ROWS_OF_MANY_COLUMNS = 700


class Choice(NamedTuple):
    error: float
    taps: tuple[float, ...]
    self_loops: bool
    theta: float
    ridge: float


@final
class Search:
    def __init__(self, problem: Problem, report: Report) -> None:
        self.problem, self.config, self.report = problem, problem.module.config, report
        self.train, self.val = self._sampled(problem.train), self._sampled(problem.val)
        nodes = torch.cat([self.train.nodes, self.val.nodes])
        loops = (True, False) if self.config.self_loops is None else (self.config.self_loops,)
        loops = (False,) if problem.module.directed else loops
        self.hops = {looped: problem.hops(nodes, looped) for looped in loops}
        self.starts = [(taps, looped) for looped in loops for taps in self._starting_taps()]
        self.tried: dict[tuple[tuple[float, ...], bool, float], Choice] = {}
        self.planned = len(self.starts) + len(_THETAS) + self.config.refine_steps

    def best(self) -> Choice:
        theta = self.config.theta or (1.0 if self.config.filter == "mean" else 4.0)
        choice = self._with_best_theta(min(self._trial(*start, theta) for start in self.starts))
        if len(self.problem.module.taps) > 1 and self.config.refine_steps:
            choice = self._with_best_theta(self._refined(choice))
        self.report("Choosing the filter", self.planned, self.planned)
        return choice

    def _refined(self, start: Choice) -> Choice:
        """Moving the taps has a price, or a gain that is only noise would buy taps that cancel each other."""
        first = np.array(start.taps)

        def trial(taps: np.ndarray) -> Choice:
            return self._trial(self._normalised(taps), start.self_loops, start.theta)

        def cost(taps: np.ndarray) -> float:
            choice = trial(taps)
            return choice.error * (1 + _PRICE_OF_MOVING * float(np.square(choice.taps - first).sum()))

        simplex = np.vstack([first, first + 0.25 * np.eye(len(first))])
        options = {"initial_simplex": simplex, "maxfev": self.config.refine_steps}
        return trial(minimize(cost, first, method="Nelder-Mead", options=options).x)

    def _starting_taps(self) -> list[tuple[float, ...]]:
        hop = np.arange(len(self.problem.module.taps))
        shapes = [hop >= 0, hop == 0, hop <= 1, 0.5**hop, hop > 0, hop % 2 == 0]
        if self.config.filter == "symmetric":
            shapes += [(hop == 0) + sign * 0.5 * (hop == 1) for sign in (1, -1)] + [(-0.6) ** hop]
        return list(dict.fromkeys(self._normalised(shape) for shape in shapes if shape.any()))

    def _normalised(self, taps: np.ndarray) -> tuple[float, ...]:
        """A mean needs taps of 0 or more that sum to 1. Otherwise only their proportions matter."""
        taps = np.abs(taps) if self.config.filter == "mean" else taps
        return tuple((taps / max(np.abs(taps).sum(), 1e-12)).tolist())

    def _with_best_theta(self, choice: Choice) -> Choice:
        """Wigglier curves must earn their place."""
        while self.config.theta is None:
            at = _THETAS.index(choice.theta)
            near = (self._trial(choice.taps, choice.self_loops, theta) for theta in _THETAS[max(at - 1, 0) : at + 2])
            best = min(near, key=lambda one: (one.error * one.theta**-_PRICE_OF_WIGGLES, -one.theta))
            if best == choice:
                break
            choice = best
        return choice

    def _trial(self, taps: tuple[float, ...], self_loops: bool, theta: float) -> Choice:
        if (taps, self_loops, theta) not in self.tried:
            hops, split = self.hops[self_loops], len(self.train.nodes)
            z = hops @ hops.new_tensor(taps)
            z /= self.problem.spread(z[:split])
            basis = Basis(self.problem.module.cosines(theta), z)
            axes = Coordinates(basis.design(z[:split], self.train))
            held_out = axes.of(basis.design(z[split:], self.val))
            error, ridge = self._best_ridge(axes, held_out)
            self.tried[taps, self_loops, theta] = Choice(error, taps, self_loops, theta, ridge)
            self.report("Choosing the filter", min(len(self.tried), self.planned), self.planned)
        return self.tried[taps, self_loops, theta]

    def _best_ridge(self, axes: Coordinates, held_out: Tensor) -> tuple[float, float]:
        known, wanted = self.problem.targets(self.train).double(), self.problem.targets(self.val).double()
        mean, scores = known.mean(0), axes.scores.double()
        known, wanted = known - mean, torch.cat([known, wanted]) - mean
        moments, squares, results = scores.T @ known, scores.square(), []
        for ridge in (self.config.ridge,) if self.config.ridge else _RIDGES:
            inverse = 1 / (axes.energy.double() + ridge)
            coefficients = moments * inverse[:, None]
            free = (1 - squares @ inverse - 1 / len(known)).clamp(min=1e-9)
            left_out = known - (known - scores @ coefficients) / free[:, None]
            predicted = torch.cat([left_out, held_out.double() @ coefficients])
            if self.problem.graph.classes:
                # A class is chosen by the order of the scores, so their shrinkage is no error.
                predicted *= ((predicted * wanted).sum() / predicted.square().sum().clamp(min=1e-30)).clamp(0, 5)
            results.append((float((predicted - wanted).square().mean()), ridge))
        return min(results)

    def _sampled(self, rows: Rows) -> Rows:
        columns = len(self.problem.flags)
        most = len(rows.items) * _CELLS // max(len(rows.nodes) * columns, 1)
        most = max(min(most, _ROWS_OF_MANY_COLUMNS) if columns > _FEW_COLUMNS else min(most, 20_000), 200)
        items, graph = rows.items[torch.randperm(len(rows.items), device="cpu")], self.problem.graph
        if self.config.balance and graph.classes and len(items):
            # A plain sample would hold hardly any of a rare class.
            labels = graph.y[items]
            items = items[(torch.rand(len(items), device="cpu") * labels.bincount()[labels]).argsort()]
        return self.problem.rows(items[:most])
