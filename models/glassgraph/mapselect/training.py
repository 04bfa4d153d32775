"""The two training recipes. Neither reads test labels or ground-truth edges."""

import math
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from glassgraph.data import Graph
from glassgraph.mapselect.layer import Messages
from glassgraph.mapselect.module import MapSelect
from glassgraph.mapselect.selector import TRAINING_TEMPERATURE
from glassgraph.mapselect.trainer import Trainer, View
from glassgraph.progress import Report

_FIRST_TEMPERATURE = 2.0
_NODES_AT_ONCE = 2048


class _Lesson(NamedTuple):
    """A view, the frozen first layer's messages on it, and the probabilities to imitate."""

    view: View
    messages: Messages
    wanted: Tensor


def fit(module: MapSelect, graph: Graph, report: Report) -> None:
    """Train `module` in place, on the device that it is on, drawing from torch's global generator."""
    trainer, config = Trainer(module, graph, report), module.config
    if config.recipe == "paper":
        _train_jointly(trainer)
    else:
        _train_classifier(trainer)
        if config.dropout and not config.balance:
            trainer.calibrate_probabilities()
        if graph.num_edges:
            _train_selector(module, trainer)
    trainer.finish()


def _train_classifier(trainer: Trainer) -> None:
    """Stage 1. Half of the steps lose edges at a random rate, so that the classifier copes with any budget."""

    def logits(view: View, step: int) -> Tensor:
        if trainer.module.training and step % 2:
            draws = torch.rand(len(view.links) + 1, device=trainer.device)
            view = view.only(draws[1:] > draws[0])
        return trainer.classify(view)

    trainer.train_on_labels("Classifier", trainer.module.classifier.parameters(), logits, decay=True)


def _train_jointly(trainer: Trainer) -> None:
    """The paper's recipe: selector and classifier together, on the labels, at one budget."""

    def logits(view: View, step: int) -> Tensor:
        # The threshold is that of the current scores, also while validating.
        trainer.module.selector.train()
        return trainer.classify(view, trainer.mask(view, trainer.config.budget, TRAINING_TEMPERATURE))

    trainer.train_on_labels("Joint training", trainer.module.parameters(), logits, decay=False)


def _train_selector(module: MapSelect, trainer: Trainer) -> None:
    """Stage 2. The frozen classifier's masked prediction is to match its full one, on every node."""
    config, selector, classifier = module.config, module.selector, module.classifier
    classifier.eval().requires_grad_(False)
    nodes, chances = torch.arange(trainer.graph.num_nodes, device="cpu"), None
    if trainer.sampled and config.balance:
        # Batches are drawn by the predicted class, or a rare one would hardly come up.
        views = (trainer.view(part, reused=False) for part in nodes.split(_NODES_AT_ONCE))
        predicted = torch.cat([trainer.classify(view).softmax(-1) for view in views])
        chances = (predicted @ trainer.weights).double().cumsum(0).cpu()

    def lesson() -> _Lesson:
        view = trainer.batch(nodes, chances) if trainer.sampled else trainer.whole
        messages = trainer.messages(view)
        return _Lesson(view, messages, (config.sharpen * trainer.classify(view, None, messages)).softmax(-1))

    def loss(given: _Lesson, quantile: float, temperature: float) -> Tensor:
        mask = trainer.mask(given.view, training_budget(config.share, quantile), temperature)
        logits = trainer.classify(given.view, mask, given.messages)
        return cross_entropy(logits, given.wanted, None if trainer.sampled else trainer.weights)

    steps, results, fixed = config.selector_epochs, [], lesson()
    for restart in range(config.restarts):
        selector.train().reset_parameters()
        optimiser = torch.optim.Adam(selector.parameters(), config.selector_learning_rate)
        for step, draw in enumerate(torch.rand(steps, device="cpu").tolist()):
            optimiser.zero_grad()
            loss(lesson() if trainer.sampled else fixed, draw, cooled(step, steps)).backward()
            optimiser.step()
            trainer.report("Selector", restart * steps + step + 1, config.restarts * steps)
        with torch.no_grad():
            quantiles = [(k + 0.5) / 10 for k in range(10)] if config.restarts > 1 else []
            final = sum(float(loss(fixed, quantile, TRAINING_TEMPERATURE / 10)) for quantile in quantiles)
        results.append((final, deepcopy(selector.state_dict())))
    selector.load_state_dict(min(results, key=lambda result: result[0])[1])
    classifier.requires_grad_(True)


def cooled(step: int, steps: int) -> float:
    return _FIRST_TEMPERATURE * math.pow(TRAINING_TEMPERATURE / _FIRST_TEMPERATURE, step / max(steps - 1, 1))


def training_budget(share: bool, quantile: float) -> float:
    """Tight budgets come up most, since that is where the choice of edges matters."""
    return 0.08 * math.pow(7.5, quantile) if share else float(int(5**quantile))
