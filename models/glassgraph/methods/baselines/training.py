"""Training the baselines on the labels, with the optimiser, the dropped arcs and the stopping rule of MapSelect."""

from functools import partial
from typing import cast, final

import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.methods.baselines.module import Baseline
from glassgraph.methods.baselines.rankings import Gates
from glassgraph.methods.mapselect.nn.budgeting import SERVING_TEMPERATURE
from glassgraph.methods.mapselect.nn.conv import LAST_RESORT
from glassgraph.methods.mapselect.nn.selector import Scoring
from glassgraph.methods.mapselect.train import edge_dropout
from glassgraph.methods.mapselect.train.batches import Batch
from glassgraph.methods.mapselect.train.model_selection import choose_architecture, choose_budget
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.ops.attention import PerEdge, masked_softmax
from glassgraph.runtime.progress import Report

_FIRST_TEMPERATURE = 1.0
_LAST_TEMPERATURE = 0.3


def fit(module: Baseline, graph: Graph, report: Report) -> None:
    """Train a module in place, on the device that it is on, drawing from torch's global generator.

    Args:
        module: Untrained. Afterwards, its `config` also holds the settings that were chosen on validation.
        graph: The training graph.
        report: Is told the progress.
    """
    trainer = Trainer(module, graph, report)
    choose_architecture(trainer, partial(_train, module, trainer))
    trainer.calibrate_probabilities()
    scores = trainer.fix_thresholds()
    choose_budget(trainer, scores)
    trainer.finish(scores)


def _train(module: Baseline, trainer: Trainer) -> None:
    steps = _Steps(module, trainer)
    logits_by_kind = {
        "neuralsparse": steps.with_sampled_arcs,
        "sgat": steps.with_gates,
        "dropedge": steps.with_some_arcs,
    }
    own_logits = logits_by_kind.get(module.config.kind, steps.with_every_arc)

    def logits(batch: Batch, step: int) -> Tensor:
        if module.training and module.config.recipe == "sealed":
            batch = edge_dropout.for_sealed_step(batch, step, module.config)
        return own_logits(batch, step)

    trainer.train_on_labels(
        "Training",
        module.classifier.parameters(),
        logits,
        penalty=steps.penalty,
        # As in MapSelect, the selector has no weight decay, which would flatten its scores.
        undecayed=module.selector.parameters(),
    )


@final
class _Steps:
    """How each baseline gets the logits of a batch at a given step."""

    def __init__(self, module: Baseline, trainer: Trainer) -> None:
        self.module = module
        self.trainer = trainer
        self.share_open: Tensor | float = 0.0

    def penalty(self) -> Tensor | float:
        """SGAT pays for the expected share of open gates, among the arcs that the last step read."""
        return self.module.config.penalty * self.share_open

    def with_every_arc(self, batch: Batch, step: int) -> Tensor:
        return self.trainer.classify(batch)

    def with_some_arcs(self, batch: Batch, step: int) -> Tensor:
        """DropEdge: each step keeps other arcs, as many as the budget allows."""
        if self.module.training:
            draws = torch.rand(len(batch.arcs), device=self.trainer.device)
            batch = batch.only(draws < self.module.config.budget)
        return self.trainer.classify(batch)

    def with_sampled_arcs(self, batch: Batch, step: int) -> Tensor:
        """NeuralSparse: k neighbours are drawn by the Gumbel trick, with the gradient of the Gumbel softmax."""
        config = self.module.config
        scores = self._raw_scores(batch)
        if not len(scores):
            return self.trainer.classify(batch)
        if self.module.training:
            scores = scores - torch.empty_like(scores).exponential_().log()
        target = batch.edge_index[1]
        stretched = 1 + (scores - scores.min()).detach() / SERVING_TEMPERATURE
        hard = self.module.selector.mask(stretched, target, config.budget)

        temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** (step / config.epochs)
        no_loops = scores.new_full((len(batch.nodes), 1), LAST_RESORT)
        soft = masked_softmax(PerEdge(scores[:, None] / temperature, no_loops), target, None).edges[:, 0]
        return self.trainer.classify(batch, hard * (1 + soft - soft.detach()))

    def with_gates(self, batch: Batch, step: int) -> Tensor:
        gates = cast(Gates, self.module.selector)
        scores = self._raw_scores(batch)
        self.share_open = gates.chance_open(scores).mean() if len(scores) else 0.0
        mask = gates.drawn(scores) if self.module.training else gates.settled(scores)
        return self.trainer.classify(batch, mask)

    def _raw_scores(self, batch: Batch) -> Tensor:
        selector = cast(Scoring, self.module.selector)
        return selector.raw(selector.project(batch.selector_inputs), batch.edge_index, batch.arc_columns)
