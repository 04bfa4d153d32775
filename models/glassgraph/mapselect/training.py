"""The two training recipes. Neither reads test labels or ground-truth edges."""

import math
from collections.abc import Callable, Iterable
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout

from glassgraph.data import Graph
from glassgraph.errors import InputError
from glassgraph.mapselect.module import MapSelect
from glassgraph.mapselect.selector import TRAINING_TEMPERATURE
from glassgraph.metrics.calibration import best_gain
from glassgraph.ops.sparse import SparseRows
from glassgraph.progress import Report

_FIRST_TEMPERATURE = 2.0
_SPARSE_BELOW = 0.4
_VALIDATE_EVERY = 5


def fit(module: MapSelect, graph: Graph, report: Report) -> None:
    """Train `module` in place, on the device that it is on, drawing from torch's global generator."""
    trainer = _Trainer(module, graph, report)
    if module.config.recipe == "paper":
        trainer.train_jointly()
    else:
        trainer.train_classifier()
        if module.config.dropout:
            trainer.calibrate_probabilities()
        if graph.num_edges:
            trainer.train_selector()
    trainer.calibrate_selector()
    module.eval()


class _Trainer:
    def __init__(self, module: MapSelect, graph: Graph, report: Report) -> None:
        self.module, self.config, self.report = module, module.config, report
        device = module.selector.weight.device
        self.x, self.degree = graph.x.to(device), graph.degree.to(device)
        self.edge_index = graph.edge_index.to(device)
        train, val = graph.rows("train"), graph.rows("val")
        val = val if len(val) else train
        self.train_rows, self.train_labels = train.to(device), graph.y[train].to(device)
        self.val_rows, self.val_labels = val.to(device), graph.y[val].to(device)
        module.inputs.measure(self.x, self.degree, self.train_rows)
        self.selector_inputs = _compact(module.inputs.for_selector(self.x, self.degree))
        self.classifier_inputs = _compact(module.inputs.for_classifier(self.x, self.degree))

    @torch.no_grad()
    def calibrate_probabilities(self) -> None:
        """Dropout leaves a classifier less sure than it has a right to be."""
        self.module.eval()
        logits = self._classify(self.edge_index, None)[self.val_rows]
        self.module.classifier.gain.fill_(best_gain(logits, self.val_labels)[1])

    @torch.no_grad()
    def calibrate_selector(self) -> None:
        self.module.selector.calibrate(self.module.project(self.x, self.degree)[0], self.edge_index)

    def train_classifier(self) -> None:
        """Stage 1. Half of the steps lose edges at a random rate, so that the classifier copes with any budget."""

        def logits(step: int) -> Tensor:
            edges = self.edge_index
            if self.module.training and step % 2:
                draws = torch.rand(edges.shape[1] + 1, device=edges.device)
                edges = edges[:, draws[1:] > draws[0]]
            return self._classify(edges, None)

        self._train_on_labels("Classifier", self.module.classifier.parameters(), logits, decay=True)

    def train_jointly(self) -> None:
        """The paper's recipe: selector and classifier together, on the labels, at one budget."""

        def logits(step: int) -> Tensor:
            # The threshold is that of the current scores, also while validating.
            self.module.selector.train()
            return self._classify(self.edge_index, self._mask(self.config.budget, TRAINING_TEMPERATURE))

        self._train_on_labels("Joint training", self.module.parameters(), logits, decay=False)

    def train_selector(self) -> None:
        """Stage 2. The frozen classifier's masked prediction is to match its full one, on every node."""
        config, selector, classifier = self.config, self.module.selector, self.module.classifier
        classifier.eval().requires_grad_(False)
        messages = classifier.first.messages(classifier.first.project(self.classifier_inputs), self.edge_index)
        wanted = (config.sharpen * classifier(messages, self.edge_index, None).logits).softmax(-1)

        def loss(budget: float, temperature: float) -> Tensor:
            return cross_entropy(classifier(messages, self.edge_index, self._mask(budget, temperature)).logits, wanted)

        steps, results = config.selector_epochs, []
        for restart in range(config.restarts):
            selector.train().reset_parameters()
            optimiser = torch.optim.Adam(selector.parameters(), config.selector_learning_rate)
            for step, draw in enumerate(torch.rand(steps, device="cpu").tolist()):
                cooling = (TRAINING_TEMPERATURE / _FIRST_TEMPERATURE) ** (step / max(steps - 1, 1))
                optimiser.zero_grad()
                loss(self._budget(draw), _FIRST_TEMPERATURE * cooling).backward()
                optimiser.step()
                self.report("Selector", restart * steps + step + 1, config.restarts * steps)
            with torch.no_grad():
                final = sum(float(loss(self._budget((k + 0.5) / 10), TRAINING_TEMPERATURE / 10)) for k in range(10))
            results.append((final, deepcopy(selector.state_dict())))
        selector.load_state_dict(min(results, key=lambda result: result[0])[1])
        classifier.requires_grad_(True)

    def _budget(self, quantile: float) -> float:
        """Budgets to train on. Tight ones come up most, since that is where the choice of edges matters."""
        if self.config.share:
            return 0.08 * math.pow(7.5, quantile)
        return float(int(5**quantile))

    def _mask(self, budget: float, temperature: float) -> Tensor:
        selector = self.module.selector
        scores = selector.scores(selector.project(self.selector_inputs), self.edge_index, temperature)
        return selector.mask(scores, self.edge_index[1], budget)

    def _classify(self, edge_index: Tensor, mask: Tensor | None) -> Tensor:
        inputs, rate = self.classifier_inputs, self.config.dropout
        if self.module.training and rate:
            inputs = dropout(inputs, rate) if isinstance(inputs, Tensor) else inputs.dropout(rate)
        return self.module.classify(self.module.classifier.first.project(inputs), edge_index, mask).logits

    def _train_on_labels(
        self, stage: str, parameters: Iterable[nn.Parameter], logits: Callable[[int], Tensor], decay: bool
    ) -> None:
        """Adam on the training labels; keeps the weights with the lowest validation loss."""
        config, module, weights = self.config, self.module, list(parameters)
        optimiser = torch.optim.Adam(weights, config.learning_rate, weight_decay=config.weight_decay)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, config.epochs)
        best, best_step, best_state = torch.inf, 0, None
        for step in range(1, config.epochs + 1):
            module.train()
            optimiser.zero_grad()
            cross_entropy(logits(step).index_select(0, self.train_rows), self.train_labels).backward()
            if decay:
                nn.utils.clip_grad_norm_(weights, 2.0)
            optimiser.step()
            if decay:
                schedule.step()
            self.report(stage, step, config.epochs)
            if step % _VALIDATE_EVERY and step < config.epochs:
                continue
            module.eval()
            with torch.no_grad():
                loss = float(cross_entropy(logits(step)[self.val_rows], self.val_labels))
            if loss < best:
                best, best_step, best_state = loss, step, deepcopy(module.state_dict())
            elif step - best_step >= config.patience:
                self.report(stage, step, step)
                break
        if best_state is None:
            raise InputError("Training diverged: the loss is not a number. Lower learning_rate.")
        module.load_state_dict(best_state)


def _compact(inputs: Tensor) -> Tensor | SparseRows:
    return SparseRows.of(inputs) if inputs.count_nonzero() < _SPARSE_BELOW * inputs.numel() else inputs
