"""One node's rationale, as the nodes and edges of an Explanation."""

from typing import final

import numpy as np

from glassgraph.data import Graph
from glassgraph.data.core.cells import Cells
from glassgraph.data.core.neighbourhood import Positions, locate
from glassgraph.mapselect.reader import Read, Reader
from glassgraph.schema import EDGE_LIMIT, ExplainedEdge, ExplainedNode, Flow, Size

_FLOWS: tuple[Flow, Flow] = "forward", "backward"
# Up to this many retained links, the attention that the listing needs is worked out along with the prediction.
_SMALL = 300
# The edges among a larger neighbourhood's outer nodes are not counted, since that would read a third step.
_COUNTED_UP_TO = 200_000


@final
class Rationale:
    """Attributes:
    own: what the node reads. `kept` adds what its neighbours read; its links are the rationale's.
    nodes: [n], the node and then the rationale's others, with their `importance` and `hop`.
    """

    def __init__(self, reader: Reader, graph: Graph, node: int, budget: float, cells: Cells | None = None) -> None:
        self.reader, self.graph, self.node, self.budget, self.cells = reader, graph, node, budget, cells
        self.cut = cut = reader.cut(budget)
        self.own = own = reader.kept(np.array([node]), budget, cut)
        # A self-loop that competes for the budget is a link too, so the node may stand among its own senders.
        others = own.senders != node
        self.neighbours, self.masks = own.senders[others], own.mask[others]
        self.kept = kept = reader.kept(np.concatenate([own.nodes, np.sort(self.neighbours)]), budget, cut)
        self.read = read = reader.read(kept if len(kept.links) <= _SMALL else own, budget, cut)
        first, second = read.first if read.kept is kept else reader.first(kept)[0], read.second[: len(own.links)]
        shares = np.concatenate([[second[~others].sum()], second[others][self.neighbours.argsort()]])
        self.logits, self.used = read.logits[0], kept.links[kept.links >= 0]
        self.nodes, self.local = _distinct(kept.nodes, kept.senders)
        self.importance = np.bincount(self.local, shares.repeat(kept.sizes) * first)
        self.size = Size(nodes=len(self.nodes) - 1, edges=self._count(self.used))

    @property
    def hop(self) -> Positions:
        return np.array([0] + [1] * len(self.neighbours) + [2] * (len(self.nodes) - len(self.kept.nodes)))

    def listed(
        self, predicted: Positions, include_dropped: bool, limit: int
    ) -> tuple[list[ExplainedNode], list[ExplainedEdge], Size]:
        """The nodes, their edges, and what `limit` left out. `predicted` [N] holds the full-graph classes."""
        graph, adjacency, total = self.graph, self.reader.engine.adjacency, self.size
        chosen = np.arange(len(self.nodes)) if len(self.nodes) <= limit else self._ranked()[:limit]
        chosen[1:] = chosen[1:][(-self.importance[chosen[1:]]).argsort(kind="stable")]
        nodes, hops, weights = (part[chosen].tolist() for part in (self.nodes, self.hop, self.importance))
        members, links = len(nodes), np.sort(self.used)
        if include_dropped:
            more, steps, total = self._rest(limit - members)
            nodes, hops, weights = nodes + more, hops + steps, weights + [0] * len(more)
            links = np.sort(adjacency.edges_among(np.array(nodes)))
        elif members < len(self.nodes):
            links = links[np.isin(adjacency.source[links], nodes) & np.isin(adjacency.target[links], nodes)]
        links = links[(adjacency.target[links] != self.node).argsort(kind="stable")]
        if len(links) > EDGE_LIMIT:
            links = links[(~np.isin(links, self.used)).argsort(kind="stable")[:EDGE_LIMIT]]
        ids, names, classes, labels = graph.ids, graph.names, graph.classes, graph.y.numpy()[nodes].tolist()
        listed = [
            ExplainedNode(
                id=ids[node],
                name=names[node] if names else None,
                hop=hop,
                importance=weight,
                in_rationale=k < members,
                label=classes[label] if label >= 0 else None,
                predicted=classes[code],
            )
            for k, (node, hop, weight, label, code) in enumerate(
                zip(nodes, hops, weights, labels, predicted[nodes].tolist(), strict=True)
            )
        ]
        edges = self.described(links)
        return listed, edges, Size(nodes=total.nodes + 1 - len(nodes), edges=max(total.edges - len(edges), 0))

    def _rest(self, room: int) -> tuple[list[int], list[int], Size]:
        """The nearest nodes outside the rationale with their steps, and the size of the whole neighbourhood."""
        engine = self.reader.engine
        near = engine.around(self.node)
        nodes = near.nodes.numpy()
        outside = np.flatnonzero(~np.isin(nodes, self.nodes))
        hops = 1 + (outside >= near.receivers)
        sending = self.reader.kept(nodes[: near.receivers], self.budget, self.cut) if room > 0 else self.own
        order = np.lexsort((~np.isin(nodes[outside], sending.senders[sending.links >= 0]), hops))[:room]
        countable = self.reader.sizes[nodes].sum() <= _COUNTED_UP_TO
        edges = self._count(engine.adjacency.edges_among(nodes) if countable else near.edges.numpy())
        return nodes[outside[order]].tolist(), hops[order].tolist(), Size(nodes=len(nodes) - 1, edges=edges)

    def _ranked(self) -> Positions:
        """The node, then the rest by importance. Any first few of them are connected."""
        rank, kept = self.importance.copy(), self.kept
        # A neighbour ranks at least as high as anything that it passes on.
        passed = np.where(self.local > 0, self.importance[self.local], 0)
        rank[: len(kept.nodes)] = np.maximum.reduceat(passed, kept.starts)
        rank[0] = np.inf
        return np.lexsort((self.hop, -rank))

    def _count(self, links: Positions) -> int:
        """The graph's edges behind some links."""
        if self.reader.engine.links.forward is None:
            return len(links)
        return int((np.unique(self.reader.engine.edges_of_links[:, links]) >= 0).sum())

    def described(self, links: Positions) -> list[ExplainedEdge]:
        """The graph's edges behind these links. One that is read both ways shows the way that counts for more."""
        graph, engine, read, used = self.graph, self.reader.engine, self._read_at(links), set(self.used.tolist())
        values = dict(
            zip(
                read.kept.links.tolist(),
                zip(*(p.tolist() for p in (read.kept.mask, read.first, read.second)), strict=True),
                strict=True,
            )
        )
        behind = links[:, None] if engine.links.forward is None else engine.edges_of_links[:, links].T
        ways: dict[int, list[tuple[bool, float, float, list[float], Flow]]] = {}
        for link, edges in zip(links.tolist(), behind.tolist(), strict=True):
            mask, *layers = values.get(link, (0.0, 0.0, 0.0))
            for edge, flow in zip(edges, _FLOWS, strict=False):
                if edge >= 0:
                    ways.setdefault(edge, []).append((link in used, sum(layers) / 2, mask, layers, flow))
        listed, described = list(ways), []
        truths = [None] * len(listed) if graph.edge_truth is None else graph.edge_truth.numpy()[listed].tolist()
        for edge, (source, target), truth in zip(
            listed, graph.edge_index.numpy()[:, listed].T.tolist(), truths, strict=True
        ):
            both = ways[edge]
            is_used, importance, mask, layers, flow = max(both)
            twice = len(both) == 2 and all(way[0] if is_used else way[2] > 0 for way in both)
            described.append(
                ExplainedEdge(
                    source=graph.ids[source],
                    target=graph.ids[target],
                    mask=mask,
                    attention=layers,
                    importance=importance,
                    in_rationale=is_used,
                    ground_truth=truth,
                    flow="both" if twice else flow,
                    values=self.cells.of_edge(edge) if self.cells else {},
                )
            )
        return described

    def _read_at(self, links: Positions) -> Read:
        """Masks and attention as in the whole graph, which takes the computation graph of the links' targets."""
        targets = set(self.reader.engine.adjacency.target[links].tolist())
        if targets <= set(self.read.kept.nodes.tolist()):
            return self.read
        return self.reader.read(
            self.reader.kept(np.array(sorted(targets)), self.budget, self.cut), self.budget, self.cut
        )


def _distinct(first: Positions, senders: Positions) -> tuple[Positions, Positions]:
    """The nodes `first`, then the other `senders` in ascending order; and where each sender stands among them."""
    if len(senders) <= _SMALL:
        known, listed = first.tolist(), senders.tolist()
        places = {node: k for k, node in enumerate(known + sorted(set(listed).difference(known)))}
        return np.array(list(places)), np.array([places[node] for node in listed])
    nodes = np.concatenate([first, np.setdiff1d(senders, first)])
    return nodes, locate(senders, nodes)
