"""Training G-NAMRFF. No step reads a test label."""

from typing import Any, final

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.methods.gnamrff.fitting import Fitter, Penalties, calibration
from glassgraph.methods.gnamrff.linear_design import linear_designs
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.paper import train_jointly
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.methods.gnamrff.search import Search
from glassgraph.methods.gnamrff.shrinking import Shrinker
from glassgraph.methods.gnamrff.structure import summaries_to_try, with_only
from glassgraph.metrics.comparison import is_clearly_lower
from glassgraph.runtime.progress import Report
from glassgraph.terms.baseline import curve_averages
from glassgraph.terms.constraints import directions, raised_class
from glassgraph.terms.frozen import FrozenModel

_KNOTS = 64
_BANDS = "Measuring the bands"


@torch.no_grad()
def fit(module: GNAMRFF, graph: Graph, report: Report) -> None:
    """Train `module` in place, on the device that it is on, drawing from torch's global generator.

    Its settings and shapes change with what training finds: the filter, the summaries and the pairs.
    """
    config = module.config
    # A wrong constraint is refused before any work, also by a model that has no curves.
    directions(config, module.data, module.terms)
    if config.increasing or config.decreasing:
        raised_class(module.data)
    kind = _OwnPenalties if config.has_own_penalties and module.width else _OnePenalty
    training: _OwnPenalties | _OnePenalty
    if config.choose_filter:
        training = kind(_like(module, choose_filter=False, filter="hops"), graph, report)
        mixing = _like(module, choose_filter=False, summaries=False)
        rival = kind(mixing, graph, lambda stage, *steps: report(f"{stage} (mean)", *steps))
        if is_clearly_lower(rival.held_out_losses(), training.held_out_losses()):
            training = rival
    else:
        training = kind(module, graph, report)
    module.become(training.finished(report))
    module.bias.sub_(training.problem.lift.log().to(module.bias))
    if not all(bool(tensor.isfinite().all()) for tensor in module.state_dict().values()):
        raise InputError("Training diverged: a weight is not a number. Look for extreme values in the data.")
    module.eval()


@final
class _OwnPenalties:
    """For a table. Making it chooses the filter and fits the curves and pairs, each under a penalty of its own."""

    def __init__(self, module: GNAMRFF, graph: Graph, report: Report) -> None:
        self.module = _like(module, knots=_KNOTS, summarised=summaries_to_try(module, graph))
        self.module.theta.fill_(module.config.usual_theta)
        if len(module.taps) > 1:
            _choose_filter(Problem(module, graph), report)
            self.module.taps.copy_(module.taps)
            self.module.self_loops.copy_(module.self_loops)
        self.problem = Problem(self.module, graph)
        self.shrinker = Shrinker(self.problem, self.problem.scaled(), report)
        self.shrinker.add_pairs(report)

    def held_out_losses(self) -> Tensor:
        return self.shrinker.held_out_losses()

    def finished(self, report: Report) -> GNAMRFF:
        """Add any words, and measure the bands. Return a module that has only what was kept."""
        problem = self.problem
        shrinker = self.shrinker
        logits = shrinker.fit.logits().split([len(problem.train.items), len(problem.val.items)])
        report(_BANDS, 0, 1)
        if "words" in self.module.linear:
            fitter = Fitter(problem, shrinker.z[:, :0], next(linear_designs(problem, with_labels=False)), logits)
            trial = fitter.best_linear_penalty(1)
            fitter.store(trial)
            fitter.measure_bands(trial.penalties, trial.gain)
            shrinker.store(trial.gain, trial.gain * trial.solution.bias[0])
        else:
            shrinker.store(*calibration(problem, logits[1])[1:])
        report(_BANDS, 1, 1)
        return with_only(self.module, list(shrinker.pairs))


@final
class _OnePenalty:
    """For wide data, whole graphs and `paper`. Making it chooses the filter and fits all weights."""

    def __init__(self, module: GNAMRFF, graph: Graph, report: Report) -> None:
        self.module = module
        self.problem = problem = Problem(module, graph)
        if module.config.recipe == "paper":
            train_jointly(problem, report)
            z = problem.filtered()
            # The bands are those of the same objective as Adam's, with the taps held.
            self.fitter = Fitter(problem, z)
            self.penalties = Penalties(
                module.config.weight_decay * len(problem.train.items) / self.fitter.axes.scale**2
            )
            self.gain = 1.0
        else:
            ridge = _choose_filter(problem, report) if module.width else 1.0
            z = problem.scaled()
            report("Fitting the curves", 0, 1)
            self._fit(z, ridge)
            report("Fitting the curves", 1, 1)
        if module.average is not None:
            module.average.copy_(curve_averages(module, z, problem.blank, problem.train.nodes))

    def _fit(self, z: Tensor, ridge: float) -> None:
        """Choose the linear parts' design and penalty if there are such parts, and then fit all weights."""
        fitters = [Fitter(self.problem, z, design) for design in linear_designs(self.problem)]
        linear_penalty = 0.0
        if fitters:
            trials = [(fitter.best_linear_penalty(ridge), fitter) for fitter in fitters]
            best, self.fitter = min(trials, key=lambda pair: pair[0].loss)
            linear_penalty = best.penalties.linear
            ridge = self.fitter.ridge_beside_linear(ridge, linear_penalty)
        else:
            self.fitter = Fitter(self.problem, z)
        _, self.penalties, self.gain, _ = self.fitter.fit(ridge, linear_penalty)

    def held_out_losses(self) -> Tensor:
        graph = self.problem.graph
        rows = self.problem.val.items
        return graph.task.losses(FrozenModel(self.module, graph).logits[rows], graph.y[rows])

    def finished(self, report: Report) -> GNAMRFF:
        report(_BANDS, 0, 1)
        self.fitter.measure_bands(self.penalties, self.gain)
        report(_BANDS, 1, 1)
        return self.module


def _like(module: GNAMRFF, **changes: Any) -> GNAMRFF:
    """Return an untrained module with some other settings."""
    return GNAMRFF(module.config.model_copy(update=changes), module.data).to(module.bias.device)


def _choose_filter(problem: Problem, report: Report) -> float:
    """Set the module's taps, theta and self-loops. Return the penalty that went with them."""
    module = problem.module
    choice = Search(problem, report).best()
    module.taps.copy_(module.taps.new_tensor(choice.taps))
    module.theta.fill_(choice.theta)
    module.self_loops.fill_(choice.self_loops)
    return choice.ridge
