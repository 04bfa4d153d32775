"""The numbers behind a picture: as a curl command, and as files."""

import json
from typing import Any
from urllib.parse import quote

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Result
from glassgraph_ui.client import Json, route
from glassgraph_ui.panels.parts import aria, data
from glassgraph_ui.wording import file_stem

_EXPORTS = {"png": "PNG", "svg": "SVG", "html": "Report", "csv": "CSV", "graphml": "GraphML"}


def tools(model: str | None, resource: str, table: Json | None = None, **arguments: Any) -> Component:
    """Offer what `route` names as a command and as JSON. With a `table` of further arguments, also as CSV."""
    files = {"JSON": f"relay/{route(model, resource, **arguments)}"}
    if table is not None:
        files["CSV"] = f"relay/{route(model, f'{resource}.csv', **arguments, **table)}"
    request = data(curl=route(model, resource, **arguments))
    return _tools(resource, request, files, _stem(model, arguments, resource))


def posted_tools(model: str, resource: str, body: Json, result: Result) -> Component:
    """Do as `tools` does, for a request with a body. No link can repeat that, so the link holds the result."""
    request = data(curl=route(model, resource), body=json.dumps(body))
    files = {"JSON": f"data:application/json,{quote(result.model_dump_json())}"}
    return _tools(resource, request, files, _stem(model, body, resource))


def exports(model: str, question: Json) -> Component:
    """Offer an explanation in the formats that other people and other tools read."""
    links = []
    for suffix, title in _EXPORTS.items():
        # `assets/downloads.js` makes the PNG from the SVG.
        path = route(model, f"explanation.{suffix.replace('png', 'svg')}", **question)
        links.append(html.A(title, href=f"relay/{path}", download=f"{_stem(model, question)}.{suffix}"))
    return html.Span(links, className="tools")


def picture_tool(*name: str | None) -> Component:
    """Offer a canvas as it stands, with its legend, in a file that is named by these words."""
    button = html.Button("PNG", title="Download the picture", **data(picture=f"{file_stem(*name)}.png"))
    return html.Span(button, className="tools")


def _stem(model: str | None, arguments: Json, resource: str | None = None) -> str:
    item = arguments.get("node") or arguments.get("graph")
    return file_stem(model, item, arguments.get("feature"), resource)


def _tools(resource: str, request: Json, files: dict[str, str], stem: str) -> Component:
    copy = html.Button("curl", title="Copy as curl", **aria(label=f"Copy the {resource} request as curl"), **request)
    links = [
        html.A(
            kind,
            href=href,
            download=f"{stem}.{kind.lower()}",
            title="Download the numbers",
            **aria(label=f"Download the {resource} as {kind}"),
        )
        for kind, href in files.items()
    ]
    return html.Span([copy, *links], className="tools numbers")
