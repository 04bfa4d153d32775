"""Nodes that are typed into a form, by name or by id."""

from typing import Any

import flask
from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, NodePage
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.panels.parts import data, field
from glassgraph_ui.sections import Content, Section
from glassgraph_ui.view import View

_SUGGESTIONS = 12
# Exact matches come first, so this many rows hold all that an error message would list.
_CANDIDATES = 50
_NAMED_IN_ERROR = 5


def find_item(view: View, text: str) -> str:
    """Return the id of the node, or in a graph task of the graph, that has this id or this name.

    An id wins over a name, and the same letter case over another.

    Raises:
        ApiError: If none fits, or several do.
    """
    text = text.strip()
    unit = view.info.data.unit
    if not text:
        raise ApiError(f"Type a {unit}'s name or id.")
    if view.info.data.chemistry and text.startswith(SMILES_ID):
        return text
    rows = view.get(NodePage, "nodes", q=text, limit=_CANDIDATES).nodes
    folded = text.casefold()
    tiers = (
        [row.id for row in rows if row.id == text],
        [row.id for row in rows if row.name == text],
        [row.id for row in rows if folded in (row.id.casefold(), (row.name or "").casefold())],
    )
    matches = next((tier for tier in tiers if tier), [])
    if not matches:
        raise ApiError(f"{view.info.data.name} has no {unit} with the name or id {text!r}.")
    if len(matches) > 1:
        ids = ", ".join(matches[:_NAMED_IN_ERROR])
        raise ApiError(f"Several {unit}s are called {text!r}, such as {ids}. Type the id of the one that you mean.")
    return matches[0]


def display_name(view: View, node: str) -> str:
    """Return the name of the node with this id, or the id if it has none."""
    rows = view.get(NodePage, "nodes", q=node, limit=_CANDIDATES).nodes
    return next((row.name for row in rows if row.id == node and row.name), node)


def node_input(name: str, completes: bool = True) -> Component:
    """Return a form's box for a node. As one types, `assets/forms.js` suggests the model's nodes."""
    suggestions = "node-suggestions" if completes else None
    return dcc.Input(id=name, name=name, value="", placeholder="Name or id", list=suggestions, autoComplete="off")


def form(section: Section, children: Any, class_name: str = "", keeps_text: bool = False) -> Component:
    """Return a form whose fields go to an on-demand section. After a success they are emptied, unless `keeps_text`."""
    marks = data(section=section.name, keeps=str(keeps_text).lower())
    return html.Form(children, className=class_name, **marks)


def go_to_form(title: str) -> Component:
    """Return a form that makes the typed node the explained one. Its page needs `GO_TO` and the panel of that."""
    return form(GO_TO, field(title, node_input("go-to"), "inline"))


def _go_to(view: View) -> Content:
    return Content(signals={"change": {"node": find_item(view, view.form["go-to"])}})


GO_TO = Section("go-to", _go_to, depends_on=("node",), panels=("go-to-problem",), timing="on-demand")


def register(server: flask.Flask, api: Api) -> None:
    """Add the route that suggests nodes."""

    @server.get("/suggestions")
    def suggest_nodes() -> flask.Response:
        arguments = flask.request.args
        page = api.get(NodePage, arguments["model"], "nodes", q=arguments["q"], limit=_SUGGESTIONS)
        return flask.jsonify([{"id": row.id, "name": row.name} for row in page.nodes])
