"""One node's rationale, found along the retained links alone. `AttentionPredictor.flow` is the plain form."""

from functools import partial
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from glassgraph.attention.frozen import FrozenModel
from glassgraph.attention.numpy_layer import Floats, NumPyLayer, elu, linear
from glassgraph.attention.ranked import SELF_LOOP, Choice, Inboxes, RankedLinks
from glassgraph.data.core.neighbourhood import Positions, locate, spans, unseen
from glassgraph.edges.trace import LinkValues, Trace

# Up to this many retained links, the attention that a listing needs is worked out along with the prediction.
_SMALL_RATIONALE = 300
_MOST_QUICK_LINKS = 500
_ENTRIES_AT_ONCE = 100_000


class _Walk(NamedTuple):
    """Some steps backwards along the retained links.

    Attributes:
        nodes: The nodes that were reached, by their steps and then by position.
        inboxes: After each step, those of all the nodes that had been reached before it.
    """

    nodes: Positions
    inboxes: tuple[Inboxes, ...] = ()

    def further(self, choose: Choice, steps: int) -> "_Walk":
        nodes, inboxes = self
        for _ in range(steps):
            inboxes = (*inboxes, choose(nodes))
            nodes = np.concatenate([nodes, unseen(inboxes[-1].senders, nodes)])
        return _Walk(nodes, inboxes)


class _Reading(NamedTuple):
    """The classifier's pass over a walk.

    Attributes:
        inboxes: Those of the nodes for which every layer was computed.
        logits: [n, C], of those nodes.
        attention: For each layer, that of at least the entries of `inboxes`, averaged over the heads.
        senders: The place among the walk's nodes of each entry's sender.
    """

    inboxes: Inboxes
    logits: Floats
    attention: list[Floats]
    senders: Positions


@final
class AttentionTracer:
    """The `Tracer` of masked attention. A node's importance is the share of attention that flows from it."""

    def __init__(self, model: FrozenModel) -> None:
        classifier = model.module.classifier
        self.ranked = RankedLinks(model)
        self.receivers = model.linked.adjacency.target
        self.projected = model.projected.numpy()
        self.layers = [NumPyLayer(layer, model.link_columns) for layer in classifier.layers]
        self.head = classifier.head
        self.gain = float(classifier.gain)
        self.hops = classifier.hops

    def trace(self, node: int, budget: float) -> Trace:
        return self._trace(node, self.ranked.within(budget))

    def trace_through(self, node: int, links: Positions) -> Trace:
        return self._trace(node, self.ranked.only(links))

    def logits(self, node: int, budget: float) -> Floats:
        walk = _Walk(np.array([node])).further(self.ranked.within(budget), self.hops)
        logits: Floats = self._read(walk).logits[0]
        return logits

    def is_quick(self, node: int) -> bool:
        ranked = self.ranked
        if not ranked.by_rank or ranked.sizes[node] > _MOST_QUICK_LINKS:
            return False
        senders = ranked.senders[ranked.starts[node] : ranked.starts[node + 1]]
        for _ in range(self.hops - 2):
            if ranked.sizes[senders].sum() > _MOST_QUICK_LINKS:
                return False
            senders = ranked.senders[spans(ranked.starts[senders], ranked.sizes[senders])]
        return int(ranked.sizes[senders].sum()) - len(senders) <= _MOST_QUICK_LINKS

    def _trace(self, node: int, choose: Choice) -> Trace:
        rationale = _Walk(np.array([node])).further(choose, self.hops)
        inboxes = rationale.inboxes[-1]
        is_small = len(inboxes.links) <= _SMALL_RATIONALE
        reading = self._read(rationale.further(choose, self.hops - 1) if is_small else rationale)

        importance: NDArray[Any] = np.ones(1)
        hops = np.zeros(len(rationale.nodes), dtype=np.int64)
        for step, attention in zip(rationale.inboxes, reversed(reading.attention), strict=True):
            entries = slice(len(step.links))
            importance = np.bincount(reading.senders[entries], importance.repeat(step.sizes) * attention[entries])
            hops[len(step.nodes) :] += 1

        is_link = inboxes.links != SELF_LOOP
        return Trace(
            logits=reading.logits[0],
            nodes=rationale.nodes,
            hops=hops,
            importance=importance,
            links=inboxes.links[is_link],
            mask=inboxes.mask[is_link],
            values=partial(self._values, choose, reading),
            retained_senders=partial(_retained_senders, choose),
        )

    def _read(self, walk: _Walk) -> _Reading:
        """Run each layer on one step less of the walk than the layer before."""
        inboxes = walk.inboxes[-1]
        senders = locate(inboxes.senders, walk.nodes)
        hidden, first_attention = self._first_layer(inboxes)
        attention = [first_attention]
        for layer, inboxes in zip(self.layers[1:], walk.inboxes[-2::-1], strict=False):
            projected = layer.project(hidden)
            sent = projected[senders[: len(inboxes.links)], : layer.size]
            hidden, layer_attention = layer.attend(inboxes, sent, projected[: len(inboxes.nodes)])
            attention.append(layer_attention)
        if self.head is not None:
            hidden = linear(self.head, elu(hidden))
        return _Reading(walk.inboxes[-self.hops], self.gain * hidden, attention, senders)

    def _first_layer(self, inboxes: Inboxes) -> tuple[Floats, Floats]:
        """A hub's many entries are taken in halves, so that memory stays bounded."""
        layer = self.layers[0]
        num_nodes = len(inboxes.nodes)
        if len(inboxes.links) <= _ENTRIES_AT_ONCE or num_nodes == 1:
            return layer.attend(inboxes, self.projected[inboxes.senders, : layer.size], self.projected[inboxes.nodes])
        halves = inboxes.part(0, num_nodes // 2), inboxes.part(num_nodes // 2, num_nodes)
        hidden, attention = zip(*map(self._first_layer, halves), strict=True)
        return np.concatenate(hidden), np.concatenate(attention)

    def _values(self, choose: Choice, reading: _Reading, links: Positions) -> LinkValues:
        """Masks and attention are those of the whole graph, which takes the computation graph of the receivers."""
        receivers = set(self.receivers[links].tolist())
        if not receivers.issubset(reading.inboxes.nodes.tolist()):
            reading = self._read(_Walk(np.array(sorted(receivers))).further(choose, self.hops))
        inboxes = reading.inboxes
        num_entries = len(inboxes.links)
        # The last row stays 0, and stands for every link that is dropped.
        table = np.zeros((num_entries + 1, 1 + self.hops))
        table[:-1, 0] = inboxes.mask
        for column, attention in enumerate(reading.attention, start=1):
            table[:-1, column] = attention[:num_entries]
        entry_of = dict(zip(inboxes.links.tolist(), range(num_entries), strict=True))
        found = table[[entry_of.get(link, num_entries) for link in links.tolist()]]
        return LinkValues(found[:, 0], found[:, 1:].sum(1) / self.hops, found[:, 1:])


def _retained_senders(choose: Choice, receivers: Positions) -> Positions:
    inboxes = choose(receivers)
    senders: Positions = inboxes.senders[inboxes.links != SELF_LOOP]
    return senders
