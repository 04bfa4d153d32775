"""Training masked attention: what MapSelect's recipes and its baselines share.

A step reads only the computation graph of the nodes that it learns from: all of it, or with `batch_size` a sample.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from glassgraph.data import Graph
from glassgraph.data.core.features import sparse_rows
from glassgraph.data.core.neighbourhood import Adjacency, Sampler
from glassgraph.errors import InputError
from glassgraph.mapselect.layer import Messages
from glassgraph.mapselect.module import MaskedAttention
from glassgraph.metrics.calibration import best_gain, class_weights, unweighting
from glassgraph.ops.attention import dropped
from glassgraph.ops.sparse import SparseRows
from glassgraph.progress import Report

_SPARSE_BELOW = 0.4
_VALIDATE_EVERY = 5
_SAMPLED_VALIDATE_EVERY = 20
_SAMPLED_VALIDATION = 2500


class View(NamedTuple):
    """Some centres with their computation graph, on the device. The fields are those of a `Neighbourhood`."""

    nodes: Tensor
    links: Tensor
    edge_index: Tensor
    centres: int
    receivers: int
    inner: int
    attributes: Tensor | None
    selector_inputs: Tensor | SparseRows
    classifier_inputs: Tensor | SparseRows

    def only(self, kept: Tensor) -> "View":
        return self._replace(
            links=self.links[kept],
            edge_index=self.edge_index[:, kept],
            inner=int(kept[: self.inner].sum()),
            attributes=None if self.attributes is None else self.attributes[kept],
        )


@final
class Trainer:
    """It holds no test label and no ground-truth edge."""

    def __init__(self, module: MaskedAttention, graph: Graph, report: Report) -> None:
        self.module, self.config, self.report, self.graph = module, module.config, report, graph
        self.device = device = module.classifier.gain.device
        self.x, self.degree = graph.x.to(device), graph.degree.to(device)
        self.links = module.links(graph.edge_index, graph.num_nodes)
        self.adjacency = Adjacency(graph, self.links.edge_index)
        self.train_rows = graph.rows("train")
        self.val_rows = graph.rows("val") if len(graph.rows("val")) else self.train_rows
        self.weights = class_weights(graph.y[self.train_rows], len(graph.classes), self.config.balance).to(device)
        edge_x = None if graph.edge_x is None else graph.edge_x.to(device)
        module.inputs.measure(self.x, self.degree, self.train_rows.to(device), edge_x)
        self.attributes = module.inputs.for_links(self.links.to(device), edge_x) if module.inputs.link_size else None
        self.sampled = self.config.batch_size > 0
        self.random = np.random.default_rng(int(torch.randint(2**31, (), device="cpu")))

    def view(self, centres: Tensor, reused: bool = True) -> View:
        sampler = Sampler(self.config.fanout, self.random) if self.sampled else None
        near = self.adjacency.around(centres.numpy(), sampler)
        nodes, links, edge_index = (part.to(self.device) for part in near[:3])
        x, degree, module = (
            sparse_rows(self.x, nodes) if self.x.is_sparse_csr else self.x[nodes],
            self.degree[nodes],
            self.module,
        )
        inputs = module.selector_inputs(x, degree), module.inputs.for_classifier(x, degree)
        selecting, classifying = (_compact(part) if reused or part.is_sparse else part for part in inputs)
        attributes = None if self.attributes is None else self.attributes[links]
        return View(
            nodes, links, edge_index, near.centres, near.receivers, near.inner, attributes, selecting, classifying
        )

    def batch(self, rows: Tensor, chances: Tensor | None = None) -> View:
        """Of `batch_size` draws from `rows`. A row that is drawn twice counts once."""
        if chances is None:
            drawn = self.random.choice(len(rows), min(self.config.batch_size, len(rows)), replace=False)
        else:
            drawn = np.searchsorted(chances.numpy(), self.random.random(self.config.batch_size) * float(chances[-1]))
        return self.view(rows[np.unique(drawn)], reused=False)

    @cached_property
    def whole(self) -> View:
        """Every node as a centre, so that local and global positions are the same."""
        return self.view(torch.arange(self.graph.num_nodes, device="cpu"))

    @cached_property
    def validation(self) -> View:
        rows = self.val_rows
        if self.sampled and len(rows) > _SAMPLED_VALIDATION:
            rows = rows[
                torch.randperm(len(rows), device="cpu")[: _SAMPLED_VALIDATION * (10 if self.config.balance else 1)]
            ]
        return self.view(rows)

    def labels(self, view: View) -> Tensor:
        return self.graph.y[view.nodes[: view.centres].cpu()].to(self.device)

    def scores(self, view: View, temperature: float) -> Tensor:
        selector = self.module.selector
        return selector.scores(selector.project(view.selector_inputs), view.edge_index, temperature, view.attributes)

    def mask(self, view: View, budget: float, temperature: float) -> Tensor:
        """[e]. A share of all edges is taken of the whole graph's, unless training is sampled."""
        wide = self.whole if self.config.scope == "global" and not self.sampled else view
        mask = self.module.selector.mask(self.scores(wide, temperature), wide.edge_index[1], budget)
        return mask if wide is view else mask.index_select(0, view.links)

    def messages(self, view: View) -> Messages:
        inputs, rate, first = view.classifier_inputs, self.config.dropout, self.module.classifier.first
        if first.training and rate:
            inputs = dropped(inputs, rate) if isinstance(inputs, Tensor) else inputs.dropout(rate)
        return first.messages(first.project(inputs), view.edge_index, view.receivers, view.attributes)

    def classify(self, view: View, mask: Tensor | None = None, messages: Messages | None = None) -> Tensor:
        """The centres' logits under `mask` [e], from the view's `messages` if they are known."""
        if mask is not None and messages is None:
            # A dropped link passes on no gradient, so it need not be computed.
            view, mask = view.only(mask > 0), mask[mask > 0]
        inner = view.edge_index[:, : view.inner]
        logits: Tensor = self.module.classifier(
            messages or self.messages(view), inner, mask, view.centres, view.attributes
        ).logits
        return logits

    def train_on_labels(
        self,
        stage: str,
        parameters: Iterable[nn.Parameter],
        logits: Callable[[View, int], Tensor],
        decay: bool,
        penalty: Callable[[], Tensor | float] = float,
        undecayed: Iterable[nn.Parameter] = (),
    ) -> None:
        """Adam on the training labels; keeps the weights with the lowest validation loss, `penalty` included."""
        config, module, weights = self.config, self.module, list(parameters)
        optimiser = torch.optim.Adam(weights, config.learning_rate, weight_decay=config.weight_decay)
        optimiser.add_param_group({"params": list(undecayed), "weight_decay": 0})
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, config.epochs)
        known = self.graph.y[self.train_rows]
        chances = self.weights.cpu()[known].double().cumsum(0) if config.balance else None
        fixed, best, best_step, best_state = None if self.sampled else self.view(self.train_rows), torch.inf, 0, None
        for step in range(1, config.epochs + 1):
            module.train()
            optimiser.zero_grad()
            view = fixed or self.batch(self.train_rows, chances)
            labels = self.labels(view)
            # A batch holds more than its share of a rare class, and gets only what is left of the weights.
            shares = self.weights * known.bincount(minlength=len(self.weights)).to(self.device)
            left = shares / labels.bincount(minlength=len(shares)).clamp(min=1) if config.balance else None
            (cross_entropy(logits(view, step), labels, left) + penalty() + self._lasso()).backward()
            if decay:
                nn.utils.clip_grad_norm_(weights, 2.0)
            optimiser.step()
            if decay:
                schedule.step()
            self.report(stage, step, config.epochs)
            if step % (_SAMPLED_VALIDATE_EVERY if self.sampled else _VALIDATE_EVERY) and step < config.epochs:
                continue
            module.eval()
            with torch.no_grad():
                held_out = logits(self.validation, step)
                loss = float(
                    cross_entropy(held_out, self.labels(self.validation), self.weights) + penalty() + self._lasso()
                )
            if loss < best:
                best, best_step, best_state = loss, step, deepcopy(module.state_dict())
            elif step - best_step >= config.patience:
                self.report(stage, step, step)
                break
        if best_state is None:
            raise InputError("Training diverged: the loss is not a number. Lower learning_rate.")
        module.load_state_dict(best_state)

    def _lasso(self) -> Tensor | float:
        """Drives an input's weights to 0 together. A few dozen positives cannot outvote many idle columns."""
        first = self.module.classifier.first
        if not self.config.lasso:
            return 0.0
        rows = [*first.weight.split(first.heads * first.width, dim=1), first.edge_weight]
        return self.config.lasso * torch.cat([part.norm(dim=1) for part in rows if part is not None]).sum()

    @torch.no_grad()
    def calibrate_probabilities(self) -> None:
        """Dropout leaves a classifier less sure than it has a right to be."""
        self.module.eval()
        self.module.classifier.gain.fill_(best_gain(self.classify(self.validation), self.labels(self.validation))[1])

    @torch.no_grad()
    def finish(self) -> None:
        """Fix the selector's thresholds, and take the class weights out of the probabilities again."""
        module, selector, links = self.module.eval(), self.module.selector, self.links.to(self.device)
        selecting = module.selecting(self.x, self.degree)
        selector.calibrate(selecting, links.edge_index, self.attributes, links)
        if self.config.balance:
            view = self.validation
            scores = selector.scores(selecting, links.edge_index, attributes=self.attributes)[view.links]
            masks = [selector.mask(scores, view.edge_index[1], b) for b in (selector.everything, self.config.budget)]
            logits = torch.stack([self.classify(view, mask.float()) for mask in masks])
            gain, offsets = unweighting(logits, self.labels(view), self.weights)
            module.classifier.gain.mul_(gain)
            module.classifier.second.bias.add_(offsets / module.classifier.gain)


def _compact(inputs: Tensor) -> Tensor | SparseRows:
    return (
        SparseRows.of(inputs) if inputs.is_sparse or inputs.count_nonzero() < _SPARSE_BELOW * inputs.numel() else inputs
    )
