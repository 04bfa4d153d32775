"""A search for a few edges whose removal changes a node's label."""

from dataclasses import replace

import numpy as np
import torch

from glassgraph.data import Graph
from glassgraph.data.core.edits import without_edges
from glassgraph.data.core.features import dense_rows
from glassgraph.mapselect.engine import Engine, reaching
from glassgraph.metrics.decision import Rule
from glassgraph.schema import EdgeEnds, Edits

_OWN_EDGES, _FURTHER_EDGES = 20, 10
# All runs together read about this many edges, so that a hub's search also ends soon.
_EDGES_READ = 3_000_000


def edges_to_remove(engine: Engine, graph: Graph, node: int, budget: float, rule: Rule, most: int) -> Edits | None:
    """Greedy. Each trial runs the whole model, so the degrees, the totals and the selector's choice all follow."""
    part, centre, pairs = _surroundings(engine, graph, node, budget)
    pairs = pairs[: max(_EDGES_READ // (most * max(part.num_edges, 1)), 3)]

    def logits(removed: list[tuple[str, str]]) -> torch.Tensor:
        edited = without_edges(part, removed)
        result: torch.Tensor = engine.module(edited.x, edited.edge_index, budget, edited.edge_x)[centre]
        return result

    label, removed = int(rule.labels(logits([]))), list[tuple[str, str]]()

    def flips(tried: list[tuple[str, str]]) -> bool:
        return int(rule.labels(logits(tried))) != label

    while len(removed) < min(most, len(pairs)):
        left = [pair for pair in pairs if pair not in removed]
        removed.append(min(left, key=lambda pair: float(rule.margin(logits([*removed, pair]), label))))
        if flips(removed):
            for pair in removed[:-1]:
                if flips(fewer := [other for other in removed if other != pair]):
                    removed = fewer
            return Edits(remove_edges=[EdgeEnds(source=source, target=target) for source, target in removed])
    return None


def _surroundings(engine: Engine, graph: Graph, node: int, budget: float) -> tuple[Graph, int, list[tuple[str, str]]]:
    """All edges at the nodes within two steps, the node's place among them, and the edges that are worth a try."""
    near, ends = engine.around(node), graph.edge_index.numpy()
    kept = torch.from_numpy(np.isin(ends, near.nodes.numpy()).any(0))
    nodes, local = torch.cat([near.nodes[:1], graph.edge_index[:, kept].flatten()]).unique(return_inverse=True)
    part = replace(
        graph,
        ids=tuple(graph.ids[k] for k in nodes.tolist()),
        x=dense_rows(graph.x, nodes),
        edge_index=local[1:].view(2, -1),
        edge_x=None if graph.edge_x is None else graph.edge_x[kept],
        edge_truth=None,
    )
    used, inner = reaching(near, engine.mask(near, budget) > 0), near.edge_index[1] == 0
    order = engine.scores[near.edges].argsort(descending=True, stable=True)
    links = near.edges[torch.cat([order[inner[order]][:_OWN_EDGES], order[(used & ~inner)[order]][:_FURTHER_EDGES]])]
    edges = [edge for edge in engine.edges_of_links[:, links.numpy()].T.flatten().tolist() if edge >= 0]
    pairs = [(graph.ids[ends[0, edge]], graph.ids[ends[1, edge]]) for edge in edges]
    distinct = {pair if graph.directed else frozenset(pair): pair for pair in pairs}
    return part, int(local[0]), list(distinct.values())
