"""Small pieces that several panels use. Clicks on their `data-*` attributes are handled in `assets/view.js`."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph_ui import palette
from glassgraph_ui.address import Address
from glassgraph_ui.client import route


def data(**attributes: str) -> dict[str, Any]:
    return {f"data-{name}": value for name, value in attributes.items()}


def aria(**attributes: str) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in attributes.items()}


def link(children: Any, address: Address, **props: Any) -> Component:
    """To another view, without reloading the app."""
    return html.A(children, href=address.link, **data(view=""), **props)


def node_button(node: str, children: Any, class_name: str) -> Component:
    return html.Button(children, className=class_name, **data(node=node))


def dot(name: str | None, classes: Sequence[str]) -> Component:
    style = {"background": palette.colour(name, classes)}
    return html.Span(className=f"dot {palette.shape(name, classes)}", style=style)


def class_tag(name: str, classes: Sequence[str]) -> Component:
    return html.Span([dot(name, classes), html.Span(name, className="clip")], className="tag", title=name)


def bar(share: float, colour: str) -> Component:
    return html.Span(html.Span(style={"width": f"{share:.1%}", "background": colour}), className="bar")


def notice(text: str, kind: str = "") -> Component:
    """An empty, loading, warning or error state."""
    return html.P(text, className=f"notice {kind}", role="alert" if kind == "error" else None)


def tools(model: str, resource: str, table: bool = False, **arguments: Any) -> Component:
    """The numbers behind a picture: as a curl command, and as a file. `table` offers CSV too."""
    given = {name: value for name, value in arguments.items() if value is not None}
    marks = aria(label=f"Copy the {resource} request as curl") | data(curl=route(model, resource, **given))
    files = [
        html.A(
            kind,
            href=f"numbers/{path}?{urlencode({'model': model, **given}, doseq=True)}",
            download=f"{resource}.{kind.lower()}",
            title="Download the numbers",
            **aria(label=f"Download the {resource} as {kind}"),
        )
        for kind, path in [("JSON", resource), *[("CSV", f"{resource}.csv")] * table]
    ]
    return html.Span([html.Button("curl", title="Copy as curl", **marks), *files], className="tools")


def plot(figure: Any, name: str) -> Component:
    """The style sheet gives it its size, by `name`."""
    graph = dcc.Graph(
        id=name, figure=figure, config={"displayModeBar": False}, responsive=True, style={"height": "100%"}
    )
    return html.Div(graph, className=name)


def search_box(name: str, purpose: str, value: str) -> Component:
    box = dcc.Input(id=name, type="search", value=value, placeholder=purpose, debounce=0.15, autoComplete="off")
    return html.Label([html.Span(purpose, className="hidden-label"), box])


def class_choice(name: Any, classes: list[str], value: str | None, empty: str) -> Component:
    """Hidden in regression, where callbacks still need it."""
    box = dcc.Dropdown(classes, value if value in classes else None, id=name, placeholder=empty)
    return html.Div(box, className="class-choice", hidden=not classes)


def heading(title: str, *beside: Any) -> Component:
    return html.Div([html.H2(title, className="clip", title=title), *beside], className="heading")
