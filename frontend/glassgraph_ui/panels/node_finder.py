"""Nodes that are typed into a form, by name or by id."""

import json

from dash import dcc
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, Explanation, Result
from glassgraph_ui.client import ApiError
from glassgraph_ui.panels.controls import form
from glassgraph_ui.panels.parts import field
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View

# Exact matches come first, so this many rows hold all that an error message would list.
_CANDIDATES = 50
_NAMED_IN_ERROR = 5


class _Named(Result):
    id: str
    name: str | None = None


class _Names(Result):
    """What the routes `nodes` and `ends` have in common."""

    nodes: list[_Named]


def find_item(view: View, text: str) -> str:
    """Return the id of the item that has this id or name, or this SMILES; or of a pair that is written as `a->b`.

    Raises:
        ApiError: If none fits, or several do.
    """
    text = text.strip()
    data = view.info.data
    if data.chemistry and text.startswith(SMILES_ID):
        return _tried(view, smiles=text.removeprefix(SMILES_ID))
    if found := _find(view, "nodes", data.items.noun, text):
        return found
    if data.chemistry:
        return _tried(view, smiles=text)
    if data.items.is_any_pair:
        return _tried(view, node=text)
    raise ApiError(f"{data.name} has no {data.items.noun} with the name or id {text!r}.")


def find_node(view: View, text: str) -> str:
    """Do as `find_item` does for any node. The nodes of a set of graphs are not listed, so their ids pass as typed."""
    text = text.strip()
    route = view.info.data.items.nodes_route
    found = _find(view, route, "node", text) if route else text
    if found is None:
        raise ApiError(f"{view.info.data.name} has no node with the name or id {text!r}.")
    return found


def find_pair(view: View, source: str, target: str) -> str:
    """Return the id of the pair of the nodes with these names or ids."""
    ends = [find_node(view, source), find_node(view, target)]
    if any("->" in end for end in ends):
        ends = [json.dumps(end, ensure_ascii=False) for end in ends]
    return _tried(view, node="->".join(ends))


def _find(view: View, route: str, noun: str, text: str) -> str | None:
    """An id wins over a name, and the same letter case over another."""
    if not text:
        raise ApiError(f"Type the {noun}'s name or id.")
    rows = _listed(view, route, text)
    folded = text.casefold()
    tiers = (
        [row.id for row in rows if row.id == text],
        [row.id for row in rows if row.name == text],
        [row.id for row in rows if folded in (row.id.casefold(), (row.name or "").casefold())],
    )
    matches = next((tier for tier in tiers if tier), [])
    if len(matches) > 1:
        ids = ", ".join(matches[:_NAMED_IN_ERROR])
        raise ApiError(f"Several {noun}s are called {text!r}, such as {ids}. Type the id of the one that you mean.")
    return next(iter(matches), None)


def _tried(view: View, **item: str) -> str:
    """What is not stored is tried first, so that a slip is refused at its box, and the page keeps its answer."""
    return view.get(Explanation, "explanation", **item, budget=0, limit=1, reasons=False).node


def display_name(view: View, node: str) -> str:
    """Return the name of the node with this id, or the id if it has none."""
    route = view.info.data.items.nodes_route
    rows = _listed(view, route, node) if route else []
    return next((row.name for row in rows if row.id == node and row.name), node)


def _listed(view: View, route: str, text: str) -> list[_Named]:
    return view.get(_Names, route, q=text, limit=_CANDIDATES).nodes


def node_input(name: str, route: str = "nodes") -> Component:
    """Return a form's box for a node or an item. As one types, `assets/forms.js` suggests what `route` lists."""
    return dcc.Input(id=name, name=name, value="", placeholder="Name or id", list=f"{route}-hints", autoComplete="off")


def go_to_form(title: str) -> Component:
    """Return a form that makes the typed item the explained one. Its page needs `go_to` among its forms."""
    return form(go_to, field(title, node_input("go-to"), "inline"))


def go_to(view: View) -> Content:
    """Answer `go_to_form`."""
    return {"change": {"node": find_item(view, view.form["go-to"])}}
