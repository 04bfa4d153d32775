"""Graph attention under a budget, as an `nn.Module`: a selector, and a classifier that reads what it keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from glassgraph.edges.message_graph import Arcs, arcs_of
from glassgraph.errors import InputError
from glassgraph.graph.features import dense_rows, sparse_rows
from glassgraph.methods.mapselect.nn.budgeting import Budgeting
from glassgraph.methods.mapselect.nn.classifier import Classifier
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.nn.inputs import Inputs
from glassgraph.schema import DataInfo

_CELLS_AT_ONCE = 2_000_000
_ENTRIES_PER_SPARSE_ROW = 200


class MaskedAttention(nn.Module, ABC):
    """A selector and a classifier, which a subclass makes in `build`.

    Args:
        config: The settings. Training fills in those that it chooses.
        data: The training graph's description.

    Attributes:
        two_way: Whether messages also go against a directed graph's edges.
        num_budgeted: How many arcs of the training graph a global budget is a share of.
    """

    selector: Budgeting
    classifier: Classifier

    def __init__(self, config: AttentionConfig, data: DataInfo) -> None:
        super().__init__()
        self.config = config
        self.directed = data.directed
        self.two_way = data.directed and config.both_ways
        self.num_outputs = len(data.classes) or 1
        self.num_budgeted = data.edges if config.keep_self_loops else data.edges + data.nodes
        self.inputs = Inputs(config, data)
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Make an untrained `selector` and `classifier`, as `config` describes them."""

    def rebuild(self, **settings: Any) -> None:
        """Change some settings, and begin again with untrained weights on the same device."""
        device = self.classifier.gain.device
        self.config = self.config.model_copy(update=settings)
        # Weights are drawn on the CPU, so that a seed gives the same ones on every device.
        with torch.device("cpu"):
            self.build()
        self.to(device)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        budget: float | None = None,
        edge_x: Tensor | None = None,
    ) -> Tensor:
        """Select edges within a budget, and classify every node from them.

        Args:
            x: [N, D], the features in their own units.
            edge_index: [2, E], without self-loops or repeats.
            budget: By default, that of the settings.
            edge_x: [E, K], the edges' columns, if the training graph had any.

        Returns:
            [N, C], the logits.

        Example:
            >>> graph = model.graph
            >>> logits = model.module(graph.x, graph.edge_index, budget=2, edge_x=graph.edge_x)
        """
        if edge_x is None and self.inputs.edge_columns:
            raise InputError("The model reads edge columns. Pass them too, as in edge_x=graph.edge_x.")
        if budget is None:
            budget = self.config.budget
        order = (edge_index[1] * len(x) + edge_index[0]).argsort()
        edge_index = edge_index[:, order]
        degree = self._degree(edge_index, len(x))
        arcs = self.arcs(edge_index, len(x))
        arc_columns = self.inputs.for_arcs(arcs, None if edge_x is None else edge_x[order])

        selecting = self.selecting_in_context(x, degree, arcs.edge_index, arc_columns)
        scores = self.selector.scores(selecting, arcs.edge_index, attributes=arc_columns)
        projected = self.classifying(x, degree)
        mask = self.selector.mask(scores, arcs.edge_index[1], budget).to(projected.dtype)
        is_open = self.open_arcs(projected, arcs.edge_index, arc_columns)
        if is_open is not None:
            mask = mask * is_open
        logits: Tensor = self.classifier(projected, arcs.edge_index, mask, arc_columns).logits
        return logits

    def arcs(self, edge_index: Tensor, nodes: int) -> Arcs:
        """Return the arcs along which this model passes messages in a graph of that many `nodes`."""
        return arcs_of(edge_index, nodes, self.two_way, with_loops=not self.config.keep_self_loops)

    def selector_inputs(self, x: Tensor, degree: Tensor) -> Tensor:
        """Return the encoded features and degrees that the selector projects."""
        if self.selector.reads == "classifier":
            return self.inputs.for_classifier(x, degree)
        return self.inputs.for_selector(x, degree)

    def selecting(self, x: Tensor, degree: Tensor) -> Tensor:
        """Return the selector's first step [N, P], in float64: scores are stretched, and ties must stay ties."""
        return _in_blocks(lambda x, degree: self.selector.project(self.selector_inputs(x.double(), degree)), x, degree)

    def classifying(self, x: Tensor, degree: Tensor) -> Tensor:
        """Return the classifier's first step [N, P]."""
        first = self.classifier.first
        return _in_blocks(lambda x, degree: first.project(self.inputs.for_classifier(x, degree)), x, degree)

    def selecting_in_context(self, x: Tensor, degree: Tensor, edge_index: Tensor, arc_columns: Tensor | None) -> Tensor:
        """Return `selecting`, with what the selector's encoder makes of all arcs, if it has one."""
        selecting = self.selecting(x, degree)
        if self.selector.encoder is None:
            return selecting
        precise = self.selector.encoder
        if precise.gain.dtype != torch.float64:
            precise = deepcopy(precise).double().eval().requires_grad_(False)
        projected = _in_blocks(
            lambda x, degree: precise.first.project(self.inputs.for_classifier(x.double(), degree)),
            x.detach(),
            degree,
        )
        embedding = precise.sweep(projected, edge_index, None, arc_columns).embedding
        return selecting + self.selector.project_context(embedding)

    @torch.no_grad()
    def open_arcs(self, projected: Tensor, edge_index: Tensor, arc_columns: Tensor | None) -> Tensor | None:
        """Entmax drops arcs by itself. Return those [L] that some head of some layer attends to; None for softmax."""
        if self.classifier.first.alpha == 1:
            return None
        layers = self.classifier.sweep(projected, edge_index, None, arc_columns).attention
        return torch.cat([layer.edges for layer in layers], dim=1).any(1)

    def _degree(self, edge_index: Tensor, num_nodes: int) -> Tensor:
        source, target = edge_index
        ends = [target, source] if self.directed else [target]
        return torch.stack([end.bincount(minlength=num_nodes) for end in ends], dim=1)


def _in_blocks(project: Callable[[Tensor, Tensor], Tensor], x: Tensor, degree: Tensor) -> Tensor:
    """Apply `project` to some rows at a time, so that the encoded inputs of a large graph never exist all at once."""
    rows_of = sparse_rows if x.is_sparse_csr else dense_rows
    row_size = _ENTRIES_PER_SPARSE_ROW if x.is_sparse_csr else x.shape[1]
    block = max(_CELLS_AT_ONCE // (row_size + 32), 1)
    first = project(rows_of(x, slice(0, block)), degree[:block])
    if len(x) <= block:
        return first
    whole = first.new_empty(len(x), first.shape[1])
    whole[:block] = first
    for start in range(block, len(x), block):
        rows = slice(start, start + block)
        whole[rows] = project(rows_of(x, rows), degree[rows])
    return whole
