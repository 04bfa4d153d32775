"""Small pieces that several panels use. Clicks on their `data-*` attributes are handled in `assets/view.js`."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from dash import html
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


def tools(model: str, resource: str, **arguments: Any) -> Component:
    """The numbers behind a picture: as a curl command, and as a file."""
    return html.Span(
        [
            html.Button(
                "curl",
                title="Copy as curl",
                **aria(label=f"Copy the {resource} request as curl"),
                **data(curl=route(model, resource, **arguments)),
            ),
            html.A(
                "JSON",
                href=f"numbers/{resource}?{urlencode({'model': model, **arguments}, doseq=True)}",
                download=f"{resource}.json",
                title="Download the numbers",
                **aria(label=f"Download the {resource} as JSON"),
            ),
        ],
        className="tools",
    )


def heading(title: str, *beside: Any) -> Component:
    return html.Div([html.H2(title), *beside], className="heading")
