"""The classifier: a few masked GATv2 layers."""

from collections.abc import Sequence
from functools import partialmethod
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.graph.neighbourhood import LayerExtent
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.nn.conv import ArcSizes, MaskedGATv2, rows
from glassgraph.ops.arrays import Array, elu, linear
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

    logits: Array
    attention: tuple[PerEdge, ...]
    embedding: Array

    def mean_attention(self) -> list[PerEdge]:
        """Return each layer's attention averaged over its heads, in NumPy."""
        return [PerEdge(*map(_mean_of_heads, layer)) for layer in self.attention]


def _mean_of_heads(attention: Array) -> Array:
    if isinstance(attention, np.ndarray):
        return attention.sum(-1) / attention.shape[-1]
    return attention.mean(-1).cpu().numpy()


@final
class Classifier(nn.Module):
    """Predicts a node's class or value from the arcs that a mask retains. An arc with mask 0 has no effect at all.

    Without counting, this is a plain GATv2 whose last layer has one head and gives the logits. With counting, all
    layers are alike, and a linear head follows them.

    Args:
        inputs: The number of inputs for a node.
        outputs: The number of logits, C.
        config: The depth, the widths and the rest.
        arcs: The columns that describe an arc.
        alpha: Above 1, α-entmax takes the place of softmax.

    Attributes:
        gain: A factor on the logits, which calibrates the probabilities, or gives a numeric target its unit.
    """

    gain: Tensor
    first: MaskedGATv2

    def __init__(self, inputs: int, outputs: int, config: AttentionConfig, arcs: ArcSizes, alpha: float = 1) -> None:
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
                arcs=arcs,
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
        projected: Array,
        edge_index: Array,
        mask: Array | None,
        arc_columns: Array | None = None,
        extents: Sequence[LayerExtent] | None = None,
        in_stretches: bool = False,
    ) -> Pass:
        """Run all layers: on tensors, or on NumPy arrays if this is a copy from `ops.arrays.in_numpy`.

        Args:
            projected: [N, ..., P], the first layer's projection of the nodes' inputs.
            edge_index: [2, E].
            mask: [E, ...], from 0 to 1. None keeps every arc.
            arc_columns: [E, A], if arcs have any.
            extents: How much each layer has to compute, as in `Subgraph.layer_extents`. By default, everything.
            in_stretches: Run in bounded memory and without a gradient. The edges must be sorted by target.
        """
        layers = self.layers
        attention = []
        for depth, (layer, extent) in enumerate(zip(layers, extents or [LayerExtent()] * self.hops, strict=True)):
            edges = slice(extent.edges)
            ends = edge_index[:, edges]
            columns = rows(arc_columns, edges)
            if in_stretches:
                hidden, weights = layer.sweep(projected, ends, rows(mask, edges), columns, extent.receivers)
            else:
                messages = layer.messages(projected, ends, extent.receivers, columns)
                hidden, weights = layer.attend(messages, rows(mask, edges))
            attention.append(weights)
            if depth + 1 < self.hops:
                projected = layers[depth + 1].project(self._activated(hidden))
        logits = hidden if self.head is None else linear(self.head, self._activated(hidden))
        return Pass(self.gain * logits, tuple(attention), hidden)

    sweep = partialmethod(forward, in_stretches=True)

    @torch.no_grad()
    def rescale(self, factor: float, offsets: Tensor) -> None:
        """Make the logits `factor` times what they were, plus `offsets` [C]."""
        self.gain.mul_(factor)
        last = self.layers[-1] if self.head is None else self.head
        last.bias.add_(offsets / self.gain)

    def _activated(self, hidden: Array) -> Array:
        return dropped(elu(hidden), self.dropout if self.training else 0.0)
