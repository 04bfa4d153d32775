"""The classifier on a few nodes, in NumPy, which has far less overhead than torch on tiny arrays.

Each node's links are held from the highest score down, so a budget takes the first few and the dropped ones are
never touched. `Engine.flow` is the plain form, which the tests compare this with.
"""

from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray

from glassgraph.data.core.mapped import shared
from glassgraph.data.core.neighbourhood import Positions, spans
from glassgraph.mapselect.budgeting import ROUNDING, window_threshold
from glassgraph.mapselect.engine import Engine
from glassgraph.mapselect.layer import LAST_RESORT, MaskedGATv2
from glassgraph.ops import entmax
from glassgraph.ops.sorting import by_group

Floats = NDArray[np.float32]
_AT_ONCE = 100_000


class Kept(NamedTuple):
    """What some `nodes` read: for each a group of entries, its own self-loop and then its retained links.

    Attributes:
        links: [m], -1 for a self-loop. `senders` and `mask` run along with it.
        starts, sizes: [n], each node's group.
    """

    nodes: Positions
    links: Positions
    senders: Positions
    mask: Floats
    starts: Positions
    sizes: Positions

    def part(self, start: int, stop: int) -> "Kept":
        own, at = slice(start, stop), slice(self.starts[start], self.starts[stop - 1] + self.sizes[stop - 1])
        return Kept(
            self.nodes[own],
            self.links[at],
            self.senders[at],
            self.mask[at],
            self.starts[own] - at.start,
            self.sizes[own],
        )


class Read(NamedTuple):
    """The attention [m] of both layers on `kept`, averaged over the heads, and its nodes' logits [n, C]."""

    kept: Kept
    first: Floats
    second: Floats
    logits: Floats


@final
class _Layer:
    def __init__(self, layer: MaskedGATv2, attributes: torch.Tensor | None) -> None:
        self.layer, self.size = layer, layer.heads * layer.width
        self.weight, self.shift, self.bias = (part.numpy() for part in (layer.weight, layer.shift, layer.bias))
        self.spread = np.eye(layer.heads, dtype=np.float32).repeat(layer.width, axis=1)
        self.blocks = np.ascontiguousarray((self.spread * layer.vector.numpy().ravel()).T)
        self.mean = np.full(layer.heads, 1 / layer.heads, dtype=np.float32)
        self.attributes = None if attributes is None else attributes.numpy()

    def __call__(self, kept: Kept, sent: Floats, own: Floats) -> tuple[Floats, Floats]:
        """Attention [m] and outputs [n, H * C], from the senders' projections [m, H * C] and the nodes' [n, P]."""
        layer, size, starts, sizes = self.layer, self.size, kept.starts, kept.sizes
        if self.attributes is not None and layer.edge_weight is not None and len(self.attributes):
            attributes = self.attributes[kept.links]
            attributes[starts] = 0
            sent = sent + attributes @ layer.edge_weight.numpy()
        paired = sent + own[:, size : 2 * size].repeat(sizes, axis=0)
        scores = np.maximum(paired, 0.2 * paired) @ self.blocks
        if layer.two_way and self.attributes is not None and len(self.attributes):
            scores += layer.shut(torch.from_numpy(attributes)).numpy()
        if not layer.keep_self_loops:
            scores[starts] = LAST_RESORT
        if layer.alpha > 1:
            groups = torch.from_numpy(np.arange(len(sizes)).repeat(sizes))
            weights = entmax(torch.from_numpy(scores), groups, layer.alpha).numpy()
        else:
            weights = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes, axis=0))
        weights *= kept.mask[:, None]
        weights /= np.add.reduceat(weights, starts).repeat(sizes, axis=0)
        out = np.add.reduceat((weights @ self.spread) * sent, starts) + self.bias
        return weights @ self.mean, out + own[:, 2 * size :] if own.shape[1] > 2 * size else out


@final
class Reader:
    """Attributes:
    ranked: [N + L]: for each node -1, then its links from the highest score down. `firsts` [N + 1] points into it.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self.selector, classifier = engine, engine.module.selector, engine.module.classifier
        self.layers = _Layer(classifier.first, engine.attributes), _Layer(classifier.second, engine.attributes)
        self.projected, self.gain, starts = engine.projected.numpy(), float(classifier.gain), engine.adjacency.starts
        self.firsts, self.reference = starts + np.arange(len(starts)), self.selector.reference.numpy()
        self.sizes, target = np.diff(self.firsts), engine.links.edge_index[1]
        self.ranked = shared(
            "ranked", lambda: torch.from_numpy(np.insert(by_group(engine.scores, target).numpy(), starts[:-1], -1))
        ).numpy()
        self.scores = shared("ranked-scores", lambda: self._along(engine.scores, np.inf)).numpy()
        self.senders = shared(
            "senders", lambda: self._along(engine.links.edge_index[0], np.arange(len(self.sizes)))
        ).numpy()
        self.plain = self.selector.keeps_the_highest and engine.open is None and not self.selector.config.relative
        self.local = self.selector.config.scope == "local"

    def _along(self, values: torch.Tensor, loops: float | Positions) -> torch.Tensor:
        ranked = values.numpy()[self.ranked] if len(values) else np.empty(len(self.ranked), values.numpy().dtype)
        ranked[self.firsts[:-1]] = loops
        return torch.from_numpy(ranked)

    def cut(self, budget: float) -> float:
        """The score above which a global budget keeps a link, worked out once for an explanation."""
        if self.local or not 0 < budget < 1:
            return -np.inf if budget else np.inf
        return window_threshold(self.reference, budget) if len(self.reference) else 0

    def kept(self, nodes: Positions, budget: float, cut: float) -> Kept:
        first, sizes = self.firsts[nodes], self.sizes[nodes]
        if self.plain and self.local:
            taken = np.minimum(sizes, int(budget) + 1)
            last = (first + taken - 1)[taken < sizes]
            # Unless scores at a boundary are close, the projection keeps exactly the first few.
            if not len(last) or (self.scores[last] - np.maximum(self.scores[last + 1], 0)).min() >= 1:
                entries = spans(first, taken)
                ones = np.ones(len(entries), dtype=np.float32)
                return Kept(nodes, self.ranked[entries], self.senders[entries], ones, taken.cumsum() - taken, taken)
        entries, starts = spans(first, sizes), sizes.cumsum() - sizes
        if self.plain and not self.local:
            mask = np.minimum(self.scores[entries] - cut, 1) if cut < np.inf else np.zeros(len(entries))
            mask[mask >= 1 - ROUNDING] = 1
        else:
            links, mask = self.ranked[entries], np.ones(len(entries))
            real = links >= 0
            groups = torch.from_numpy(np.arange(len(nodes)).repeat(sizes - 1))
            mask[real] = self.engine.masked(torch.from_numpy(links[real]), groups, budget).numpy()
        mask[starts] = 1
        held = mask > ROUNDING
        entries, sizes = entries[held], np.add.reduceat(held, starts, dtype=np.int64)
        return Kept(
            nodes,
            self.ranked[entries],
            self.senders[entries],
            mask[held].astype(np.float32),
            sizes.cumsum() - sizes,
            sizes,
        )

    def first(self, kept: Kept) -> tuple[Floats, Floats]:
        """The first layer's attention [m], and its outputs [n, H * C]."""
        layer = self.layers[0]
        if len(kept.links) <= _AT_ONCE or len(kept.nodes) == 1:
            return layer(kept, self.projected[kept.senders, : layer.size], self.projected[kept.nodes])
        half = len(kept.nodes) // 2
        attention, hidden = zip(
            self.first(kept.part(0, half)), self.first(kept.part(half, len(kept.nodes))), strict=True
        )
        return np.concatenate(attention), np.concatenate(hidden)

    def read(self, kept: Kept, budget: float, cut: float) -> Read:
        senders = np.array(sorted(set(kept.senders.tolist()))) if len(kept.links) < 100 else np.unique(kept.senders)
        rows, behind, layer = senders.searchsorted(kept.senders), self.kept(senders, budget, cut), self.layers[1]
        first, hidden = self.first(behind)
        projected = np.maximum(hidden, np.expm1(np.minimum(hidden, 0))) @ layer.weight + layer.shift
        own = rows[kept.starts]
        second, logits = layer(kept, projected[rows, : layer.size], projected[own])
        return Read(kept, first[spans(behind.starts[own], kept.sizes)], second, self.gain * logits)
