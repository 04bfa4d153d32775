"""Training the selector: under its mask, the frozen classifier is to say what it says with every edge."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss

from glassgraph.methods.mapselect.module import MapSelect
from glassgraph.methods.mapselect.nn.budgeting import TRAINING_TEMPERATURE
from glassgraph.methods.mapselect.nn.conv import Messages
from glassgraph.methods.mapselect.train.batches import Batch
from glassgraph.methods.mapselect.train.trainer import Trainer

_FIRST_TEMPERATURE = 2.0
_GUIDED_TEMPERATURE = 0.3
_GUIDED_STEPS = 40
_NODES_AT_ONCE = 2048
_COMPARED_BUDGETS = 10


class _Example(NamedTuple):
    """A batch, with all that the frozen classifier says of it whatever the selector does.

    Attributes:
        first_messages: Those of the classifier's first layer.
        full_logits: [T, C], with every edge.
        needs_evidence: [T], whether the class is another without any edge. None if that plays no part in the loss.
        context: [n, F], the embedding of each node, if the selector has an encoder.
    """

    batch: Batch
    first_messages: Messages
    full_logits: Tensor
    needs_evidence: Tensor | None
    context: Tensor | None


def train_selector(module: MapSelect, trainer: Trainer) -> None:
    """Train the selector at random budgets, on all nodes, labelled or not. The best of a few restarts is kept."""
    config = module.config
    selector = module.selector
    module.classifier.eval().requires_grad_(False)
    if selector.encoder is not None:
        selector.encoder.load_state_dict(module.classifier.state_dict())
        selector.encoder.requires_grad_(False)
    next_example = _examples(module, trainer)
    compared_on = next_example()
    steps = config.selector_epochs

    states = []
    losses = []
    for restart in range(config.restarts):
        selector.train().reset_parameters()
        optimiser = torch.optim.Adam(selector.parameters(), config.selector_learning_rate)
        is_guided = compared_on.needs_evidence is not None and restart == config.restarts - 1 > 0
        if is_guided:
            _guide(trainer, next_example)
        for step, quantile in enumerate(torch.rand(steps, device="cpu").tolist()):
            optimiser.zero_grad()
            _loss(trainer, next_example(), quantile, _cooled(step, steps, is_guided)).backward()
            optimiser.step()
            trainer.report("Selector", restart * steps + step + 1, config.restarts * steps)
        states.append(deepcopy(selector.state_dict()))
        losses.append(_loss_over_budgets(trainer, compared_on) if config.restarts > 1 else 0.0)
    selector.load_state_dict(states[losses.index(min(losses))])
    module.classifier.requires_grad_(True)


def _examples(module: MapSelect, trainer: Trainer) -> Callable[[], _Example]:
    """Return a source of examples: the whole graph each time, or a new sample."""
    batches = trainer.batches
    nodes = torch.arange(trainer.graph.num_nodes, device="cpu")
    context = _embeddings(trainer) if module.selector.encoder else None
    tells_default_apart = (
        module.config.recipe == "sealed" and module.config.scope == "global" and trainer.task.has_classes
    )

    def example_of(batch: Batch) -> _Example:
        first_messages = trainer.first_messages(batch)
        full_logits = trainer.classify(batch, None, first_messages)
        needs_evidence = None
        if tells_default_apart:
            empty_logits = trainer.classify(batch, full_logits.new_zeros(len(batch.arcs)))
            needs_evidence = empty_logits.argmax(1) != full_logits.argmax(1)
        own_context = None if context is None else context[batch.nodes]
        return _Example(batch, first_messages, full_logits, needs_evidence, own_context)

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


def _guide(trainer: Trainer, next_example: Callable[[], _Example]) -> None:
    """Teach the selector to prefer the arcs into the nodes whose verdict needs evidence.

    Half a pattern can be read with confidence as another one. From a random start, the selector may therefore learn
    that it is safest to drop every arc that matters, and never find out what the whole pattern would give.
    """
    module = cast(MapSelect, trainer.module)
    optimiser = torch.optim.Adam(module.selector.parameters(), module.config.selector_learning_rate)
    for _ in range(_GUIDED_STEPS):
        example = next_example()
        assert example.needs_evidence is not None
        batch = example.batch
        raw = module.selector.raw(_projected(module, example), batch.edge_index, batch.arc_columns)
        receivers = batch.edge_index[1]
        into_centres = receivers < len(example.needs_evidence)
        wanted = example.needs_evidence[receivers[into_centres]].to(raw.dtype)
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(raw[into_centres], wanted).backward()
        optimiser.step()


def _projected(module: MapSelect, example: _Example) -> Tensor:
    projected = module.selector.project(example.batch.selector_inputs)
    if example.context is None:
        return projected
    return projected + module.selector.project_context(example.context)


def _loss(trainer: Trainer, example: _Example, quantile: float, temperature: float) -> Tensor:
    module = cast(MapSelect, trainer.module)
    selector = module.selector
    batch = example.batch
    scores = selector.scores(_projected(module, example), batch.edge_index, temperature, batch.arc_columns)
    mask = selector.mask(scores, batch.edge_index[1], training_budget(module.config.share, quantile))
    logits = trainer.classify(batch, mask, example.first_messages)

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
def _loss_over_budgets(trainer: Trainer, example: _Example) -> float:
    quantiles = [(step + 0.5) / _COMPARED_BUDGETS for step in range(_COMPARED_BUDGETS)]
    return sum(float(_loss(trainer, example, quantile, TRAINING_TEMPERATURE / 10)) for quantile in quantiles)


def _cooled(step: int, steps: int, is_guided: bool) -> float:
    """The temperature falls geometrically over a run. A guided run begins cool, or it would forget its guidance."""
    first = _GUIDED_TEMPERATURE if is_guided else _FIRST_TEMPERATURE
    return first * math.pow(TRAINING_TEMPERATURE / first, step / max(steps - 1, 1))


def training_budget(is_share: bool, quantile: float) -> float:
    """Turn a uniform draw into a budget from 8% to 60%, or from 1 to 4 edges. Tight ones come up most."""
    if is_share:
        return 0.08 * math.pow(7.5, quantile)
    return float(int(5**quantile))
