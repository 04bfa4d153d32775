"""The canvas that `assets/graph.js` paints a section's scenes into."""

import dash_cytoscape
from dash import html
from dash.development.base_component import Component

from glassgraph_ui.panels.parts import data


def canvas(name: str, picks: str = "") -> Component:
    """Return an empty canvas with a panel `<name>-tools` in its corner.

    Args:
        name: The id that a section paints it by.
        picks: The part of the state that a click on a node sets, if any.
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
    fit = html.Button("Fit", title="Show everything", **data(action="fit"))
    overlays = [
        html.P(className="hint"),
        html.P(className="note"),
        html.Div([html.Span(fit, className="tools"), html.Span(id=f"{name}-tools")], className="corner"),
        html.Div(className="tooltip", hidden=True),
    ]
    return html.Div([graph, *overlays], className="canvas", **data(canvas=name, picks=picks))
