"""The drawing, its switches and its legend. `assets/graph.js` paints scenes into it."""

from typing import Any

import dash_cytoscape
from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo
from glassgraph.schema.drawing import palette
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, class_choice, class_tag, data, link

_LEGEND_CLASSES = 12
_VIEWS = {"near": "Neighbourhood", "whole": "Whole graph"}
_LAYERS = {"mean": "Mean", "1": "Layer 1", "2": "Layer 2"}
_LINES = {
    "rationale": ("rationale", "Kept, on a path of at most two steps into this node. Wider means more attention."),
    "shared": ("shared slot", "Kept in part, usually because edges tie."),
    "retained": ("kept for others", "Kept in the graph, but it does not reach this node."),
    "dropped": ("dropped", "The classifier does not read this edge."),
    "truth": ("ground truth", "An edge that a right explanation would use."),
}


def edges_panel(info: ModelInfo, address: Address) -> Component:
    def switch(name: str, labels: dict[str, str]) -> Component:
        options: Any = [{"value": value, "label": label} for value, label in labels.items()]
        return dcc.RadioItems(options, getattr(address, name), id={"choice": name}, className="segments")

    classes = info.data.classes
    toolbar = [
        switch("view", _VIEWS),
        html.Span("Attention", className="muted push"),
        switch("layer", _LAYERS),
        _what_if(info),
    ]
    edges = [_line(kind) for kind in _LINES if kind != "truth" or info.data.ground_truth]
    nodes = [
        html.Span("Predicted:", className="muted"),
        *(class_tag(name, classes) for name in classes[:_LEGEND_CLASSES]),
        html.Span(f"and {len(classes) - _LEGEND_CLASSES} more") if len(classes) > _LEGEND_CLASSES else None,
        html.Span("Size: importance", className="muted"),
    ]
    hint = "Bold arrows are the links that the model read. Click a node, or drag the budget."
    if info.data.directed and info.config.get("both_ways"):
        hint = "Bold edges were read, from either end. Arrows show their true direction."
    return _panel(toolbar, _canvas(hint), [html.Div(edges), html.Div(nodes)])


def additive_panel(info: ModelInfo, address: Address) -> Component:
    classes = info.data.classes
    toolbar = [
        "Why",
        class_choice({"choice": "explains"}, classes, address.explains, "the predicted class"),
        "rather than",
        class_choice({"choice": "versus"}, classes, address.versus, "any other"),
    ]
    words = ("for", "against") if classes else ("raises it", "lowers it")
    key = [
        html.Span([html.Span(className="dot ellipse", style={"background": colour}), word], className="tag")
        for colour, word in zip((palette.FOR, palette.AGAINST), words, strict=True)
    ]
    legend = [
        *key,
        _line("truth") if info.data.ground_truth else None,
        html.Span("Click a feature to see its curve, and who supplied it.", className="muted"),
    ]
    body = html.Div([html.Div(id="reasons"), _canvas("")], className="halves")
    blind = html.Div(info.limits[0], id="blind", className="muted") if info.data.chemistry else None
    synthetic = [html.Div(note, className="muted") for note in info.data.warnings if "synthetic" in note]
    return _panel(
        [*toolbar * bool(classes), html.Span(className="push"), _what_if(info)],
        body,
        [html.Div(legend), blind, *synthetic],
    )


def _what_if(info: ModelInfo) -> Component:
    return link(
        "What if…", Address(page="what-if", model=info.name), className="chip action", **data(keep="node budget")
    )


def _line(kind: str) -> Component:
    name, about = _LINES[kind]
    return html.Span([html.Span(className=f"line {kind}"), name], title=about, className="tag")


def _panel(toolbar: list[Any], body: Component, legend: list[Any]) -> Component:
    parts = [html.Div(toolbar, className="toolbar"), body, html.Div(legend, className="legend")]
    return html.Section(parts, className="card drawing", **aria(label="Graph"))


def _canvas(hint: str) -> Component:
    graph = dash_cytoscape.Cytoscape(
        id="graph",
        elements=[],
        layout={"name": "preset", "fit": False},
        autoRefreshLayout=False,
        autounselectify=True,
        minZoom=0.03,
        maxZoom=4,
        style={"position": "absolute", "inset": 0, "width": "100%", "height": "100%"},
    )
    pictures = [
        html.Button(kind.upper(), title=f"Download the picture as {kind.upper()}", **data(picture=kind))
        for kind in ("png", "svg")
    ]
    fit = html.Span([html.Button("Fit", title="Show everything", **data(action="fit")), *pictures], className="tools")
    overlays = [
        html.P(hint or None, id="graph-hint", className="hint"),
        html.P(id="graph-note"),
        html.Div([fit, html.Span(id="graph-tools")], className="corner"),
        html.Div(id="tooltip", hidden=True),
    ]
    return html.Div([graph, *overlays], className="canvas")
