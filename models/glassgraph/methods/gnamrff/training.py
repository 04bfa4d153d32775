"""Training G-NAMRFF. No step reads a test label."""

from copy import deepcopy
from typing import NamedTuple, final

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.methods.gnamrff.fitting import Fitter, Penalties
from glassgraph.methods.gnamrff.linear_design import linear_designs
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.paper import train_jointly
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.methods.gnamrff.search import Search
from glassgraph.metrics.comparison import is_clearly_lower
from glassgraph.runtime.progress import Report
from glassgraph.terms.baseline import curve_averages
from glassgraph.terms.frozen import FrozenModel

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
    training = _Training(module, graph, report)
    if module.config.choose_filter:
        module.config = module.config.model_copy(update={"choose_filter": False})
        rival = GNAMRFF(module.config.model_copy(update={"filter": "hops"}), module.data).to(module.weight.device)
        rival_training = _Training(rival, graph, lambda stage, *steps: report(f"{stage} (hops)", *steps))
        # They are compared before pruning, which takes most of the time.
        if is_clearly_lower(_validation_losses(rival, graph), _validation_losses(module, graph)):
            training = rival_training
    training.prune(report)

    report("Measuring the bands", 0, 1)
    fitter, penalties, gain = training.fitted
    fitter.measure_bands(penalties, gain)
    report("Measuring the bands", 1, 1)
    module.become(training.module)
    if not all(bool(tensor.isfinite().all()) for tensor in module.state_dict().values()):
        raise InputError("Training diverged: a weight is not a number. Look for extreme values in the data.")
    module.eval()


@final
class _Training:
    """Making it chooses a module's filter and fits its weights once.

    Attributes:
        z: [N, D], the filtered columns.
        fitted: How the module's present weights were found.
    """

    fitted: _Fitted

    def __init__(self, module: GNAMRFF, graph: Graph, report: Report) -> None:
        self.module = module
        self.problem = Problem(module, graph)
        self.ridge = 1.0
        self.loss = torch.inf
        if module.config.recipe == "paper":
            train_jointly(self.problem, report)
            self.z = _filtered(self.problem)
            self._adopt_joint_training()
        else:
            if module.width:
                self.ridge = _choose_filter(self.problem, report)
            self.z = _filtered(self.problem)
            report(_STAGE, 0, 1)
            self._fit()
            report(_STAGE, 1, 1)
        self._measure_averages()

    def prune(self, report: Report) -> None:
        """Fit again, and in each round hold the weak curves back further, which leads towards a group lasso.

        A ridge alone spreads credit over all features that move together, and fits noise in the many that say nothing.
        """
        module = self.module
        problem = self.problem
        can_prune = problem.graph.task.has_classes and len(problem.val.items) and module.width
        rounds = module.config.prune if can_prune and module.config.recipe != "paper" else 0
        if not rounds:
            return

        fitter = self.fitted.fitter
        kept_state = deepcopy(module.state_dict())
        for done in range(rounds):
            report("Pruning", done, rounds)
            fitter = Fitter(problem, self.z, fitter.next_emphasis(), fitter.linear)
            trial = fitter.fit(self.ridge, self.fitted.penalties.linear)
            self.loss = min(self.loss, trial.loss)
            # The most pruned fit that validation cannot tell from the best is kept.
            if trial.loss <= self.loss + _AS_GOOD:
                self.fitted = _Fitted(fitter, trial.penalties, trial.gain)
                kept_state = deepcopy(module.state_dict())
        report("Pruning", rounds, rounds)
        module.load_state_dict(kept_state)

        # What pruning has all but switched off must not stand among the reasons.
        curves = torch.einsum("dgm,dmc->dgc", module.cosines().features(module.band_grid()).float(), module.weight)
        module.weight[curves.abs().amax((1, 2)) < _NEGLIGIBLE] = 0
        self._measure_averages()

    def _fit(self) -> None:
        """Choose the linear parts' design and penalty if there are such parts, and then fit all weights."""
        fitters = [Fitter(self.problem, self.z, None, design) for design in linear_designs(self.problem)]
        linear_penalty = 0.0
        if fitters:
            trials = [(fitter.best_linear_penalty(self.ridge), fitter) for fitter in fitters]
            best, fitter = min(trials, key=lambda pair: pair[0].loss)
            linear_penalty = best.penalties.linear
            self.ridge = fitter.ridge_beside_linear(self.ridge, linear_penalty)
        else:
            fitter = Fitter(self.problem, self.z)
        trial = fitter.fit(self.ridge, linear_penalty)
        self.fitted = _Fitted(fitter, trial.penalties, trial.gain)
        self.loss = trial.loss

    def _adopt_joint_training(self) -> None:
        """The bands are those of the same objective as Adam's, with the taps held."""
        fitter = Fitter(self.problem, self.z)
        penalty = self.module.config.weight_decay * len(self.problem.train.items) / fitter.axes.scale**2
        self.fitted = _Fitted(fitter, Penalties(penalty), 1)

    def _measure_averages(self) -> None:
        if self.module.average is not None:
            self.module.average.copy_(curve_averages(self.module, self.z, self.problem.blank, self.problem.train.nodes))


def _validation_losses(module: GNAMRFF, graph: Graph) -> Tensor:
    rows = graph.rows("val")
    return graph.task.losses(FrozenModel(module, graph).logits[rows], graph.y[rows])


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
