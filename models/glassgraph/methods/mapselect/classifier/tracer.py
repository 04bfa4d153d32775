"""One node's rationale, found along the retained links alone."""

from functools import partial
from typing import NamedTuple, final

import numpy as np

from glassgraph.edges.trace import LinkValues, Trace
from glassgraph.graph.neighbourhood import Positions, locate, spans, unseen
from glassgraph.methods.mapselect.classifier.frozen import FrozenModel
from glassgraph.methods.mapselect.classifier.numpy_classifier import NumPyClassifier, Reading
from glassgraph.methods.mapselect.classifier.numpy_layer import Floats
from glassgraph.methods.mapselect.classifier.ranked import SELF_LOOP, Choice, Inboxes, RankedLinks

# Up to this many retained links, the attention that a listing needs is worked out along with the prediction.
_SMALL_RATIONALE = 300
_MOST_QUICK_LINKS = 500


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


@final
class AttentionTracer:
    """The `Tracer` of masked attention. A node's importance is the share of attention that flows from it."""

    def __init__(self, model: FrozenModel, classifier: NumPyClassifier) -> None:
        self.ranked = RankedLinks(model)
        self.receivers = model.linked.adjacency.target
        self.classifier = classifier
        self.hops = len(classifier.layers)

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

        hops = np.zeros(len(rationale.nodes), dtype=np.int64)
        for step in rationale.inboxes:
            hops[len(step.nodes) :] += 1

        is_link = inboxes.links != SELF_LOOP
        return Trace(
            logits=reading.logits[0],
            nodes=rationale.nodes,
            hops=hops,
            importance=reading.importance(rationale.inboxes, len(rationale.nodes)),
            links=inboxes.links[is_link],
            mask=inboxes.mask[is_link],
            values=partial(self._values, choose, reading),
            retained_senders=partial(_retained_senders, choose),
        )

    def _read(self, walk: _Walk) -> Reading:
        return self.classifier.read(walk.inboxes, locate(walk.inboxes[-1].senders, walk.nodes))

    def _values(self, choose: Choice, reading: Reading, links: Positions) -> LinkValues:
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
