"""MapSelect as an nn.Module: a selector, and a two-layer classifier that reads only what it keeps."""

from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, elu

from glassgraph.mapselect.config import MapSelectConfig
from glassgraph.mapselect.inputs import Inputs
from glassgraph.mapselect.layer import MaskedGATv2, Messages
from glassgraph.mapselect.selector import Selector
from glassgraph.ops.attention import PerEdge
from glassgraph.schema import DataInfo

_BLOCK = 8192


class Pass(NamedTuple):
    """Logits [T, ..., classes], and the attention of each layer."""

    logits: Tensor
    attention: tuple[PerEdge, PerEdge]


@final
class Classifier(nn.Module):
    """`gain` is a factor on the logits, which calibrates the probabilities."""

    gain: Tensor

    def __init__(self, inputs: int, classes: int, config: MapSelectConfig) -> None:
        super().__init__()
        self.dropout = config.dropout
        self.first = MaskedGATv2(inputs, config.heads, config.width, config.root, config.dropout)
        self.second = MaskedGATv2(config.heads * config.width, 1, classes, config.root, config.dropout)
        self.register_buffer("gain", torch.ones(()))

    def forward(
        self, messages: Messages, edge_index: Tensor, mask: Tensor | None, receivers: int | None = None
    ) -> Pass:
        """Run from the first layer's `messages` under `mask` [E, ...].

        The second layer reads the edges `edge_index` [2, E2], which are the first E2 of the first layer's,
        and which all end in the first `receivers` nodes.
        """
        hidden, first = self.first.attend(messages, mask)
        hidden = dropout(elu(hidden), self.dropout, self.training)
        messages = self.second.messages(self.second.project(hidden), edge_index, receivers)
        logits, second = self.second.attend(messages, None if mask is None else mask[: edge_index.shape[1]])
        return Pass(self.gain * logits, (first, second))


@final
class MapSelect(nn.Module):
    """Graph attention that keeps only a budget of edges."""

    def __init__(self, config: MapSelectConfig, data: DataInfo) -> None:
        super().__init__()
        self.config, self.directed = config, data.directed
        degrees = (2 if data.directed else 1) if config.structure or not data.features else 0
        self.inputs = Inputs(len(data.features), degrees)
        self.selector = Selector(self.inputs.selector_size, data.edges, data.directed, config)
        self.classifier = Classifier(self.inputs.classifier_size, len(data.classes), config)

    def forward(self, x: Tensor, edge_index: Tensor, budget: float | None = None) -> Tensor:
        """Logits [N, classes] from features [N, D] and edges [2, E] without self-loops or duplicates."""
        ends = edge_index.flip(0) if self.directed else edge_index[1:]
        degree = torch.stack([end.bincount(minlength=len(x)) for end in ends], dim=1)
        selecting, classifying = self.project(x, degree)
        budget = self.config.budget if budget is None else budget
        mask = self.selector.mask(self.selector.scores(selecting, edge_index), edge_index[1], budget)
        return self.classify(classifying, edge_index, mask.to(classifying.dtype)).logits

    def project(self, x: Tensor, degree: Tensor) -> tuple[Tensor, Tensor]:
        """The selector's and the classifier's first linear step, [N, P] each.

        The selector's is in float64: its scores are divided by 1e-3, and tied edges must stay tied.
        """
        blocks = list(zip(x.split(_BLOCK), degree.split(_BLOCK), strict=True))
        selecting = [self.selector.project(self.inputs.for_selector(x.double(), d)) for x, d in blocks]
        classifying = [self.classifier.first.project(self.inputs.for_classifier(x, d)) for x, d in blocks]
        return torch.cat(selecting), torch.cat(classifying)

    def classify(self, projected: Tensor, edge_index: Tensor, mask: Tensor | None) -> Pass:
        """The classifier on a whole graph, from its projection [N, P]."""
        result: Pass = self.classifier(self.classifier.first.messages(projected, edge_index), edge_index, mask)
        return result
