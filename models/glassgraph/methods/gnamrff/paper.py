"""The authors' recipe: Adam on the taps and the weights together, stopped on the validation loss."""

from copy import deepcopy

import torch
from torch import Tensor

from glassgraph.methods.gnamrff.design import Rows
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.runtime.progress import Report
from glassgraph.terms.module import pooled

_STAGE = "Joint training"
_BATCH_CELLS = 200_000
_FEWEST_IN_A_BATCH = 64
_VALIDATE_EVERY = 20
_EARLY_VALIDATIONS = (1, 2, 5, 10)
_PATIENCE = 100


def train_jointly(problem: Problem, report: Report) -> None:
    """Train the problem's module, and leave it at its lowest validation loss."""
    module = problem.module
    config = module.config
    train = problem.train
    val = problem.val if len(problem.val.items) else train
    train_by_tap = problem.by_tap(train.nodes)
    val_by_tap = problem.by_tap(val.nodes)
    module.spread.copy_(problem.spread(train_by_tap @ module.taps.float()))
    train_targets = problem.targets(train)
    val_targets = problem.targets(val)
    batch_share = max(_BATCH_CELLS / train_by_tap[..., 0].numel(), _FEWEST_IN_A_BATCH / len(train_targets))

    def loss(by_tap: Tensor, rows: Rows, targets: Tensor, in_batch: Tensor) -> Tensor:
        nodes = in_batch[rows.owner]
        z = by_tap[nodes] @ module.taps.float() / module.spread.float()
        logits = pooled(module.read(z), (in_batch.cumsum(0) - 1)[rows.owner[nodes]]) + module.bias
        return problem.losses(logits, targets[in_batch]).mean()

    optimiser = torch.optim.Adam([module.taps, module.bias], config.learning_rate)
    optimiser.add_param_group({"params": [module.weight], "weight_decay": config.weight_decay})
    all_of_val = torch.ones_like(val_targets[:, 0], dtype=torch.bool)
    best_loss = torch.inf
    best_step = 0
    best_state = deepcopy(module.state_dict())
    for step in range(1, config.epochs + 1):
        with torch.enable_grad():
            optimiser.zero_grad()
            loss(train_by_tap, train, train_targets, torch.rand_like(train_targets[:, 0]) < batch_share).backward()
        optimiser.step()
        report(_STAGE, step, config.epochs)
        if step % _VALIDATE_EVERY and step not in (*_EARLY_VALIDATIONS, config.epochs):
            continue
        held_out = float(loss(val_by_tap, val, val_targets, all_of_val))
        if held_out < best_loss:
            best_loss = held_out
            best_step = step
            best_state = deepcopy(module.state_dict())
        elif step - best_step >= _PATIENCE:
            report(_STAGE, step, step)
            break

    module.load_state_dict(best_state)
    module.zero_grad()
    module.weight.mul_(problem.unit)
    module.bias.mul_(problem.unit).add_(problem.offset)
