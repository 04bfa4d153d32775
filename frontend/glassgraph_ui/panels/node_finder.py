"""Nodes that are typed into a form, by name or by id."""

from dash import dcc
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, Explanation, NodePage, NodeRow
from glassgraph_ui.client import ApiError
from glassgraph_ui.panels.controls import form
from glassgraph_ui.panels.parts import field
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View

# Exact matches come first, so this many rows hold all that an error message would list.
_CANDIDATES = 50
_NAMED_IN_ERROR = 5


def find_item(view: View, text: str) -> str:
    """Return the id of the node, or in a graph task of the graph, that has this id or name, or this SMILES.

    An id wins over a name, and the same letter case over another.

    Raises:
        ApiError: If none fits, or several do.
    """
    text = text.strip()
    unit = view.info.data.items.noun
    if not text:
        raise ApiError(f"Type a {unit}'s name or id.")
    if view.info.data.chemistry and text.startswith(SMILES_ID):
        return _molecule(view, text.removeprefix(SMILES_ID))
    rows = view.get(NodePage, "nodes", q=text, limit=_CANDIDATES).nodes
    folded = text.casefold()
    tiers = (
        [row.id for row in rows if row.id == text],
        [row.id for row in rows if row.name == text],
        [row.id for row in rows if folded in (row.id.casefold(), (row.name or "").casefold())],
    )
    matches = next((tier for tier in tiers if tier), [])
    if not matches and view.info.data.chemistry:
        return _molecule(view, text)
    if not matches:
        raise ApiError(f"{view.info.data.name} has no {unit} with the name or id {text!r}.")
    if len(matches) > 1:
        ids = ", ".join(matches[:_NAMED_IN_ERROR])
        raise ApiError(f"Several {unit}s are called {text!r}, such as {ids}. Type the id of the one that you mean.")
    return matches[0]


def _molecule(view: View, smiles: str) -> str:
    """It is tried first, so that a mistyped one is refused at its box, and the page keeps its answer."""
    view.get(Explanation, "explanation", smiles=smiles, budget=0, limit=1, reasons=False)
    return SMILES_ID + smiles


def find_node(view: View, text: str) -> str:
    """Do as `find_item` does for any node. The nodes of a set of graphs are not listed, so their ids pass as typed."""
    return find_item(view, text) if view.info.data.items.picks else text.strip()


def display_name(view: View, node: str) -> str:
    """Return the name of the node with this id, or the id if it has none."""
    return next((row.name for row in _listed_nodes(view, node) if row.id == node and row.name), node)


def _listed_nodes(view: View, text: str) -> list[NodeRow]:
    return view.get(NodePage, "nodes", q=text, limit=_CANDIDATES).nodes if view.info.data.items.picks else []


def node_input(name: str, listed: str = "node") -> Component:
    """Return a form's box for a node. If `listed` is "node", `assets/forms.js` suggests the model's as one types."""
    return dcc.Input(id=name, name=name, value="", placeholder="Name or id", list=f"{listed}-hints", autoComplete="off")


def go_to_form(title: str) -> Component:
    """Return a form that makes the typed item the explained one. Its page needs `go_to` among its forms."""
    return form(go_to, field(title, node_input("go-to"), "inline"))


def go_to(view: View) -> Content:
    """Answer `go_to_form`."""
    return {"change": {"node": find_item(view, view.form["go-to"])}}
