"""What one node's prediction read, as arrays. Everything that an Explanation says about edges is made from this."""

from collections.abc import Callable
from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.graph.neighbourhood import Positions, Subgraph, locate, unseen

Floats = NDArray[np.floating]

# A larger rationale is not weighed arc by arc, since that takes a pass for each.
_MOST_DELETIONS = 500


class ArcValues(NamedTuple):
    """What is known of some arcs.

    Attributes:
        mask: [l].
        importance: [l], from 0 to 1.
        attention: [l, layers]. Without attention there are no layers.
    """

    mask: Floats
    importance: Floats
    attention: Floats


class Trace(NamedTuple):
    """One item's rationale: the retained arcs on retained paths of at most `hops` steps into it.

    Attributes:
        item: The position of the item.
        logits: [C], from the rationale alone.
        nodes: [n], the item's centres and then the others, by their steps from those and then by position.
        hops: [n], each node's steps along the rationale.
        importance: [n], which adds up to 1.
        arcs: [m], the rationale's arcs.
        mask: [m], all above 0.
        values: Describes any arcs among the nodes of the computation graph, retained or not.
        retained_senders: Gives the nodes that send along a retained arc to any of some nodes.
        subgraph: The rationale as a computation graph, if the tracer has made that.
    """

    item: int
    logits: Floats
    nodes: Positions
    hops: Positions
    importance: Floats
    arcs: Positions
    mask: Floats
    values: Callable[[Positions], ArcValues]
    retained_senders: Callable[[Positions], Positions]
    subgraph: Subgraph | None = None

    @property
    def node(self) -> int:
        return int(self.nodes[0])

    @property
    def centres(self) -> int:
        """How many nodes the item is read from."""
        return int(self.hops.searchsorted(1))


@final
class DeletionTracer:
    """The plain Tracer, which needs the two seams alone.

    An arc's importance is how far the logits move when that arc alone is deleted from the rationale, as a share of
    all such moves. A node's importance is that of the arcs which it sends along.
    """

    def __init__(self, predictor: Predictor, ranker: EdgeRanker, message_graph: MessageGraph) -> None:
        self.predictor = predictor
        self.ranker = ranker
        self.message_graph = message_graph

    def trace(self, item: int, budget: float) -> Trace:
        around = self.message_graph.around(item, self.predictor.hops)
        return self._trace(item, around, self.ranker.mask(around, budget))

    def trace_through(self, item: int, arcs: Positions) -> Trace:
        around = self.message_graph.around(item, self.predictor.hops)
        is_given = np.isin(around.edges.numpy(), arcs)
        return self._trace(item, around, torch.from_numpy(is_given).float())

    def rationale_logits(self, item: int, budget: float) -> Floats:
        around = self.message_graph.around(item, self.predictor.hops)
        mask = self.ranker.mask(around, budget)
        return self.predictor.logits(around, mask[None])[0].numpy()

    def is_quick(self, item: int) -> bool:
        return False

    def _trace(self, item: int, around: Subgraph, mask: Tensor) -> Trace:
        is_used = around.reaching(mask > 0)
        rationale, _ = around.restricted(is_used)
        logits, arc_importance = self._weigh(rationale, mask[is_used])
        nodes, hops = _by_distance(rationale)

        arcs = rationale.edges.numpy()
        senders, receivers = locate(rationale.nodes[rationale.edge_index].numpy(), nodes)
        sent = arc_importance
        if self.message_graph.tied:
            # A pair's importance is that of the end which lies further from the item.
            sent = arc_importance * (hops[senders] >= hops[receivers])
        node_importance = np.bincount(senders, sent, len(nodes)).astype(np.float64)
        if not node_importance.any():
            node_importance[0] = 1

        importance = np.zeros(around.num_edges)
        importance[is_used.numpy()] = arc_importance
        source, target = around.nodes[around.edge_index].numpy()
        key_of = self.message_graph.pair_keys if self.message_graph.tied else np.asarray
        keys = key_of(around.edges.numpy())

        def values(arcs: Positions) -> ArcValues:
            inside = np.isin(key_of(arcs), keys)
            places = locate(key_of(arcs[inside]), keys)
            found = ArcValues(np.zeros(len(arcs)), np.zeros(len(arcs)), np.zeros((len(arcs), 0)))
            found.mask[inside] = mask.numpy()[places]
            found.importance[inside] = importance[places]
            return found

        if self.message_graph.tied:
            arcs = self.message_graph.whole_pairs(arcs)
            is_kept = np.isin(keys, key_of(arcs))
            importance[is_kept] = arc_importance[locate(keys[is_kept], keys[is_used.numpy()])]

        return Trace(
            item=item,
            logits=logits,
            nodes=nodes,
            hops=hops,
            importance=node_importance / node_importance.sum(),
            arcs=arcs,
            mask=values(arcs).mask.astype(np.float32),
            values=values,
            retained_senders=lambda receivers: source[(mask.numpy() > 0) & np.isin(target, receivers)],
        )

    def _weigh(self, rationale: Subgraph, mask: Tensor) -> tuple[Floats, Floats]:
        """Return the rationale's logits [C], and the importance [m] of its arcs. Tied arcs have the same."""
        if len(mask) > _MOST_DELETIONS:
            logits = self.predictor.logits(rationale, mask[None])
            return logits[0].numpy(), (mask / mask.sum()).numpy()
        choices = self.message_graph.choices(rationale.edges.numpy())
        without_each = mask * torch.from_numpy(np.unique(choices)[:, None] != choices)
        logits = self.predictor.logits(rationale, torch.cat([mask[None], without_each]))
        # Adding the same number to every class's logit changes no probability, so that part of a move is no effect.
        moves = logits[1:] - logits[0]
        if rationale.graph.task.has_classes:
            moves = moves - moves.mean(1, keepdim=True)
        effects = moves.abs().sum(1)
        return logits[0].numpy(), (effects / effects.sum().clamp(min=1e-12)).numpy()[choices]


def _by_distance(rationale: Subgraph) -> tuple[Positions, Positions]:
    """Return a rationale's nodes, by their steps along its own arcs and then by position, and those steps."""
    source, target = rationale.nodes[rationale.edge_index].numpy()
    rings = [rationale.nodes[: rationale.num_centres].numpy()]
    for _ in range(rationale.hops):
        rings.append(unseen(source[np.isin(target, rings[-1])], np.concatenate(rings)))
    hops = np.arange(len(rings)).repeat([len(ring) for ring in rings])
    return np.concatenate(rings), hops
