"""Small pieces that several panels use. Clicks on their `data-*` attributes are handled in `assets/view.js`."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, ModelInfo, Result
from glassgraph.schema.drawing import palette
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


def called(info: ModelInfo, item: str) -> str:
    if info.data.chemistry:
        return f"Molecule {item.removeprefix(SMILES_ID)}"
    return f"{info.data.unit.title()} {item}"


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
    query = urlencode({"model": model, **given}, doseq=True)
    files = {"JSON": f"numbers/{resource}?{query}"} | ({"CSV": f"numbers/{resource}.csv?{query}"} if table else {})
    return _tools(resource, data(curl=route(model, resource, **given)), files)


def exports(model: str, **arguments: Any) -> Component:
    """The rationale in the formats that other tools and other people read."""
    query = urlencode({"model": model} | {name: value for name, value in arguments.items() if value is not None})
    kinds = {"html": "Report", "csv": "CSV", "graphml": "GraphML"}
    links = [
        html.A(title, href=f"numbers/explanation.{kind}?{query}", download=f"rationale.{kind}")
        for kind, title in kinds.items()
    ]
    return html.Div([html.H2("Take it with you"), html.Span(links, className="tools")], className="heading")


def route_tools(resource: str, **arguments: Any) -> Component:
    """The same for a route that is not a model's."""
    path = f"{resource}?{urlencode(arguments)}"
    return _tools(resource, data(curl=f"/api/v1/{path}"), {"JSON": f"numbers/{path}"})


def posted_tools(model: str, resource: str, body: dict[str, Any], result: Result) -> Component:
    """The same for a request with a body, which no link can repeat."""
    request = data(curl=route(model, resource), body=json.dumps(body))
    return _tools(resource, request, {"JSON": f"data:application/json,{quote(result.model_dump_json())}"})


def _tools(resource: str, request: dict[str, Any], files: dict[str, str]) -> Component:
    links = [
        html.A(
            kind,
            href=href,
            download=f"{resource}.{kind.lower()}",
            title="Download the numbers",
            **aria(label=f"Download the {resource} as {kind}"),
        )
        for kind, href in files.items()
    ]
    marks = aria(label=f"Copy the {resource} request as curl") | request
    return html.Span([html.Button("curl", title="Copy as curl", **marks), *links], className="tools")


def plot(figure: Any, name: str, zooms: bool = False) -> Component:
    """The style sheet gives it its size, by `name`."""
    config: Any = {"displayModeBar": False, "scrollZoom": zooms}
    graph = dcc.Graph(id=name, figure=figure, config=config, responsive=True, style={"height": "100%"})
    return html.Div(graph, className=name)


def field(title: str, control: Component, kind: str = "") -> Component:
    return html.Label([html.Small(title, className="clip"), control], className=f"field {kind}")


def search_box(name: str, purpose: str, value: str) -> Component:
    box = dcc.Input(id=name, type="search", value=value, placeholder=purpose, debounce=0.15, autoComplete="off")
    return html.Label([html.Span(purpose, className="hidden-label"), box])


def class_choice(name: Any, classes: list[str], value: str | None, empty: str) -> Component:
    """Hidden in regression, where callbacks still need it."""
    box = dcc.Dropdown(classes, value if value in classes else None, id=name, placeholder=empty)
    return html.Div(box, className="class-choice", hidden=not classes)


def heading(title: str, *beside: Any) -> Component:
    return html.Div([html.H2(title, className="clip", title=title), *beside], className="heading")
