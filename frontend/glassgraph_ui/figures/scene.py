"""The picture of a rationale that is made of edges, in its neighbourhood or in the whole graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from glassgraph.render.picture import shown_class
from glassgraph.render.placement import Places, place
from glassgraph.schema import ExplainedEdge, ExplainedNode, Explanation, ModelInfo, Overview, counted, percent
from glassgraph_ui.figures.elements import (
    Element,
    Scene,
    asked_edges,
    class_look,
    edge_element,
    names_of,
    node_element,
    value_lines,
    with_truth_bands,
)
from glassgraph_ui.wording import edge_text

_LEAST_EXPLAINED_SIZE = 28
_FLOW_LINES = {"forward": [], "backward": ["Read by its source"], "both": ["Read by both ends"]}


def places_for(explanations: Sequence[Explanation], taken: Places) -> dict[str, list[float]]:
    """Lay out the nodes of one or more explanations of the same node. Those in `taken` keep their places."""
    nodes = dict.fromkeys(node.id for explanation in explanations for node in explanation.nodes)
    links = [(edge.source, edge.target) for explanation in explanations for edge in explanation.edges]
    links += [(explanation.node, end) for explanation in explanations for end in _own_ends(explanation)]
    return place(list(nodes), links, taken, explanations[0].ends)


def scene(explanation: Explanation, info: ModelInfo, places: Places, layer: str = "mean") -> Scene:
    """Return the listed nodes and edges, with the rationale in bold.

    Args:
        explanation: With its dropped edges.
        info: The model's description.
        places: Where each node goes. Empty in the whole graph, which has places of its own.
        layer: The layer whose attention gives the edges their widths, from "1" on, or "mean".
    """
    nodes = [node_of(node, explanation, info, places) for node in explanation.nodes]
    names = names_of(explanation.nodes)
    listed = _one_per_pair(explanation.edges) if info.ties_directions else explanation.edges
    edges = [_edge(edge, names, layer, info) for edge in listed]
    edges += [edge for end in _own_ends(explanation) for edge in asked_edges((explanation.node, end), info)]
    return {"nodes": nodes, "edges": with_truth_bands(edges), "note": _omitted_note(explanation, info)}


def node_of(node: ExplainedNode, explanation: Explanation, info: ModelInfo, places: Places) -> Element:
    """Return a node in the colour of its predicted class, and in the size of its importance."""
    is_explained = node.id in info.data.items.nodes_of(explanation.node)
    size = round(15 + 28 * node.importance**0.5, 1)
    if is_explained:
        size = max(size, _LEAST_EXPLAINED_SIZE)
    look = class_look(shown_class(node, explanation), info.data.classes) | {"size": size}
    classes = ["rationale" if node.in_rationale else "outside"]
    if is_explained:
        classes.append("explained")
    about = f"Importance {percent(node.importance)}" if node.in_rationale else "Not in the rationale"
    return node_element(node, look, [about], classes, places.get(node.id))


def backdrop(overview: Overview, classes: list[str]) -> dict[str, Any]:
    """Return the whole graph in columns, which the browser turns into elements once."""
    predictions = list(dict.fromkeys(overview.predicted))
    codes = {name: code for code, name in enumerate(predictions)}
    note = ""
    if len(overview.id) < overview.total_nodes or len(overview.source) < overview.total_edges:
        note = (
            f"A sample: the best-connected {len(overview.id):,} of {overview.total_nodes:,} nodes, and "
            f"{len(overview.source):,} of {overview.total_edges:,} edges"
        )
    columns = overview.model_dump(include={"id", "name", "x", "y", "source", "target", "ground_truth"})
    return columns | {
        "predicted": [codes[name] for name in overview.predicted],
        "classes": [{"name": name} | class_look(name, classes) for name in predictions],
        "note": note,
    }


def edge_width(importance: float) -> float:
    """Return the width in pixels of a rationale's edge."""
    return round(1.2 + 6 * min(max(importance, 0), 1), 2)


def _own_ends(explanation: Explanation) -> list[str]:
    """Where a wrapped model explains a link, it is listed as a node, and its two ends are no steps away from it."""
    listed = [node.id for node in explanation.nodes]
    if explanation.graph is not None or explanation.node not in listed:
        return []
    return [node.id for node in explanation.nodes if node.hop == 0 and node.id != explanation.node]


def _one_per_pair(edges: Sequence[ExplainedEdge]) -> list[ExplainedEdge]:
    """Of an edge's two directions, keep the one that matters more."""
    weakest_first = sorted(edges, key=lambda edge: (edge.in_rationale, edge.importance))
    return list({frozenset((edge.source, edge.target)): edge for edge in weakest_first}.values())


def _omitted_note(explanation: Explanation, info: ModelInfo) -> str:
    if not explanation.omitted.nodes:
        return ""
    drawn = [node for node in explanation.nodes if node.in_rationale and node.id != explanation.node]
    hidden = explanation.rationale.nodes - len(drawn)
    reach = f" within {counted(info.hops, 'step')}" if info.hops else ""
    which = f"{hidden:,}" if hidden > 0 else "none"
    return f"and {counted(explanation.omitted.nodes, 'more node')}{reach}, {which} of them in the rationale"


def _edge(edge: ExplainedEdge, names: Mapping[str, str], layer: str, info: ModelInfo) -> Element:
    about = [edge_text(names[edge.source], names[edge.target], directed=not info.ties_directions)]
    if info.post_hoc and not edge.in_rationale:
        # Nothing was dropped: the model read this edge too.
        classes = ["dropped", "read"]
        about.append("Not in the rationale")
    elif edge.mask == 0:
        classes = ["dropped"]
        about.append("Dropped")
    else:
        classes = ["rationale" if edge.in_rationale else "retained"]
        about += [_strength_line(edge), *_FLOW_LINES[edge.flow]]
    if 0 < edge.mask < 1:
        classes.append("shared")
    if info.ties_directions:
        classes.append("tied")
    if edge.ground_truth:
        classes.append("truth")
    by_layer = {str(position): value for position, value in enumerate(edge.attention, start=1)}
    width = edge_width(by_layer.get(layer, edge.importance))
    return edge_element(edge.source, edge.target, about + value_lines(edge.values), classes, width=width)


def _strength_line(edge: ExplainedEdge) -> str:
    kept = "Kept" if edge.mask == 1 else f"Kept in part ({percent(edge.mask)})"
    if not edge.attention:
        return f"{kept}, importance {edge.importance:.2f}"
    layers = ", ".join(f"{value:.2f}" for value in edge.attention)
    return f"{kept}, attention by layer {layers}"
