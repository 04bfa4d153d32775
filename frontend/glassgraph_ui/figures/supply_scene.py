"""The nodes that supplied a contribution, coloured by what they gave: a neighbourhood, or a molecule."""

import json
from typing import Any

import plotly.graph_objects as go

from glassgraph.schema import ExplainedNode, ModelInfo, Sources, counted, signed, subject
from glassgraph.schema.drawing import palette
from glassgraph.schema.drawing.placement import EDGE_LENGTH, Places, place
from glassgraph_ui.figures.scene import Element, edge_values, node_element
from glassgraph_ui.figures.theme import axis, text, themed


def nodes_drawn(info: ModelInfo) -> int:
    return 150 if info.data.unit == "graph" else 16


def scene(sources: Sources, info: ModelInfo, taken: Places) -> dict[str, Any]:
    whole, places, most = info.data.unit == "graph", _places(sources, taken), _most(sources)
    nodes, charges = [], {atom.id: atom.charge for atom in sources.structure.atoms} if sources.structure else {}
    for node in sources.nodes:
        share = (node.contribution or 0) / most
        kind = "atom" if whole else "supplier"
        looks = {
            "colour": palette.diverging(share),
            "shape": "ellipse",
            "size": (32 if node.name == "H" else 52) if whole else 28 + 34 * abs(share) ** 0.5,
        }
        marks = [kind, *["explained"] * (node.id == sources.node and not whole), *["hydrogen"] * (node.name == "H")]
        if charge := charges.get(node.id):
            node = node.model_copy(
                update={"name": f"{node.name}{abs(charge) if abs(charge) > 1 else ''}{'+' if charge > 0 else '−'}"}
            )
        nodes.append(node_element(node, looks, [_supplied(node, sources)], marks, places[node.id]))
    what = sources.features[0] if len(sources.features) == 1 else counted(len(sources.features), "feature")
    rest = f"and {signed(sources.remainder)} from {counted(sources.omitted.nodes, 'more node')}"
    return {
        "nodes": nodes,
        "edges": _links(sources, info.data.directed, "bond" if whole else "link"),
        "hint": f"Who supplied {what}: {signed(sources.contribution)} to {subject(sources.explains)}",
        "note": rest if sources.omitted.nodes else "",
    }


def molecule_figure(sources: Sources) -> Any:
    places, most = _places(sources, {}), _most(sources)
    ends = [point for edge in sources.edges for point in (places[edge.source], places[edge.target], (None, None))]
    bonds = go.Scatter(x=[x for x, _ in ends], y=[y for _, y in ends], mode="lines", hoverinfo="skip")
    atoms = go.Scatter(
        x=[places[node.id][0] for node in sources.nodes],
        y=[places[node.id][1] for node in sources.nodes],
        mode="markers+text",
        text=[text(node.name or "") for node in sources.nodes],
        textfont={"color": "#1C2230", "size": 10},
        hovertext=[text(_supplied(node, sources)) for node in sources.nodes],
        hoverinfo="text",
        marker={"size": 18, "color": [palette.diverging((node.contribution or 0) / most) for node in sources.nodes]},
    )
    return themed(
        [bonds.update(line={"color": palette.NEUTRAL}), atoms],
        margin=dict.fromkeys("lrtb", 0),
        xaxis=axis(visible=False),
        yaxis=axis(visible=False, scaleanchor="x", autorange="reversed"),
    )


def _places(sources: Sources, taken: Places) -> dict[str, list[float]]:
    if sources.structure:
        return {atom.id: [EDGE_LENGTH * atom.x, -EDGE_LENGTH * atom.y] for atom in sources.structure.atoms}
    # By id, and not by contribution, so that the picture is the same for every feature.
    ids = [node.id for node in sorted(sources.nodes, key=lambda node: (node.hop, len(node.id), node.id))]
    return place(ids, [(edge.source, edge.target) for edge in sources.edges], taken)


def _most(sources: Sources) -> float:
    return max(abs(node.contribution or 0) for node in sources.nodes) or 1


def _supplied(node: ExplainedNode, sources: Sources) -> str:
    return f"Supplied {signed(node.contribution or 0)} to {subject(sources.explains)}"


def _links(sources: Sources, directed: bool, kind: str) -> list[Element]:
    """An undirected edge is drawn once, since the filter treats its two directions alike; a double bond twice."""
    orders = {frozenset((b.source, b.target)): b.order for b in sources.structure.bonds} if sources.structure else {}
    return [
        {
            "data": {
                "id": json.dumps([edge.source, edge.target, *[line] * bool(line)]),
                "source": f"n{edge.source}",
                "target": f"n{edge.target}",
                "about": f"{edge.source} {'→' if directed else '–'} {edge.target}{edge_values(edge)}",
            },
            "classes": [
                kind,
                *["directed"] * directed,
                *["truth"] * bool(edge.ground_truth),
                *["multiple"] * (order > 1),
            ],
        }
        for edge in sources.edges
        if directed or edge.source < edge.target
        for order in [orders.get(frozenset((edge.source, edge.target)), 1)]
        for line in range(order)
    ]
