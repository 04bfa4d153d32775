"""What one node's prediction read, as arrays. Everything that an Explanation says about edges is made from this."""

from collections.abc import Callable
from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.edges.links import LinkedGraph
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.graph.neighbourhood import Positions, Subgraph, locate, unseen

Floats = NDArray[np.floating]

# A larger rationale is not weighed link by link, since that takes a pass for each.
_MOST_DELETIONS = 500


class LinkValues(NamedTuple):
    """What is known of some links.

    Attributes:
        mask: [l].
        importance: [l], from 0 to 1.
        attention: [l, layers]. Without attention there are no layers.
    """

    mask: Floats
    importance: Floats
    attention: Floats


class Trace(NamedTuple):
    """One item's rationale: the retained links on retained paths of at most `hops` steps into it.

    Attributes:
        item: The position of the item.
        logits: [C], from the rationale alone.
        nodes: [n], the item's centres and then the others, by their steps from those and then by position.
        hops: [n], each node's steps along the rationale.
        importance: [n], which adds up to 1.
        links: [m], the rationale's links.
        mask: [m], all above 0.
        values: Describes any links among the nodes of the computation graph, retained or not.
        retained_senders: Gives the nodes that send along a retained link to any of some nodes.
    """

    item: int
    logits: Floats
    nodes: Positions
    hops: Positions
    importance: Floats
    links: Positions
    mask: Floats
    values: Callable[[Positions], LinkValues]
    retained_senders: Callable[[Positions], Positions]

    @property
    def node(self) -> int:
        return int(self.nodes[0])


@final
class DeletionTracer:
    """The plain Tracer, which needs the two seams alone.

    A link's importance is how far the logits move when that link alone is deleted from the rationale, as a share of
    all such moves. A node's importance is that of the links which it sends along.
    """

    def __init__(self, predictor: Predictor, ranker: EdgeRanker, linked: LinkedGraph) -> None:
        self.predictor = predictor
        self.ranker = ranker
        self.linked = linked

    def trace(self, item: int, budget: float) -> Trace:
        around = self.linked.around(item, self.predictor.hops)
        return self._trace(item, around, self.ranker.mask(around, budget))

    def trace_through(self, item: int, links: Positions) -> Trace:
        around = self.linked.around(item, self.predictor.hops)
        is_given = np.isin(around.edges.numpy(), links)
        return self._trace(item, around, torch.from_numpy(is_given).float())

    def rationale_logits(self, item: int, budget: float) -> Floats:
        around = self.linked.around(item, self.predictor.hops)
        mask = self.ranker.mask(around, budget)
        return self.predictor.logits(around, mask[None])[0].numpy()

    def is_quick(self, item: int) -> bool:
        return False

    def _trace(self, item: int, around: Subgraph, mask: Tensor) -> Trace:
        is_used = around.reaching(mask > 0)
        rationale, _ = around.restricted(is_used)
        logits, link_importance = self._weigh(rationale, mask[is_used])
        nodes, hops = _by_distance(rationale)

        links = rationale.edges.numpy()
        senders, receivers = locate(rationale.nodes[rationale.edge_index].numpy(), nodes)
        sent = link_importance
        if self.linked.tied:
            # A pair's importance is that of the end which lies further from the item.
            sent = link_importance * (hops[senders] >= hops[receivers])
        node_importance = np.bincount(senders, sent, len(nodes)).astype(np.float64)
        if not node_importance.any():
            node_importance[0] = 1

        importance = np.zeros(around.num_edges)
        importance[is_used.numpy()] = link_importance
        source, target = around.nodes[around.edge_index].numpy()
        key_of = self.linked.pair_keys if self.linked.tied else np.asarray
        keys = key_of(around.edges.numpy())

        def values(links: Positions) -> LinkValues:
            inside = np.isin(key_of(links), keys)
            places = locate(key_of(links[inside]), keys)
            found = LinkValues(np.zeros(len(links)), np.zeros(len(links)), np.zeros((len(links), 0)))
            found.mask[inside] = mask.numpy()[places]
            found.importance[inside] = importance[places]
            return found

        if self.linked.tied:
            links = self.linked.whole_pairs(links)
            is_kept = np.isin(keys, key_of(links))
            importance[is_kept] = link_importance[locate(keys[is_kept], keys[is_used.numpy()])]

        return Trace(
            item=item,
            logits=logits,
            nodes=nodes,
            hops=hops,
            importance=node_importance / node_importance.sum(),
            links=links,
            mask=values(links).mask.astype(np.float32),
            values=values,
            retained_senders=lambda receivers: source[(mask.numpy() > 0) & np.isin(target, receivers)],
        )

    def _weigh(self, rationale: Subgraph, mask: Tensor) -> tuple[Floats, Floats]:
        """Return the rationale's logits [C], and the importance [m] of its links. Tied links have the same."""
        if len(mask) > _MOST_DELETIONS:
            logits = self.predictor.logits(rationale, mask[None])
            return logits[0].numpy(), (mask / mask.sum()).numpy()
        choices = self.linked.choices(rationale.edges.numpy())
        without_each = mask * torch.from_numpy(np.unique(choices)[:, None] != choices)
        logits = self.predictor.logits(rationale, torch.cat([mask[None], without_each]))
        # Adding the same number to every class's logit changes no probability, so that part of a move is no effect.
        moves = logits[1:] - logits[0]
        if rationale.graph.task.has_classes:
            moves = moves - moves.mean(1, keepdim=True)
        effects = moves.abs().sum(1)
        return logits[0].numpy(), (effects / effects.sum().clamp(min=1e-12)).numpy()[choices]


def _by_distance(rationale: Subgraph) -> tuple[Positions, Positions]:
    """Return a rationale's nodes, by their steps along its own links and then by position, and those steps."""
    source, target = rationale.nodes[rationale.edge_index].numpy()
    rings = [rationale.nodes[: rationale.num_centres].numpy()]
    for _ in range(rationale.hops):
        rings.append(unseen(source[np.isin(target, rings[-1])], np.concatenate(rings)))
    hops = np.arange(len(rings)).repeat([len(ring) for ring in rings])
    return np.concatenate(rings), hops
