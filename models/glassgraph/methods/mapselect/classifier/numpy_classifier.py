"""`Classifier` on a few nodes in NumPy, along the retained links alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.edges.extras import AttentionFlow
from glassgraph.graph.neighbourhood import Positions, Subgraph
from glassgraph.methods.mapselect.classifier.frozen import FrozenModel
from glassgraph.methods.mapselect.classifier.numpy_layer import Floats, NumPyLayer, elu, linear
from glassgraph.methods.mapselect.classifier.ranked import SELF_LOOP, Inboxes

_ENTRIES_AT_ONCE = 100_000


class Reading(NamedTuple):
    """One pass of the classifier.

    Attributes:
        inboxes: Those of the nodes for which every layer was computed.
        logits: [n, C], of those nodes.
        attention: For each layer, that of at least the entries of `inboxes`, averaged over the heads.
        senders: The place among the pass's nodes of each entry's sender.
    """

    inboxes: Inboxes
    logits: Floats
    attention: list[Floats]
    senders: Positions

    def importance(self, steps: Sequence[Inboxes], num_nodes: int) -> NDArray[Any]:
        """Follow the attention back from the nodes of the first of `steps`, and return each node's share of it."""
        share: NDArray[Any] = np.ones(len(steps[0].nodes))
        for step, attention in zip(steps, reversed(self.attention), strict=True):
            entries = slice(len(step.links))
            passed_on = share[: len(step.nodes)].repeat(step.sizes) * attention[entries]
            share = np.bincount(self.senders[entries], passed_on, num_nodes)
        return share


@final
class NumPyClassifier:
    """The same function as a frozen model's classifier."""

    def __init__(self, model: FrozenModel) -> None:
        classifier = model.module.classifier
        self.projected = model.projected.numpy()
        self.layers = [NumPyLayer(layer, model.link_columns) for layer in classifier.layers]
        self.head = classifier.head
        self.gain = float(classifier.gain)

    def read(self, steps: Sequence[Inboxes], senders: Positions) -> Reading:
        """Run the first layer on the last of `steps`, and each later layer on the step before.

        Args:
            steps: At least one for each layer. Each begins with the one before it, and adds the nodes that it read.
            senders: For each entry of the last step, its sender's place among those nodes.
        """
        hidden, first_attention = self._first_layer(steps[-1])
        attention = [first_attention]
        for layer, inboxes in zip(self.layers[1:], steps[-2::-1], strict=False):
            projected = layer.project(hidden)
            sent = projected[senders[: len(inboxes.links)], : layer.size]
            hidden, layer_attention = layer.attend(inboxes, sent, projected[: len(inboxes.nodes)])
            attention.append(layer_attention)
        if self.head is not None:
            hidden = linear(self.head, elu(hidden))
        return Reading(steps[-len(self.layers)], self.gain * hidden, attention, senders)

    def flow(self, around: Subgraph, masks: Tensor) -> AttentionFlow:
        """Run one node's computation graph under `masks` [K, e], as K copies of it in one pass."""
        copies = len(masks)
        inboxes, senders = _copied_inboxes(around, masks.numpy())
        steps = [inboxes.part(0, copies * count) for count in around.node_counts[:-1]]
        reading = self.read(steps, senders)
        importance = reading.importance(steps, around.num_nodes * copies).astype(np.float32)
        return AttentionFlow(torch.from_numpy(reading.logits), torch.from_numpy(importance.reshape(-1, copies).T))

    def _first_layer(self, inboxes: Inboxes) -> tuple[Floats, Floats]:
        """A hub's many entries are taken in halves, so that memory stays bounded."""
        layer = self.layers[0]
        num_nodes = len(inboxes.nodes)
        if len(inboxes.links) <= _ENTRIES_AT_ONCE or num_nodes == 1:
            return layer.attend(inboxes, self.projected[inboxes.senders, : layer.size], self.projected[inboxes.nodes])
        halves = inboxes.part(0, num_nodes // 2), inboxes.part(num_nodes // 2, num_nodes)
        hidden, attention = zip(*map(self._first_layer, halves), strict=True)
        return np.concatenate(hidden), np.concatenate(attention)


def _copied_inboxes(around: Subgraph, masks: Floats) -> tuple[Inboxes, Positions]:
    """Return the inboxes of a copy of the subgraph for each of `masks` [K, e], and the places of their senders.

    Copy k of node v has the place `v * K + k`, so the nodes nearest the centre still come first.
    """
    copies = len(masks)
    copy, edge = masks.nonzero()
    source, target = around.edge_index.numpy()[:, edge] * copies + copy
    loops = np.arange(around.node_counts[-2] * copies)
    receivers = np.concatenate([loops, target])
    order = receivers.argsort(kind="stable")
    sizes = np.bincount(receivers)
    senders = np.concatenate([loops, source])[order]
    nodes = around.nodes.numpy()
    inboxes = Inboxes(
        nodes=nodes[loops // copies],
        starts=sizes.cumsum() - sizes,
        sizes=sizes,
        links=np.concatenate([np.full_like(loops, SELF_LOOP), around.edges.numpy()[edge]])[order],
        senders=nodes[senders // copies],
        mask=np.concatenate([np.ones(len(loops)), masks[copy, edge]], dtype=np.float32)[order],
    )
    return inboxes, senders
