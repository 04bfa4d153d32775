"""Training masked attention: what MapSelect's recipes and its baselines share."""

import math
from collections.abc import Callable, Iterable
from copy import copy, deepcopy
from typing import final

import torch
from torch import Tensor, nn

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.methods.mapselect.train.batches import Batch, Batches
from glassgraph.methods.mapselect.train.optimiser import Optimiser
from glassgraph.metrics.calibration import best_logit_scale, class_weights, unweighting
from glassgraph.ops.attention import dropped
from glassgraph.runtime.progress import Report
from glassgraph.runtime.replaying import Replayed

Logits = Callable[[Batch, int], Tensor]
"""From a batch and the number of the step, the logits [T, C] of its centres."""

_VALIDATE_EVERY = 10
_VALIDATE_SAMPLED_EVERY = 20
_SAMPLED_VALIDATION_NODES = 2500
_BACKGROUND_LEAD = 1.4


def _no_penalty() -> float:
    return 0.0


@final
class Trainer:
    """Trains a module on a graph. It reads no test label and no ground-truth edge.

    A numeric target is standardised while the module trains, and `finish` gives it its unit back.

    Args:
        module: The model, on the device to train on.
        graph: The training graph.
        report: Is told the progress.

    Attributes:
        class_weights: [C], all 1 unless the setting `balance` is above 0. None in regression.
        validation_nodes: The nodes that choices are made on: the validation part, or a sample of a large one.
    """

    def __init__(self, module: MaskedAttention, graph: Graph, report: Report) -> None:
        self.module = module
        self.graph = graph
        self.task = graph.task
        self.report = report
        self.device = module.classifier.gain.device
        module.inputs.measure(graph)
        self.batches = Batches(module, graph)
        self.training_nodes = graph.rows("train")
        self.validation_nodes = self._validation_nodes()

        self._labels = graph.y.to(self.device)
        known = graph.y[self.training_nodes]
        self.class_weights: Tensor | None = None
        self._target_mean = 0.0
        self._target_deviation = 1.0
        if self.task.has_classes:
            self.class_weights = class_weights(known, len(graph.classes), module.config.balance).to(self.device)
            self._class_sizes = known.bincount(minlength=len(graph.classes)).to(self.device)
        else:
            self._target_mean = float(known.double().mean())
            self._target_deviation = float(known.double().std(correction=0)) or 1.0
        self._background_weights = self._weights_for_background(known)
        self._validation_batches: dict[int, Batch] = {}

    @property
    def is_balanced(self) -> bool:
        """Whether rare classes are weighted up."""
        return self.task.has_classes and self.module.config.balance > 0

    @property
    def can_replay(self) -> bool:
        """Whether a step can be a CUDA graph. Sampling, class weights and entmax all read values from the GPU."""
        is_plain = not self.batches.sampled and not self.is_balanced and self.module.classifier.first.alpha == 1
        return is_plain and self.device.type == "cuda"

    @property
    def validation(self) -> Batch:
        """The validation nodes' batch, as deep as the module is now."""
        hops = self.module.classifier.hops
        if hops not in self._validation_batches:
            self._validation_batches[hops] = self.batches.around(self.validation_nodes)
        return self._validation_batches[hops]

    def of_untrained_twin(self, stage: str) -> "Trainer":
        """Return a trainer of a module that is built alike but has new weights. It reports as this `stage`."""
        twin = copy(self)
        twin.module = deepcopy(self.module)
        twin.module.rebuild(recipe="sealed")
        twin.report = lambda _, done, total: self.report(stage, done, total)
        return twin

    def labels(self, batch: Batch) -> Tensor:
        """Return the centres' classes [T], or their standardised targets."""
        labels = self._labels[batch.centres]
        if self.task.has_classes:
            return labels
        return (labels - self._target_mean) / self._target_deviation

    def project(self, batch: Batch) -> Tensor:
        """Return the classifier's first step [n, P], which does not depend on the arcs."""
        inputs = batch.classifier_inputs
        first = self.module.classifier.first
        rate = self.module.config.dropout
        if first.training and rate:
            inputs = dropped(inputs, rate) if torch.is_tensor(inputs) else inputs.dropout(rate)
        projected: Tensor = first.project(inputs)
        return projected

    def classify(self, batch: Batch, mask: Tensor | None = None, projected: Tensor | None = None) -> Tensor:
        """Return the centres' logits [T, C] under `mask` [e]. `projected` is what `project` gives, if that is known."""
        if projected is None:
            projected = self.project(batch)
        if mask is not None and not batch.keeps_shape:
            # A dropped arc passes on no gradient, so it need not be computed.
            batch = batch.only(mask > 0)
            mask = mask[mask > 0]
        # Under a count of arcs for each node, a retained arc stands for itself, sampled or not.
        if batch.multiplicity is not None and (mask is None or self.module.config.share):
            mask = batch.multiplicity if mask is None else mask * batch.multiplicity
        logits: Tensor = self.module.classifier.forward(
            projected, batch.edge_index, mask, batch.arc_columns, batch.extents
        ).logits
        return logits

    def train_on_labels(
        self,
        stage: str,
        parameters: Iterable[nn.Parameter],
        logits: Logits,
        anneal: bool = True,
        penalty: Callable[[], Tensor | float] = _no_penalty,
        undecayed: Iterable[nn.Parameter] = (),
        effort: float = 1,
        period: int = 0,
    ) -> None:
        """Train on the training labels, and keep the weights with the lowest validation loss.

        Args:
            stage: What the progress report calls this.
            parameters: The weights to train, with weight decay.
            logits: Runs the model, in training and in validation.
            anneal: Whether the learning rate falls along a cosine, with gradients that are clipped.
            penalty: Is added to the loss after each call of `logits`.
            undecayed: More weights to train, without weight decay.
            effort: A factor on the number of steps and on the learning rate.
            period: If `logits` does the same at steps that are so many apart, a GPU can replay them.
        """
        module = self.module
        config = module.config
        steps = math.ceil(effort * config.epochs)
        rate = effort * config.learning_rate
        optimiser = Optimiser(parameters, rate, config.weight_decay, undecayed, clips=anneal, muon=config.muon)
        replays = bool(period) and self.can_replay
        next_batch = self._training_batches(keeps_shape=replays)
        validate_every = _VALIDATE_SAMPLED_EVERY if self.batches.sampled else _VALIDATE_EVERY

        def learn(step: int) -> None:
            batch = next_batch()
            loss = self._training_loss(logits(batch, step), self.labels(batch))
            optimiser.step(loss + penalty() + self._lasso())

        take_step = Replayed(learn, period, self.device) if replays else learn
        best_loss = torch.inf
        best_step = 0
        best_state = None
        for step in range(1, steps + 1):
            module.train()
            falling = (1 + math.cos(math.pi * (step - 1) / steps)) / 2 if anneal else 1
            optimiser.rate.fill_(rate * falling)
            take_step(step)
            self.report(stage, step, steps)
            if step % validate_every and step < steps:
                continue

            module.eval()
            with torch.no_grad():
                loss = self.task.loss(logits(self.validation, step), self.labels(self.validation), self.class_weights)
                validation_loss = float(loss + penalty() + self._lasso() + self._loss_without_edges())
            if validation_loss < best_loss:
                best_loss = validation_loss
                best_step = step
                best_state = {name: value.clone() for name, value in module.state_dict().items()}
            elif step - best_step >= config.patience:
                self.report(stage, step, step)
                break
        if best_state is None:
            raise InputError("Training diverged: the loss is not a number. Lower learning_rate.")
        module.load_state_dict(best_state)

    @torch.no_grad()
    def calibrate_probabilities(self) -> None:
        """Dropout leaves a classifier less sure than it has a right to be. Class weights are undone in `finish`."""
        self.module.eval()
        if self.task.has_classes and self.module.config.dropout and not self.is_balanced:
            _, gain = best_logit_scale(self.classify(self.validation), self.labels(self.validation))
            self.module.classifier.gain.fill_(gain)

    @torch.no_grad()
    def fix_thresholds(self) -> Tensor:
        """Fix what the selector measures on the training graph, and return the served scores [L] of its arcs."""
        module = self.module.eval()
        batches = self.batches
        arcs = batches.arcs.to(self.device)
        selecting = module.selecting_in_context(batches.x, batches.degree, arcs.edge_index, batches.arc_columns)
        module.selector.calibrate(selecting, arcs, batches.arc_columns)
        return module.selector.scores(selecting, arcs.edge_index, attributes=batches.arc_columns)

    @torch.no_grad()
    def finish(self, scores: Tensor) -> None:
        """Take the class weights out of the probabilities again, or give a numeric target its unit back.

        Args:
            scores: [L], from `fix_thresholds`.
        """
        module = self.module.eval()
        if self.class_weights is None:
            module.classifier.rescale(self._target_deviation, torch.tensor([self._target_mean], device=self.device))
        elif self.is_balanced:
            batch = self.validation
            mask = module.selector.mask(scores[batch.arcs], batch.edge_index[1], module.config.budget)
            logits = torch.stack([self.classify(batch), self.classify(batch, mask.float())])
            module.classifier.rescale(*unweighting(logits, self.labels(batch), self.class_weights))

    def _validation_nodes(self) -> Tensor:
        nodes = self.graph.rows("val")
        if not len(nodes):
            nodes = self.training_nodes
        # A sample must still hold some members of a rare class.
        most = 10 * _SAMPLED_VALIDATION_NODES if self.is_balanced else _SAMPLED_VALIDATION_NODES
        if self.batches.sampled and len(nodes) > most:
            return nodes[torch.randperm(len(nodes), device="cpu")[:most]]
        return nodes

    def _weights_for_background(self, labels: Tensor) -> Tensor | None:
        """Return class weights [C] under which the `background` class outweighs every other, if one is named."""
        background = self.module.config.background
        if background is None:
            return None
        position = self.graph.class_position(background)
        sizes = labels.bincount(minlength=len(self.graph.classes)).float()
        own_size = max(float(sizes[position]), 1)
        sizes[position] = 0
        weights = torch.ones_like(sizes)
        weights[position] = max(_BACKGROUND_LEAD * float(sizes.max()) / own_size, 1)
        return weights.to(self.device)

    def _training_batches(self, keeps_shape: bool) -> Callable[[], Batch]:
        """Return a source of batches. With class weights, a node's chance to be drawn is its class's weight."""
        nodes = self.training_nodes
        if not self.batches.sampled:
            whole = self.batches.around(nodes)._replace(keeps_shape=keeps_shape)
            return lambda: whole
        if self.class_weights is None or not self.is_balanced:
            return lambda: self.batches.drawn(nodes)
        chances = self.class_weights.cpu()[self.graph.y[nodes]].double().cumsum(0)
        return lambda: self.batches.drawn(nodes, chances)

    def _training_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.class_weights is None or not self.is_balanced:
            return self.task.loss(logits, labels, self._background_weights)
        # A batch holds more than its share of a rare class, so it gets only what is left of the class's weight.
        num_classes = len(self.class_weights)
        in_batch = labels.bincount(minlength=num_classes).clamp(min=1)
        return self.task.loss(logits, labels, self.class_weights * self._class_sizes / in_batch)

    def _loss_without_edges(self) -> Tensor | float:
        """Without features, one verdict stands for *no evidence*, and it wavers from step to step.

        If weights were kept under which it is a rare class, the selector would explain that class by dropping edges.
        """
        if not self.graph.featureless or self.module.config.recipe != "sealed":
            return 0.0
        batch = self.validation
        logits = self.classify(batch, torch.zeros(len(batch.arcs), device=self.device))
        return self._training_loss(logits, self.labels(batch))

    def _lasso(self) -> Tensor | float:
        """Drive an input's weights to 0 together, since a few dozen positives cannot outvote many idle columns."""
        strength = self.module.config.lasso
        if not strength:
            return 0.0
        first = self.module.classifier.first
        groups = list(first.weight.split(first.size, dim=1))
        if first.edge_weight is not None:
            groups.append(first.edge_weight)
        if first.counter is not None:
            groups.append(first.counter.of_totals.weight.T)
            if first.counter.gate is not None:
                groups.append(first.counter.gate.weight.T)
        return strength * torch.cat([group.norm(dim=1) for group in groups]).sum()
