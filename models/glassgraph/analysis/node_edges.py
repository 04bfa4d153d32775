"""The edges at one node, whatever a model keeps of them."""

import numpy as np

from glassgraph.explainer.base import Explainer
from glassgraph.graph.change import edges_into, edges_out_of
from glassgraph.schema import EdgePage, EdgeRow


def node_edges(explainer: Explainer, node: str | int, q: str, window: slice) -> EdgePage:
    """List a node's edges: those that leave it, and then those that reach it.

    Args:
        explainer: A model on its graph.
        node: The node's id.
        q: Text that the id or the name of the other end contains, in any letter case.
        window: The part of the list to return.
    """
    graph = explainer.graph
    position = graph.node_position(node)
    sources, targets = graph.edge_index.numpy()

    def name(end: int) -> str | None:
        if not graph.names:
            return None
        return graph.names[end] or None

    # Each edge goes with its other end. An undirected edge is stored both ways, and is listed once.
    found = []
    if graph.directed:
        found += [(edge, targets[edge]) for edge in edges_out_of(graph, np.array([position]))]
    found += [(edge, sources[edge]) for edge in edges_into(graph, np.array([position]))]

    wanted = q.strip().casefold()
    edges = [edge for edge, end in found if wanted in f"{graph.ids[end]}\n{name(end) or ''}".casefold()]
    rows = [
        EdgeRow(
            source=graph.ids[sources[edge]],
            target=graph.ids[targets[edge]],
            source_name=name(sources[edge]),
            target_name=name(targets[edge]),
            values=explainer.cells.of_edge(edge),
        )
        for edge in edges[window]
    ]
    return EdgePage(node=graph.ids[position], total=len(edges), offset=window.start, edges=rows)
