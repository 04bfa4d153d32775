"""What `assets/graph.js` paints: Cytoscape elements, with their looks in their data."""

import json
from typing import Any

from glassgraph.schema import ExplainedEdge, ExplainedNode, Explanation, Overview, counted, percent, shown_cell
from glassgraph.schema.drawing import palette
from glassgraph.schema.drawing.placement import Places, place

NODES_DRAWN = 30
_LABEL_LENGTH = 14
Element = dict[str, Any]


def scene(shown: Explanation, classes: list[str], layer: str, taken: Places | None) -> dict[str, Any]:
    """A neighbourhood. `taken` holds the places that nodes already have; None asks for no places."""
    links = [(edge.source, edge.target) for edge in shown.edges]
    places = {} if taken is None else place([node.id for node in shown.nodes], links, taken)
    nodes = [
        node_element(
            node,
            _look(node.predicted, classes) | {"size": round(15 + 28 * node.importance**0.5, 1)},
            [f"Importance {percent(node.importance)}" if node.in_rationale else "Not in the rationale"],
            ["rationale" if node.in_rationale else "outside", *["explained"] * (node.id == shown.node)],
            places.get(node.id),
        )
        for node in shown.nodes
    ]
    return {"nodes": nodes, "edges": [_edge(edge, layer) for edge in shown.edges], "note": _note(shown)}


def _note(shown: Explanation) -> str:
    """What the neighbourhood's picture leaves out."""
    if not shown.omitted.nodes:
        return ""
    used = shown.rationale.nodes + 1 - sum(node.in_rationale for node in shown.nodes)
    which = f"{used:,} of them in the rationale" if used else "none of them in the rationale"
    return f"and {counted(shown.omitted.nodes, 'more node')} within two steps, {which}"


def backdrop(overview: Overview, classes: list[str]) -> dict[str, Any]:
    """The whole graph in columns, which the browser turns into elements once."""
    sampled = len(overview.id) < overview.total_nodes or len(overview.source) < overview.total_edges
    codes = {name: code for code, name in enumerate(classes)}
    return overview.model_dump(include={"id", "name", "x", "y", "source", "target", "ground_truth"}) | {
        "predicted": [codes[name] for name in overview.predicted],
        "classes": [{"name": name, **_look(name, classes)} for name in classes],
        "note": f"A sample: the best-connected {len(overview.id):,} of {overview.total_nodes:,} nodes, and "
        f"{len(overview.source):,} of {overview.total_edges:,} edges"
        if sampled
        else "",
    }


def _look(name: str | None, classes: list[str]) -> dict[str, Any]:
    return {"colour": palette.colour(name, classes), "shape": palette.shape(name, classes)}


def node_element(
    node: ExplainedNode, looks: dict[str, Any], about: list[str], kinds: list[str], at: list[float] | None
) -> Element:
    name = node.name or node.id
    lines = [f"Node {node.id}" + (f": {node.name}" if node.name else "")]
    lines += [] if node.predicted is None else [f"Predicted {node.predicted} with everything kept"]
    lines += [] if node.label is None else [f"Labelled {node.label}"]
    label = name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…"
    # The id is prefixed, so that no user's id can be taken for an edge's.
    fields = {"id": f"n{node.id}", "node": node.id, "label": label, "about": "\n".join(lines + about)}
    return {"data": fields | looks, "classes": kinds, "position": at and {"x": at[0], "y": at[1]}}


def edge_values(edge: ExplainedEdge) -> str:
    return "".join(f"\n{column}: {shown_cell(cell)}" for column, cell in edge.values.items())


def _edge(edge: ExplainedEdge, layer: str) -> Element:
    attention = edge.importance if layer == "mean" else edge.attention[int(layer) - 1]
    kind = "rationale" if edge.in_rationale else "retained" if edge.mask > 0 else "dropped"
    layers = ", ".join(f"{value:.2f}" for value in edge.attention)
    return {
        "data": {
            "id": json.dumps([edge.source, edge.target], ensure_ascii=False, separators=(",", ":")),
            "source": f"n{edge.source}",
            "target": f"n{edge.target}",
            "width": round(1.2 + 6 * attention, 2),
            "about": f"{edge.source} → {edge.target}\n"
            + (f"Mask {edge.mask:.2g}, attention by layer {layers}" if edge.mask else "Dropped")
            + {"forward": "", "backward": "\nRead by its source", "both": "\nRead by both ends"}[edge.flow]
            * bool(edge.mask)
            + edge_values(edge),
        },
        "classes": [kind, *["shared"] * (0 < edge.mask < 1), *["truth"] * bool(edge.ground_truth)],
    }
