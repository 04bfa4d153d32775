"""The two training recipes. Neither reads test labels."""

from copy import deepcopy

import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.errors import InputError
from glassgraph.gnamrff.design import Rows
from glassgraph.gnamrff.linear import Linear
from glassgraph.gnamrff.module import GNAMRFF
from glassgraph.gnamrff.problem import Problem
from glassgraph.gnamrff.search import Search
from glassgraph.progress import Report

_BATCH_CELLS = 200_000
_VALIDATE_EVERY = 20
_PATIENCE = 100
# In summed cross-entropy.
_AS_GOOD = 2
# In logits.
_NEGLIGIBLE = 0.005


@torch.no_grad()
def fit(module: GNAMRFF, graph: Graph, report: Report) -> None:
    """Train `module` in place, on the device that it is on, drawing from torch's global generator."""
    problem, config = Problem(module, graph), module.config
    if config.recipe == "paper":
        _train_jointly(problem, report)
        linear = Linear(problem, _filtered(problem))
        # The same objective as Adam's, with the taps held.
        penalty, gain = config.weight_decay * len(problem.train.items) / linear.axes.scale**2, 1.0
    else:
        choice = Search(problem, report).best()
        module.taps.copy_(module.taps.new_tensor(choice.taps))
        module.theta.fill_(choice.theta)
        module.self_loops.fill_(choice.self_loops)
        report("Fitting the curves", 0, 2)
        module.spread.copy_(problem.spread(_filtered(problem)[problem.train.nodes]))
        linear, penalty, gain = _fit_curves(problem, choice.ridge)
    report("Fitting the curves", 1, 2)
    linear.measure_bands(penalty, gain)
    report("Fitting the curves", 2, 2)
    if not all(bool(tensor.isfinite().all()) for tensor in module.state_dict().values()):
        raise InputError("Training diverged: a weight is not a number. Look for extreme values in the data.")
    module.eval()


def _fit_curves(problem: Problem, ridge: float) -> tuple[Linear, float, float]:
    """Each round of pruning holds the weak features back further, which leads towards a group lasso.

    A ridge alone spreads credit over all features that move together, and fits noise in the many that say nothing.
    """
    module, z, emphasis, rounds = problem.module, _filtered(problem), None, []
    for _ in range(1 + module.config.prune * bool(problem.graph.classes and len(problem.val.items))):
        linear = Linear(problem, z, emphasis)
        penalty, gain = linear.fit(ridge)
        emphasis = linear.next_emphasis()
        rounds.append((linear, penalty, gain, deepcopy(module.state_dict())))
    # The most pruned fit that validation cannot tell from the best.
    least = min(linear.loss for linear, *_ in rounds)
    linear, penalty, gain, state = next(one for one in reversed(rounds) if not one[0].loss > least + _AS_GOOD)
    module.load_state_dict(state)
    if len(rounds) > 1:
        # What pruning has all but switched off must not stand among the reasons.
        curves = torch.einsum("dgm,dmc->dgc", module.cosines().features(module.band_grid()).float(), module.weight)
        module.weight[curves.abs().amax((1, 2)) < _NEGLIGIBLE] = 0
    return linear, penalty, gain


def _filtered(problem: Problem) -> Tensor:
    """z under the module's present settings, whose range is noted in the module."""
    module = problem.module
    z = module.filtered(problem.columns, module.ways(problem.edge_index, problem.links, len(problem.columns)))
    module.extent.copy_(torch.stack([z.amin(0).clamp(max=0), z.amax(0).clamp(min=0)], dim=1))
    return z


def _train_jointly(problem: Problem, report: Report) -> None:
    """The paper's recipe: Adam on taps and weights together. Keeps the lowest validation loss."""
    module, config, train = problem.module, problem.module.config, problem.train
    val = problem.val if len(problem.val.items) else train
    hops, val_hops = (problem.hops(rows.nodes, bool(module.self_loops)) for rows in (train, val))
    module.spread.copy_(problem.spread(hops @ module.taps.float()))
    targets, val_targets = problem.targets(train), problem.targets(val)
    share = max(_BATCH_CELLS / hops[..., 0].numel(), 64 / len(targets))

    def loss(hops: Tensor, rows: Rows, targets: Tensor, chosen: Tensor) -> Tensor:
        nodes = chosen[rows.owner]
        z = hops[nodes] @ module.taps.float() / module.spread.float()
        logits = module.read(z, (chosen.cumsum(0) - 1)[rows.owner[nodes]])
        return problem.losses(logits, targets[chosen]).mean()

    optimiser = torch.optim.Adam([module.taps, module.bias], config.learning_rate)
    optimiser.add_param_group({"params": [module.weight], "weight_decay": config.weight_decay})
    best, best_step, best_state = torch.inf, 0, deepcopy(module.state_dict())
    for step in range(1, config.epochs + 1):
        with torch.enable_grad():
            optimiser.zero_grad()
            loss(hops, train, targets, torch.rand_like(targets[:, 0]) < share).backward()
        optimiser.step()
        report("Joint training", step, config.epochs)
        if step % _VALIDATE_EVERY == 0 or step in (1, 2, 5, 10, config.epochs):
            held_out = float(loss(val_hops, val, val_targets, torch.ones_like(val_targets[:, 0], dtype=torch.bool)))
            if held_out < best:
                best, best_step, best_state = held_out, step, deepcopy(module.state_dict())
            elif step - best_step >= _PATIENCE:
                report("Joint training", step, step)
                break
    module.load_state_dict(best_state)
    module.zero_grad()
    module.weight.mul_(problem.unit)
    module.bias.mul_(problem.unit).add_(problem.offset)
