"""Two rationales side by side. A node has the same place in both, and they pan and zoom together."""

import json
import math
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from glassgraph.schema import ExplainedEdge, ExplainedNode, Explanation, percent, signed
from glassgraph.schema.drawing import palette
from glassgraph.schema.drawing.placement import Places, place
from glassgraph_ui.figures.theme import GRID, text, themed

NODES_DRAWN = 22
_LABEL_LENGTH = 14
# With the direction of each, on a y axis that runs down.
_LABEL_SIDES = {"top center": -math.pi / 2, "bottom center": math.pi / 2}


def pair(shown: Sequence[Explanation], classes: Sequence[Sequence[str]], directed: bool) -> Any:
    """A marker in the middle of each edge carries the edge's ends, for a click."""
    ids = list(dict.fromkeys(node.id for one in shown for node in one.nodes))
    places = place(ids, [(edge.source, edge.target) for one in shown for edge in one.edges], {})
    common = set.intersection(*({node.id for node in one.nodes if node.in_rationale} for one in shown))
    traces, arrows = [], []
    for side, (one, names) in enumerate(zip(shown, classes, strict=True)):
        axes = {"xaxis": ("x", "x2")[side], "yaxis": "y"}
        traces += [trace.update(**axes) for trace in (*_edges(one, places), _nodes(one, names, places, common))]
        sizes = {node.id: _size(node, one) for node in one.nodes}
        lit = [edge for edge in one.edges if edge.in_rationale and (directed or edge.attention)]
        arrows += [_arrow(edge, places, sizes) | {"xref": axes["xaxis"], "axref": axes["xaxis"]} for edge in lit]
    xs, ys = zip(*places.values(), strict=True)
    across = {"visible": False, "range": [min(xs) - 55, max(xs) + 55]}
    return themed(
        traces,
        margin=dict.fromkeys("lrtb", 2),
        annotations=arrows,
        dragmode="pan",
        shapes=[
            {
                "type": "line",
                "xref": "paper",
                "yref": "paper",
                "x0": 0.5,
                "x1": 0.5,
                "y0": 0,
                "y1": 1,
                "line": {"color": GRID},
            }
        ],
        xaxis=across | {"domain": [0, 0.49]},
        xaxis2=across | {"domain": [0.51, 1], "matches": "x"},
        yaxis={"visible": False, "range": [max(ys) + 30, min(ys) - 45]},
    )


def blank() -> Any:
    return themed([], xaxis={"visible": False}, yaxis={"visible": False})


def _size(node: ExplainedNode, shown: Explanation) -> float:
    return max(11 + 22 * float(node.importance**0.5), 18 * (node.id == shown.node and not shown.graph))


def _nodes(shown: Explanation, classes: Sequence[str], places: Places, common: set[str]) -> Any:
    nodes, most = shown.nodes, max(abs(node.contribution or 0) for node in shown.nodes) or 1
    names = [node.name or node.id for node in nodes]
    labels = [text(name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…") for name in names]

    def about(node: ExplainedNode) -> str:
        share = (
            f"importance {percent(node.importance)}"
            if node.contribution is None
            else f"supplied {signed(node.contribution)}"
        )
        return text(f"{node.name or node.id}: {share if node.in_rationale else 'not in the rationale'}")

    def colour(node: ExplainedNode) -> str:
        added = node.contribution
        return palette.colour(node.predicted, classes) if added is None else palette.diverging(added / most)

    return go.Scatter(
        x=[places[node.id][0] for node in nodes],
        y=[places[node.id][1] for node in nodes],
        mode="markers+text",
        text=[f"<b>{label}</b>" if node.id == shown.node else label for node, label in zip(nodes, labels, strict=True)],
        textposition=[_free_side(node.id, shown.edges, places) for node in nodes],
        hovertext=list(map(about, nodes)),
        hoverinfo="text",
        marker={
            "size": [_size(node, shown) for node in nodes],
            "color": list(map(colour, nodes)),
            "opacity": [
                1 if node.in_rationale or (node.id == shown.node and not shown.graph) else 0.3 for node in nodes
            ],
            "symbol": ["square" if node.id == shown.node and not shown.graph else "circle" for node in nodes],
            "line": {
                "color": [palette.ACCENT if node.id in common else palette.NEUTRAL for node in nodes],
                "width": [3 if node.id in common else 1 for node in nodes],
            },
        },
    )


def _free_side(node: str, edges: Sequence[ExplainedEdge], places: Places) -> str:
    """Where a label is crossed least by the node's own edges."""
    x, y = places[node]
    others = [places[e.target if e.source == node else e.source] for e in edges if node in (e.source, e.target)]
    angles = [math.atan2(far_y - y, far_x - x) for far_x, far_y in others]
    return min(_LABEL_SIDES, key=lambda side: max((math.cos(a - _LABEL_SIDES[side]) for a in angles), default=0))


def _edges(shown: Explanation, places: Places) -> list[Any]:
    points = [at for edge in shown.edges for at in (places[edge.source], places[edge.target], (None, None))]
    middles = [[(a + b) / 2 for a, b in zip(places[e.source], places[e.target], strict=True)] for e in shown.edges]
    return [
        go.Scatter(
            x=[x for x, _ in points],
            y=[y for _, y in points],
            mode="lines",
            line={"color": GRID, "width": 1.5},
            hoverinfo="skip",
        ),
        go.Scatter(
            x=[x for x, _ in middles],
            y=[y for _, y in middles],
            mode="markers",
            marker={"size": 12, "opacity": 0},
            customdata=[json.dumps([edge.source, edge.target]) for edge in shown.edges],
            hovertext=[text(f"{edge.source} → {edge.target}") for edge in shown.edges],
            hoverinfo="text",
        ),
    ]


def _arrow(edge: ExplainedEdge, places: Places, sizes: dict[str, float]) -> dict[str, Any]:
    (ax, ay), (x, y) = places[edge.source], places[edge.target]
    looks = {"arrowhead": 2, "arrowsize": 0.8, "arrowwidth": 1.5 + 3 * edge.importance, "arrowcolor": palette.NEUTRAL}
    gaps = {"standoff": sizes[edge.target] / 2 + 2, "startstandoff": sizes[edge.source] / 2 + 1}
    return {"x": x, "y": y, "ax": ax, "ay": ay, "yref": "y", "ayref": "y", "text": ""} | looks | gaps
