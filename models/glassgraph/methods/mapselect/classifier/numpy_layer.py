"""`MaskedGATv2` on a few nodes in NumPy, which has far less overhead than torch on tiny arrays."""

from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn

from glassgraph.methods.mapselect.classifier.layer import COUNT_STEPS, LAST_RESORT, STEP_SHARPNESS, Counter, MaskedGATv2
from glassgraph.methods.mapselect.classifier.ranked import Inboxes
from glassgraph.ops import entmax

Floats = NDArray[np.float32]

_NEGATIVE_SLOPE = 0.2
_COUNT_STEPS = np.array(COUNT_STEPS, dtype=np.float32)


def elu(values: Floats) -> Floats:
    activated: Floats = np.maximum(values, np.expm1(np.minimum(values, 0)))
    return activated


def linear(layer: nn.Linear, values: Floats) -> Floats:
    """Apply a frozen linear layer."""
    product: Floats = values @ layer.weight.numpy().T
    if layer.bias is not None:
        product += layer.bias.numpy()
    return product


@final
class NumPyLayer:
    """The same function as a frozen layer.

    Args:
        layer: The layer, on the CPU.
        link_columns: [L, A], if links have any.
    """

    def __init__(self, layer: MaskedGATv2, link_columns: Tensor | None) -> None:
        self.layer = layer
        self.counter = layer.counter
        self.size = layer.size
        self.weight = layer.weight.numpy()
        self.shift = layer.shift.numpy()
        self.bias = layer.bias.numpy()
        self.edge_weight = None if layer.edge_weight is None else layer.edge_weight.numpy()
        self.link_columns = None
        if link_columns is not None:
            # Self-loops look up the last row before theirs is cleared, so there must be one.
            self.link_columns = link_columns.numpy() if len(link_columns) else np.zeros((1, link_columns.shape[1]), "f")
        # With these, a product does the work of a reshape and a sum.
        self.head_to_channels = np.eye(layer.heads, dtype=np.float32).repeat(layer.width, axis=1)
        self.channels_to_score = np.ascontiguousarray((self.head_to_channels * layer.vector.numpy().ravel()).T)
        sides = np.arange(layer.heads) % 2 == np.arange(2)[:, None]
        self.side_penalties = 2 * LAST_RESORT * sides.astype(np.float32)
        self.mean_of_heads = np.full(layer.heads, 1 / layer.heads, dtype=np.float32)

    def project(self, hidden: Floats) -> Floats:
        """Map the outputs [n, F] of the layer before to this one's projections [n, P]."""
        projected: Floats = elu(hidden) @ self.weight + self.shift
        return projected

    def attend(self, inboxes: Inboxes, sent: Floats, own: Floats) -> tuple[Floats, Floats]:
        """Run the layer for the nodes of some inboxes.

        Args:
            inboxes: What they read.
            sent: [m, F], the senders' projections.
            own: [n, P], their own.

        Returns:
            Their outputs [n, F], and the attention [m] averaged over the heads.
        """
        size = self.size
        columns = None
        if self.link_columns is not None and self.edge_weight is not None:
            columns = self.link_columns[inboxes.links]
            columns[inboxes.starts] = 0
            sent = sent + columns[:, : len(self.edge_weight)] @ self.edge_weight

        paired = sent + own[:, size : 2 * size].repeat(inboxes.sizes, axis=0)
        scores = np.maximum(paired, _NEGATIVE_SLOPE * paired) @ self.channels_to_score
        if columns is not None and self.layer.heads_take_sides:
            directions = columns[:, self.layer.links.directions]
            scores += (directions.max(1, keepdims=True) - directions) @ self.side_penalties
        if not self.layer.keep_self_loops:
            scores[inboxes.starts] = LAST_RESORT
        attention = self._normalised(scores, inboxes)

        out = np.add.reduceat((attention @ self.head_to_channels) * sent, inboxes.starts) + self.bias
        if own.shape[1] > 2 * size:
            out += own[:, 2 * size :]
        if self.counter is not None:
            counted = inboxes.mask * attention.any(1) if self.layer.alpha > 1 else inboxes.mask.copy()
            counted[inboxes.starts] = 0
            out = _count(self.counter, out, sent, columns, counted[:, None], inboxes.starts)
        return out, attention @ self.mean_of_heads

    def _normalised(self, scores: Floats, inboxes: Inboxes) -> Floats:
        starts = inboxes.starts
        sizes = inboxes.sizes
        weights: Floats
        if self.layer.alpha > 1:
            receivers = torch.from_numpy(np.arange(len(sizes)).repeat(sizes))
            weights = entmax(torch.from_numpy(scores), receivers, self.layer.alpha).numpy()
        else:
            weights = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes, axis=0))
        weights *= inboxes.mask[:, None]
        weights /= np.add.reduceat(weights, starts).repeat(sizes, axis=0)
        return weights


def _count(
    counter: Counter,
    attended: Floats,
    sent: Floats,
    columns: Floats | None,
    weights: Floats,
    starts: NDArray[np.int64],
) -> Floats:
    """Do what `Counter.forward` does, for entries with these `weights` [m, 1]."""
    links = counter.links
    evidence = np.maximum(sent, 0)
    addends = weights
    if columns is not None and counter.gate is not None:
        evidence *= expit(linear(counter.gate, columns[:, : links.attributes]))
        counted = columns[:, links.directions] if links.two_way else np.ones_like(weights)
        addends = weights * np.hstack([counted, columns[:, links.attributes :]])

    summed = np.add.reduceat(weights * evidence, starts)
    totals = np.add.reduceat(addends, starts)
    steps = expit(STEP_SHARPNESS * (totals[:, : counter.num_counts, None] - _COUNT_STEPS))
    encoded_totals = np.hstack([steps.reshape(len(totals), -1), np.arcsinh(totals)])
    hidden = attended + linear(counter.of_sum, np.log1p(summed)) + linear(counter.of_totals, encoded_totals)
    return linear(counter.output, elu(hidden))
