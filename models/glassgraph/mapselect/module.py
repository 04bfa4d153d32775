"""MapSelect as an nn.Module: a selector, and a two-layer classifier that reads only what it keeps."""

import warnings
from abc import ABC
from collections.abc import Callable
from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from glassgraph.data.core.features import dense_rows, sparse_rows
from glassgraph.mapselect.budgeting import Budgeting
from glassgraph.mapselect.config import AttentionConfig, MapSelectConfig
from glassgraph.mapselect.inputs import Inputs
from glassgraph.mapselect.layer import MaskedGATv2, Messages
from glassgraph.mapselect.links import Links, links_of
from glassgraph.mapselect.selector import Selector
from glassgraph.ops.attention import PerEdge, dropped
from glassgraph.schema import DataInfo

_BLOCK_CELLS = 2_000_000


class Pass(NamedTuple):
    """Logits [T, ..., classes], and the attention of each layer."""

    logits: Tensor
    attention: tuple[PerEdge, PerEdge]


@final
class Classifier(nn.Module):
    """`gain` is a factor on the logits, which calibrates the probabilities."""

    gain: Tensor

    def __init__(
        self,
        inputs: int,
        classes: int,
        config: AttentionConfig,
        attributes: int = 0,
        two_way: bool = False,
        alpha: float = 1,
    ) -> None:
        super().__init__()
        self.dropout = config.dropout
        shared = config.root, config.dropout, attributes, config.keep_self_loops, alpha, two_way
        self.first = MaskedGATv2(inputs, config.heads, config.width, *shared)
        self.second = MaskedGATv2(config.heads * config.width, 1, classes, *shared)
        self.register_buffer("gain", torch.ones(()))

    def forward(
        self,
        messages: Messages,
        edge_index: Tensor,
        mask: Tensor | None,
        receivers: int | None = None,
        attributes: Tensor | None = None,
    ) -> Pass:
        """Run from the first layer's `messages` under `mask` [E, ...], with the links' `attributes` [E, A].

        The second layer reads the edges `edge_index` [2, E2], which are the first E2 of the first layer's,
        and which all end in the first `receivers` nodes.
        """
        hidden, first = self.first.attend(messages, mask)
        hidden = dropped(elu(hidden), self.dropout * self.training)
        mask, attributes = (None if part is None else part[: edge_index.shape[1]] for part in (mask, attributes))
        messages = self.second.messages(self.second.project(hidden), edge_index, receivers, attributes)
        logits, second = self.second.attend(messages, mask)
        return Pass(self.gain * logits, (first, second))

    def sweep(self, projected: Tensor, edge_index: Tensor, mask: Tensor | None, attributes: Tensor | None) -> Pass:
        """The same on a whole graph in bounded memory, without a gradient. Edges must be sorted by target."""
        hidden, first = self.first.sweep(projected, edge_index, mask, attributes)
        logits, second = self.second.sweep(self.second.project(elu(hidden, inplace=True)), edge_index, mask, attributes)
        return Pass(self.gain * logits, (first, second))


class MaskedAttention(nn.Module, ABC):
    """Graph attention under a mask. A subclass gives it a `selector` and a `classifier`."""

    selector: Budgeting
    classifier: Classifier

    def __init__(self, config: AttentionConfig, data: DataInfo) -> None:
        super().__init__()
        self.config, self.directed, self.two_way = config, data.directed, data.directed and config.both_ways
        degrees = (2 if data.directed else 1) if config.structure or not data.features else 0
        self.inputs = Inputs(len(data.features), degrees, config.robust, len(data.edge_columns), self.two_way)
        self.budgeted = data.edges + data.nodes * (not config.keep_self_loops)

    def forward(
        self, x: Tensor, edge_index: Tensor, budget: float | None = None, edge_x: Tensor | None = None
    ) -> Tensor:
        """Logits [N, classes] from features [N, D], edges [2, E] without self-loops or repeats, and their columns."""
        if edge_x is None and self.inputs.edge_columns:
            warnings.warn(
                "The model reads edge columns, and is given usual ones. Pass edge_x=graph.edge_x.", stacklevel=2
            )
        ends = edge_index.flip(0) if self.directed else edge_index[1:]
        degree = torch.stack([end.bincount(minlength=len(x)) for end in ends], dim=1)
        (selecting, classifying), links = self.project(x, degree), self.links(edge_index, len(x))
        attributes, budget = self.inputs.for_links(links, edge_x), self.config.budget if budget is None else budget
        scores = self.selector.scores(selecting, links.edge_index, attributes=attributes)
        mask = self.selector.mask(scores, links.edge_index[1], budget)
        return self.classify(classifying, links.edge_index, mask.to(classifying.dtype), attributes).logits

    def links(self, edge_index: Tensor, nodes: int) -> Links:
        return links_of(edge_index, nodes, self.two_way, not self.config.keep_self_loops)

    def selector_inputs(self, x: Tensor, degree: Tensor) -> Tensor:
        return (self.inputs.for_selector if self.selector.reads == "selector" else self.inputs.for_classifier)(
            x, degree
        )

    def project(self, x: Tensor, degree: Tensor) -> tuple[Tensor, Tensor]:
        """The selector's and the classifier's first linear step, [N, P] each.

        The selector's is in float64: its scores are divided by 1e-3, and tied edges must stay tied.
        """
        return self.selecting(x, degree), self.classifying(x, degree)

    def selecting(self, x: Tensor, degree: Tensor) -> Tensor:
        return _in_blocks(lambda x, degree: self.selector.project(self.selector_inputs(x.double(), degree)), x, degree)

    def classifying(self, x: Tensor, degree: Tensor) -> Tensor:
        return _in_blocks(lambda *block: self.classifier.first.project(self.inputs.for_classifier(*block)), x, degree)

    def classify(
        self, projected: Tensor, edge_index: Tensor, mask: Tensor | None, attributes: Tensor | None = None
    ) -> Pass:
        """The classifier on a whole graph, from its projection [N, P]."""
        messages = self.classifier.first.messages(projected, edge_index, None, attributes)
        result: Pass = self.classifier(messages, edge_index, mask, None, attributes)
        return result


def _in_blocks(project: Callable[[Tensor, Tensor], Tensor], x: Tensor, degree: Tensor) -> Tensor:
    size, rows_of = (
        max(_BLOCK_CELLS // ((200 if x.is_sparse_csr else x.shape[1]) + 32), 1),
        sparse_rows if x.is_sparse_csr else dense_rows,
    )
    first = project(rows_of(x, slice(0, size)), degree[:size])
    if len(x) <= size:
        return first
    whole = first.new_empty(len(x), first.shape[1])
    for start in range(0, len(x), size):
        rows = slice(start, start + size)
        whole[rows] = project(rows_of(x, rows), degree[rows]) if start else first
    return whole


@final
class MapSelect(MaskedAttention):
    """Graph attention that keeps only a budget of edges."""

    config: MapSelectConfig
    selector: Selector

    def __init__(self, config: MapSelectConfig, data: DataInfo) -> None:
        super().__init__(config, data)
        inputs = self.inputs
        self.selector = Selector(inputs.selector_size, self.budgeted, data.directed, config, inputs.link_size)
        self.classifier = Classifier(inputs.classifier_size, len(data.classes), config, inputs.link_size, self.two_way)
