"""MapSelect's three recipes. None of them reads test labels or ground-truth edges."""

from functools import partial

import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.methods.mapselect.module import MapSelect
from glassgraph.methods.mapselect.nn.budgeting import TRAINING_TEMPERATURE
from glassgraph.methods.mapselect.train import edge_dropout
from glassgraph.methods.mapselect.train.batches import Batch
from glassgraph.methods.mapselect.train.imitation import train_selector, training_budget
from glassgraph.methods.mapselect.train.model_selection import choose_architecture, choose_budget, mark_misread_budgets
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.metrics.judge import FEWEST_ITEMS
from glassgraph.runtime.progress import Report

_ADAPTING_EFFORT = 0.3
_VALIDATED_QUANTILE = 0.6


def fit(module: MapSelect, graph: Graph, report: Report) -> None:
    """Train a module in place, on the device that it is on, drawing from torch's global generator.

    `sealed` and `staged` train the classifier first, and then the selector to imitate it. `paper` trains both at once.

    Args:
        module: Untrained. Afterwards, its `config` also holds the settings that were chosen on validation.
        graph: The training graph.
        report: Is told the progress.
    """
    trainer = Trainer(module, graph, report)
    judge = None
    if module.config.recipe == "paper":
        _train_jointly(trainer)
    else:
        choose_architecture(trainer, partial(train_classifier, trainer))
        trainer.calibrate_probabilities()
        if graph.num_edges:
            if len(trainer.validation_nodes) >= FEWEST_ITEMS:
                judge = train_judge(trainer)
            train_selector(module, trainer, judge)
    scores = trainer.fix_thresholds()
    if module.config.recipe == "sealed" and module.config.counting and graph.num_edges:
        _adapt_classifier(trainer, scores)
    choose_budget(trainer, scores, judge)
    if judge:
        mark_misread_budgets(trainer, scores, judge)
    trainer.finish(scores)


def train_classifier(trainer: Trainer) -> None:
    """Train the classifier alone. Many of the steps lose random arcs, so that it copes with any budget."""
    module = trainer.module

    def logits(batch: Batch, step: int) -> Tensor:
        if module.training and module.config.recipe == "sealed":
            batch = edge_dropout.for_sealed_step(batch, step, module.config)
        elif module.training and step % 2:
            batch = edge_dropout.at_a_random_rate(batch)
        return trainer.classify(batch)

    trainer.train_on_labels("Classifier", module.classifier.parameters(), logits, period=edge_dropout.PERIOD)


def train_judge(trainer: Trainer) -> Trainer:
    """Train a second classifier, on random masks alone. It cannot know a code that the first shares with a selector."""
    with torch.random.fork_rng(devices=()):
        judge = trainer.of_untrained_twin("Judge")
        train_classifier(judge)
    judge.calibrate_probabilities()
    judge.module.eval().requires_grad_(False)
    return judge


def _adapt_classifier(trainer: Trainer, scores: Tensor) -> None:
    """Briefly train on the selector's masks too, which leave shapes that random masks hardly ever do.

    Two steps in three stay as they were, so that the classifier cannot come to read a label into the selector's choice.
    """
    module = trainer.module

    def selected(batch: Batch, quantile: float) -> Tensor:
        budget = training_budget(module.config.share, quantile)
        mask = module.selector.eval().mask(scores[batch.arcs], batch.edge_index[1], budget)
        return trainer.classify(batch, mask.float())

    def logits(batch: Batch, step: int) -> Tensor:
        if not module.training:
            return (trainer.classify(batch) + selected(batch, _VALIDATED_QUANTILE)) / 2
        if step % 3:
            return trainer.classify(edge_dropout.for_sealed_step(batch, step, module.config))
        return selected(batch, float(torch.rand((), device="cpu")))

    module.classifier.gain.fill_(1)
    trainer.train_on_labels("Adapting", module.classifier.parameters(), logits, effort=_ADAPTING_EFFORT)
    trainer.calibrate_probabilities()


def _train_jointly(trainer: Trainer) -> None:
    """The paper's recipe: selector and classifier together, on the labels, at one budget."""
    module = trainer.module
    selector = module.selector
    whole = None
    if module.config.scope == "global" and not trainer.batches.sampled:
        whole = trainer.batches.around(torch.arange(trainer.graph.num_nodes, device="cpu"))

    def mask_of(batch: Batch) -> Tensor:
        projected = selector.project(batch.selector_inputs)
        scores = selector.scores(projected, batch.edge_index, TRAINING_TEMPERATURE, batch.arc_columns)
        return selector.mask(scores, batch.edge_index[1], module.config.budget)

    def logits(batch: Batch, step: int) -> Tensor:
        # The threshold is that of the current scores, also while validating.
        selector.train()
        # A share of all edges is taken of the whole graph's, unless training is sampled.
        mask = mask_of(batch) if whole is None else mask_of(whole).index_select(0, batch.arcs)
        return trainer.classify(batch, mask)

    trainer.train_on_labels("Joint training", module.parameters(), logits, anneal=False)
