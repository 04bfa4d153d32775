"""The selector as an `EdgeRanker`, which finds a node's rationale along the retained arcs and reads no others."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.trace import ArcValues, Floats, Trace
from glassgraph.explainer.budgets import count_range, share_range, share_steps
from glassgraph.graph import Graph
from glassgraph.graph.arrays import spans
from glassgraph.graph.neighbourhood import LayerExtent, Positions, Subgraph, locate, side_by_side, unseen
from glassgraph.methods.mapselect.explain.frozen import FrozenModel
from glassgraph.methods.mapselect.explain.predictor import MOST_NUMPY_ARCS, AttentionPredictor
from glassgraph.methods.mapselect.nn.budgeting import TIE_DECIMALS
from glassgraph.ops.arrays import Array
from glassgraph.ops.attention import PerEdge, rollout
from glassgraph.ops.sorting import by_ascending_group
from glassgraph.runtime.mapped import shared
from glassgraph.schema import BudgetRange

Choice = Callable[[Positions], tuple[Positions, Floats]]
"""From some nodes, the retained arcs into them, node by node, and their mask."""

# Up to this many retained arcs, the attention that a listing needs is worked out along with the prediction.
_SMALL_RATIONALE = 100
_MOST_QUICK_ARCS = 500


class _Walk(NamedTuple):
    """Some steps backwards along the retained arcs. The fields are as in a `Subgraph`, and `mask` is the arcs'."""

    nodes: Positions
    arcs: Positions = np.zeros(0, dtype=np.int64)
    mask: Floats = np.zeros(0, dtype=np.float32)
    extents: tuple[LayerExtent, ...] = ()


class _Reading(NamedTuple):
    """What the classifier makes of a walk. Each layer's `attention` is averaged over the heads."""

    walk: _Walk
    edge_index: Positions
    logits: Floats
    attention: list[PerEdge]


@final
class SelectorRanker:
    """The `EdgeRanker` of masked attention. It is also `GraphBound`, `ScoresEdges`, a `Tracer` and `TracesMany`.

    Attributes:
        by_rank: Whether the mask is 1 for the highest scores and else 0, so that it needs no projection.
    """

    warnings = ()

    def __init__(self, model: FrozenModel) -> None:
        module = model.module
        self.model = model
        self.config = module.config
        self.message_graph = model.message_graph
        self.adjacency = model.message_graph.adjacency
        self.hops = module.classifier.hops
        self.budgets = self._budget_range()
        self.budgets.misread = list(self.config.misread_budgets)
        reads_surroundings = module.selector.encoder is not None or model.is_open is not None
        self.reach: int | None = self.hops if reads_surroundings else 0
        if module.selector.reads_positions:
            self.reach = None

        is_plain = module.selector.keeps_the_highest and model.is_open is None
        self.by_rank = is_plain and self.config.hard_mask and not self.config.relative
        self._scores = model.scores.numpy()
        self._projected = model.projected.numpy()
        self._ends = model.message_graph.arcs.edge_index.numpy()
        self._threshold = lru_cache(256)(module.selector.threshold)
        if self.by_rank and self.config.scope == "local":
            self._highest_first = shared("highest-first", self._order_by_score).numpy()

    def on(self, graph: Graph) -> tuple[AttentionPredictor, "SelectorRanker"]:
        model = FrozenModel(self.model.weights, graph)
        return AttentionPredictor(model), SelectorRanker(model)

    def mask(self, around: Subgraph, budget: float) -> Tensor:
        if self.by_rank and budget >= self.budgets.max > 0:
            return torch.ones(around.num_edges, device="cpu")
        return self.model.mask(around.edges, around.edge_index[1], budget)

    def scores(self, around: Subgraph) -> Tensor:
        return self.model.scores[around.edges]

    def trace(self, item: int, budget: float) -> Trace:
        return self._trace(item, partial(self._within, budget))

    def trace_each(self, items: Sequence[int], budget: float) -> list[Trace]:
        choose = partial(self._within, budget)
        walks = [self._further(_Walk(np.array([item])), choose, self.hops) for item in items]
        parts = [self._subgraph(walk) for walk in walks]
        joined, node_places, edge_places = side_by_side(parts)
        mask = np.concatenate([walk.mask for walk in walks])[edge_places.argsort()]
        whole = _Walk(joined.nodes.numpy(), joined.edges.numpy(), mask, tuple(joined.layer_extents))
        read = self._read(whole, joined.edge_index.numpy())

        traces = []
        for row, (walk, part) in enumerate(zip(walks, parts, strict=True)):
            attention = [
                PerEdge(layer.edges[edge_places[: extent.edges]], layer.loops[node_places[: extent.receivers]])
                for layer, extent in zip(read.attention, walk.extents, strict=True)
            ]
            reading = _Reading(walk, part.edge_index.numpy(), read.logits[row : row + 1], attention)
            traces.append(self._described(walk, reading, choose)._replace(subgraph=part))
            node_places, edge_places = node_places[len(walk.nodes) :], edge_places[len(walk.arcs) :]
        return traces

    def trace_through(self, item: int, arcs: Positions) -> Trace:
        def choose(nodes: Positions) -> tuple[Positions, Floats]:
            arriving = self.adjacency.edges_into(nodes)
            return _whole(arriving[np.isin(arriving, arcs)])

        return self._trace(item, choose)

    def rationale_logits(self, item: int, budget: float) -> Floats:
        walk = self._further(_Walk(np.array([item])), partial(self._within, budget), self.hops)
        logits: Floats = self._read(walk).logits[0]
        return logits

    def is_quick(self, item: int) -> bool:
        adjacency = self.adjacency
        nodes = np.array([item])
        for hop in range(self.hops):
            if hop:
                nodes = np.concatenate([nodes, adjacency.source[adjacency.edges_into(nodes)]])
            if adjacency.count_into(nodes).sum() > _MOST_QUICK_ARCS:
                return False
        return self.by_rank

    def _budget_range(self) -> BudgetRange:
        config = self.config
        if not config.share:
            return count_range("edges per node", int(config.budget), int(np.diff(self.adjacency.starts).max()))
        steps = share_steps(self.model.graph.num_edges)
        if config.scope == "global":
            return share_range("share of edges", config.budget, steps)
        return share_range("share of each node's edges", config.budget, steps)

    def _order_by_score(self) -> Tensor:
        receivers = self.message_graph.arcs.edge_index[1]
        return by_ascending_group(self.model.scores.round(decimals=TIE_DECIMALS), receivers)

    def _within(self, budget: float, nodes: Positions) -> tuple[Positions, Floats]:
        """The `Choice` that a budget makes. By rank it is found without torch, and the tests compare the two."""
        adjacency = self.adjacency
        if self.by_rank and self.config.scope == "local":
            taken = np.minimum(adjacency.count_into(nodes), int(budget))
            return _whole(self._highest_first[spans(adjacency.starts[nodes], taken)])
        arcs = adjacency.edges_into(nodes)
        if self.by_rank:
            return _whole(arcs[self._scores[arcs] > self._threshold(budget)])
        receivers = np.arange(len(nodes)).repeat(adjacency.count_into(nodes))
        mask = self.model.mask(torch.from_numpy(arcs), torch.from_numpy(receivers), budget).numpy()
        return arcs[mask > 0], mask[mask > 0]

    def _further(self, walk: _Walk, choose: Choice, steps: int) -> _Walk:
        nodes, arcs, mask, extents = walk
        for _ in range(steps):
            arriving, values = choose(nodes[extents[0].receivers if extents else 0 :])
            arcs = np.concatenate([arcs, arriving])
            mask = np.concatenate([mask, values])
            extents = (LayerExtent(len(nodes), len(arcs)), *extents)
            nodes = np.concatenate([nodes, unseen(self.adjacency.source[arriving], nodes)])
        return _Walk(nodes, arcs, mask, extents)

    def _subgraph(self, walk: _Walk) -> Subgraph:
        receivers, edges = zip(*reversed(walk.extents), strict=True)
        arrays = walk.nodes, walk.arcs, locate(self._ends[:, walk.arcs], walk.nodes)
        nodes, arcs, ends = map(torch.from_numpy, arrays)
        return Subgraph(self.model.graph, nodes, arcs, ends, (*receivers, len(walk.nodes)), edges)

    def _read(self, walk: _Walk, edge_index: Positions | None = None) -> _Reading:
        """Run the classifier. It gives logits for the nodes that lie at least `hops` steps before the walk's end."""
        model = self.model
        if edge_index is None:
            edge_index = locate(self._ends[:, walk.arcs], walk.nodes)
        columns = None if model.arc_columns is None else model.arc_columns.numpy()[walk.arcs]
        mask = None if self.by_rank else walk.mask
        arrays: list[Array] = [self._projected[walk.nodes], edge_index, mask, columns]
        run = model.weights.numpy_classifier.forward
        if len(walk.arcs) > MOST_NUMPY_ARCS:
            arrays = [None if array is None else torch.from_numpy(array) for array in arrays]
            run = model.module.classifier.sweep
        projected, ends, mask, columns = arrays
        result = run(projected, ends, mask, columns, walk.extents[: self.hops])
        return _Reading(walk, edge_index, np.asarray(result.logits), result.mean_attention())

    def _trace(self, node: int, choose: Choice) -> Trace:
        rationale = self._further(_Walk(np.array([node])), choose, self.hops)
        is_small = len(rationale.arcs) <= _SMALL_RATIONALE
        reading = self._read(self._further(rationale, choose, self.hops - 1) if is_small else rationale)
        return self._described(rationale, reading, choose)

    def _described(self, rationale: _Walk, reading: _Reading, choose: Choice) -> Trace:
        is_small = len(rationale.arcs) <= _SMALL_RATIONALE
        hops = np.zeros(len(rationale.nodes), dtype=np.int64)
        for extent in rationale.extents:
            hops[extent.receivers :] += 1
        own_attention = [
            PerEdge(layer.edges[: extent.edges], layer.loops[: extent.receivers])
            for layer, extent in zip(reading.attention, rationale.extents, strict=True)
        ]
        return Trace(
            item=int(rationale.nodes[0]),
            logits=reading.logits[0],
            nodes=rationale.nodes,
            hops=hops,
            importance=np.ones(1) @ rollout(own_attention, reading.edge_index, len(hops), dense=is_small),
            arcs=rationale.arcs,
            mask=rationale.mask,
            values=partial(self._values, choose, reading),
            retained_senders=lambda receivers: self.adjacency.source[choose(receivers)[0]],
        )

    def _values(self, choose: Choice, reading: _Reading, arcs: Positions) -> ArcValues:
        """Masks and attention are those of the whole graph, which takes the computation graph of the receivers."""
        receivers = set(self.adjacency.target[arcs].tolist())
        if not receivers.issubset(reading.walk.nodes[: len(reading.logits)].tolist()):
            reading = self._read(self._further(_Walk(np.array(sorted(receivers))), choose, self.hops))
        count = len(reading.attention[-1].edges)
        # The last row stays 0, and stands for every arc that is dropped.
        table = np.zeros((count + 1, 1 + self.hops))
        table[:-1, 0] = reading.walk.mask[:count]
        for column, layer in enumerate(reading.attention, start=1):
            table[:-1, column] = layer.edges[:count]
        row_of = dict(zip(reading.walk.arcs[:count].tolist(), range(count), strict=True))
        found = table[[row_of.get(arc, count) for arc in arcs.tolist()]]
        return ArcValues(found[:, 0], found[:, 1:].sum(1) / self.hops, found[:, 1:])


def _whole(arcs: Positions) -> tuple[Positions, Floats]:
    return arcs, np.ones(len(arcs), dtype=np.float32)
