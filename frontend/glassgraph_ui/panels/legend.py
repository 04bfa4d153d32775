"""What the lines and colours of a picture mean."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.schema import ModelInfo
from glassgraph_ui.panels.parts import class_tag

_MOST_CLASSES = 12
_LINES = {
    "rationale": ("rationale", "Kept, and on a path into this node. Wider means more weight."),
    "shared": ("kept in part", "It shares its place in the budget, usually with edges that are just as good."),
    "retained": ("kept for others", "Kept in the graph, but it does not reach this node."),
    "dropped": ("dropped", "The classifier does not read this edge."),
    "found": ("rationale", "Found to matter most, by deleting edges. Wider means that it matters more."),
    "truth": ("ground truth", "An edge that a right explanation would use."),
    "stored": ("other edge", "An edge of the graph."),
    "asked": ("in question", "The pair that is explained. Its own edge is no evidence."),
    "removed": ("removed", "Click it to restore it."),
    "added": ("added", "Click it to take it back."),
}


def line_key(kind: str, *children: Any, colour: str | None = None, about: str | None = None) -> Component:
    """Return a short line, whose look the style sheet gives by `kind`, before its meaning."""
    style = {} if colour is None else {"borderColor": colour}
    return html.Span([html.Span(className=f"line {kind}", style=style), *children], className="tag", title=about)


def picture_keys(info: ModelInfo) -> list[Component]:
    """Return the rows of keys for the picture of a model's rationale."""
    truth = ["truth"] if info.data.ground_truth else []
    if info.post_hoc:
        return [edge_keys("found", "stored", *truth), node_keys(info)]
    if "edges" in info.capabilities:
        return [edge_keys("rationale", "shared", "retained", "dropped", *truth), node_keys(info)]
    return [node_keys(info, *_lines(*truth))]


def edge_keys(*kinds: str) -> Component:
    """Return a row of keys for these kinds of edge."""
    return html.Div(_lines(*kinds), className="keys")


def node_keys(info: ModelInfo, *further: Component) -> Component:
    """Return a row of keys for the nodes' colours."""
    keys = _class_keys(info) if "edges" in info.capabilities else _contribution_keys(info)
    asked = _lines("asked") if info.data.items.has_ends else []
    return html.Div([*keys, *asked, *further], className="keys")


def common_key() -> Component:
    """Return the key of the nodes that two rationales share."""
    return html.Span([html.Span(className="dot ellipse common"), "in both"], className="tag")


def _lines(*kinds: str) -> list[Component]:
    return [line_key(kind, _LINES[kind][0], about=_LINES[kind][1]) for kind in kinds]


def _class_keys(info: ModelInfo) -> list[Component]:
    classes = info.data.classes
    keys = [class_tag(name, classes) for name in classes[:_MOST_CLASSES]]
    if len(classes) > _MOST_CLASSES:
        keys.append(html.Span(f"and {len(classes) - _MOST_CLASSES} more"))
    if keys:
        keys.insert(0, html.Span("Predicted:", className="muted"))
    return [*keys, html.Span("Size: importance", className="muted")]


def _contribution_keys(info: ModelInfo) -> list[Component]:
    words = ("speaks for it", "speaks against it") if info.data.has_classes else ("raises it", "lowers it")
    return [
        html.Span([html.Span(className="dot ellipse", style={"background": colour}), word], className="tag")
        for colour, word in zip((palette.FOR, palette.AGAINST), words, strict=True)
    ]
