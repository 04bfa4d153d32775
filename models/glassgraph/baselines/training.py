"""Training the baselines on the labels, with the optimiser and the stopping rule of MapSelect's classifier."""

from collections.abc import Callable

import torch
from torch import Tensor

from glassgraph.baselines.module import Baseline
from glassgraph.baselines.rankings import Gates
from glassgraph.data import Graph
from glassgraph.mapselect.budgeting import SERVING_TEMPERATURE
from glassgraph.mapselect.selector import Scoring
from glassgraph.mapselect.trainer import Trainer, View
from glassgraph.ops.attention import PerEdge, masked_softmax
from glassgraph.progress import Report

Logits = Callable[[View, int], Tensor]
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 1.0, 0.3


def fit(module: Baseline, graph: Graph, report: Report) -> None:
    """Train `module` in place, on the device that it is on, drawing from torch's global generator."""
    trainer, selector, config = Trainer(module, graph, report), module.selector, module.config
    penalty: Callable[[], Tensor | float] = float
    if isinstance(selector, Gates):
        logits, penalty = _gated(trainer, selector, config.penalty)
    elif isinstance(selector, Scoring):
        logits = _sampling(trainer, selector)
    else:
        logits = _dropping(trainer, config.budget if config.kind == "dropedge" else 1)
    # As in MapSelect's `staged` recipe, the selector has no weight decay, which would flatten its scores.
    trainer.train_on_labels("Training", module.classifier.parameters(), logits, True, penalty, selector.parameters())
    if config.dropout and not config.balance:
        trainer.calibrate_probabilities()
    trainer.finish()


def _dropping(trainer: Trainer, keep: float) -> Logits:
    """DropEdge: other edges in each step. With `keep` at 1 it is a dense GAT."""

    def logits(view: View, step: int) -> Tensor:
        if keep < 1 and trainer.module.training:
            view = view.only(torch.rand(len(view.links), device=trainer.device) < keep)
        return trainer.classify(view)

    return logits


def _raw(selector: Scoring, view: View) -> Tensor:
    return selector.raw(selector.project(view.selector_inputs), view.edge_index, view.attributes)


def _sampling(trainer: Trainer, selector: Scoring) -> Logits:
    """NeuralSparse: k neighbours drawn by the Gumbel trick, with the gradient of the Gumbel softmax."""
    config = trainer.config

    def logits(view: View, step: int) -> Tensor:
        raw, target = _raw(selector, view), view.edge_index[1]
        if not len(raw):
            return trainer.classify(view)
        noisy = raw - torch.empty_like(raw).exponential_().log() * trainer.module.training
        hard = selector.mask(1 + (noisy - noisy.min()).detach() / SERVING_TEMPERATURE, target, config.budget)
        temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** (step / config.epochs)
        nothing = raw.new_full((view.receivers, 1), -1e4)
        soft = masked_softmax(PerEdge(noisy[:, None] / temperature, nothing), target, None).edges[:, 0]
        return trainer.classify(view, hard * (1 + soft - soft.detach()))

    return logits


def _gated(trainer: Trainer, gates: Gates, weight: float) -> tuple[Logits, Callable[[], Tensor | float]]:
    """SGAT: the penalty is the expected share of open gates, on the edges that the step has read."""
    share_open: list[Tensor | float] = [0.0]

    def logits(view: View, step: int) -> Tensor:
        raw = _raw(gates, view)
        share_open[0] = gates.chance_open(raw).mean() if len(raw) else 0.0
        return trainer.classify(view, gates.drawn(raw) if trainer.module.training else gates.settled(raw))

    return logits, lambda: weight * share_open[0]
