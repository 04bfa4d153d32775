"""The drawing, its switches and its legend. `assets/graph.js` paints scenes into it."""

import dash_cytoscape
from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, class_tag, data

_LEGEND_CLASSES = 12


def panel(info: ModelInfo, address: Address) -> Component:
    views = [{"value": "near", "label": "Neighbourhood"}, {"value": "whole", "label": "Whole graph"}]
    layers = [
        {"value": "mean", "label": "Mean"},
        {"value": "1", "label": "Layer 1"},
        {"value": "2", "label": "Layer 2"},
    ]
    toolbar = [
        dcc.RadioItems(views, address.view, id="view", className="segments"),
        html.Span("Attention", className="muted push"),
        dcc.RadioItems(layers, address.layer, id="layer", className="segments"),
    ]
    canvas = [
        dash_cytoscape.Cytoscape(
            id="graph",
            elements=[],
            layout={"name": "preset", "fit": False},
            autoRefreshLayout=False,
            autounselectify=True,
            minZoom=0.03,
            maxZoom=4,
            style={"position": "absolute", "inset": 0, "width": "100%", "height": "100%"},
        ),
        html.P("Bold arrows are the links that the model read. Click a node, or drag the budget.", className="hint"),
        html.P("Loading…", id="graph-note"),
        html.Div(
            [
                html.Span(html.Button("Fit", title="Show everything", **data(action="fit")), className="tools"),
                html.Span(id="graph-tools"),
            ],
            className="corner",
        ),
        html.Div(id="tooltip", hidden=True),
    ]
    return html.Section(
        [html.Div(toolbar, className="toolbar"), html.Div(canvas, className="canvas"), _legend(info)],
        className="card drawing",
        **aria(label="Graph"),
    )


def _legend(info: ModelInfo) -> Component:
    lines = [
        (
            "rationale",
            "rationale",
            "A kept edge on a path of at most two steps into this node. Wider means more attention.",
        ),
        ("shared", "shared slot", "Kept in part, usually because edges tie."),
        ("retained", "kept for others", "Kept in the graph, but it does not reach this node."),
        ("dropped", "dropped", "The classifier does not read this edge."),
        *([("truth", "ground truth", "An edge that a right explanation would use.")] if info.data.ground_truth else []),
    ]
    classes = info.data.classes
    edges = [
        html.Span([html.Span(className=f"line {kind}"), name], title=about, className="tag")
        for kind, name, about in lines
    ]
    nodes = [
        html.Span("Predicted:", className="muted"),
        *(class_tag(name, classes) for name in classes[:_LEGEND_CLASSES]),
        html.Span(f"and {len(classes) - _LEGEND_CLASSES} more") if len(classes) > _LEGEND_CLASSES else None,
        html.Span("Size: importance", className="muted"),
    ]
    return html.Div([html.Div(edges), html.Div(nodes)], className="legend")
