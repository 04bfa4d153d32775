"""What the recipe `sealed` chooses on validation: the classifier's depth, whether it counts, and the default budget."""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from typing import Any, NamedTuple, final

import torch
from torch import Tensor

from glassgraph.explainer.budgets import count_range, share_steps
from glassgraph.methods.mapselect.nn.config import MOST_LAYERS
from glassgraph.methods.mapselect.nn.conv import rows
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.metrics.calibration import best_logit_scale
from glassgraph.metrics.comparison import is_clearly_lower
from glassgraph.metrics.judge import Agreement, agreement

# A more complex classifier must lower the validation loss by this much, and by more than its standard error.
_CLEAR_AMOUNT = 0.005
# A classifier of more than two layers is not tried if a step would read more arcs than this.
_MOST_ARCS_IN_A_STEP = 30_000
_TOLERATED_FALL = 0.01
_MANY_NODES = 50
_SHARES = [step / 20 for step in range(1, 21)]


class _Trial(NamedTuple):
    """`losses` [T] holds the loss of each validation node, and `is_flawless` says that no more can be asked."""

    settings: dict[str, Any]
    losses: Tensor
    is_flawless: bool
    state: dict[str, Tensor]

    def clearly_beats(self, other: "_Trial") -> bool:
        return is_clearly_lower(self.losses, other.losses, _CLEAR_AMOUNT)


def choose_architecture(trainer: Trainer, train: Callable[[], None]) -> None:
    """Settle the settings `layers` and `counting` that were left out, and leave the module trained with them.

    The depth grows for as long as that clearly lowers the validation loss, and validation has a mistake left to mend.
    The classifier of that depth is then tried with and without counting. The simpler one wins a tie.

    Args:
        trainer: Holds the module.
        train: Trains the module from its present weights.
    """
    module = trainer.module
    given = module.config
    if given.recipe != "sealed":
        train()
        return

    def tried(layers: int, counting: bool) -> _Trial:
        module.rebuild(layers=layers, counting=counting)
        train()
        settings = {"layers": layers, "counting": counting}
        return _Trial(settings, _validation_losses(trainer), _is_flawless(trainer), deepcopy(module.state_dict()))

    # Where degrees are worth giving to the selector, counting is the likelier choice.
    counting = given.structure if given.counting is None else given.counting
    featureless = trainer.graph.featureless
    best = tried(given.layers or _first_depth(trainer), counting)
    while given.layers is None and not best.is_flawless and _can_deepen(trainer, best.settings["layers"] + 1):
        deeper = tried(best.settings["layers"] + 1, counting)
        if not deeper.clearly_beats(best):
            break
        best = deeper

    if given.counting is None and not featureless:
        other = tried(best.settings["layers"], not counting)
        with_counting, without = (best, other) if counting else (other, best)
        best = with_counting if with_counting.clearly_beats(without) else without
    module.rebuild(**best.settings)
    module.load_state_dict(best.state)


def _first_depth(trainer: Trainer) -> int:
    """With nothing but edges to go by, the evidence is a shape. Fewer than three layers see only degrees of it."""
    if not trainer.graph.featureless:
        return 1
    return 3 if _can_deepen(trainer, 3) else 2


def _can_deepen(trainer: Trainer, layers: int) -> bool:
    if layers > MOST_LAYERS or not trainer.graph.num_edges:
        return False
    if layers <= 2:
        return True
    config = trainer.module.config
    num_arcs = trainer.batches.arcs.edge_index.shape[1]
    if not trainer.batches.sampled:
        return num_arcs <= _MOST_ARCS_IN_A_STEP
    fanout = min(config.fanout, num_arcs / trainer.graph.num_nodes)
    return min(config.batch_size * fanout**layers, fanout * trainer.graph.num_nodes) <= _MOST_ARCS_IN_A_STEP


@torch.no_grad()
def _is_flawless(trainer: Trainer) -> bool:
    """One mistake among many nodes is too little to tell a better classifier by."""
    trainer.module.eval()
    labels = trainer.labels(trainer.validation)
    tolerated = 1 / len(labels) if trainer.task.has_classes and len(labels) >= _MANY_NODES else 0
    return trainer.task.score(trainer.classify(trainer.validation), labels) >= 1 - tolerated - 1e-6


@torch.no_grad()
def _validation_losses(trainer: Trainer) -> Tensor:
    """With every edge, and as sure as the validation labels allow, so that mere timidity does not count."""
    trainer.module.eval()
    logits = trainer.classify(trainer.validation)
    labels = trainer.labels(trainer.validation)
    if trainer.class_weights is None:
        return trainer.task.losses(logits, labels)
    if not trainer.is_balanced:
        logits = logits * best_logit_scale(logits, labels)[1]
    return trainer.task.losses(logits, labels) * trainer.class_weights[labels]


@final
class _AtBudgets:
    """Runs classifiers on the validation nodes, under the masks that the selector is served with."""

    def __init__(self, trainer: Trainer, scores: Tensor) -> None:
        self.trainer = trainer
        self.selector = trainer.module.eval().selector
        self.batch = trainer.batches.around(trainer.validation_nodes, reused=False, exact=True)
        self.scores = scores[self.batch.arcs]
        self._with_every_edge = cache(partial(self.logits, budget=self.selector.everything))

    def logits(self, reader: Trainer, budget: float) -> Tensor:
        """Return [T, C], from the classifier that `reader` holds."""
        classifier = reader.module.classifier
        mask = self.selector.mask(self.scores, self.batch.edge_index[1], budget).float()
        kept = self.batch.only(mask > 0)
        projected = classifier.first.project(kept.classifier_inputs)
        result = classifier.sweep(projected, kept.edge_index, rows(mask, mask > 0), kept.arc_columns, kept.extents)
        logits: Tensor = result.logits
        return logits

    def agreement(self, judge: Trainer, budget: float) -> Agreement:
        readers = self.trainer, judge
        own, judged = (torch.stack([self._with_every_edge(one), self.logits(one, budget)]) for one in readers)
        return agreement(own, judged, self.trainer.task)

    def counts(self) -> list[int | float]:
        """Return the stops above 0 of a budget that counts each node's edges."""
        most_arcs = int(self.batch.edge_index[1].bincount(minlength=1).max())
        return count_range("edges per node", 1, most_arcs).stops[1:]


@torch.no_grad()
def choose_budget(trainer: Trainer, scores: Tensor, judge: Trainer | None = None) -> None:
    """Make the default budget the smallest above 0 that does not clearly lose over a point on validation.

    Args:
        trainer: Holds the trained module. Nothing happens unless its setting `choose_budget` is on.
        scores: [L], the served scores of the graph's arcs.
        judge: If there is one, the budget must also clearly pass it, as one that keeps every edge does.
    """
    module = trainer.module.eval()
    if not module.config.choose_budget or not len(scores):
        return
    at = _AtBudgets(trainer, scores)
    labels = trainer.labels(at.batch)
    tolerated = _TOLERATED_FALL
    if trainer.task.has_classes:
        # Among few validation nodes, one or two are worth more than a point, and are lost by chance.
        tolerated = max(tolerated + 2 * math.sqrt(tolerated / len(labels)), 1 / len(labels))
    enough = trainer.task.score(at.logits(trainer, module.selector.everything), labels) - tolerated - 1e-6

    def will_do(budget: float) -> bool:
        if trainer.task.score(at.logits(trainer, budget), labels) < enough:
            return False
        return judge is None or not at.agreement(judge, budget).may_fail

    chosen = next(filter(will_do, _SHARES if module.config.share else at.counts()))
    module.config = module.config.model_copy(update={"budget": float(chosen)})


@torch.no_grad()
def mark_misread_budgets(trainer: Trainer, scores: Tensor, judge: Trainer) -> None:
    """Note in the settings at which stops of the budget the judge fails. The arguments are as for `choose_budget`."""
    config = trainer.module.config
    at = _AtBudgets(trainer, scores)
    steps = share_steps(trainer.graph.num_edges)
    stops = [step / steps for step in range(steps)] if config.share else at.counts()
    misread = [budget for budget in sorted({*stops, config.budget} - {0}) if at.agreement(judge, budget).fails]
    trainer.module.config = config.model_copy(update={"misread_budgets": tuple(map(float, misread))})
