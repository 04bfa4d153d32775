"""Training the selector: under its mask, the frozen classifier is to say what it says with every edge."""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from glassgraph.methods.mapselect.module import MapSelect
from glassgraph.methods.mapselect.nn.budgeting import TRAINING_TEMPERATURE
from glassgraph.methods.mapselect.train.batches import Batch
from glassgraph.methods.mapselect.train.optimiser import Optimiser
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.metrics.judge import agreement
from glassgraph.ops.budget import bisected_budget
from glassgraph.runtime.replaying import Replayed

_FIRST_TEMPERATURE = 2.0
_GUIDANCE = 0.3
# Guidance lifts an arc by a margin, in standard deviations of the scores, above this share of the other arcs.
_OUTRANKED_SHARE = 0.9
_GUIDED_MARGIN = 0.5
_GOOD_ENOUGH = 0.98
_NODES_AT_ONCE = 2048
_COMPARED_BUDGETS = 10


class _Example(NamedTuple):
    """A batch, with all that the frozen classifier says of it whatever the selector does.

    Attributes:
        projected: [n, P], the classifier's first step.
        full_logits: [T, C], with every edge.
        needs_evidence: [T], whether the class is another without any edge. None if that plays no part in the loss.
        context: [n, F], the embedding of each node, if the selector has an encoder.
    """

    batch: Batch
    projected: Tensor
    full_logits: Tensor
    needs_evidence: Tensor | None
    context: Tensor | None


def train_selector(module: MapSelect, trainer: Trainer, judge: Trainer | None) -> None:
    """Train the selector at random budgets, on all nodes, labelled or not.

    Of a few restarts, the one is kept whose masks the classifier and the `judge` read best. They end early if both
    read one all but flawlessly. No gradient comes from the judge, so the selector cannot learn to suit it.
    """
    config = module.config
    selector = module.selector
    module.classifier.eval().requires_grad_(False)
    if selector.encoder is not None:
        selector.encoder.load_state_dict(module.classifier.state_dict())
        selector.encoder.requires_grad_(False)
    next_example = _examples(module, trainer)
    compared_on = next_example()
    steps = config.selector_epochs

    best_loss = math.inf
    best_state = selector.state_dict()
    for restart in range(config.restarts):
        selector.train().reset_parameters()
        is_guided = config.restarts > 1 and (trainer.graph.featureless or restart == config.restarts - 1)
        learn = _learning(trainer, next_example, is_guided and compared_on.needs_evidence is not None)
        for step, quantile in enumerate(torch.rand(steps, device="cpu").tolist()):
            learn(step + 1, _cooled(step, steps), training_budget(config.share, quantile))
            trainer.report("Selector", restart * steps + step + 1, config.restarts * steps)
        if config.restarts == 1:
            break
        compared_loss, is_good_enough = _compared(trainer, judge, compared_on)
        if compared_loss < best_loss or is_good_enough:
            best_loss = compared_loss
            best_state = deepcopy(selector.state_dict())
        if is_good_enough:
            trainer.report("Selector", (restart + 1) * steps, (restart + 1) * steps)
            break
    selector.load_state_dict(best_state)
    module.classifier.requires_grad_(True)


def _learning(
    trainer: Trainer, next_example: Callable[[], _Example], is_guided: bool
) -> Callable[[int, float, float], None]:
    """Return what takes one step of a run, given its number, its temperature and its budget."""
    module = cast(MapSelect, trainer.module)
    optimiser = Optimiser(module.selector.parameters(), module.config.selector_learning_rate)

    def learn(_: int, temperature: float, budget: float) -> None:
        example = next_example()
        scores = _scores(module, example, temperature)
        loss = _loss(trainer, example, module.selector.mask(scores, example.batch.edge_index[1], budget))
        optimiser.step(loss + _guidance(example, scores * temperature) if is_guided else loss)

    if is_guided or not trainer.can_replay:
        return learn

    whole = next_example()
    whole = whole._replace(batch=whole.batch._replace(keeps_shape=True))
    target = whole.batch.edge_index[1]
    group = target if module.config.scope == "local" else torch.zeros_like(target)
    sizes = group.bincount().float()
    units = sizes if module.config.share else torch.ones_like(sizes)

    def learn_in_one_shape(_: int, temperature: Tensor, budget: Tensor) -> None:
        mask = bisected_budget(_scores(module, whole, temperature), group, budget * units)
        optimiser.step(_loss(trainer, whole, mask))

    return Replayed(learn_in_one_shape, 1, trainer.device)


def _examples(module: MapSelect, trainer: Trainer) -> Callable[[], _Example]:
    """Return a source of examples: the whole graph each time, or a new sample."""
    batches = trainer.batches
    nodes = torch.arange(trainer.graph.num_nodes, device="cpu")
    context = _embeddings(trainer) if module.selector.encoder else None
    tells_default_apart = (
        module.config.recipe == "sealed" and module.config.scope == "global" and trainer.task.has_classes
    )

    def example_of(batch: Batch) -> _Example:
        projected = trainer.project(batch)
        full_logits = trainer.classify(batch, None, projected)
        needs_evidence = None
        if tells_default_apart:
            empty_logits = trainer.classify(batch, full_logits.new_zeros(len(batch.arcs)))
            needs_evidence = empty_logits.argmax(1) != full_logits.argmax(1)
        own_context = None if context is None else context[batch.nodes]
        return _Example(batch, projected, full_logits, needs_evidence, own_context)

    if not batches.sampled:
        whole = example_of(batches.around(nodes))
        return lambda: whole
    chances = None
    if trainer.class_weights is not None and trainer.is_balanced:
        # Nodes are drawn by their predicted class, or a rare one would hardly come up.
        parts = (batches.around(part, reused=False) for part in nodes.split(_NODES_AT_ONCE))
        probabilities = torch.cat([trainer.classify(part).softmax(-1) for part in parts])
        chances = (probabilities @ trainer.class_weights).double().cumsum(0).cpu()
    return lambda: example_of(batches.drawn(nodes, chances))


def _embeddings(trainer: Trainer) -> Tensor:
    """Return the embedding [N, F] of every node. The encoder is a copy of the classifier as it is now."""
    batches = trainer.batches
    projected = trainer.module.classifying(batches.x, batches.degree)
    edge_index = batches.arcs.edge_index.to(trainer.device)
    embedding: Tensor = trainer.module.classifier.sweep(projected, edge_index, None, batches.arc_columns).embedding
    return embedding


def _guidance(example: _Example, scores: Tensor) -> Tensor | float:
    """A loss that ranks the arcs of the nodes whose verdict needs evidence above most others.

    Half a pattern can be read with confidence as another one. From a random start, the selector may therefore learn
    that it is safest to drop every arc that matters, and never find out what the whole pattern would give.

    Args:
        example: The step's.
        scores: [e], standardised.
    """
    if example.needs_evidence is None:
        return 0.0
    needs_evidence = example.needs_evidence.new_zeros(len(example.batch.nodes))
    needs_evidence[: len(example.needs_evidence)] = example.needs_evidence
    from_such, into_such = needs_evidence[example.batch.edge_index]
    # Where such nodes mostly link among themselves they form the pattern, and the arcs that lead into it are no part.
    among_such = from_such & into_such
    is_wanted = among_such if 2 * among_such.sum() > into_such.sum() else into_such
    if is_wanted.all() or not is_wanted.any():
        return 0.0
    bar = scores[~is_wanted].quantile(_OUTRANKED_SHARE) + _GUIDED_MARGIN
    return _GUIDANCE * (bar - scores[is_wanted]).relu().mean()


def _scores(module: MapSelect, example: _Example, temperature: float | Tensor) -> Tensor:
    batch = example.batch
    projected = module.selector.project(batch.selector_inputs)
    if example.context is not None:
        projected = projected + module.selector.project_context(example.context)
    return module.selector.scores(projected, batch.edge_index, temperature, batch.arc_columns)


def _loss(trainer: Trainer, example: _Example, mask: Tensor) -> Tensor:
    module = cast(MapSelect, trainer.module)
    logits = trainer.classify(example.batch, mask, example.projected)
    if not trainer.task.has_classes:
        return mse_loss(logits, example.full_logits)
    # Sampled batches are already drawn by the class weights.
    class_weights = None if trainer.batches.sampled else trainer.class_weights
    if example.needs_evidence is None:
        wanted = (module.config.sharpen * example.full_logits).softmax(-1)
        return cross_entropy(logits, wanted, class_weights)
    return _evidence_loss(logits, example.full_logits.argmax(1), example.needs_evidence, class_weights)


def _evidence_loss(logits: Tensor, verdicts: Tensor, needs_evidence: Tensor, class_weights: Tensor | None) -> Tensor:
    """Cross-entropy where the verdict needs edges, and elsewhere a hinge that only asks for it to stand.

    A node that gets its verdict without any edge must not spend a shared budget on growing surer of it.
    """
    own = logits.gather(1, verdicts[:, None])[:, 0]
    rival = logits.scatter(1, verdicts[:, None], -torch.inf).amax(1)
    losses = torch.where(needs_evidence, cross_entropy(logits, verdicts, reduction="none"), (rival - own).relu())
    if class_weights is not None:
        losses = losses * class_weights[verdicts]
    return losses.mean()


@torch.no_grad()
def _compared(trainer: Trainer, judge: Trainer | None, example: _Example) -> tuple[float, bool]:
    """Return a selector's loss over some budgets, and whether at the usual budget it leaves nothing to improve."""
    module = cast(MapSelect, trainer.module)
    batch = example.batch
    scores = _scores(module, example, TRAINING_TEMPERATURE / 10)
    mask_at = partial(module.selector.mask, scores, batch.edge_index[1])
    quantiles = [(step + 0.5) / _COMPARED_BUDGETS for step in range(_COMPARED_BUDGETS)]
    masks = [mask_at(training_budget(module.config.share, quantile)) for quantile in quantiles]
    loss = sum(float(_loss(trainer, example, mask)) for mask in masks)
    if judge is None:
        return loss, False

    as_judged = example._replace(projected=judge.project(batch))
    loss += sum(float(_loss(judge, as_judged, mask)) for mask in masks)
    usual = mask_at(module.config.budget)
    full = example.full_logits.expand(2, -1, -1)
    readings = [torch.stack([one.classify(batch), one.classify(batch, usual)]) for one in (trainer, judge)]
    # Numbers count as alike within a wide tolerance, which leaves other restarts room to do better.
    is_flawless = all(agreement(full, logits, trainer.task).share >= _GOOD_ENOUGH for logits in readings)
    return loss, is_flawless and trainer.task.has_classes


def _cooled(step: int, steps: int) -> float:
    """The temperature falls geometrically over a run."""
    return _FIRST_TEMPERATURE * math.pow(TRAINING_TEMPERATURE / _FIRST_TEMPERATURE, step / max(steps - 1, 1))


def training_budget(is_share: bool, quantile: float) -> float:
    """Turn a uniform draw into a budget from 8% to 60%, or from 1 to 4 edges. Tight ones come up most."""
    if is_share:
        return 0.08 * math.pow(7.5, quantile)
    return float(int(5**quantile))
