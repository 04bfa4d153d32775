"""The canvas that `assets/graph.js` paints a section's scenes into."""

from typing import Any

import dash_cytoscape
from dash import html
from dash.development.base_component import Component

from glassgraph_ui.panels.parts import data


def canvas(name: str, picks: str = "", editable: bool = False, beside: Any = None) -> Component:
    """Return an empty canvas with its buttons.

    Args:
        name: The id that a section paints it by.
        picks: The part of the state that a click on a node sets, if any.
        editable: Whether a click on an edge edits it.
        beside: Anything that stands beside the buttons.
    """
    graph = dash_cytoscape.Cytoscape(
        id=name,
        elements=[],
        layout={"name": "preset", "fit": False},
        autoRefreshLayout=False,
        autounselectify=True,
        minZoom=0.03,
        maxZoom=4,
        style={"position": "absolute", "inset": 0, "width": "100%", "height": "100%"},
    )
    buttons = [
        html.Button("Fit", title="Show everything", **data(action="fit")),
        html.Button("PNG", title="Download the picture as PNG", **data(picture="png")),
        html.Button("SVG", title="Download the picture as SVG", **data(picture="svg")),
    ]
    overlays = [
        html.P(className="hint"),
        html.P(className="note"),
        html.Div([html.Span(buttons, className="tools"), beside], className="corner"),
        html.Div(className="tooltip", hidden=True),
    ]
    marks = data(canvas=name, picks=picks)
    if editable:
        marks |= data(editable="")
    return html.Div([graph, *overlays], className="canvas", **marks)
