"""Which part of a graph is drawn as a whole, and where its nodes go."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.explainer import Explainer
from glassgraph.graph.graph import Graph
from glassgraph.runtime.cache import cached_array
from glassgraph.schema import Overview

# More than this makes a browser's canvas lag behind the slider.
MOST_NODES = 3000
MOST_EDGES = 16_000


class Drawing(NamedTuple):
    """Ascending positions of the drawn nodes [n] and edges [e], and the nodes' places [n, 2] from 0 to 1."""

    nodes: Tensor
    edges: Tensor
    positions: Tensor


def draw(graph: Graph) -> Drawing:
    """Lay out a graph, or its best-connected nodes with a sample of the edges among them."""
    from glassgraph.render.placement import place_all

    nodes = graph.degree.sum(1).argsort(descending=True, stable=True)[:MOST_NODES].sort().values
    edges = torch.isin(graph.edge_index, nodes).all(0).nonzero().squeeze(1)
    ends = torch.searchsorted(nodes, graph.edge_index[:, edges]).numpy()
    if len(edges) > MOST_EDGES:
        # Drawn by pair, so that both directions of an edge stay together.
        _, pair = np.unique(ends.min(0) * len(nodes) + ends.max(0), return_inverse=True)
        draws = np.random.RandomState(0).rand(len(pair))[pair]
        edges = edges[np.sort(np.argsort(draws, kind="stable")[:MOST_EDGES])]
    positions = cached_array(
        graph.fingerprint, f"{MOST_NODES} {MOST_EDGES}", "layout", lambda: place_all(len(nodes), ends)
    )
    return Drawing(nodes, edges, torch.tensor(positions, device="cpu"))


def overview(explainer: Explainer, drawing: Drawing) -> Overview:
    """Return the drawn part of the graph, with what is predicted for each node."""
    graph = explainer.graph
    nodes = drawing.nodes.tolist()
    x, y = drawing.positions.double().round(decimals=5).T.tolist()
    source, target = torch.searchsorted(drawing.nodes, graph.edge_index[:, drawing.edges]).tolist()
    items = graph.items.of_nodes(drawing.nodes).tolist()
    verdicts = graph.task.verdicts(explainer.full_logits, explainer.rule).numpy()
    return Overview(
        model=explainer.name,
        total_nodes=graph.num_nodes,
        total_edges=graph.num_edges,
        id=[graph.ids[node] for node in nodes],
        name=[graph.names[node] for node in nodes] if graph.names else None,
        x=x,
        y=y,
        predicted=[graph.task.label_text(verdicts[item]) if explainer.has_prediction[item] else "" for item in items],
        source=source,
        target=target,
        ground_truth=None if graph.edge_truth is None else graph.edge_truth[drawing.edges].tolist(),
    )
