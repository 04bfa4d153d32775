"""Training G-NAMRFF. No step reads a test label."""

from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.errors import InputError
from glassgraph.gnamrff.baseline import curve_averages
from glassgraph.gnamrff.fitting import Fitter, Penalties
from glassgraph.gnamrff.frozen import FrozenModel
from glassgraph.gnamrff.linear_design import linear_designs
from glassgraph.gnamrff.module import GNAMRFF
from glassgraph.gnamrff.paper import train_jointly
from glassgraph.gnamrff.problem import Problem
from glassgraph.gnamrff.search import Search
from glassgraph.progress import Report

_STAGE = "Fitting the curves"
# In summed cross-entropy: validation cannot tell two fits apart that differ by less.
_AS_GOOD = 2
# In logits.
_NEGLIGIBLE = 0.005


class _Fitted(NamedTuple):
    """How a module's weights were found, which the refits for its bands repeat."""

    fitter: Fitter
    penalties: Penalties
    gain: float


@torch.no_grad()
def fit(module: GNAMRFF, graph: Graph, report: Report) -> None:
    """Train `module` in place, on the device that it is on, drawing from torch's global generator.

    With `choose_filter`, the module may come out with `filter=hops`, and so with other shapes.
    """
    fitted = _fit_weights(module, graph, report)
    if module.config.choose_filter:
        config = module.config.model_copy(update={"choose_filter": False})
        module.config = config
        rival = GNAMRFF(config.model_copy(update={"filter": "hops"}), module.data).to(module.weight.device)
        rival_fitted = _fit_weights(rival, graph, lambda stage, *steps: report(f"{stage} (hops)", *steps))
        if _is_clearly_better(rival, module, graph):
            module.become(rival)
            fitted = rival_fitted

    report("Measuring the bands", 0, 1)
    fitted.fitter.measure_bands(fitted.penalties, fitted.gain)
    report("Measuring the bands", 1, 1)
    if not all(bool(tensor.isfinite().all()) for tensor in module.state_dict().values()):
        raise InputError("Training diverged: a weight is not a number. Look for extreme values in the data.")
    module.eval()


def _is_clearly_better(rival: GNAMRFF, simpler: GNAMRFF, graph: Graph) -> bool:
    """Return whether the rival's validation loss is lower by more than the standard error of the difference."""
    rows = graph.rows("val")
    if len(rows) < 2:
        return False
    rival_losses = graph.task.losses(FrozenModel(rival, graph).logits[rows], graph.y[rows])
    gains = graph.task.losses(FrozenModel(simpler, graph).logits[rows], graph.y[rows]) - rival_losses
    return bool(gains.mean() > gains.std() / len(rows) ** 0.5)


def _fit_weights(module: GNAMRFF, graph: Graph, report: Report) -> _Fitted:
    problem = Problem(module, graph)
    config = module.config
    if config.recipe == "paper":
        train_jointly(problem, report)
        z = _filtered(problem)
        fitter = Fitter(problem, z)
        # The same objective as Adam's, with the taps held.
        fitted = _Fitted(fitter, Penalties(config.weight_decay * len(problem.train.items) / fitter.axes.scale**2), 1)
    else:
        ridge = _choose_filter(problem, report) if module.width else 1.0
        z = _filtered(problem)
        report(_STAGE, 0, 1)
        fitted = _fit_with_pruning(problem, z, ridge)
        report(_STAGE, 1, 1)
    if module.average is not None:
        module.average.copy_(curve_averages(module, z, problem.blank, problem.train.nodes))
    return fitted


def _choose_filter(problem: Problem, report: Report) -> float:
    """Set the module's taps, theta, self-loops and spreads. Return the penalty that went with them."""
    module = problem.module
    choice = Search(problem, report).best()
    module.taps.copy_(module.taps.new_tensor(choice.taps))
    module.theta.fill_(choice.theta)
    module.self_loops.fill_(choice.self_loops)
    module.spread.copy_(problem.spread(_filtered(problem)[problem.train.nodes]))
    return choice.ridge


def _filtered(problem: Problem) -> Tensor:
    """Return z [N, D] under the module's present settings, and note its range in the module."""
    module = problem.module
    z = module.filtered(problem.columns, problem.channels(), problem.blank)
    module.extent.copy_(torch.stack([z.amin(0).clamp(max=0), z.amax(0).clamp(min=0)], dim=1))
    return z


def _fit_with_pruning(problem: Problem, z: Tensor, ridge: float) -> _Fitted:
    """Fit, and then in each round of pruning hold the weak curves back further, which leads towards a group lasso.

    A ridge alone spreads credit over all features that move together, and fits noise in the many that say nothing.
    """
    module = problem.module
    linear = None
    linear_penalty = 0.0
    trials = [
        (Fitter(problem, z, None, design).best_linear_penalty(ridge), design) for design in linear_designs(problem)
    ]
    if trials:
        best, linear = min(trials, key=lambda pair: pair[0].loss)
        linear_penalty = best.penalties.linear

    can_prune = problem.graph.task.has_classes and len(problem.val.items) and module.width
    rounds = module.config.prune if can_prune else 0
    emphasis = None
    least_loss = torch.inf
    kept: tuple[_Fitted, dict[str, Any]] | None = None
    for _ in range(1 + rounds):
        fitter = Fitter(problem, z, emphasis, linear)
        trial = fitter.fit(ridge, linear_penalty)
        least_loss = min(least_loss, trial.loss)
        # The most pruned fit that validation cannot tell from the best is kept.
        if kept is None or trial.loss <= least_loss + _AS_GOOD:
            kept = _Fitted(fitter, trial.penalties, trial.gain), deepcopy(module.state_dict())
        if rounds:
            emphasis = fitter.next_emphasis()

    assert kept is not None
    fitted, state = kept
    module.load_state_dict(state)
    if rounds:
        # What pruning has all but switched off must not stand among the reasons.
        curves = torch.einsum("dgm,dmc->dgc", module.cosines().features(module.band_grid()).float(), module.weight)
        module.weight[curves.abs().amax((1, 2)) < _NEGLIGIBLE] = 0
    return fitted
