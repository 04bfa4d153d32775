"""The classifier: a few masked GATv2 layers."""

from collections.abc import Sequence
from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from glassgraph.graph.neighbourhood import LayerExtent
from glassgraph.methods.mapselect.classifier.config import AttentionConfig
from glassgraph.methods.mapselect.classifier.layer import LinkSizes, MaskedGATv2, Messages, rows
from glassgraph.ops.attention import PerEdge, dropped

# Checkpoints store the layers' weights under these names.
_LAYER_NAMES = ("first", "second", "third", "fourth")


class Pass(NamedTuple):
    """The result of one run of the classifier.

    Attributes:
        logits: [T, ..., C].
        attention: That of each layer.
        embedding: [T, ..., F], the last layer's outputs.
    """

    logits: Tensor
    attention: tuple[PerEdge, ...]
    embedding: Tensor


@final
class Classifier(nn.Module):
    """Predicts a node's class or value from the links that a mask retains. A link with mask 0 has no effect at all.

    Without counting, this is a plain GATv2 whose last layer has one head and gives the logits. With counting, all
    layers are alike, and a linear head follows them.

    Args:
        inputs: The number of inputs for a node.
        outputs: The number of logits, C.
        config: The depth, the widths and the rest.
        links: The columns that describe a link.
        alpha: Above 1, α-entmax takes the place of softmax.

    Attributes:
        gain: A factor on the logits, which calibrates the probabilities, or gives a numeric target its unit.
    """

    gain: Tensor
    first: MaskedGATv2

    def __init__(self, inputs: int, outputs: int, config: AttentionConfig, links: LinkSizes, alpha: float = 1) -> None:
        super().__init__()
        self.hops = config.depth
        self.dropout = config.dropout
        counting = bool(config.counting)
        for depth, name in enumerate(_LAYER_NAMES[: self.hops], start=1):
            gives_logits = depth == self.hops and not counting
            layer = MaskedGATv2(
                inputs,
                heads=1 if gives_logits else config.heads,
                width=outputs if gives_logits else config.width,
                root=config.root,
                dropout=config.dropout,
                links=links,
                keep_self_loops=config.keep_self_loops,
                alpha=alpha,
                counting=counting,
            )
            self.add_module(name, layer)
            inputs = layer.size
        self.head = nn.Linear(inputs, outputs) if counting else None
        self.register_buffer("gain", torch.ones(()))

    @property
    def layers(self) -> list[MaskedGATv2]:
        return [getattr(self, name) for name in _LAYER_NAMES[: self.hops]]

    def forward(
        self,
        projected: Tensor,
        edge_index: Tensor,
        mask: Tensor | None,
        link_columns: Tensor | None = None,
        extents: Sequence[LayerExtent] | None = None,
        first_messages: Messages | None = None,
    ) -> Pass:
        """Run all layers.

        Args:
            projected: [N, ..., P], the first layer's projection of the nodes' inputs.
            edge_index: [2, E].
            mask: [E, ...], from 0 to 1. None keeps every link.
            link_columns: [E, A], if links have any.
            extents: How much each layer has to compute, as in `Subgraph.layer_extents`. By default, everything.
            first_messages: The first layer's messages, if they are known already. They do not depend on the mask.
        """
        attention = []
        hidden = projected
        for depth, (layer, extent) in enumerate(zip(self.layers, self._or_everything(extents), strict=True)):
            edges = slice(extent.edges)
            if depth:
                projected = layer.project(self._activated(hidden))
            if depth or first_messages is None:
                messages = layer.messages(projected, edge_index[:, edges], extent.receivers, rows(link_columns, edges))
            else:
                messages = first_messages
            hidden, layer_attention = layer.attend(messages, rows(mask, edges))
            attention.append(layer_attention)
        return Pass(self._logits(hidden), tuple(attention), hidden)

    def sweep(
        self,
        projected: Tensor,
        edge_index: Tensor,
        mask: Tensor | None,
        link_columns: Tensor | None = None,
        extents: Sequence[LayerExtent] | None = None,
    ) -> Pass:
        """Do what `forward` does, in bounded memory and without a gradient. The edges must be sorted by target."""
        attention = []
        hidden = projected
        for depth, (layer, extent) in enumerate(zip(self.layers, self._or_everything(extents), strict=True)):
            edges = slice(extent.edges)
            if depth:
                projected = layer.project(elu(hidden, inplace=True))
            hidden, layer_attention = layer.sweep(
                projected,
                edge_index[:, edges],
                rows(mask, edges),
                rows(link_columns, edges),
                extent.receivers,
            )
            attention.append(layer_attention)
        return Pass(self._logits(hidden), tuple(attention), hidden)

    @torch.no_grad()
    def rescale(self, factor: float, offsets: Tensor) -> None:
        """Make the logits `factor` times what they were, plus `offsets` [C]."""
        self.gain.mul_(factor)
        last = self.layers[-1] if self.head is None else self.head
        last.bias.add_(offsets / self.gain)

    def _or_everything(self, extents: Sequence[LayerExtent] | None) -> Sequence[LayerExtent]:
        return [LayerExtent()] * self.hops if extents is None else extents

    def _activated(self, hidden: Tensor) -> Tensor:
        return dropped(elu(hidden), self.dropout if self.training else 0.0)

    def _logits(self, hidden: Tensor) -> Tensor:
        if self.head is not None:
            hidden = self.head(self._activated(hidden))
        return self.gain * hidden
