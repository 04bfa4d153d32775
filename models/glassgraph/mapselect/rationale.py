"""One node's rationale, as the nodes and edges of an Explanation."""

from typing import final

import numpy as np
import torch
from numpy.typing import NDArray

from glassgraph.data import Graph
from glassgraph.data.cells import Cells
from glassgraph.data.neighbourhood import Positions, locate
from glassgraph.mapselect.engine import Engine, reaching
from glassgraph.schema import ExplainedEdge, ExplainedNode, Flow, Size

_FLOWS: tuple[Flow, Flow] = "forward", "backward"


@final
class Rationale:
    """Arrays run along the nodes or the edges of the node's neighbourhood."""

    def __init__(self, engine: Engine, graph: Graph, node: int, budget: float, cells: Cells | None = None) -> None:
        self.engine, self.graph, self.budget, self.cells = engine, graph, budget, cells
        self.near = near = engine.around(node)
        mask = engine.mask(near, budget)
        flow = engine.flow(near, mask[None])
        self.logits, self.importance = flow.logits[0], flow.importance[0].numpy()
        self.mask, self.used = mask.numpy(), reaching(near, mask > 0).numpy()
        self.nodes, self.edges = near.nodes.numpy(), near.edges.numpy()
        self.source, self.target = near.edge_index.numpy()
        self.member = np.zeros(len(self.nodes), dtype=bool)
        self.member[[0, *self.source[self.used]]] = True
        self.hop = np.full(len(self.nodes), 2)
        senders = self.source[: near.inner]
        self.hop[senders] = np.where(self.used[: near.inner] | ~self.member[senders], 1, 2)
        self.hop[0] = 0

    @property
    def size(self) -> Size:
        return Size(nodes=int(self.member.sum()) - 1, edges=self._count(self.edges[self.used]))

    def listed(
        self, predicted: Positions, include_dropped: bool, limit: int
    ) -> tuple[list[ExplainedNode], list[ExplainedEdge], Size]:
        """The nodes, their edges, and what `limit` left out. `predicted` [N] holds the full-graph classes."""
        graph, adjacency = self.graph, self.engine.adjacency
        ranked = self._ranked()
        ranked = ranked if include_dropped else ranked[self.member[ranked]]
        chosen = ranked[:limit]
        chosen = np.concatenate([[0], chosen[1:][np.argsort(-self.importance[chosen[1:]], kind="stable")]])
        every = adjacency.edges_among(self.nodes) if include_dropped else self.edges[self.used]
        edges = every[np.isin([adjacency.source[every], adjacency.target[every]], self.nodes[chosen]).all(0)]
        nodes = [
            ExplainedNode(
                id=graph.ids[node],
                name=graph.names[node] if graph.names else None,
                hop=self.hop[local],
                importance=self.importance[local],
                in_rationale=bool(self.member[local]),
                label=graph.label(node),
                predicted=graph.classes[predicted[node]],
            )
            for local, node in zip(chosen.tolist(), self.nodes[chosen].tolist(), strict=True)
        ]
        described = self.described(edges)
        return nodes, described, Size(nodes=len(ranked) - len(chosen), edges=self._count(every) - len(described))

    def _count(self, links: Positions) -> int:
        """The graph's edges behind some links."""
        if self.engine.links.forward is None:
            return len(links)
        return int((np.unique(self.engine.edges_of_links[:, links]) >= 0).sum())

    def _ranked(self) -> Positions:
        """The centre, the rationale, then the rest. Any first few of them are connected."""
        rank = self.importance.copy()
        # A neighbour ranks at least as high as anything that it passes on.
        passed = self.used & (self.source > 0)
        np.maximum.at(rank, self.target[passed], self.importance[self.source[passed]])
        rank[0] = np.inf
        retained = np.bincount(self.source[self.mask > 0], minlength=len(rank)) > 0
        return np.lexsort((~retained, self.hop, -rank, ~self.member))

    def described(self, links: Positions) -> list[ExplainedEdge]:
        """The graph's edges behind these links. One that is read both ways shows the way that counts for more."""
        graph, (mask, attention) = self.graph, self._mask_and_attention(links)
        behind = links[None] if self.engine.links.forward is None else self.engine.edges_of_links[:, links]
        rows = zip(np.isin(links, self.edges[self.used]).tolist(), attention.tolist(), mask.tolist(), strict=True)
        ways: dict[int, list[tuple[bool, float, float, list[float], Flow]]] = {}
        for (used, layers, kept), edges in zip(rows, behind.T.tolist(), strict=True):
            for edge, flow in zip(edges, _FLOWS, strict=False):
                if edge >= 0:
                    ways.setdefault(edge, []).append((used, sum(layers) / len(layers), kept, layers, flow))
        ends, described = graph.edge_index.numpy(), []
        for edge, both in ways.items():
            used, importance, kept, layers, flow = max(both)
            twice = len(both) == 2 and all(way[0] if used else way[2] > 0 for way in both)
            described.append(
                ExplainedEdge(
                    source=graph.ids[ends[0, edge]],
                    target=graph.ids[ends[1, edge]],
                    mask=kept,
                    attention=layers,
                    importance=importance,
                    in_rationale=used,
                    ground_truth=None if graph.edge_truth is None else bool(graph.edge_truth[edge]),
                    flow="both" if twice else flow,
                    values=self.cells.of_edge(edge) if self.cells else {},
                )
            )
        return described

    def _mask_and_attention(self, edges: Positions) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """[E] and [E, layers], as in the whole graph. That takes the computation graph of the edges' targets."""
        near = self.engine.adjacency.around(np.unique(self.engine.adjacency.target[edges]))
        mask = self.engine.mask(near, self.budget)
        attention = self.engine.run(near, mask[:, None]).attention
        layers = torch.cat([layer.edges[: near.inner].mean(-1) for layer in attention], dim=1)
        local = locate(edges, near.edges.numpy())
        return mask.numpy()[local], layers.numpy()[local]
